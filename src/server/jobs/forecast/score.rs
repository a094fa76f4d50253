//! Looks at what the nights that have started came to.

use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use crate::decide::{Night, NightOutcome, NightlyRun, RunEnding, Seen};
use crate::error::{Error, ErrorKind, Result};
use crate::github::{WorkflowJob, WorkflowRun};
use crate::model::{MergingJob, Workflow};
use crate::server::job_context::JobContext;
use crate::server::records::nightly::NightlyRecord;

/// For clocks that disagree.
const EARLY_START: SignedDuration = SignedDuration::from_mins(1);

/// GitHub starts a scheduled run up to this late.
const LATEST_START: SignedDuration = SignedDuration::from_hours(6);

/// True if a score changed.
pub async fn update(job: &JobContext, record: &mut NightlyRecord) -> Result<bool> {
    let (Some(scoring), now) = (&record.scoring, job.now()) else {
        return Ok(false);
    };
    let nightly = &record.nightly;
    let is_on_githubs_timer = nightly
        .workflow
        .as_ref()
        .is_some_and(|workflow| !workflow.schedule.0.is_empty());
    let lateness = if is_on_githubs_timer {
        LATEST_START
    } else {
        SignedDuration::ZERO
    };
    let next_start = |night: &Night| {
        let next = nightly.schedule.next_after(night.start);
        next.unwrap_or(scoring.deadline(night.start + lateness))
    };
    // A failed run is often tried again, so a night's release counts until the next night.
    let is_open = |night: &Night| match &night.score {
        None => night.start <= now,
        Some(score) => {
            score.outcome.needs_attention()
                && now < next_start(night).max(scoring.deadline(night.start + lateness))
        }
    };
    let Some(first) = record.nights.iter().find(|night| is_open(night)) else {
        return Ok(false);
    };

    // Runs first: one that has ended has published whatever it will.
    let runs = match &nightly.workflow {
        Some(workflow) => runs_since(job, workflow, first.start - EARLY_START).await?,
        None => Vec::new(),
    };
    let releases = nightly_releases(job, &scoring.tag_pattern).await?;
    let makes_releases = nightly
        .workflow
        .as_ref()
        .is_none_or(|workflow| workflow.makes_releases);

    let (mut has_changed, mut taken) = (false, None);
    for night in &mut record.nights {
        if is_open(night) {
            let next_start = next_start(night);
            let times = night.start - EARLY_START..next_start - EARLY_START;
            let own = runs.iter().filter(|run| times.contains(&run.created_at));
            let run = own.min_by_key(|run| run.created_at);
            let run = match run.zip(nightly.workflow.as_ref()) {
                Some((run, workflow)) => Some(describe(job, workflow, run).await?),
                None => None,
            };
            let started = run
                .as_ref()
                .map_or(night.start + lateness, |run| run.started);
            let seen = Seen {
                releases: &releases,
                run,
                taken: taken.as_deref(),
                next_start,
                is_overdue: scoring.deadline(started) <= now,
            };
            let mut score = night.judge(seen).or_else(|| night.score.clone());
            // Nothing shows that this fork ships by releases at all.
            if let Some(score) = score
                .as_mut()
                .filter(|_| releases.is_empty() && !makes_releases)
            {
                (score.outcome, score.predicted) = (NightOutcome::NotPredicted, None);
            }
            has_changed |= night.score != score;
            night.score = score;
        }
        taken = night
            .score
            .as_ref()
            .and_then(|score| score.published.clone());
    }
    Ok(has_changed)
}

/// Those that are named by a mix tag or, for an empty set, by a base tag.
async fn nightly_releases(job: &JobContext, tag_pattern: &str) -> Result<Vec<(String, Timestamp)>> {
    let pattern = Regex::new(tag_pattern).map_err(Error::bug)?;
    let releases = job.github.releases(job.name(), 1).await?.releases;
    let named = releases
        .into_iter()
        .filter(|release| release.tag.contains("-mix-") || pattern.is_match(&release.tag));
    Ok(named
        .map(|release| (release.tag, release.published))
        .collect())
}

/// None where the App may not read them, as in a private repository without `actions: read`.
async fn runs_since(
    job: &JobContext,
    workflow: &Workflow,
    since: Timestamp,
) -> Result<Vec<WorkflowRun>> {
    // Without a schedule of its own, something else keeps its time.
    let event = if workflow.schedule.0.is_empty() {
        "workflow_dispatch"
    } else {
        "schedule"
    };
    let runs = job
        .github
        .workflow_runs(job.name(), &workflow.file, event, since);
    match runs.await {
        Err(error) if matches!(error.kind, ErrorKind::Denied | ErrorKind::Input) => Ok(Vec::new()),
        runs => runs,
    }
}

async fn describe(job: &JobContext, workflow: &Workflow, run: &WorkflowRun) -> Result<NightlyRun> {
    let (ending, failed_job) = match run.conclusion.as_deref() {
        _ if !run.has_ended(&[]) => (RunEnding::Running, None),
        Some("success") => (RunEnding::Succeeded, None),
        conclusion => {
            let jobs = job.github.bare_workflow_jobs(job.name(), run.id).await?;
            let failed = jobs.iter().find(|job| has_failed(job));
            let ending = match (&workflow.merging, failed) {
                (Some(merging), Some(_)) => ending(merging, &jobs),
                (_, None) if conclusion == Some("cancelled") => RunEnding::Cancelled,
                _ => RunEnding::Stopped,
            };
            (ending, failed.map(|job| job.name.clone()))
        }
    };
    Ok(NightlyRun {
        started: run.run_started_at.unwrap_or(run.created_at),
        created: Some(run.created_at),
        url: run.html_url.clone(),
        ending,
        failed_job,
    })
}

fn has_failed(job: &WorkflowJob) -> bool {
    matches!(job.conclusion.as_deref(), Some("failure" | "timed_out"))
}

/// Where a run with a failed job ended.
fn ending(merging: &MergingJob, jobs: &[WorkflowJob]) -> RunEnding {
    let last_step = |job: &WorkflowJob| {
        let step = job
            .steps
            .iter()
            .rfind(|step| merging.is_last_step(&step.name));
        step.and_then(|step| step.conclusion.clone())
    };
    let has_merged = |job: &&WorkflowJob| {
        job.conclusion.as_deref() == Some("success") || last_step(job).as_deref() == Some("success")
    };
    let jobs: Vec<_> = jobs
        .iter()
        .filter(|job| merging.is_shown_as(&job.name))
        .collect();
    // A job that failed before that step may never have come to a merge.
    let failed_merging = |job: &&WorkflowJob| last_step(job).as_deref() == Some("failure");
    if jobs.iter().any(failed_merging) {
        RunEnding::FailedInMerges
    } else if !jobs.is_empty() && jobs.iter().all(has_merged) {
        RunEnding::FailedAfterMerges
    } else {
        RunEnding::Stopped
    }
}
