//! Someone pressed "Re-run" on a check.

use crate::error::Result;
use crate::model::CommitId;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::records::check::CheckRecord;
use crate::store::Request;

/// A check's events list no PR when it comes from a fork, so the head is looked up here.
pub async fn run(job: &JobContext, head: CommitId) -> Result<()> {
    job.expire_view().await?;
    let mut requests = Vec::new();
    for record in CheckRecord::all(&job.records()).await? {
        if record.head.commit == head {
            requests.push(Request {
                forced: true,
                ..job.follow_up(Task::Evaluate(record.head.of))?
            });
        }
    }
    if requests.is_empty() {
        requests.push(job.follow_up(Task::Reconcile)?);
    }
    job.app.store.request(requests).await
}
