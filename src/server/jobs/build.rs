//! Runs one build. It reads git and the database, and never asks GitHub's API.

use crate::error::Result;
use crate::server::builds::request::BuildRequest;
use crate::server::builds::results::{self, BuildResult};
use crate::server::builds::runner::BuildRunner;
use crate::server::job_context::JobContext;

pub async fn run(job: &JobContext, request: &BuildRequest) -> Result<()> {
    if results::announce(job, request).await? {
        return Ok(());
    }
    let (result, log) = match attempt(job, request).await {
        Ok(done) => done,
        Err(error) if job.is_last_try(&error) => {
            let error = job.recover(error).await;
            (BuildResult::given_up(request, &error)?, None)
        }
        Err(error) => return Err(error),
    };
    result.save(job, request, log).await
}

async fn attempt(
    job: &JobContext,
    request: &BuildRequest,
) -> Result<(BuildResult, Option<String>)> {
    job.ensure_not_crashing()?;
    let runner = BuildRunner {
        fork: job.name(),
        remote: job.remote().await?,
        workspace: job.workspace().await?,
        engine: job.engine().await?,
        machine: &job.app.machine,
    };
    runner.run(request).await
}
