//! Pushes the proposal that a person has accepted, and has the rolling pull request bump it.

use super::{LOCK, Occasion, repin};
use crate::collect::{self, PinnedPulls, Snapshot};
use crate::engine::repin::{Acceptance, BaseMove, Offer};
use crate::error::{Error, Result};
use crate::model::CommitId;
use crate::report::{Part, Text};
use crate::server::commands::CommandRef;
use crate::server::concerns;
use crate::server::job::{QUICK, SIM, Task};
use crate::server::job_context::JobContext;
use crate::server::records::offers;
use crate::server::stored_run::Outcome;
use crate::server::target::CheckTarget;
use crate::store::Ending;
use crate::upkeep;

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
    let found = offer.and_then(|offer| Some((offer.accepted(&asked.author)?, offer)));
    let (acceptance, offer) =
        found.ok_or_else(|| Error::input(format!("there is no proposal {id}"), ASK_AGAIN))?;
    let pins_it = |outcome: &Outcome| {
        let entries = outcome.evaluated().map(|(_, snapshot)| &snapshot.entries);
        (entries.into_iter().flatten()).any(|it| !it.skipped && it.pin.same_pr(&offer.pin))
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
                format!("the set does not pin {name}"),
                ASK_AGAIN,
            ));
        }
    };
    if !job.may_simulate() {
        return Ok(Ending::Move(SIM.into()));
    }

    job.lock(LOCK).await?;
    let base = push(job, snapshot, &offer, acceptance).await?;
    let pushed = Text::new(format!("Pushed `{id:.7}` to {name}"));
    let pushed = Text::join([pushed].into_iter().chain(base.map(|it| it.text())), "; ");
    let (mut parts, mut is_bumped) = (vec![Part::Line(pushed.then("."))], false);
    if is_on_default_branch {
        let snapshot = with_head(snapshot, &offer, id);
        let last = repin(job, run, &snapshot, Occasion::Acceptance).await?;
        is_bumped = last.proposed.contains(&(name.clone(), Some(id)));
        parts.extend(last.parts());
    }
    if !is_bumped {
        parts.push(Part::line(format!(
            "To pin it, run `pinset bump '{name}' {id}` and commit the pin file."
        )));
    }
    job.reply(asked, concerns::markdown(&parts)?).await?;
    // The pins that are stacked on it can have their proposals now, and no webhook tells of a push
    // to a branch whose pull request is upstream's.
    job.expire_view().await?;
    job.queue([Task::Evaluate(asked.target().into())]).await?;
    Ok(Ending::Done)
}

async fn push(
    job: &JobContext,
    snapshot: &Snapshot,
    offer: &Offer,
    acceptance: Acceptance,
) -> Result<Option<BaseMove>> {
    job.ensure_not_crashing()?;
    let (source, records) = (job.source().await?, job.records());
    collect::fetch_again(&source, snapshot).await?;
    let _guard = job.publishing().await?;
    // Recorded first: without it, the pushed commit would pass for a stranger's.
    let before = offers::accepted(&records).await?;
    if !before.iter().any(|it| it.commit == acceptance.commit) {
        offers::save_accepted(&records, &[&before[..], &[acceptance]].concat()).await?;
    }
    match upkeep::accept(&source, snapshot, offer).await? {
        Ok(base) => Ok(base),
        Err(reason) => {
            offers::save_accepted(&records, &before).await?;
            let why = reason.text(&snapshot.audit_facts()?.aged.tag).plain();
            let cause = format!("{} is not pushed: {why}", offer.pin.name());
            Err(Error::input(cause, format!("mend that, then {ASK_AGAIN}")))
        }
    }
}

/// The snapshot as it is after the push, which the API is slow to show.
fn with_head(snapshot: &Snapshot, offer: &Offer, head: CommitId) -> Snapshot {
    let mut snapshot = snapshot.clone();
    if let PinnedPulls::Read(pulls) = &mut snapshot.pulls {
        for (repo, pull) in pulls {
            if offer.pin.is_of(repo, pull.number) {
                pull.head.sha = head;
            }
        }
    }
    snapshot
}
