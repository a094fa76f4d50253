//! What can be checked, and where it stands now.

use serde::{Deserialize, Serialize};

use crate::collect;
use crate::error::Result;
use crate::model::{CommitId, PrNumber};
use crate::server::work::Repo;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    Pull(PrNumber),
    /// The merge queue's own `branch`, which will become `target`.
    MergeGroup {
        branch: String,
        target: String,
    },
    DefaultBranch,
}

/// A subject at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub subject: Subject,
    pub commit: CommitId,
    /// For the default branch, itself.
    pub target_branch: String,
    pub target: CommitId,
    pub targets_default: bool,
}

impl Subject {
    /// Names its job, its records and its check runs.
    pub fn key(&self) -> String {
        match self {
            Self::Pull(number) => format!("pull/{number}"),
            Self::MergeGroup { branch, .. } => format!("group/{}", branch.escape_debug()),
            Self::DefaultBranch => "branch".into(),
        }
    }

    /// Reads `gh-readonly-queue/TARGET/pr-NUMBER-COMMIT`.
    pub fn target_of_queue(branch: &str) -> Option<&str> {
        let rest = branch.strip_prefix("gh-readonly-queue/")?;
        Some(rest.rsplit_once('/')?.0)
    }

    /// None once it is closed, dequeued or deleted.
    pub async fn locate(&self, repo: &Repo) -> Result<Option<Head>> {
        let (github, name) = (&repo.github, &repo.name);
        let (commit, target_branch) = match self {
            Self::Pull(number) => match github.pull(name, *number).await? {
                Some(pull) if pull.is_open() => (Some(pull.head.sha), pull.base.branch),
                _ => return Ok(None),
            },
            Self::MergeGroup { branch, target } => match github.branch_head(name, branch).await? {
                Some(commit) => (Some(commit), target.clone()),
                None => return Ok(None),
            },
            Self::DefaultBranch => (None, repo.default_branch.clone()),
        };
        let target = github.branch_head(name, &target_branch).await?;
        Ok(target.map(|target| Head {
            subject: self.clone(),
            commit: commit.unwrap_or(target),
            targets_default: target_branch == repo.default_branch,
            target_branch,
            target,
        }))
    }
}

impl Head {
    pub fn pr(&self) -> Option<PrNumber> {
        match self.subject {
            Subject::Pull(number) => Some(number),
            _ => None,
        }
    }

    /// A check belongs to a commit, not to a PR. Under the bare name, a pass against a side
    /// branch would open the default branch too.
    pub fn check_name(&self, name: &str) -> String {
        match self.targets_default {
            true => name.into(),
            false => format!("{name} ({})", self.target_branch),
        }
    }

    /// Whether both are answered by the same check on the same commit.
    pub fn shares_check_with(&self, other: &Self) -> bool {
        self.commit == other.commit && self.check_name("") == other.check_name("")
    }

    pub fn to_evaluate(&self, repo: &Repo) -> collect::SetLocation {
        match self.subject {
            Subject::DefaultBranch => collect::SetLocation::Branch {
                repo: repo.name.clone(),
                branch: self.target_branch.clone(),
                commit: self.commit,
            },
            _ => collect::SetLocation::Change {
                repo: repo.name.clone(),
                target_branch: self.target_branch.clone(),
                target: self.target,
                head: self.commit,
                pr: self.pr(),
            },
        }
    }
}
