//! Has the checks written again when a gate's pass stops standing.

use chrono::{DateTime, Utc};

use crate::error::Result;
use crate::server::builds::results;
use crate::server::job_context::JobContext;
use crate::store::Ending;

pub async fn run(job: &JobContext, at: DateTime<Utc>) -> Result<Ending> {
    match (at - job.now()).to_std() {
        Ok(left) => Ok(Ending::Postpone(left)),
        Err(_) => results::republish(job).await.map(|()| Ending::Done),
    }
}
