//! Notes what a webhook said, and has each check that it concerns evaluated.

use crate::error::Result;
use crate::model::CommitId;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::records::announced::Announced;
use crate::server::records::check::CheckRecord;
use crate::server::target::{Announcement, CheckTarget};
use crate::store::Request;

pub async fn run(job: &JobContext, what: Announcement) -> Result<()> {
    job.app.store.remember(job.scope).await?;
    let announced = Announced {
        what,
        at: job.now(),
    };
    announced.save(&job.records()).await?;
    match announced.what {
        Announcement::Change { head, is_open } => {
            job.expire_view().await?;
            evaluate(job, head.of, is_open.then_some(head.commit)).await
        }
        Announcement::Branch {
            name,
            commit,
            is_default,
        } => {
            branch_moved(job, &name).await?;
            if is_default {
                evaluate(job, CheckTarget::DefaultBranch, commit).await
            } else {
                Ok(())
            }
        }
    }
}

/// Naming the head stops an evaluation of another one.
async fn evaluate(job: &JobContext, target: CheckTarget, head: Option<CommitId>) -> Result<()> {
    let request = Request {
        version: head.map_or("gone".into(), |head| head.to_string()),
        ..job.follow_up(Task::Evaluate(target))?
    };
    job.app.store.request(vec![request]).await
}

async fn branch_moved(job: &JobContext, branch: &str) -> Result<()> {
    job.expire_view().await?;
    let mut requests = Vec::new();
    for record in CheckRecord::all(&job.records()).await? {
        if record.head.target_branch == branch && record.head.of != CheckTarget::DefaultBranch {
            requests.push(Request {
                background: record.is_exempt(),
                ..job.follow_up(Task::Evaluate(record.head.of))?
            });
        }
    }
    job.app.store.request(requests).await
}
