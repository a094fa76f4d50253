//! Formats 1 and 2 kept the acceptances in the database. They belong in the fork's refs.

use crate::engine::draft::Acceptance;
use crate::error::{Error, ErrorKind, Result};
use crate::mend;
use crate::server::job_context::JobContext;

const KIND: &str = "watch";
const KEY: &str = "accepted";

pub async fn move_to_fork(job: &JobContext) -> Result<()> {
    let Some(stored) = job.records().get::<Vec<Acceptance>>(KIND, KEY).await? else {
        return Ok(());
    };
    let (source, fork) = (job.source().await?, &job.repo().await?.name);
    match mend::record_acceptances(&source, fork, &stored).await? {
        None => job.records().delete(KIND, KEY).await,
        Some(words) => Err(Error::new(
            ErrorKind::Denied,
            format!("GitHub refused to store the earlier acceptances: {words}"),
            "let the App write the repository's contents",
        )),
    }
}

/// For a job that closes nothing, and so can do without them.
pub async fn try_moving_to_fork(job: &JobContext) {
    if let Err(error) = move_to_fork(job).await {
        tracing::warn!(cause = error.cause, hint = error.hint, "cannot migrate");
    }
}
