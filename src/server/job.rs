//! The kinds of job, and how each is queued. Their JSON is stored, so a later version of pinset
//! reads what an earlier one wrote.

use serde::{Deserialize, Serialize};

use super::check::{self, Subject};
use super::work::Work;
use super::{command, reconcile, verify, watch};
use crate::error::{Error, Result};
use crate::github::CommentId;
use crate::model::{CommitId, PrNumber, RepoName};
use crate::store::{Ending, Request, Scope};

/// Talks to GitHub and git, and never waits for a simulation.
pub const QUICK: &str = "quick";
pub const SIM: &str = "sim";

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
    Check(Subject),
    /// Checks again what targets this branch.
    BranchMoved(String),
    /// Checks afresh whatever has this head.
    Rerun(CommitId),
    /// Finds what webhooks missed.
    Reconcile,
    Command {
        id: CommentId,
        author: String,
    },
    Answer(command::Answer),
    Watch(watch::Job),
    Verify(verify::Job),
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
    pub fn check_pull(number: PrNumber) -> Self {
        Self::Check(Subject::Pull(number))
    }

    pub fn into_request(self, scope: Scope, repo: &RepoName) -> Result<Request> {
        let quick = |key| (key, QUICK.to_owned(), String::new());
        let (key, queue, version) = match &self {
            Self::Check(subject) => quick(format!("check/{}", subject.key())),
            Self::BranchMoved(branch) => quick(format!("moved/{}", branch.escape_debug())),
            Self::Rerun(head) => quick(format!("rerun/{head}")),
            Self::Reconcile => quick("reconcile".into()),
            Self::Command { id, .. } => quick(format!("command/{id}")),
            Self::Answer(answer) => (answer.key(), SIM.into(), String::new()),
            Self::Watch(job) => (format!("watch/{}", job.key()), job.queue(), job.version()),
            Self::Verify(job) => (format!("verify/{}", job.key()), job.queue(), job.version()),
        };
        Ok(Request {
            scope,
            key,
            queue,
            payload: Job::On(repo.clone(), self).payload()?,
            delivery: String::new(),
            version,
            forced: false,
            background: false,
        })
    }

    /// The label of its metrics.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Check(_) => "check",
            Self::BranchMoved(_) | Self::Rerun(_) | Self::Reconcile => "reconcile",
            Self::Command { .. } | Self::Answer(_) => "command",
            Self::Watch(_) => "watch",
            Self::Verify(_) => "verify",
        }
    }

    pub async fn run(self, work: &Work) -> Result<Ending> {
        match self {
            Self::Check(subject) => return check::run(work, subject).await,
            Self::BranchMoved(branch) => reconcile::branch_moved(work, &branch).await,
            Self::Rerun(head) => reconcile::rerun(work, head).await,
            Self::Reconcile => reconcile::repository(work).await,
            Self::Command { id, author } => command::run(work, id, &author).await,
            Self::Answer(answer) => answer.run(work).await,
            Self::Watch(job) => job.run(work).await,
            Self::Verify(job) => job.run(work).await,
        }
        .map(|()| Ending::Done)
    }
}
