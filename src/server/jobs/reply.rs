//! Writes the answer to a command, in a comment of its own.

use crate::error::Result;
use crate::server::commands::CommandRef;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::publishing::late_writes;
use crate::store::Ending;

pub async fn run(job: &JobContext, to: &CommandRef, markdown: &str) -> Result<Ending> {
    let write = async {
        let marker = format!("<!-- pinset reply {} -->", to.key());
        let put = job
            .github
            .put_comment(job.name(), to.thread, &marker, markdown);
        put.await.map(drop)
    };
    let this = Task::Reply {
        to: to.clone(),
        markdown: markdown.into(),
    };
    late_writes::guard(job, this, write).await
}
