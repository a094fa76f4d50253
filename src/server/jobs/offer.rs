//! Works out the proposals for a stored run: for its comment or alert, or to answer `/pinset fix`.

use crate::collect::{self, Snapshot};
use crate::decide::Offers;
use crate::error::{Error, Result};
use crate::mend;
use crate::report::Report;
use crate::server::bodies;
use crate::server::bodies::ROOM;
use crate::server::builds::matrix::BuildMatrix;
use crate::server::commands::CommandRef;
use crate::server::job::{QUICK, SIM, Task};
use crate::server::job_context::JobContext;
use crate::server::migration;
use crate::server::records::check::CheckRecord;
use crate::server::records::offers::{self, OffersRecord};
use crate::server::stored_run::Outcome;
use crate::server::target::{CheckTarget, CommandTarget};
use crate::server::trust::may_run_pins;
use crate::store::Ending;

pub async fn run(job: &JobContext, target: CommandTarget) -> Result<Ending> {
    let (records, latest) = (job.records(), Outcome::latest(job, &target.into()).await?);
    let Some((run, snapshot)) = latest.as_ref().and_then(|(_, outcome)| outcome.evaluated()) else {
        return Ok(Ending::Done);
    };
    let is_shown = target != CommandTarget::DefaultBranch || snapshot.config.watch.enabled;
    let report = with_builds(job, &run.report, snapshot).await?;
    if !is_shown
        || !report.has_mends()
        || OffersRecord::load(&records, target, &run.fingerprint)
            .await?
            .is_some()
    {
        return Ok(Ending::Done);
    }
    if !job.may_simulate() {
        return Ok(Ending::Move(SIM.into()));
    }
    let offers = match make(job, snapshot, &report).await {
        Ok(offers) => Some(offers.only_complete()),
        // The verdict stands without them, and `/pinset fix` tells whoever asks what went wrong.
        Err(error) if job.is_last_try(&error) => {
            let error = job.recover(error).await;
            tracing::warn!(cause = error.cause, hint = error.hint, "cannot propose");
            None
        }
        Err(error) => return Err(error),
    };
    let has_news = target == CommandTarget::DefaultBranch
        || offers.as_ref().is_some_and(|made| !made.offers.is_empty());
    let (_guard, fingerprint) = (job.publishing().await?, run.fingerprint.clone());
    (OffersRecord {
        fingerprint,
        offers,
    }
    .save(&records, target))
    .await?;
    job.queue(has_news.then(|| Task::showing(target))).await?;
    Ok(Ending::Done)
}

/// Compile errors add steps to the plan.
async fn with_builds(job: &JobContext, report: &Report, snapshot: &Snapshot) -> Result<Report> {
    let mut report = report.clone();
    BuildMatrix::attach_to(&job.records(), snapshot, &mut report).await?;
    Ok(report)
}

async fn make(job: &JobContext, snapshot: &Snapshot, report: &Report) -> Result<Offers> {
    job.ensure_not_crashing()?;
    let (mut source, records) = (job.compiling_source().await?, job.records());
    if let Some(pr) = snapshot.meta.pr {
        let check = CheckRecord::load(&records, &CheckTarget::Pull(pr)).await?;
        let head = check
            .map(|check| check.head)
            .filter(|head| Some(head.commit) == snapshot.meta.head);
        match head {
            Some(head) if may_run_pins(job, &head).await? => {}
            _ => source.build_site = None,
        }
    }
    collect::fetch_again(&source, snapshot).await?;
    migration::acceptances::try_moving_to_fork(job).await;
    let made = mend::make_offers(&source, snapshot, &report.plan.steps).await?;
    offers::remember(&records, &made).await.map(|()| made)
}

pub async fn answer(job: &JobContext, asked: &CommandRef, pin: Option<&str>) -> Result<Ending> {
    match work_out(job, asked, pin).await {
        Err(error) if job.is_last_try(&error) => {
            let error = job.recover(error).await;
            job.refuse(asked, &error).await.map(|()| Ending::Done)
        }
        ending => ending,
    }
}

async fn work_out(job: &JobContext, asked: &CommandRef, pin: Option<&str>) -> Result<Ending> {
    let mut outcome = Outcome::confirmed(job, &asked.target().into(), asked.at).await?;
    // A pull request that leaves the set alone, such as a pinned one, asks about the default branch.
    if matches!(outcome, Outcome::Exempt(_)) {
        outcome = Outcome::confirmed(job, &CheckTarget::DefaultBranch, asked.at).await?;
    }
    let (report, snapshot) = match (&outcome, outcome.evaluated()) {
        (_, Some((run, snapshot))) => (&run.report, snapshot),
        (Outcome::Pending, _) => return Ok(Ending::Move(QUICK.into())),
        (Outcome::Trouble(error), _) => return Err(error.clone()),
        (Outcome::Unapproved(_), _) => {
            let cause = "this head's scripts have not been approved";
            return Err(Error::input(
                cause,
                "read them, and comment `/pinset sim` first",
            ));
        }
        _ => {
            let cause = "there is no readable, enabled set to fix";
            return Err(Error::input(cause, "see what the check `pinset` says"));
        }
    };
    snapshot.require_pr_set()?;
    let report = &with_builds(job, report, snapshot).await?;
    let pin = pin.map(|text| snapshot.find(text)).transpose()?;
    let pin = pin.map(|entry| entry.pin.name());
    let mut parts = Vec::new();
    if report.has_mends() {
        if !job.may_simulate() {
            return Ok(Ending::Move(SIM.into()));
        }
        let mut made = make(job, snapshot, report).await?;
        made.offers
            .retain(|(offer, _)| pin.as_ref().is_none_or(|pin| *pin == offer.pin.name()));
        parts = made.parts(ROOM * 3 / 4)?;
    }
    let parts = report.answer_to_fix(parts);
    job.reply(asked, bodies::of_parts(&parts)?).await?;
    Ok(Ending::Done)
}
