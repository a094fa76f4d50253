//! Runs one build. It reads git and the database, and never asks GitHub's API.

use tokio::sync::watch;

use crate::error::Result;
use crate::server::builds::builders::SHOWN_EVERY;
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
    let (progress, mut latest) = watch::channel(String::new());
    let runner = BuildRunner {
        progress,
        fork: job.name(),
        remote: job.remote().await?,
        workspace: job.workspace().await?,
        engine: job.engine().await?,
        machine: &job.app.machine,
    };
    let show = async {
        loop {
            tokio::time::sleep(SHOWN_EVERY).await;
            if latest.has_changed().is_ok_and(|has_changed| has_changed) {
                let line = latest.borrow_and_update().clone();
                results::show_progress(job, request, &line).await;
            }
        }
    };
    tokio::select! {
        result = runner.run(request) => result,
        never = show => never,
    }
}
