//! Has the checks written again when a gate's pass stops standing.

use jiff::Timestamp;

use crate::error::Result;
use crate::server::builds::results;
use crate::server::job_context::JobContext;
use crate::store::Ending;

pub async fn run(job: &JobContext, at: Timestamp) -> Result<Ending> {
    match std::time::Duration::try_from(at.duration_since(job.now())) {
        Ok(left) => Ok(Ending::Postpone(left)),
        Err(_) => results::republish(job).await.map(|()| Ending::Done),
    }
}
