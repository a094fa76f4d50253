//! Puts a repository's status together from its records and its latest runs.

use jiff::SignedDuration;
use serde::Deserialize;

use crate::collect::Snapshot;
use crate::config::CONFIG_PATH;
use crate::decide::{Conclusion, Night, Verdict};
use crate::error::Result;
use crate::github::redact;
use crate::model::{Exemption, RepoName};
use crate::report::{
    Note, Part, PullStatus, PullVerdict, Record, Report, RunFacts, Status, Text, UnderWay,
};
use crate::server::builds::matrix::BuildMatrix;
use crate::server::context::Context;
use crate::server::records::check::{CheckRecord, Decision};
use crate::server::records::nightly::NightlyRecord;
use crate::server::records::offers::OffersRecord;
use crate::server::records::published::Published;
use crate::server::records::watch::{AlertRecord, LastRepin};
use crate::server::stored_run::snapshot_of;
use crate::server::target::{CheckTarget, CommandTarget};
use crate::store::{Records, Run, Scope};

pub struct Gathered {
    pub status: Status,
    /// The default branch's run that the status is about.
    pub run: Option<Run<Report>>,
    /// The page that says why pinset could not tell.
    pub trouble_page: Option<String>,
    pub proposal: Vec<Part>,
}

pub async fn gather(app: &Context, scope: Scope, name: &RepoName) -> Result<Gathered> {
    let (records, now) = (&app.store.records(scope), app.clock.now());
    let checks = CheckRecord::all(records).await?;
    let branch = checks
        .iter()
        .find(|check| check.head.of == CheckTarget::DefaultBranch);
    let decision = branch.and_then(|check| check.decision.as_ref());
    let record = NightlyRecord::load(records).await?.unwrap_or_default();
    // While there is no current run, the last one is shown under a warning.
    let id = match decision {
        Some(Decision::Run { id, .. }) => id,
        _ => &record.run,
    };
    let run = app.store.run::<Report>(id).await?;
    let snapshot = snapshot_of(records, id).await?;
    // An earlier run's unreadable file has probably been mended since.
    let is_current = matches!(decision, Some(Decision::Run { .. }));
    let mut run =
        run.filter(|run| snapshot.is_some() || is_current && run.report.problem.is_some());
    let (mut proposal, mut next) = (Vec::new(), None);
    if let (Some(Run { report, .. }), Some(snapshot)) = (&mut run, &snapshot) {
        BuildMatrix::attach_to(records, snapshot, report).await?;
        report.plan.set_next_nightly(record.nightly.next_start(now));
        if let Some(Decision::Run { fingerprint, .. }) = decision {
            (proposal, next) = mending(records, snapshot, fingerprint, report).await?;
        }
    }

    let facts = run.as_ref().map(|run| RunFacts {
        report: &run.report,
        outlook: snapshot
            .as_ref()
            .map(|snapshot| snapshot.outlook(&run.report)),
        ages: &record.ages,
        breaks: Some(&record.breaks),
    });
    let mut status = Status::new(&record.nightly, facts, now);
    status.repo = Some(name.clone());
    status.checked_at = branch.and_then(|check| check.confirmed_at);
    status.record = record.scoring.as_ref().map(|_| Record::new(&record.nights));
    let unscored = |night: &&Night| night.start <= now && night.score.is_none();
    status.under_way = record.nights.iter().rfind(unscored).and_then(UnderWay::of);
    status.pulls = Some(pulls(app, records, &checks).await?);

    let settings = &app.settings;
    let max_age = SignedDuration::try_from(settings.verdict_max_age + settings.reconcile_interval);
    let is_fresh = |check: &CheckRecord| check.outlasts_outage(now, max_age.unwrap_or_default());
    let earlier = if run.is_some() {
        " What follows is from the last run."
    } else {
        ""
    };
    let mut trouble_page = None;
    match decision {
        Some(Decision::Exempt(Exemption::Disabled)) => status.doubt(
            "pinset is turned off in this repository",
            "Its configuration has `enabled = false`.".into(),
        ),
        Some(Decision::Exempt(_)) => status.doubt(
            "This repository has no pin set",
            "Its default branch has no pin file.".into(),
        ),
        Some(Decision::Trouble(trouble)) => {
            let error = &trouble.error;
            let why = format!("{}. Next step: {}.{earlier}", error.cause, error.hint);
            status.doubt(
                "pinset cannot tell whether the next nightly builds",
                format!("Cause: {}", redact(&why)),
            );
            trouble_page.clone_from(&trouble.page);
        }
        Some(Decision::Run { .. })
            if run
                .as_ref()
                .is_some_and(|run| run.report.has_unusable_config()) =>
        {
            status.doubt(
                "pinset cannot read its own configuration",
                format!("The nightly does not read `{CONFIG_PATH}`, and may well build."),
            )
        }
        // The schedule is read a moment after the first run.
        Some(Decision::Run { .. }) if run.is_some() && !record.run.is_empty() => {
            if !branch.is_some_and(is_fresh) {
                let why = "pinset has not read GitHub lately; its log says why.";
                status.doubt("The last answer is out of date", format!("{why}{earlier}"));
            }
        }
        Some(Decision::Run { .. } | Decision::Unapproved(_)) | None => status.doubt(
            "The default branch is being checked",
            format!("Reload in a moment.{earlier}"),
        ),
    }
    status.next = next.filter(|_| status.doubt.is_none());
    proposal.retain(|_| status.doubt.is_none());
    Ok(Gathered {
        proposal,
        status,
        run,
        trouble_page,
    })
}

/// What the App proposes, and the one thing to do next.
async fn mending(
    records: &Records,
    snapshot: &Snapshot,
    fingerprint: &str,
    report: &mut Report,
) -> Result<(Vec<Part>, Option<Text>)> {
    let offers = OffersRecord::load(records, CommandTarget::DefaultBranch, fingerprint).await?;
    let repin = LastRepin::load(records).await?;
    let repin = repin.filter(|last| last.is_about(snapshot) && !last.found_nothing());
    let place = match AlertRecord::load(records)
        .await?
        .and_then(|alert| alert.url)
    {
        Some(url) => Text::link("the alert", &url),
        None => Text::new("any pull request"),
    };
    let next = report.take_in_progress(LastRepin::progress(repin.as_ref(), offers.as_ref()), place);
    let mut parts = offers
        .as_ref()
        .map_or(Ok(Vec::new()), OffersRecord::parts)?;
    parts.extend(repin.iter().flat_map(LastRepin::parts));
    Ok((parts, next))
}

/// Newest first.
async fn pulls(
    app: &Context,
    records: &Records,
    checks: &[CheckRecord],
) -> Result<Vec<PullStatus>> {
    /// Reading only this much of a report is several times as fast.
    #[derive(Deserialize)]
    struct Headline {
        verdict: Verdict,
    }
    let mut pulls = Vec::new();
    for check in checks {
        let Some(number) = check.head.pr() else {
            continue;
        };
        let running = (PullVerdict::Pending, "Being checked".into());
        let (verdict, title) = match &check.decision {
            Some(Decision::Exempt(_)) => continue,
            // Until it is being simulated, nothing says that it touches the set.
            None if !check.simulating => continue,
            None => running,
            Some(Decision::Trouble(trouble)) => {
                let title = Note::Trouble(&trouble.error).title();
                (PullVerdict::Trouble, title.into())
            }
            Some(Decision::Unapproved(edited)) => (
                PullVerdict::Trouble,
                Note::Unapproved(edited, check.head.commit).title().into(),
            ),
            Some(Decision::Run { id, .. }) => match app.store.run::<Headline>(id).await? {
                Some(run) => {
                    let Verdict { conclusion, title } = run.report.verdict;
                    match Published::load(records, &check.head.of).await?.failed_build {
                        Some(build) if conclusion != Conclusion::Failure => {
                            (PullVerdict::Failure, build)
                        }
                        _ => (verdict_of(conclusion), title),
                    }
                }
                None => running,
            },
        };
        pulls.push(PullStatus {
            number,
            head: check.head.commit,
            target_branch: check.head.target_branch.clone(),
            verdict,
            title,
            page: check.decision.as_ref().and_then(Decision::page).cloned(),
        });
    }
    pulls.sort_by_key(|pull| std::cmp::Reverse(pull.number));
    Ok(pulls)
}

fn verdict_of(conclusion: Conclusion) -> PullVerdict {
    match conclusion {
        Conclusion::Success => PullVerdict::Success,
        Conclusion::Neutral => PullVerdict::Neutral,
        Conclusion::Failure => PullVerdict::Failure,
    }
}
