//! Hands each job to its handler.

use super::job::{BuildTask, Task, WatchTask};
use super::job_context::JobContext;
use super::jobs::{
    alert, announce, answer, archive, build, command, evaluate, expire, forecast, offer,
    plan_builds, publish, reconcile, relink, repin, reply, rerun, visibility, workflow,
};
use crate::error::Result;
use crate::store::Ending;

pub use super::jobs::sweep::run as sweep;

pub async fn run(job: &JobContext, task: Task) -> Result<Ending> {
    let github = &job.app.github;
    if !job.app.settings.serves(github, job.name().owner()).await? {
        tracing::warn!(repo = %job.name(), "not served; PINSET_ACCOUNTS names the accounts that are");
        return Ok(Ending::Done);
    }
    let done = |()| Ending::Done;
    match task {
        Task::Announce(announcement) => announce::run(job, announcement).await.map(done),
        Task::Visibility { is_private } => visibility::run(job, is_private).await.map(done),
        Task::Reconcile => reconcile::run(job).await.map(done),
        Task::Relink => relink::run(job).await.map(done),
        Task::Rerun(head) => rerun::run(job, head).await.map(done),
        Task::Evaluate(target) => evaluate::run(job, target).await,
        Task::Publish(target) => publish::run(job, target).await,
        Task::Command {
            id,
            author,
            written,
        } => command::run(job, id, &author, written.as_deref())
            .await
            .map(done),
        Task::Answer { asked, question } => answer::run(job, &asked, &question).await.map(done),
        Task::Offer(target) => offer::run(job, target).await,
        Task::Fix { asked, pin } => offer::answer(job, &asked, pin.as_deref()).await,
        Task::Reply { to, markdown } => reply::run(job, &to, &markdown).await,
        Task::Watch(WatchTask::Alert) => alert::run(job).await,
        Task::Watch(WatchTask::Archive) => archive::run(job).await.map(done),
        Task::Watch(WatchTask::Forecast) => forecast::run(job).await.map(done),
        Task::Watch(WatchTask::Repin(asked)) => repin::run(job, asked.as_ref()).await,
        Task::Watch(WatchTask::Accept { asked, id }) => repin::accept::run(job, &asked, id).await,
        Task::Verify(BuildTask::Plan(target)) => plan_builds::run(job, target).await.map(done),
        Task::Verify(BuildTask::Build(request)) => build::run(job, &request).await.map(done),
        Task::Verify(BuildTask::Withdraw { .. }) => Ok(Ending::Done),
        Task::Verify(BuildTask::Workflow(key)) => workflow::run(job, &key).await,
        Task::Verify(BuildTask::WorkflowEnded(run)) => workflow::ended(job, run).await.map(done),
        Task::Verify(BuildTask::Expire(at)) => expire::run(job, at).await,
    }
}
