//! Keeps the default branch's pinned commits under `refs/pins/`, where that is switched on.

use crate::error::{ErrorKind, Result};
use crate::server::job::{Task, WatchTask};
use crate::server::job_context::JobContext;
use crate::server::records::watch::{Done, LastArchive};
use crate::server::stored_run::Outcome;
use crate::server::target::CheckTarget;
use crate::{collect, mend};

pub async fn run(job: &JobContext) -> Result<()> {
    let latest = Outcome::latest(job, &CheckTarget::DefaultBranch).await?;
    let evaluated = latest.as_ref().and_then(|(_, outcome)| outcome.evaluated());
    let Some((run, snapshot)) = evaluated.filter(|(_, snapshot)| snapshot.config.mirror.enabled)
    else {
        return Ok(());
    };
    let done = Done {
        fingerprint: run.fingerprint.clone(),
        at: job.now(),
    };
    let last = LastArchive::load(&job.records()).await?;
    if last.is_some_and(|LastArchive(last, _)| last.stands_for(&done)) {
        return Ok(());
    }
    let archive = async {
        let source = job.source().await?;
        collect::fetch_again(&source, snapshot).await?;
        mend::archive(&source, snapshot).await
    };
    match archive.await {
        Ok(archived) => LastArchive(done, archived).save(&job.records()).await?,
        Err(error) if error.kind == ErrorKind::Damaged => return Err(error),
        // The next poll tries again.
        Err(error) => tracing::warn!(cause = error.cause, hint = error.hint, "cannot archive"),
    }
    job.queue([Task::Watch(WatchTask::Alert)]).await
}
