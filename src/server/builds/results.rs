//! Finished builds and their logs, each under its request's key. A result is never replaced.

use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::builders;
use super::request::{BuildKind, BuildRequest};
use crate::builds::{ComparisonResult, ComparisonRun, GateRun, Status, digest};
use crate::error::{Error, Result};
use crate::github::redact;
use crate::server::job::{BuildTask, Task, WatchTask};
use crate::server::job_context::JobContext;
use crate::server::records::check::CheckRecord;
use crate::server::records::offers::OffersRecord;
use crate::server::target::{CheckTarget, CommandTarget};
use crate::store::Records;

pub const RESULTS: &str = "build-result";
const LOGS: &str = "log";
/// For each tree of a series, the key of the latest log that shows no failed gate.
const GOOD_LOGS: &str = "good-log";

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum BuildResult {
    Gate(GateRun),
    Comparison(ComparisonRun),
}

#[derive(Serialize, Deserialize)]
pub struct Stored<T> {
    #[serde(flatten)]
    pub run: T,
    pub ended_at: Timestamp,
}

impl BuildResult {
    /// pinset's own trouble is neither a pass nor the set's failure.
    pub fn given_up(request: &BuildRequest, error: &Error) -> Result<Self> {
        tracing::warn!(cause = error.cause, hint = error.hint, "cannot build");
        let why = format!("pinset could not build it: {}; {}", error.cause, error.hint);
        let why = redact(&why);
        Ok(match &request.kind {
            BuildKind::Tree(_) => Self::Gate(request.deferred(why)?),
            BuildKind::Comparison(comparison) => Self::Comparison(ComparisonRun::not_run(
                comparison,
                ComparisonResult::Void,
                why,
            )),
        })
    }

    /// An error unless this is a result of what `request` asks for.
    pub fn answers(&self, request: &BuildRequest) -> Result<()> {
        let cause = match (self, &request.kind) {
            (Self::Gate(run), BuildKind::Tree(tree)) if run.tree != *tree => {
                let made = run.tree;
                format!("the worker merged the set into the tree {made}, not {tree}")
            }
            (Self::Gate(run), BuildKind::Tree(_)) if run.gate == request.gate.name => return Ok(()),
            (Self::Comparison(run), BuildKind::Comparison(asked)) if run.name == asked.name => {
                return Ok(());
            }
            _ => "the worker sent the result of another build".into(),
        };
        let hint = "run the same versions of pinset and git on every machine";
        Err(Error::input(cause, hint))
    }

    /// Stores it, and has it published.
    pub async fn save(
        mut self,
        job: &JobContext,
        request: &BuildRequest,
        text: Option<String>,
    ) -> Result<()> {
        let (_guard, records) = (job.publishing().await?, job.records());
        let same_build = digest(&(&request.series, &request.gate, request.base()?.commit))?;
        let has_failed = matches!(&self, Self::Gate(run) if run.status != Status::Passed);
        let log_key = match text {
            Some(text) => {
                records.put_bulky(LOGS, &request.key, &text).await?;
                if !has_failed {
                    records.put(GOOD_LOGS, &same_build, &request.key).await?;
                }
                Some(request.key.clone())
            }
            // A remembered result has the log of the run that made it, if that is still kept.
            None if self.may_be_remembered() => {
                match records.get::<String>(GOOD_LOGS, &same_build).await? {
                    Some(key) if log(&records, &key).await?.is_some() => Some(key),
                    _ => None,
                }
            }
            None => None,
        };
        let (Self::Gate(GateRun { log, .. }) | Self::Comparison(ComparisonRun { log, .. })) =
            &mut self;
        *log = log_key;
        let stored = Stored {
            run: self,
            ended_at: job.now(),
        };
        records.put(RESULTS, &request.key, &stored).await?;
        announce(job, request).await.map(drop)
    }

    fn may_be_remembered(&self) -> bool {
        match self {
            Self::Gate(run) => run.remembered,
            Self::Comparison(run) => !run.arms.is_empty(),
        }
    }
}

/// Queues what follows from the result of `request`. False if there is none yet. A job that finds
/// its result stored calls this too, since an earlier try may have ended just before it.
pub async fn announce(job: &JobContext, request: &BuildRequest) -> Result<bool> {
    #[derive(Deserialize)]
    struct Outline {
        status: Option<Status>,
    }
    let Some(stored) = load::<Outline>(&job.records(), &request.key).await? else {
        return Ok(false);
    };
    let has_passed = stored.run.status == Some(Status::Passed);
    let expiry = has_passed.then(|| BuildTask::Expire(stored.ended_at + request.gate.pass_lasts));
    let tasks = [BuildTask::Plan(request.target)].into_iter().chain(expiry);
    let is_watched = request.target == CommandTarget::DefaultBranch && request.gate.compiles();
    if request.gate.compiles() && stored.run.status == Some(Status::Failed) {
        // The plan has a new step, which may have a repair.
        OffersRecord::forget(&job.records(), request.target).await?;
        job.queue([Task::Offer(request.target)]).await?;
    }
    let forecast = is_watched.then_some(Task::Watch(WatchTask::Forecast));
    job.queue(tasks.map(Task::Verify).chain(forecast)).await?;
    republish(job).await.map(|()| true)
}

/// A failure only costs the line, so the build goes on.
pub async fn show_progress(job: &JobContext, request: &BuildRequest, line: &str) {
    let show = async {
        let line: String = redact(line).chars().take(200).collect();
        builders::note_progress(&job.records(), &request.key, &line).await?;
        job.queue([Task::showing(request.target)]).await
    };
    if let Err(error) = show.await {
        tracing::warn!(cause = error.cause, "cannot show a build's progress");
    }
}

/// A merge group, or another pull request with the same pins, can rest on any pass.
pub async fn republish(job: &JobContext) -> Result<()> {
    let checks = CheckRecord::all(&job.records()).await?.into_iter();
    let changes =
        checks.filter(|check| !check.is_exempt() && check.head.of != CheckTarget::DefaultBranch);
    let tasks: Vec<_> = changes.map(|check| Task::Publish(check.head.of)).collect();
    job.queue(tasks).await
}

pub async fn load<T: DeserializeOwned>(records: &Records, key: &str) -> Result<Option<Stored<T>>> {
    records.get(RESULTS, key).await
}

pub async fn exists(records: &Records, key: &str) -> Result<bool> {
    Ok(records.get::<IgnoredAny>(RESULTS, key).await?.is_some())
}

pub async fn log(records: &Records, key: &str) -> Result<Option<String>> {
    records.get(LOGS, key).await
}
