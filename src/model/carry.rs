//! The name of a branch that carries another pull request's work. It is the only record of that,
//! so the App, the commands and the audit all read the same one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{CommitId, Pin, PrNumber, RepoName};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CarryBranch {
    /// The original pull request.
    pub repo: RepoName,
    pub number: PrNumber,
    /// How the ids begin of the original's commit, and of the carry's first head.
    original: String,
    first_head: String,
}

impl CarryBranch {
    pub const PREFIX: &str = "pinset/carry/";

    pub fn new(pin: &Pin, first_head: CommitId) -> Option<Self> {
        Some(Self {
            repo: pin.repo.clone(),
            number: pin.pull()?,
            original: pin.commit.short(),
            first_head: first_head.short(),
        })
    }

    pub fn parse(branch: &str) -> Option<Self> {
        let (pull, commits) = branch.strip_prefix(Self::PREFIX)?.rsplit_once('/')?;
        let ((repo, number), (original, first_head)) =
            (pull.rsplit_once('/')?, commits.split_once('-')?);
        Some(Self {
            repo: repo.parse().ok()?,
            number: number.parse().ok()?,
            original: original.into(),
            first_head: first_head.into(),
        })
    }

    /// Whether the original was at `commit` when it was carried.
    pub fn took(&self, commit: CommitId) -> bool {
        commit.short() == self.original
    }

    pub fn began_at(&self, commit: CommitId) -> bool {
        commit.short() == self.first_head
    }

    pub fn original_name(&self) -> String {
        format!("{}#{}", self.repo.owner(), self.number)
    }
}

impl fmt::Display for CarryBranch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            repo,
            number,
            original,
            first_head,
        } = self;
        write!(f, "{}{repo}/{number}/{original}-{first_head}", Self::PREFIX)
    }
}
