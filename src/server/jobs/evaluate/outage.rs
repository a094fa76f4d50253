//! What becomes of a verdict when its evaluation fails.

use jiff::SignedDuration;

use super::writer::RecordWriter;
use crate::error::{Error, ErrorKind, Result};
use crate::server::job_context::JobContext;
use crate::server::locate::presume;
use crate::server::records::check::{Decision, Trouble};
use crate::server::stored_run::TroubleRun;

/// Gives the error back if the job should be tried again. `fingerprint` is that of the snapshot
/// whose simulation failed, if one did.
pub async fn handle(
    job: &JobContext,
    writer: &mut RecordWriter<'_>,
    error: Error,
    fingerprint: Option<String>,
) -> Result<()> {
    let presumed = match writer.located() {
        Some(head) => Some(head.clone()),
        None => presume(job, writer.target(), writer.head()).await?,
    };
    writer.presume(presumed.as_ref()).await?;
    let (Some(head), Some(record)) = (presumed, writer.record()) else {
        return Err(error);
    };

    let max_age =
        SignedDuration::try_from(job.app.settings.verdict_max_age).unwrap_or(SignedDuration::MAX);
    let stands = error.kind != ErrorKind::Input
        && job.ensure_not_crashing().is_ok()
        && record.outlasts_outage(job.now(), max_age);
    // The next poll is the retry of a timer's job. More would add to GitHub's load in an outage.
    let next_poll_retries = stands && job.lease().background && error.kind != ErrorKind::Damaged;
    if !next_poll_retries && !job.is_last_try(&error) {
        return Err(error);
    }
    let error = job.recover(error).await;
    if stands {
        tracing::warn!(
            cause = error.cause,
            hint = error.hint,
            "keeping the verdict"
        );
        return Ok(());
    }
    tracing::warn!(cause = error.cause, hint = error.hint, "cannot tell");
    let page = match &record.decision {
        Some(Decision::Trouble(before)) if before.error == error => before.page.clone(),
        _ => Some(TroubleRun::add(job, &head, &error).await?),
    };
    let trouble = Trouble {
        error,
        page,
        fingerprint,
        at: job.now(),
    };
    writer
        .decide(&head, Decision::Trouble(trouble), None, job.now())
        .await
}
