//! Takes jobs from queues and runs them, for as long as they are still wanted.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::context::Context;
use super::dispatch;
use super::job::Job;
use super::job_context::{Attempt, JobContext};
use super::permits::Permits;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Ending, Lease};

/// How soon another process's request, or the end of a back-off, is noticed.
const POLL: Duration = Duration::from_millis(250);
/// A job that cannot even report its failure is dropped after this many tries. If it still
/// matters, the reconciler asks for it again.
const MAX_TRIES: u32 = 12;
const LONGEST_BACK_OFF: Duration = Duration::from_secs(300);

/// Some queues and the permits that serve them.
pub struct Lane {
    pub queues: Vec<String>,
    pub permits: Permits,
    /// The most permits that one repository may have.
    pub share: usize,
    /// For the lane that publishes what the others stored. It goes on while they drain. Once this
    /// is cancelled, it ends as soon as it has nothing to do.
    pub outlasts: Option<CancellationToken>,
}

/// Serves a lane until the process drains, then waits for its jobs.
pub async fn serve(app: Arc<Context>, lane: Lane) {
    let mut running = JoinSet::new();
    let stop = lane
        .outlasts
        .as_ref()
        .map_or(&app.draining, |_| &app.halting);
    while let Some(Some(permit)) = stop.run_until_cancelled(lane.permits.take()).await {
        while running.try_join_next().is_some() {}
        let may_end =
            running.is_empty() && lane.outlasts.iter().any(|drained| drained.is_cancelled());
        let mut changes = app.store.changes();
        let busy = lane.permits.holding(lane.share);
        match app
            .store
            .claim(&lane.queues, &busy, app.settings.lease)
            .await
        {
            Ok(Some(lease)) => {
                let span = tracing::info_span!("job", job = lease.key, delivery = lease.delivery);
                let attempt = Arc::new(Attempt::new(lease, permit));
                running.spawn(run(app.clone(), attempt).instrument(span));
            }
            Ok(None) | Err(_) if may_end => break,
            Ok(None) => {
                drop(permit);
                let _changed_or_not = timeout(POLL, changes.recv()).await;
            }
            Err(error) => {
                drop(permit);
                tracing::error!(cause = error.cause, hint = error.hint, "cannot take a job");
                stop.run_until_cancelled(sleep(8 * POLL)).await;
            }
        }
    }
    while running.join_next().await.is_some() {}
}

async fn run(app: Arc<Context>, attempt: Arc<Attempt>) {
    let (started, lease) = (Instant::now(), &attempt.lease);
    let job = serde_json::from_slice(lease.payload.as_bytes()).map_err(|error| {
        Error::trouble(
            format!("cannot read the job: {error}"),
            "run the same version of pinset on every machine",
        )
    });
    let kind = match &job {
        Ok(Job::On(_, task)) => task.kind(),
        Ok(Job::Sweep) => "sweep",
        Err(_) => "unknown",
    };

    // In a task of its own, so that a job that is slow to yield keeps its lease.
    let mut heartbeat = JoinSet::new();
    heartbeat.spawn(renew(attempt.clone(), app.settings.lease).in_current_span());
    let stopped = async {
        app.halting.run_until_cancelled(unwanted(&app, lease)).await;
        attempt.unguarded().await;
    };
    let performed = AssertUnwindSafe(perform(&app, &attempt, job).boxed()).catch_unwind();
    // After a panic the job has reported nothing, so it is tried again until it can say so.
    let result = tokio::select! {
        result = performed => Some(result.unwrap_or_else(|_| Err(Error::trouble("the job panicked", "this is a bug in pinset; please report it")))),
        () = stopped => None,
    };

    let (outcome, ending) = match result {
        Some(Ok(ending @ (Ending::Done | Ending::Repeat(_)))) => ("done", ending),
        Some(Ok(ending)) => ("postponed", ending),
        Some(Err(error)) if lease.is_current().await != Ok(false) => {
            tracing::warn!(cause = error.cause, hint = error.hint, "the job failed");
            after_failure(&error, lease.tries, app.settings.retry_delay)
        }
        _ => ("stopped", Ending::Postpone(Duration::ZERO)),
    };
    let seconds = started.elapsed().as_secs_f64();
    tracing::info!(outcome, tries = lease.tries, seconds, "the job ended");
    if let Err(error) = lease.end(ending).await {
        tracing::error!(
            cause = error.cause,
            "the job runs again when its lease is over"
        );
    }
    let metrics = &app.metrics;
    metrics
        .jobs
        .get_or_create(&[("kind", kind), ("outcome", outcome)])
        .inc();
    metrics
        .job_seconds
        .get_or_create(&[("kind", kind)])
        .observe(seconds);
}

async fn perform(app: &Arc<Context>, attempt: &Arc<Attempt>, job: Result<Job>) -> Result<Ending> {
    match job? {
        Job::Sweep => Ok(Ending::Repeat(dispatch::sweep(app).await)),
        // Its earlier tries took the process down, or they would have been dropped.
        Job::On(..) if attempt.lease.tries > MAX_TRIES => Err(Error::trouble(
            "the job was interrupted again and again",
            "look in the log for a crash, and check that the machine has enough memory",
        )),
        Job::On(name, task) => {
            let job = JobContext::new(app.clone(), name, attempt.clone());
            match dispatch::run(&job, task).await {
                Err(error) => Err(job.recover(error).await),
                ending => ending,
            }
        }
    }
}

/// The outcome for the log, and what becomes of the job.
pub fn after_failure(error: &Error, tries: u32, first_delay: Duration) -> (&'static str, Ending) {
    match error.kind {
        ErrorKind::RateLimited(pause) => ("postponed", Ending::Postpone(pause)),
        kind if kind == ErrorKind::Bug || tries >= MAX_TRIES => ("dropped", Ending::Done),
        _ => {
            let delay = first_delay.saturating_mul(1 << tries.saturating_sub(1));
            // Jitter, so that jobs that failed together don't come back together.
            let delay = delay
                .min(LONGEST_BACK_OFF)
                .mul_f64(0.75 + fastrand::f64() / 2.0);
            ("failed", Ending::Retry(delay))
        }
    }
}

async fn renew(attempt: Arc<Attempt>, length: Duration) {
    loop {
        sleep(length / 4).await;
        if let Err(error) = attempt.lease.renew(length).await {
            tracing::warn!(cause = error.cause, "cannot renew the lease");
        }
    }
}

/// Returns once the job is superseded, or its lease may have passed to another worker.
async fn unwanted(app: &Context, lease: &Lease) {
    let mut changes = app.store.changes();
    let mut confirmed = Instant::now();
    loop {
        let own_key_changed = async {
            loop {
                match changes.recv().await {
                    Ok(key) if key != lease.key => {}
                    Err(RecvError::Closed) => std::future::pending().await,
                    _ => return,
                }
            }
        };
        let _changed_or_not = timeout(2 * POLL, own_key_changed).await;
        match lease.is_current().await {
            Ok(true) => confirmed = Instant::now(),
            Err(_) if confirmed.elapsed() < app.settings.lease => {}
            _ => return,
        }
    }
}
