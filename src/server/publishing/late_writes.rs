//! A write that got no answer can still land, after the write that replaced it. So can one from a
//! process that died, or that was paused until its lease ran out. A job that may have such a write
//! under way comes back for a while, and compares again.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::error::Result;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::store::Ending;

/// The kind of the records that say when each job last lost track of a write.
const KIND: &str = "late-write";
/// After this long, only the timer's comparisons find a late write.
const WINDOW: SignedDuration = SignedDuration::from_mins(10);
const FIRST_LOOK: Duration = Duration::from_secs(2);

/// Whether a write by an earlier try or run of this job may have landed since.
pub async fn are_possible(job: &JobContext) -> Result<bool> {
    Ok(job.lease().tries > 1 || lost_at(job).await?.is_some())
}

/// Runs `write`, which must change nothing when GitHub already shows what it should. `this` is
/// the running job's own task.
pub async fn guard(
    job: &JobContext,
    this: Task,
    write: impl Future<Output = Result<()>>,
) -> Result<Ending> {
    let _guard = job.publishing().await?;
    let written = write.await;
    let (records, key, now) = (job.records(), &job.lease().key, job.now());
    let lost_lease = !job.lease().is_current().await?;
    if lost_lease || job.lease().tries > 1 || job.github.lost_a_write() {
        records.put(KIND, key, &now).await?;
    }
    if lost_lease {
        job.queue([this]).await?;
    }
    written?;
    Ok(match lost_at(job).await? {
        None => Ending::Done,
        Some(at) if now.duration_since(at) < WINDOW => Ending::Repeat(
            Duration::try_from(now.duration_since(at))
                .unwrap_or_default()
                .max(FIRST_LOOK),
        ),
        Some(_) => {
            records.delete(KIND, key).await?;
            Ending::Done
        }
    })
}

async fn lost_at(job: &JobContext) -> Result<Option<Timestamp>> {
    job.records().get(KIND, &job.lease().key).await
}
