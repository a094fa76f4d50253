//! Pushes the proposal that a person has accepted, and has the rolling pull request bump it.

use super::{LOCK, Occasion, repin};
use crate::collect::{self, Snapshot};
use crate::decide::Offer;
use crate::error::{Error, Result};
use crate::mend::{self, Landing, Pushed};
use crate::model::CommitId;
use crate::report::{Part, how_to_pin, pushed_text};
use crate::server::commands::CommandRef;
use crate::server::job::{QUICK, SIM, Task};
use crate::server::job_context::JobContext;
use crate::server::records::offers::{self, OffersRecord};
use crate::server::stored_run::Outcome;
use crate::server::target::{CheckTarget, CommandTarget};
use crate::server::{bodies, migration};
use crate::store::Ending;

const ASK_AGAIN: &str = "comment `/pinset fix` for the current proposals";

pub async fn run(job: &JobContext, asked: &CommandRef, id: CommitId) -> Result<Ending> {
    match attempt(job, asked, id).await {
        Err(error) if job.is_last_try(&error) => {
            let error = job.recover(error).await;
            job.refuse(asked, &error).await.map(|()| Ending::Done)
        }
        ending => ending,
    }
}

async fn attempt(job: &JobContext, asked: &CommandRef, id: CommitId) -> Result<Ending> {
    let offer = offers::find(&job.records(), id).await?;
    let offer =
        offer.ok_or_else(|| Error::input(format!("there is no proposal {id}"), ASK_AGAIN))?;
    // A pull request's set may have the pin at another commit than the default branch has.
    let pins_it = |outcome: &Outcome| {
        let mut pins = outcome
            .evaluated()
            .into_iter()
            .flat_map(|(_, set)| set.shipping_pins());
        pins.any(|pin| offer.is_for(pin))
    };
    let mut outcome = Outcome::confirmed(job, &CheckTarget::DefaultBranch, asked.at).await?;
    let is_on_default_branch = pins_it(&outcome);
    if !is_on_default_branch && !matches!(outcome, Outcome::Pending) {
        outcome = Outcome::confirmed(job, &asked.target().into(), asked.at).await?;
    }
    let name = offer.pin.name();
    let (run, snapshot) = match (&outcome, outcome.evaluated()) {
        (_, Some(evaluated)) if pins_it(&outcome) => evaluated,
        (Outcome::Pending, _) => return Ok(Ending::Move(QUICK.into())),
        (Outcome::Trouble(error), _) => return Err(error.clone()),
        _ => {
            return Err(Error::input(
                format!("the set no longer pins {name} at {:.7}", offer.pin.commit),
                ASK_AGAIN,
            ));
        }
    };
    if !job.may_simulate() {
        return Ok(Ending::Move(SIM.into()));
    }

    job.lock(LOCK).await?;
    let Landing { base, carry } = push(job, snapshot, &offer, &asked.author).await?;
    let (mut parts, mut is_bumped) = (
        vec![Part::Line(pushed_text(
            &name,
            id,
            base.as_ref(),
            carry.as_ref(),
        ))],
        false,
    );
    if is_on_default_branch {
        let last = repin(job, run, snapshot, Occasion::Acceptance).await?;
        is_bumped = last.proposed.contains(&(name.clone(), Some(id)));
        parts.extend(last.parts());
    }
    if !is_bumped {
        let waits_for = offer.ahead.as_ref().filter(|_| is_on_default_branch);
        let carry = carry.map(|carry| carry.name());
        parts.push(how_to_pin(&name, id, waits_for, carry));
    }
    job.reply(asked, bodies::of_parts(&parts)?).await?;
    // The pins that are stacked on it can have their proposals now, and no webhook tells of a push
    // to a branch whose pull request is upstream's.
    job.expire_view().await?;
    // A carry moves no pinned pull request, so the snapshot alone would not tell.
    for target in [CommandTarget::DefaultBranch, asked.target()] {
        OffersRecord::forget(&job.records(), target).await?;
        job.queue([Task::Evaluate(target.into()), Task::Offer(target)])
            .await?;
    }
    Ok(Ending::Done)
}

async fn push(job: &JobContext, snapshot: &Snapshot, offer: &Offer, by: &str) -> Result<Landing> {
    job.ensure_not_crashing()?;
    migration::acceptances::move_to_fork(job).await?;
    let source = job.compiling_source().await?.afresh()?;
    collect::fetch_again(&source, snapshot).await?;
    let _guard = job.publishing().await?;
    match mend::accept(&source, snapshot, offer, by).await? {
        Pushed::Done(landing) => Ok(landing),
        Pushed::Refused(obstacle) => {
            let why = obstacle.text(&snapshot.audit_facts()?.aged.tag).plain();
            let cause = format!("{} is not pushed: {why}", offer.pin.name());
            Err(Error::input(cause, format!("mend that, then {ASK_AGAIN}")))
        }
    }
}
