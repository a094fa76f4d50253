//! Dispatches a gate's workflow once, follows that run, and cancels it when it is not wanted.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::SignedDuration;

use crate::builds::{GateRun, WORKFLOW_INPUTS, check_workflow_file};
use crate::config::DEFAULT_HOST;
use crate::error::{Error, ErrorKind, Result};
use crate::github::WorkflowRunId;
use crate::server::builds::request::BuildRequest;
use crate::server::builds::results::{self, BuildResult};
use crate::server::builds::workflow::{self, Dispatch};
use crate::server::job::{BuildTask, Task};
use crate::server::job_context::JobContext;
use crate::store::Ending;

const POLL: Duration = Duration::from_secs(60);
/// A run that GitHub does not show this long after its dispatch was never started.
const START_PATIENCE: SignedDuration = SignedDuration::from_mins(10);

pub async fn run(job: &JobContext, key: &str) -> Result<Ending> {
    let records = job.records();
    let pause = POLL.min(job.app.settings.reconcile_interval);
    if let Some(request) = workflow::wanted(&records, key).await?
        && !results::announce(job, &request).await?
    {
        let result = match advance(job, &request).await {
            Ok(Some(run)) => BuildResult::Gate(run),
            Ok(None) => return Ok(Ending::Repeat(pause.min(request.gate.timeout.0))),
            // A run that is under way outlasts trouble with following it, until its time is up.
            Err(error) => match Dispatch::load(&records, key).await? {
                Some(dispatch) if !is_overdue(job, &request, &dispatch) => return Err(error),
                _ if !job.is_last_try(&error) => return Err(error),
                _ => BuildResult::given_up(&request, &error)?,
            },
        };
        result.save(job, &request, None).await?;
    }
    Ok(if cancel(job, key).await? {
        Ending::Done
    } else {
        Ending::Repeat(pause)
    })
}

/// A webhook says that this run has ended. It may be one whose dispatch was never answered.
pub async fn ended(job: &JobContext, run: WorkflowRunId) -> Result<()> {
    let dispatches = Dispatch::all(&job.records()).await?.into_iter();
    let concerned = dispatches.filter(|(_, dispatch)| dispatch.run.is_none_or(|own| own == run));
    let tasks = concerned.map(|(key, _)| Task::Verify(BuildTask::Workflow(key)));
    job.queue(tasks.collect::<Vec<_>>()).await
}

/// Gives the result, once there is one.
async fn advance(job: &JobContext, request: &BuildRequest) -> Result<Option<GateRun>> {
    let (records, key) = (job.records(), &request.key);
    let known = match Dispatch::load(&records, key).await? {
        Some(known) => known,
        None => send(job, request).await?,
    };
    let (github, name) = (&job.github, &job.repo().await?.name);
    let mut dispatch = Dispatch {
        run: find_run(job, key, &known).await?,
        ..known.clone()
    };
    let run = match dispatch.run {
        Some(id) => github.workflow_run(name, id).await?,
        None => None,
    };
    let is_overdue = is_overdue(job, request, &dispatch);
    let result = match run {
        Some(run) => {
            let jobs = github.workflow_jobs(name, run.id).await?;
            let so_far = GateRun {
                commit: request.plan.fork.commit(),
                ..request.deferred("")?.with_workflow(&run, &jobs)
            };
            if run.has_ended(&jobs) {
                return Ok(Some(so_far));
            }
            dispatch.so_far = Some(so_far.clone());
            let limit = String::from(request.gate.timeout);
            is_overdue.then(|| GateRun {
                reason: Some(format!("the run did not end within the gate's {limit}")),
                ..so_far
            })
        }
        None if is_overdue || job.now().duration_since(dispatch.sent_at) > START_PATIENCE => {
            Some(request.deferred(match dispatch.run {
                Some(_) => "its run was deleted; comment `/pinset verify` again",
                None => "GitHub started no run; comment `/pinset verify` again",
            })?)
        }
        None => None,
    };
    if dispatch != known {
        let _guard = job.publishing().await?;
        dispatch.save(&records, key).await?;
        job.queue([Task::showing(request.target)]).await?;
    }
    Ok(result)
}

async fn send(job: &JobContext, request: &BuildRequest) -> Result<Dispatch> {
    let (github, repo, records) = (&job.github, job.repo().await?, job.records());
    let (gate, key) = (&request.gate, &request.key);
    let (Some(file), Some(path), Some(commits)) = (
        &gate.workflow,
        gate.workflow_path(),
        request.plan.fork.commits,
    ) else {
        return Err(Error::bug("a workflow's request lacks its file or commit"));
    };
    let bytes = github.file(&repo.name, &path).await?;
    check_workflow_file(&path, bytes.as_deref(), request.host == DEFAULT_HOST)?;

    let run = request.deferred("")?;
    let values = [
        run_name(key).into(),
        run.gate,
        run.tag.to_string(),
        commits.head.to_string(),
        commits.target.unwrap_or(commits.head).to_string(),
        run.tree.to_string(),
    ];
    let inputs: BTreeMap<_, _> = WORKFLOW_INPUTS.into_iter().zip(values).collect();
    let mut dispatch = Dispatch {
        file: file.clone(),
        sent_at: job.now(),
        run: None,
        so_far: None,
    };
    let _guard = job.publishing().await?;
    dispatch.save(&records, key).await?;
    match github
        .dispatch(&repo.name, file, &repo.default_branch, &inputs)
        .await
    {
        Ok(run) => dispatch.run = run,
        Err(refusal) => {
            Dispatch::delete(&records, key).await?;
            return Err(match refusal.kind {
                ErrorKind::Denied => Error::input(refusal.cause, refusal.hint),
                _ => refusal,
            });
        }
    }
    dispatch.save(&records, key).await.map(|()| dispatch)
}

/// Stops the run, if it is still going. False while one may yet appear, or cannot be cancelled yet.
async fn cancel(job: &JobContext, key: &str) -> Result<bool> {
    let records = job.records();
    let Some(dispatch) = Dispatch::load(&records, key).await? else {
        return Ok(true);
    };
    let (github, name) = (&job.github, &job.repo().await?.name);
    match find_run(job, key, &dispatch).await? {
        Some(id) => {
            let run = github.workflow_run(name, id).await?;
            if run.is_none_or(|run| !run.has_ended(&[]))
                && !github.cancel_workflow_run(name, id).await?
            {
                return Ok(false);
            }
        }
        None if job.now().duration_since(dispatch.sent_at) < START_PATIENCE => return Ok(false),
        None => {}
    }
    Dispatch::delete(&records, key).await.map(|()| true)
}

async fn find_run(job: &JobContext, key: &str, sent: &Dispatch) -> Result<Option<WorkflowRunId>> {
    if sent.run.is_some() {
        return Ok(sent.run);
    }
    let (github, name) = (&job.github, &job.repo().await?.name);
    github
        .find_workflow_run(name, &sent.file, run_name(key))
        .await
}

fn is_overdue(job: &JobContext, request: &BuildRequest, dispatch: &Dispatch) -> bool {
    job.now() > dispatch.sent_at + request.gate.timeout.0
}

/// Enough of the key to be unique, and short enough for a run's title.
fn run_name(key: &str) -> &str {
    key.get(..16).unwrap_or(key)
}
