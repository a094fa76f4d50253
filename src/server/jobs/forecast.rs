//! Follows the default branch's runs: counts each pin's breaks, forecasts the next nightly, and
//! scores the past ones.

mod score;

use jiff::Timestamp;

use crate::collect::{self, Snapshot};
use crate::config::{BaseSource, CONFIG_PATH};
use crate::decide::Night;
use crate::error::Result;
use crate::report::{Report, Subject};
use crate::server::builds::matrix::BuildMatrix;
use crate::server::job::{Task, WatchTask};
use crate::server::job_context::JobContext;
use crate::server::records::check::CheckRecord;
use crate::server::records::nightly::{NightlyRecord, Scoring};
use crate::server::stored_run::{Outcome, StoredRun};
use crate::server::target::{CheckTarget, Head};

const NIGHTS_KEPT: usize = 90;
const RUNS_READ_AT_ONCE: u32 = 16;

pub async fn run(job: &JobContext) -> Result<()> {
    let followed = follow(job).await;
    // The alert names the night, so it comes after this job, but does not depend on it.
    job.queue([Task::Watch(WatchTask::Alert)]).await?;
    let Some(mut record) = followed? else {
        return Ok(());
    };
    if score::update(job, &mut record).await? {
        save(job, &record).await?;
        job.queue([Task::Watch(WatchTask::Alert)]).await?;
    }
    Ok(())
}

async fn follow(job: &JobContext) -> Result<Option<NightlyRecord>> {
    let records = &job.records();
    let saved = NightlyRecord::load(records).await?;
    let Some(check) = CheckRecord::load(records, &CheckTarget::DefaultBranch).await? else {
        return Ok(saved);
    };
    let mut run = match Outcome::of(job, &check).await? {
        // That says nothing of the nightly, so no night is predicted from it.
        Outcome::Run(run) if run.report.has_unusable_config() => return Ok(saved),
        Outcome::Run(run) => run,
        Outcome::Exempt(_) if saved.is_some() => {
            return NightlyRecord::delete(records).await.map(|()| None);
        }
        Outcome::Exempt(_) | Outcome::Pending | Outcome::Trouble(_) | Outcome::Unapproved(_) => {
            return Ok(saved);
        }
    };
    let mut record = saved.unwrap_or_default();
    if record.run != run.id {
        count_breaks(job, &mut record).await?;
        if let Some(snapshot) = &run.snapshot {
            read_branch(job, &check.head, snapshot, &run.report, &mut record).await?;
        }
        record.run = run.id.clone();
    }
    // GitHub disables a workflow without any commit.
    let state = collect::read_workflow_state(&job.github, job.name(), &mut record.nightly).await;
    let confirmed_at = check.confirmed_at.unwrap_or(check.head_since);
    if let Some(snapshot) = &run.snapshot {
        BuildMatrix::attach_to(records, snapshot, &mut run.report).await?;
    }
    predict(&mut record, &run, confirmed_at, job.now());
    save(job, &record).await?;
    state.map(|()| Some(record))
}

async fn save(job: &JobContext, record: &NightlyRecord) -> Result<()> {
    job.ensure_current().await?;
    record.save(&job.records()).await
}

/// Reads each run once, so that a visit to the page reads none but the latest.
async fn count_breaks(job: &JobContext, record: &mut NightlyRecord) -> Result<()> {
    let (store, subject) = (&job.app.store, CheckTarget::DefaultBranch.key());
    loop {
        let after = record.counted_until;
        let runs = store.runs_after::<Report>(job.scope, &subject, after, RUNS_READ_AT_ONCE);
        let runs = runs.await?;
        if runs.is_empty() {
            return Ok(());
        }
        for run in runs {
            for (list, set) in run.report.sets() {
                record.breaks.add(list, &set.tags, run.created);
            }
            record.counted_until = run.created;
        }
    }
}

async fn read_branch(
    job: &JobContext,
    head: &Head,
    snapshot: &Snapshot,
    report: &Report,
    record: &mut NightlyRecord,
) -> Result<()> {
    let (source, config) = (&job.source().await?, &snapshot.config);
    // The run may have been made on another machine.
    let remote = source.fresh_remote().await?;
    source
        .mirror
        .fetch_all(&remote, job.name(), &[head.commit])
        .await?;
    record.nightly = collect::nightly(source, snapshot, CONFIG_PATH, Some(head.commit)).await?;
    record.ages = collect::pin_ages(source, report, Some(head.commit)).await?;

    // A branch's head has no tag, so a release that is built on one has no name to predict.
    let is_scored = config.nightly.score
        && matches!(report.subject(), Subject::Set)
        && config.base.source != BaseSource::Branch
        && !record.nightly.schedule.0.is_empty();
    let seconds = config.nightly.release_within.as_secs();
    record.scoring = is_scored.then(|| Scoring {
        tag_pattern: config.base.tag_pattern.clone(),
        release_within_seconds: seconds.try_into().unwrap_or(u32::MAX),
    });
    Ok(())
}

fn predict(record: &mut NightlyRecord, run: &StoredRun, confirmed_at: Timestamp, now: Timestamp) {
    let outlook = run
        .snapshot
        .as_ref()
        .map(|snapshot| snapshot.outlook(&run.report));
    let schedule = &record.nightly.schedule;
    // GitHub starts a run hours late, and a failed one is tried again, until the next is due.
    let end = |start| schedule.next_after(start).unwrap_or(start);
    let forecasts = |from: Timestamp, start: Timestamp| {
        let Some(outlook) = outlook else {
            return vec![(from, run.report.forecast_as_it_stands())];
        };
        let late = outlook
            .arrivals()
            .filter(|at| from < *at && *at < end(start));
        let times = [from].into_iter().chain(late);
        times.map(|time| (time, outlook.at(time))).collect()
    };

    let nights = &mut record.nights;
    nights
        .retain(|night| night.start <= now && (night.score.is_some() || record.scoring.is_some()));
    // A run that starts late builds the set as it is then.
    let may_yet_start = |night: &&mut Night| {
        let score = night.score.as_ref();
        score.is_none_or(|score| score.outcome.needs_attention()) && now < end(night.start)
    };
    for night in nights.iter_mut().filter(may_yet_start) {
        night.revise(forecasts(now, night.start));
    }
    let next = record.nightly.next_start(now);
    if let Some(start) = next.filter(|_| record.scoring.is_some()) {
        nights.push(Night {
            start,
            confirmed_at,
            forecasts: forecasts(start, start),
            score: None,
        });
    }
    nights.drain(..nights.len().saturating_sub(NIGHTS_KEPT));
}
