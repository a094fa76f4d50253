//! Acts on a webhook's word that the repository has turned private or public, or has a new name.

use crate::error::Result;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::records::listing::Listing;
use crate::server::target::CheckTarget;

pub async fn run(job: &JobContext, is_private: bool) -> Result<()> {
    Listing::announce(&job.records(), is_private, job.now()).await?;
    // The default branch's check holds the page's address.
    let publish = Task::Publish(CheckTarget::DefaultBranch);
    job.queue([Task::Reconcile, publish]).await
}
