//! What can be checked, where it stands, and what webhooks say of it.

use serde::{Deserialize, Serialize};

use crate::collect::{SetLocation, Snapshot};
use crate::model::{CommitId, PrNumber, RepoName};

/// The names of the checks.
pub const REQUIRED: &str = "pinset";
pub const VERIFY: &str = "pinset verify";
pub const WATCH: &str = "pinset watch";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckTarget {
    Pull(PrNumber),
    /// The merge queue's own `branch`, which will become `target`.
    MergeGroup {
        branch: String,
        target: String,
    },
    DefaultBranch,
}

/// What a command is about: its pull request or, on the alert, the default branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum CommandTarget {
    Pull(PrNumber),
    DefaultBranch,
}

impl CommandTarget {
    /// What a stored snapshot is of. `None` for a merge group, which takes no commands.
    pub fn of(snapshot: &Snapshot) -> Option<Self> {
        match (snapshot.meta.pr, snapshot.meta.target) {
            (Some(pr), _) => Some(Self::Pull(pr)),
            (None, None) => Some(Self::DefaultBranch),
            (None, Some(_)) => None,
        }
    }
}

impl From<CommandTarget> for CheckTarget {
    fn from(target: CommandTarget) -> Self {
        match target {
            CommandTarget::Pull(number) => Self::Pull(number),
            CommandTarget::DefaultBranch => Self::DefaultBranch,
        }
    }
}

/// As keys have it.
impl std::fmt::Display for CommandTarget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pull(number) => number.fmt(f),
            Self::DefaultBranch => f.write_str("branch"),
        }
    }
}

/// A check's target at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    #[serde(rename = "subject")]
    pub of: CheckTarget,
    pub commit: CommitId,
    /// The branch that it will be merged into. For the default branch, itself.
    pub target_branch: String,
    /// The head of `target_branch`.
    pub target: CommitId,
    pub targets_default: bool,
}

/// What a webhook said. It may be late, and the API may lag behind it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Announcement {
    /// A pull request or a merge group. The head's `target` is only the commit that GitHub last
    /// compared it with.
    Change { head: Head, is_open: bool },
    /// A deleted branch has no commit.
    Branch {
        name: String,
        commit: Option<CommitId>,
        is_default: bool,
    },
}

impl CheckTarget {
    /// Names its jobs, its records and its check runs.
    pub fn key(&self) -> String {
        match self {
            Self::Pull(number) => format!("pull/{number}"),
            Self::MergeGroup { branch, .. } => format!("group/{}", branch.escape_debug()),
            Self::DefaultBranch => "branch".into(),
        }
    }

    /// Reads `gh-readonly-queue/TARGET/pr-NUMBER-COMMIT`.
    pub fn merge_group(branch: &str) -> Option<Self> {
        let (target, _) = branch
            .strip_prefix("gh-readonly-queue/")?
            .rsplit_once('/')?;
        Some(Self::MergeGroup {
            branch: branch.into(),
            target: target.into(),
        })
    }
}

impl Announcement {
    /// A later announcement with the same key replaces this one.
    pub fn key(&self) -> String {
        match self {
            Self::Change { head, .. } => head.of.key(),
            Self::Branch { name, .. } => Self::key_of_branch(name),
        }
    }

    pub fn key_of_branch(name: &str) -> String {
        format!("heads/{}", name.escape_debug())
    }
}

impl Head {
    pub fn of_default_branch(name: String, commit: CommitId) -> Self {
        Self {
            of: CheckTarget::DefaultBranch,
            commit,
            target_branch: name,
            target: commit,
            targets_default: true,
        }
    }

    pub fn pr(&self) -> Option<PrNumber> {
        match self.of {
            CheckTarget::Pull(number) => Some(number),
            _ => None,
        }
    }

    /// A check belongs to a commit, not to a PR. Under the bare name, a pass against a side
    /// branch would open the default branch too.
    pub fn check_name(&self, name: &str) -> String {
        if self.targets_default {
            name.into()
        } else {
            format!("{name} ({})", self.target_branch)
        }
    }

    /// Whether both are answered by the same check on the same commit.
    pub fn shares_check_with(&self, other: &Self) -> bool {
        self.commit == other.commit && self.check_name("") == other.check_name("")
    }

    pub fn set_location(&self, repo: &RepoName) -> SetLocation {
        match self.of {
            CheckTarget::DefaultBranch => SetLocation::Branch {
                repo: repo.clone(),
                branch: self.target_branch.clone(),
                commit: self.commit,
            },
            _ => SetLocation::Change {
                repo: repo.clone(),
                target_branch: self.target_branch.clone(),
                target: self.target,
                head: self.commit,
                pr: self.pr(),
            },
        }
    }
}
