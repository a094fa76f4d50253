//! Jobs as data, and how each is queued. Their JSON is stored, so a later version of pinset reads
//! what an earlier one wrote.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::builds::request::BuildRequest;
use super::commands::{CommandRef, Question};
use super::target::{Announcement, CheckTarget, CommandTarget};
use crate::error::{Error, Result};
use crate::github::{CommentId, WorkflowRunId};
use crate::model::{CommitId, RepoName};
use crate::store::{Request, Scope};

/// Talks to GitHub and git, and never waits for a simulation.
pub const QUICK: &str = "quick";
pub const SIM: &str = "sim";
/// Writes to GitHub what is already stored, and so never waits for git.
pub const PUBLISH: &str = "publish";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// Finds the installed repositories and has each reconciled. It repeats for ever.
    Sweep,
    On(RepoName, Task),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Notes what a webhook said, and has what it concerns evaluated.
    Announce(Announcement),
    /// Notes what a webhook said of who can see the repository.
    Visibility {
        is_private: bool,
    },
    /// Finds what webhooks missed.
    Reconcile,
    /// Puts a private repository's key into the links of its checks.
    Relink,
    /// Evaluates afresh whatever has this head.
    Rerun(CommitId),
    #[serde(rename = "check")]
    Evaluate(CheckTarget),
    Publish(CheckTarget),
    Command {
        id: CommentId,
        author: String,
        /// A digest of its commands as the webhook had them. Without one, it must be unedited.
        #[serde(default)]
        written: Option<String>,
    },
    Answer {
        asked: CommandRef,
        question: Question,
    },
    /// Works out the proposals that the target's comment or the alert shows.
    Offer(CommandTarget),
    /// Answers `/pinset fix`.
    Fix {
        asked: CommandRef,
        pin: Option<String>,
    },
    Reply {
        to: CommandRef,
        markdown: String,
    },
    Watch(WatchTask),
    Verify(BuildTask),
}

/// Upkeep of the default branch's set.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WatchTask {
    Alert,
    Archive,
    Forecast,
    /// With the command to answer, if there was one.
    Repin(Option<CommandRef>),
    /// Pushes the proposal with this id, and has the rolling pull request bump it.
    Accept {
        asked: CommandRef,
        id: CommitId,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuildTask {
    /// Queues the builds that commands ask for, and withdraws those that nobody wants now.
    Plan(CommandTarget),
    Build(Box<BuildRequest>),
    /// Takes a build's place in the queue, which stops it.
    Withdraw {
        #[serde(rename = "pr")]
        target: CommandTarget,
        key: String,
    },
    /// Starts, follows or cancels the workflow of the request with this key.
    Workflow(String),
    WorkflowEnded(WorkflowRunId),
    /// A pass stops standing at this time.
    Expire(Timestamp),
}

impl Job {
    pub fn sweep_now() -> Result<Request> {
        Ok(Request {
            scope: Scope::APP,
            key: "sweep".into(),
            queue: QUICK.into(),
            payload: Self::Sweep.payload()?,
            delivery: String::new(),
            version: String::new(),
            forced: true,
            background: false,
        })
    }

    fn payload(&self) -> Result<String> {
        serde_json::to_string(self).map_err(Error::bug)
    }
}

impl Task {
    /// The jobs that act on a target's stored run, besides the one that publishes it.
    pub fn readers_of(target: &CheckTarget) -> Vec<Self> {
        let (target, upkeep) = match *target {
            CheckTarget::Pull(pr) => (CommandTarget::Pull(pr), Vec::new()),
            CheckTarget::MergeGroup { .. } => return Vec::new(),
            CheckTarget::DefaultBranch => (
                CommandTarget::DefaultBranch,
                vec![
                    WatchTask::Archive,
                    WatchTask::Repin(None),
                    WatchTask::Forecast,
                ],
            ),
        };
        let readers = [Self::Verify(BuildTask::Plan(target)), Self::Offer(target)];
        upkeep.into_iter().map(Self::Watch).chain(readers).collect()
    }

    /// The job that shows a target's builds and proposals.
    pub fn showing(target: CommandTarget) -> Self {
        match target {
            CommandTarget::Pull(_) => Self::Publish(target.into()),
            CommandTarget::DefaultBranch => Self::Watch(WatchTask::Alert),
        }
    }

    pub fn into_request(self, scope: Scope, repo: &RepoName) -> Result<Request> {
        let version = match &self {
            Self::Verify(BuildTask::Build(_)) => "build",
            Self::Verify(BuildTask::Withdraw { .. }) => "withdraw",
            _ => "",
        };
        Ok(Request {
            scope,
            key: self.key(),
            queue: self.queue(),
            payload: Job::On(repo.clone(), self).payload()?,
            delivery: String::new(),
            version: version.into(),
            forced: false,
            background: false,
        })
    }

    /// Requests with one key merge into one job.
    fn key(&self) -> String {
        match self {
            Self::Announce(announcement) => format!("announce/{}", announcement.key()),
            Self::Visibility { .. } => "visibility".into(),
            Self::Reconcile => "reconcile".into(),
            Self::Relink => "relink".into(),
            Self::Rerun(head) => format!("rerun/{head}"),
            Self::Evaluate(target) => format!("check/{}", target.key()),
            Self::Publish(target) => format!("publish/{}", target.key()),
            Self::Command { id, .. } => format!("command/{id}"),
            Self::Answer { asked, .. } => format!("answer/{}", asked.key()),
            Self::Offer(target) => format!("offer/{target}"),
            Self::Fix { asked, .. } => format!("fix/{}", asked.key()),
            Self::Watch(WatchTask::Accept { asked, .. }) => format!("accept/{}", asked.key()),
            Self::Reply { to, .. } => format!("reply/{}", to.key()),
            Self::Watch(WatchTask::Alert) => "watch/alert".into(),
            Self::Watch(WatchTask::Archive) => "watch/archive".into(),
            Self::Watch(WatchTask::Forecast) => "watch/forecast".into(),
            Self::Watch(WatchTask::Repin(None)) => "watch/repin".into(),
            Self::Watch(WatchTask::Repin(Some(asked))) => format!("watch/repin/{}", asked.key()),
            Self::Verify(BuildTask::Plan(target)) => format!("verify/{target}"),
            Self::Verify(BuildTask::Build(build)) => {
                format!("verify/{}/{}", build.target, build.key)
            }
            Self::Verify(BuildTask::Withdraw { target, key }) => format!("verify/{target}/{key}"),
            Self::Verify(BuildTask::Workflow(key)) => format!("workflow/{key}"),
            Self::Verify(BuildTask::WorkflowEnded(run)) => format!("workflow-run/{run}"),
            Self::Verify(BuildTask::Expire(at)) => format!("expire/{}", at.as_millisecond()),
        }
    }

    /// Where it starts. A quick job that finds it must simulate moves itself.
    fn queue(&self) -> String {
        match self {
            Self::Publish(_) | Self::Reply { .. } => PUBLISH.into(),
            Self::Answer { .. } => SIM.into(),
            Self::Verify(BuildTask::Build(build)) => build.queue(),
            _ => QUICK.into(),
        }
    }

    /// The label of its metrics.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Evaluate(_) => "check",
            Self::Publish(_) => "publish",
            Self::Announce(_)
            | Self::Visibility { .. }
            | Self::Rerun(_)
            | Self::Relink
            | Self::Reconcile => "reconcile",
            Self::Command { .. } | Self::Answer { .. } | Self::Reply { .. } => "command",
            Self::Offer(_) | Self::Fix { .. } => "fix",
            Self::Watch(_) => "watch",
            Self::Verify(_) => "verify",
        }
    }
}
