//! Builds and comparisons, asked for in comments.
//!
//! A command leaves a note and has the pull request checked. The check, which has the inputs, queues
//! the builds. A build stores its result and has the pull request checked again. So only the check
//! writes to GitHub, and a worker that builds needs no key.

mod job;
mod ledger;
mod wanted;

pub use job::{Job, LOGS, queues};

use super::bodies;
use super::check::{CheckRuns, Head, Seen, VERIFY};
use super::command::Asked;
use super::job::Task;
use super::work::{Repo, Work};
use crate::builds::{Status, Verification};
use crate::collect::Snapshot;
use crate::config::CONFIG_PATH;
use crate::error::{Error, Result};
use crate::github::{CheckOutput, Conclusion, redact};
use crate::report::{Builds, Note, Report};
use ledger::{Kind, Ledger};
use wanted::Wanted;

pub async fn verify_command(work: &Work, _: &Repo, asked: &Asked) -> Result<()> {
    Ledger::note(work, Kind::Verify, asked).await?;
    work.request(Task::check_pull(asked.pr)).await
}

pub async fn compare_command(work: &Work, _: &Repo, asked: &Asked) -> Result<()> {
    Ledger::note(work, Kind::Compare, asked).await?;
    work.request(Task::check_pull(asked.pr)).await
}

/// Adds what has been built or asked for. Until then the evidence says nothing of builds.
pub async fn attach(
    work: &Work,
    head: &Head,
    snapshot: &Snapshot,
    report: &mut Report,
) -> Result<()> {
    let wanted = Wanted::of(snapshot, report)?;
    let ledger = Ledger::load(work, head).await?;
    let (verification, has_news) = wanted.verification(work, &ledger).await?;
    report.verify = has_news.then_some(verification);
    report.compare = wanted.comparisons(work, &ledger).await?;
    Ok(())
}

/// Carries out new commands, withdraws builds that nobody wants now, and publishes `pinset verify`.
pub async fn after_check(work: &Work, repo: &Repo, head: &Head, seen: &Seen<'_>) -> Result<()> {
    let wanted = match seen {
        Seen::Checked {
            snapshot, report, ..
        } => Some(Wanted::of(snapshot, report)?),
        _ => None,
    };
    let mut ledger = Ledger::load(work, head).await?;
    let _shield = work.publishing().await?;
    for (kind, asked) in ledger.take_commands() {
        match buildable(kind, &asked, head, wanted.as_ref()) {
            Ok(wanted) => ledger
                .queued
                .extend(wanted.queue(work, kind, asked.pr).await?),
            Err(error) => asked.refuse(repo, &error).await?,
        }
    }
    // Trouble says nothing of what is wanted, and may pass before a long build ends.
    if let Some(pr) = head.pr().filter(|_| !matches!(seen, Seen::Trouble(_))) {
        for key in ledger.queued.clone() {
            if job::has_result(work, &key).await? {
                ledger.queued.remove(&key);
            } else if !wanted.as_ref().is_some_and(|wanted| wanted.includes(&key)) {
                ledger.queued.remove(&key);
                work.request(Task::Verify(Job::Withdraw { pr, key }))
                    .await?;
            }
        }
    }
    // Before GitHub is written to, so that a failure there does not queue a build twice.
    ledger.save(work).await?;

    let (conclusion, output) = match (seen, &wanted) {
        (Seen::Unrelated, _) => (Conclusion::Success, bodies::output(Note::Unrelated)?),
        (Seen::Disabled, _) => (Conclusion::Success, bodies::output(Note::Disabled)?),
        (_, Some(wanted)) if wanted.has(Kind::Verify) => {
            judge(wanted.verification(work, &ledger).await?.0)?
        }
        (_, Some(_)) => {
            let summary = format!(
                "Nothing was built. Add a `[[gate]]` to `{CONFIG_PATH}` on the target branch."
            );
            (
                Conclusion::Neutral,
                plain("No gate is configured", &summary),
            )
        }
        (_, None) => {
            let summary = "The merged trees are not known. The check `pinset` says why.";
            (
                Conclusion::ActionRequired,
                plain("Nothing can be built yet", summary),
            )
        }
    };
    let is_new = wanted.is_some() && ledger.is_news(&output)?;
    CheckRuns::new(repo, head, VERIFY)
        .conclude(conclusion, output, is_new)
        .await?;
    ledger.save(work).await
}

/// Stops the builds of a pull request that has been closed.
pub async fn withdraw_all(work: &Work, head: &Head) -> Result<()> {
    let Some(pr) = head.pr() else {
        return Ok(());
    };
    let mut ledger = Ledger::load(work, head).await?;
    ledger.take_commands();
    for key in std::mem::take(&mut ledger.queued) {
        work.request(Task::Verify(Job::Withdraw { pr, key }))
            .await?;
    }
    ledger.save(work).await
}

fn buildable<'a>(
    kind: Kind,
    asked: &Asked,
    head: &Head,
    wanted: Option<&'a Wanted>,
) -> Result<&'a Wanted> {
    if asked.head != head.commit {
        let (then, now) = (asked.head.short(), head.commit.short());
        let cause = format!("the head has moved from {then} to {now}");
        return Err(Error::input(
            cause,
            "look at the new commit, then comment again",
        ));
    }
    let wanted = wanted.ok_or_else(|| {
        Error::input(
            "this pull request has no set to build",
            "see what the check `pinset` says",
        )
    })?;
    wanted.whole.clone()?;
    let table = match kind {
        Kind::Verify => "[[gate]]",
        Kind::Compare => "[[compare]]",
    };
    wanted.has(kind).then_some(wanted).ok_or_else(|| {
        Error::input(
            format!("the target branch configures no {table}"),
            format!("merge one into its {CONFIG_PATH} first"),
        )
    })
}

fn judge(verification: Verification) -> Result<(Conclusion, CheckOutput)> {
    let conclusion = match verification.status() {
        Status::Passed => Conclusion::Success,
        Status::Deferred => Conclusion::ActionRequired,
        Status::Failed => Conclusion::Failure,
    };
    let builds = Builds::new(Some(verification), Vec::new());
    Ok((
        conclusion,
        plain(&builds.title(), &redact(&builds.markdown(bodies::ROOM)?)),
    ))
}

fn plain(title: &str, summary: &str) -> CheckOutput {
    CheckOutput {
        title: title.into(),
        summary: summary.into(),
        ..CheckOutput::default()
    }
}
