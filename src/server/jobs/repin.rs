//! Repins and retires the default branch's pins, on a command or by opt-in.

pub mod accept;

use jiff::SignedDuration;

use crate::collect::{self, Snapshot};
use crate::decide::{RepinPlan, RollingPull};
use crate::error::{Error, Result};
use crate::mend::{self, EarlierPull, PreparedRepin, RepinRequest};
use crate::server::bodies;
use crate::server::commands::CommandRef;
use crate::server::job::{QUICK, SIM, Task, WatchTask};
use crate::server::job_context::JobContext;
use crate::server::migration;
use crate::server::records::watch::{Done, LastRepin};
use crate::server::stored_run::{Outcome, StoredRun};
use crate::server::target::CheckTarget;
use crate::store::Ending;

/// An automatic repin that has waited longer for its turn has the set evaluated again.
const MAX_RUN_AGE: SignedDuration = SignedDuration::from_mins(10);

const LOCK: &str = "repin";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Automatic,
    Command,
    /// Only the accepted commit was approved, so nothing else is merged.
    Acceptance,
    /// An open pull request follows the default branch and upstream, so that it never offers a
    /// commit whose sources are gone. Nothing is merged.
    Upkeep,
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
    note_closed_pull(job).await?;
    if asked.is_none() {
        migration::acceptances::try_moving_to_fork(job).await;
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
    let occasion = match asked {
        Some(_) => Occasion::Command,
        None if snapshot.config.watch.enabled && snapshot.config.repin.auto => Occasion::Automatic,
        None => Occasion::Upkeep,
    };
    let last = repin(job, run, snapshot, occasion).await?;
    if let Some(asked) = asked {
        job.reply(asked, bodies::of_parts(&last.parts())?).await?;
    }
    Ok(Ending::Done)
}

/// Keeps the alert from asking for a review of a pull request that is closed.
async fn note_closed_pull(job: &JobContext) -> Result<()> {
    let open = |last: &LastRepin| match last.pull {
        RollingPull::Open { number, .. } => Some(number),
        _ => None,
    };
    let Some(number) = LastRepin::load(&job.records())
        .await?
        .as_ref()
        .and_then(open)
    else {
        return Ok(());
    };
    let pull = job.online().await?.pull(job.name(), number).await?;
    let Some(closed) = pull.filter(|pull| !pull.is_open()) else {
        return Ok(());
    };
    job.lock(LOCK).await?;
    let last = LastRepin::load(&job.records()).await?;
    if let Some(mut last) = last.filter(|last| open(last) == Some(number)) {
        last.pull = RollingPull::Declined;
        if closed.is_merged() {
            (last.pull, last.proposed) = (RollingPull::None, Vec::new());
        }
        last.save(&job.records()).await?;
        job.queue([Task::Watch(WatchTask::Alert)]).await?;
    }
    Ok(())
}

/// Whether automatic repins are on or a pull request is open, and none was made lately for this run.
async fn is_due(job: &JobContext, outcome: &Outcome) -> Result<bool> {
    let Some((run, Snapshot { config, .. })) = outcome.evaluated() else {
        return Ok(false);
    };
    let last = LastRepin::load(&job.records()).await?;
    let is_open = last
        .as_ref()
        .is_some_and(|last| matches!(last.pull, RollingPull::Open { .. }));
    let is_done = last.is_some_and(|last| last.done.stands_for(&done(job, run)));
    Ok((config.watch.enabled && config.repin.auto || is_open) && !is_done)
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
    let (plan, pull) = match carry_out(job, snapshot, occasion, earlier.as_ref()).await {
        Ok((plan, pull)) => (Some(plan), pull),
        Err(error) if job.is_last_try(&error) => (None, RollingPull::Blocked(error)),
        Err(error) => return Err(error),
    };
    let proposed = match (&pull, &plan) {
        (RollingPull::Open { .. }, Some(plan)) => plan.changes(),
        (RollingPull::None | RollingPull::Withdrawn(_), _) => Vec::new(),
        _ => earlier.map(|last| last.proposed).unwrap_or_default(),
    };
    let last = LastRepin {
        done: done(job, run),
        pull,
        plan,
        head: snapshot.meta.head,
        proposed,
    };
    last.save(&job.records()).await?;
    job.queue([Task::Watch(WatchTask::Alert)]).await?;
    Ok(last)
}

async fn carry_out(
    job: &JobContext,
    snapshot: &Snapshot,
    occasion: Occasion,
    last: Option<&LastRepin>,
) -> Result<(RepinPlan, RollingPull)> {
    job.ensure_not_crashing()?;
    migration::acceptances::move_to_fork(job).await?;
    let source = &job.compiling_source().await?.afresh()?;
    collect::fetch_again(source, snapshot).await?;
    let request = RepinRequest {
        also: Vec::new(),
        may_merge: matches!(occasion, Occasion::Automatic | Occasion::Command),
        is_rolling: true,
    };
    let prepared = PreparedRepin::new(source, snapshot, request).await?;
    let _guard = job.publishing().await?;
    let plan = prepared.push().await?;
    if prepared.moved_a_branch(&plan) {
        // No webhook tells of a new head in one of upstream's pull requests.
        job.expire_view().await?;
        job.queue([Task::Evaluate(CheckTarget::DefaultBranch)])
            .await?;
    }
    let is_same = matches!(occasion, Occasion::Automatic | Occasion::Upkeep)
        && last.is_some_and(|last| last.proposed == plan.changes());
    let earlier = match last.map(|last| &last.pull) {
        Some(RollingPull::Open { number, .. }) => Some(*number),
        _ => None,
    };
    let earlier = EarlierPull {
        number: earlier,
        had_same_changes: is_same,
    };
    let pull = mend::propose(source, &prepared, &plan, earlier).await?;
    Ok((plan, pull))
}
