//! Keeps the one alert about the default branch's stored run: an issue or, where there can be
//! none, a check on the branch's head.

use std::collections::BTreeSet;

use crate::collect::Snapshot;
use crate::error::{ErrorKind, Result};
use crate::github::{Edit, redact};
use crate::model::CommitId;
use crate::report::alert::{self, Alert, AlertFacts, PASSES_AGAIN, UNWATCHED};
use crate::server::bodies::{self, ALERT_MARKER};
use crate::server::builds::matrix::BuildMatrix;
use crate::server::job::{Task, WatchTask};
use crate::server::job_context::JobContext;
use crate::server::publishing::late_writes;
use crate::server::records::nightly::NightlyRecord;
use crate::server::records::offers::OffersRecord;
use crate::server::records::watch::{AlertRecord, LastArchive, LastRepin, Raised, WatchCheck};
use crate::server::stored_run::{Outcome, StoredRun};
use crate::server::target::{CheckTarget, CommandTarget};
use crate::store::Ending;

pub async fn run(job: &JobContext) -> Result<Ending> {
    late_writes::guard(job, Task::Watch(WatchTask::Alert), keep(job)).await
}

async fn keep(job: &JobContext) -> Result<()> {
    let Some((head, outcome)) = Outcome::latest(job, &CheckTarget::DefaultBranch).await? else {
        return Ok(());
    };
    let saved = AlertRecord::load(&job.records()).await?;
    let mut keeper = Keeper {
        job,
        commit: head.commit,
        record: saved.clone().unwrap_or_default(),
        // Before the first save, an issue may be open that no record tells of.
        must_look: saved.is_none() || late_writes::are_possible(job).await?,
    };
    let alert = match &outcome {
        Outcome::Exempt(_) => {
            keeper.record.unwatched = false;
            None
        }
        Outcome::Trouble(error) if error.kind == ErrorKind::Input => Some(Alert::of_error(error)?),
        // It says nothing about the set, and the check on the branch's head reports it.
        Outcome::Trouble(_) | Outcome::Pending | Outcome::Unapproved(_) => return Ok(()),
        Outcome::Run(run) => match &run.snapshot {
            None => Some(Alert::of_unreadable(&run.report)?),
            Some(snapshot) => {
                keeper.record.unwatched = !snapshot.config.watch.enabled;
                alert_for(job, run, snapshot).await?
            }
        },
    };
    match alert {
        _ if keeper.record.unwatched => keeper.clear(UNWATCHED).await?,
        Some(alert) => keeper.raise(alert).await?,
        None if matches!(outcome, Outcome::Exempt(_)) => keeper.clear(UNWATCHED).await?,
        None => keeper.clear(PASSES_AGAIN).await?,
    }
    if saved.as_ref() != Some(&keeper.record) {
        keeper.record.save(&job.records()).await?;
    }
    if saved.and_then(|saved| saved.check) == keeper.record.check {
        Ok(())
    } else {
        job.queue([Task::Publish(head.of)]).await
    }
}

async fn alert_for(
    job: &JobContext,
    run: &StoredRun,
    snapshot: &Snapshot,
) -> Result<Option<Alert>> {
    let archive = LastArchive::load(&job.records()).await?;
    let archive = archive.filter(|_| snapshot.config.mirror.enabled);
    let mut archived = archive
        .map(|LastArchive(_, archived)| archived)
        .unwrap_or_default();
    let is_pinned = |commit| run.report.pins.iter().any(|pin| pin.sha == commit);
    archived.failed.retain(|pin| is_pinned(pin.commit));
    let repin = LastRepin::load(&job.records()).await?;
    let repin = repin.filter(|last| last.is_about(snapshot));

    let (records, target) = (job.records(), CommandTarget::DefaultBranch);
    let offers = OffersRecord::load(&records, target, &run.fingerprint).await?;
    let mut report = run.report.clone();
    BuildMatrix::attach_to(&records, snapshot, &mut report).await?;
    let nights = NightlyRecord::load(&records).await?.unwrap_or_default();
    let now = job.now();
    report.plan.set_next_nightly(nights.nightly.next_start(now));
    let facts = AlertFacts {
        outlook: snapshot.outlook(&report),
        scripts_changed: &snapshot.scripts_changed,
        archived: &archived,
        repins_by_itself: snapshot.config.repin.auto,
        progress: LastRepin::progress(repin.as_ref(), offers.as_ref()),
        has_offers: offers.is_some(),
        nightly: &nights.nightly,
        bad_night: nights.bad_night(),
        now,
    };
    Alert::of_report(&report, &facts, bodies::ROOM)
}

struct Keeper<'a> {
    job: &'a JobContext,
    /// The default branch's head.
    commit: CommitId,
    record: AlertRecord,
    /// GitHub may not show what the record says.
    must_look: bool,
}

impl Keeper<'_> {
    async fn raise(&mut self, mut alert: Alert) -> Result<()> {
        alert.body = redact(&alert.body).into_owned();
        let digest = bodies::digest(&format!("{}{}", alert.title, alert.body));
        let is_shown = |raised: &Raised| {
            raised.digest == digest && raised.check_on.is_none_or(|commit| commit == self.commit)
        };
        if self.record.raised.as_ref().is_some_and(is_shown) && !self.must_look {
            return Ok(());
        }
        let before = self.record.raised.take();
        let was_check = before
            .as_ref()
            .is_some_and(|raised| raised.check_on.is_some());
        let earlier = before.map(|raised| raised.told);
        let told_by_issue = earlier.as_ref().filter(|_| !was_check);
        let issue = self
            .if_issues(self.put_issue(&alert, told_by_issue))
            .await?;
        let in_issue = issue.is_some();
        self.record.url = issue.flatten();
        self.record.check = (!in_issue).then_some(WatchCheck {
            commit: self.commit,
            passes: false,
            title: alert.title,
            summary: alert.body,
        });
        let hidden = earlier.filter(|_| alert.hides_others).into_iter().flatten();
        self.record.raised = Some(Raised {
            digest,
            told: alert.concerns.into_keys().chain(hidden).collect(),
            check_on: (!in_issue).then_some(self.commit),
        });
        Ok(())
    }

    /// Closes the alert, if there is one, with `why` at its top.
    async fn clear(&mut self, why: &str) -> Result<()> {
        let raised = self.record.raised.take();
        if raised.is_some() || self.must_look {
            self.if_issues(self.close_issues(why, 0)).await?;
        }
        if raised.is_some_and(|raised| raised.check_on.is_some()) {
            self.record.check = Some(WatchCheck {
                commit: self.commit,
                passes: true,
                title: why.trim_end_matches('.').into(),
                summary: why.into(),
            });
        }
        Ok(())
    }

    /// Does `write`, and gives `None` if the repository or the App's permissions allow no issues.
    async fn if_issues<T>(&self, write: impl Future<Output = Result<T>>) -> Result<Option<T>> {
        if !self.job.repo().await?.has_issues {
            return Ok(None);
        }
        match write.await {
            Err(error) if error.kind == ErrorKind::Denied => {
                tracing::warn!(cause = error.cause, hint = error.hint, "cannot use issues");
                Ok(None)
            }
            written => written.map(Some),
        }
    }

    /// Gives the issue's address, unless it is closed.
    async fn put_issue(
        &self,
        alert: &Alert,
        told: Option<&BTreeSet<String>>,
    ) -> Result<Option<String>> {
        let (github, name) = (&self.job.github, self.job.name());
        let news: Vec<_> = alert
            .concerns
            .iter()
            .filter(|(key, _)| told.is_some_and(|told| !told.contains(*key)))
            .collect();
        let mut issues = github.own_issues(name, ALERT_MARKER).await?.into_iter();
        let Some(issue) = issues.next() else {
            // A person who closed the issue has seen these faults, and gets no second one for them.
            if told.is_some() && news.is_empty() {
                return Ok(None);
            }
            let issue = github
                .create_issue(name, ALERT_MARKER, &alert.title, &alert.body)
                .await?;
            return Ok(Some(issue.html_url));
        };
        if issues.next().is_some() {
            let why = alert::copy_of(issue.number);
            self.close_issues(&why, 1).await?;
        }
        let body = format!("{ALERT_MARKER}\n{}", alert.body);
        if issue.title != alert.title || issue.body.as_deref().map(str::trim) != Some(body.trim()) {
            let edit = Edit {
                title: Some(&alert.title),
                body: Some(&body),
                ..Edit::default()
            };
            github.edit_issue(name, issue.number, &edit).await?;
        }
        // An edit notifies nobody; a comment does.
        if !news.is_empty() {
            let keys: Vec<_> = news.iter().map(|(key, _)| key).collect();
            let occasion = bodies::digest(&format!("{keys:?}{told:?}"));
            let body = bodies::of_parts(&alert::news(news.iter().map(|(_, line)| *line)))?;
            let marker = format!("<!-- pinset news {occasion:.16} -->");
            github
                .put_comment(name, issue.number, &marker, &body)
                .await?;
        }
        Ok(Some(issue.html_url))
    }

    /// Closes the open alerts, but for the first `kept`.
    async fn close_issues(&self, why: &str, kept: usize) -> Result<()> {
        let (github, name) = (&self.job.github, self.job.name());
        for issue in github
            .own_issues(name, ALERT_MARKER)
            .await?
            .into_iter()
            .skip(kept)
        {
            let said = issue.body.unwrap_or_default();
            let preface = format!("{ALERT_MARKER}\n{}", alert::closing_preface(why));
            let edit = Edit {
                body: Some(&said.replacen(ALERT_MARKER, &preface, 1)),
                close: true,
                ..Edit::default()
            };
            github.edit_issue(name, issue.number, &edit).await?;
        }
        Ok(())
    }
}
