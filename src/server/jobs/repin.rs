//! Repins and retires the default branch's pins, on a command or by opt-in.

pub mod accept;

use chrono::TimeDelta;

use crate::collect::{self, Snapshot};
use crate::engine::repin::Plan;
use crate::error::{Error, Result};
use crate::model::{CommitId, PinName};
use crate::server::commands::CommandRef;
use crate::server::concerns;
use crate::server::job::{QUICK, SIM, Task, WatchTask};
use crate::server::job_context::JobContext;
use crate::server::records::offers;
use crate::server::records::watch::{Done, LastRepin};
use crate::server::stored_run::{Outcome, StoredRun};
use crate::server::target::CheckTarget;
use crate::store::Ending;
use crate::upkeep::{self, Proposal, RepinRequest};

/// An automatic repin that has waited longer for its turn has the set evaluated again.
const MAX_RUN_AGE: TimeDelta = TimeDelta::minutes(10);

const LOCK: &str = "repin";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Automatic,
    Command,
    /// A proposal was accepted, which is no leave to push anything else.
    Acceptance,
}

pub async fn run(job: &JobContext, asked: Option<&CommandRef>) -> Result<Ending> {
    match (attempt(job, asked).await, asked) {
        (Err(error), Some(asked)) if job.is_last_try(&error) => {
            job.refuse(asked, &error).await?;
            Ok(Ending::Done)
        }
        (ending, _) => ending,
    }
}

async fn attempt(job: &JobContext, asked: Option<&CommandRef>) -> Result<Ending> {
    let target = &CheckTarget::DefaultBranch;
    if asked.is_none() {
        let latest = Outcome::latest(job, target).await?;
        match &latest {
            Some((_, outcome)) if is_due(job, outcome).await? => {}
            _ => return Ok(Ending::Done),
        }
    }
    let since = asked.map_or(job.now() - MAX_RUN_AGE, |asked| asked.at);
    let outcome = match Outcome::confirmed(job, target, since).await? {
        Outcome::Pending => return Ok(Ending::Move(QUICK.into())),
        Outcome::Trouble(error) if asked.is_some() => return Err(error),
        outcome => outcome,
    };
    if asked.is_none() && !is_due(job, &outcome).await? {
        return Ok(Ending::Done);
    }
    let (run, snapshot) = outcome.evaluated().ok_or_else(|| {
        Error::input(
            "the default branch has no readable, enabled set to repin",
            "see the `pinset` check on its head",
        )
    })?;
    snapshot.require_pr_set()?;
    if !job.may_simulate() {
        return Ok(Ending::Move(SIM.into()));
    }
    job.lock(LOCK).await?;
    let occasion = asked.map_or(Occasion::Automatic, |_| Occasion::Command);
    let last = repin(job, run, snapshot, occasion).await?;
    if let Some(asked) = asked {
        job.reply(asked, concerns::markdown(&last.parts())?).await?;
    }
    Ok(Ending::Done)
}

/// Whether automatic repins are on, and none was made lately for this run.
async fn is_due(job: &JobContext, outcome: &Outcome) -> Result<bool> {
    let Some((run, Snapshot { config, .. })) = outcome.evaluated() else {
        return Ok(false);
    };
    let last = LastRepin::load(&job.records()).await?;
    let is_done = last.is_some_and(|last| last.done.stands_for(&done(job, run)));
    Ok(config.watch.enabled && config.repin.auto && !is_done)
}

fn done(job: &JobContext, run: &StoredRun) -> Done {
    Done {
        fingerprint: run.fingerprint.clone(),
        at: job.now(),
    }
}

async fn repin(
    job: &JobContext,
    run: &StoredRun,
    snapshot: &Snapshot,
    occasion: Occasion,
) -> Result<LastRepin> {
    let earlier = LastRepin::load(&job.records()).await?;
    let mut proposed = earlier.map(|last| last.proposed).unwrap_or_default();
    let closed_by_a_person = match occasion {
        Occasion::Automatic => &proposed[..],
        _ => &[],
    };
    let request = RepinRequest {
        steps: &run.report.plan,
        also: Vec::new(),
        accepted: offers::accepted(&job.records()).await?,
        may_merge: occasion != Occasion::Acceptance,
    };
    let (plan, proposal) = match carry_out(job, snapshot, request, closed_by_a_person).await {
        Ok((plan, proposal)) => (Some(plan), proposal),
        Err(error) if job.is_last_try(&error) => (None, Proposal::Blocked(error)),
        Err(error) => return Err(error),
    };
    match (&proposal, &plan) {
        (Proposal::Open { .. }, Some(plan)) => proposed = plan.outcomes(),
        (Proposal::None | Proposal::Withdrawn(_), _) => proposed.clear(),
        _ => {}
    }
    let last = LastRepin {
        done: done(job, run),
        proposal,
        plan,
        head: snapshot.meta.head,
        proposed,
    };
    last.save(&job.records()).await?;
    job.queue([Task::Watch(WatchTask::Alert)]).await?;
    Ok(last)
}

/// If no pull request is open for changes that were `proposed` before, a person closed it.
async fn carry_out(
    job: &JobContext,
    snapshot: &Snapshot,
    request: RepinRequest<'_>,
    proposed: &[(PinName, Option<CommitId>)],
) -> Result<(Plan, Proposal)> {
    job.ensure_not_crashing()?;
    let source = &job.source().await?;
    collect::fetch_again(source, snapshot).await?;
    let prepared = upkeep::prepare(source, snapshot, request).await?;
    let _guard = job.publishing().await?;
    let plan = prepared.push().await?;
    if plan.moves_a_branch() {
        // No webhook tells of a new head in one of upstream's pull requests.
        job.expire_view().await?;
        (job.queue([Task::Evaluate(CheckTarget::DefaultBranch)])).await?;
    }
    let proposal = upkeep::propose(source, snapshot, &plan, plan.outcomes() == proposed).await?;
    Ok((plan, proposal))
}
