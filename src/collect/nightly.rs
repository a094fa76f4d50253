//! Reads from the fork's own branch when its nightly starts and how old its pins are. Neither
//! bears on a verdict, so they are no part of a snapshot.

use jiff::Timestamp;

use super::{Snapshot, Source};
use crate::config::{CONFIG_PATH, ScriptCommand};
use crate::decide::{Outlook, PinAge, Step};
use crate::engine::calls::{FindWorkflow, HeldSince, WORKFLOWS};
use crate::error::Result;
use crate::github::Client;
use crate::model::{CommitId, Nightly, RepoName, Schedule, Timer};
use crate::report::Report;

/// `commit` is the head of the fork's branch, and must have been fetched.
pub async fn nightly(
    source: &Source,
    snapshot: &Snapshot,
    config_path: &str,
    commit: Option<CommitId>,
) -> Result<Nightly> {
    let (config, path) = (&snapshot.config, &snapshot.meta.set_path);
    let rules = &config.nightly;
    let find = commit.map(|commit| FindWorkflow {
        commit,
        pin_file: path.rsplit('/').next().unwrap_or(path).into(),
        scripts: rules
            .commands()
            .flat_map(ScriptCommand::scripts)
            .map(String::from)
            .chain(config.scripts.clone())
            .collect(),
        configured: rules.workflow.clone(),
    });
    let workflow = match find {
        Some(find) => source.engine.ask(find).await?,
        None => Err("the clone has no commit".into()),
    };
    let (schedule, origin) = match (rules.schedule.clone(), &workflow) {
        (Some(cron), _) => {
            let timezone = rules.timezone.clone();
            (Schedule(vec![Timer { cron, timezone }]), config_path.into())
        }
        (None, Ok(workflow)) if workflow.schedule.0.is_empty() => (
            Schedule::default(),
            format!("{} has no schedule", workflow.file),
        ),
        (None, Ok(workflow)) => (
            workflow.schedule.clone(),
            format!("{WORKFLOWS}/{}", workflow.file),
        ),
        (None, Err(why)) => (Schedule::default(), why.clone()),
    };
    Ok(Nightly {
        schedule,
        origin,
        workflow: workflow.ok(),
        disabled: None,
    })
}

/// Lets a command's plan say which of its waiting steps the next nightly needs.
pub async fn time_plan(source: &Source, snapshot: &Snapshot, report: &mut Report) -> Result<()> {
    if !report.plan.steps.iter().any(Step::waits) {
        return Ok(());
    }
    let commit = match (snapshot.meta.head, &source.clone) {
        (None, Some(clone)) => clone.resolve("HEAD")?,
        (head, _) => head,
    };
    let nightly = nightly(source, snapshot, CONFIG_PATH, commit).await?;
    report
        .plan
        .set_next_nightly(nightly.next_start(source.clock.now()));
    Ok(())
}

/// Asks GitHub whether it would start the nightly's workflow.
pub async fn read_workflow_state(
    github: &Client,
    repo: &RepoName,
    nightly: &mut Nightly,
) -> Result<()> {
    if let Some(workflow) = &nightly.workflow {
        let state = github.workflow_state(repo, &workflow.file).await?;
        nightly.disabled = state.filter(|state| state.starts_with("disabled"));
    }
    Ok(())
}

pub async fn pin_ages(
    source: &Source,
    report: &Report,
    commit: Option<CommitId>,
) -> Result<Vec<PinAge>> {
    let Some(commit) = commit else {
        return Ok(Vec::new());
    };
    let pins = report
        .sets()
        .flat_map(|(list, set)| set.pins.iter().map(move |pin| (list, pin)));
    let pins: Vec<_> = pins.collect();
    let texts = pins.iter().flat_map(|(list, entry)| {
        let written = match (list, entry.pin.pull()) {
            (None, Some(number)) => format!("/{}/pull/{number}", entry.repo),
            (Some(_), Some(number)) => format!("pull/{number}/head"),
            (_, None) => entry.pin.source.to_string(),
        };
        [written, entry.sha.to_string()]
    });
    let call = HeldSince {
        commit,
        path: report.about.set_path.clone(),
        texts: texts.collect(),
    };
    let times = source.engine.ask(call).await?;
    let time = |seconds: &Option<i64>| Timestamp::from_second((*seconds)?).ok();
    let ages = pins.iter().zip(times.as_chunks().0);
    let ages = ages.map(|((list, entry), [added, pinned])| PinAge {
        list: list.map(String::from),
        pin: entry.pin.clone(),
        added_at: time(added),
        pinned_at: time(pinned),
    });
    Ok(ages.collect())
}

impl Snapshot {
    /// `report` must have been made from this snapshot.
    pub fn outlook<'a>(&'a self, report: &'a Report) -> Outlook<'a> {
        Outlook {
            candidates: &self.candidates,
            aged: self.aged.as_ref().map(|base| &base.tag),
            min_age: self.config.base.min_age,
            max_fallback: self.config.base.max_fallback,
            tags: &report.tags,
            audit: &report.audit,
            fallback_tag: report.fallback_tag.as_ref(),
            gates: report.verify.as_ref().map_or(&[], |verify| &verify.gates),
        }
    }
}
