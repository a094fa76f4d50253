//! One entry of the set.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommitId, PinName, PrNumber, RepoName};

/// A pull request held at one commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub repo: RepoName,
    pub number: PrNumber,
    pub commit: CommitId,
    /// An optional pin is skipped once its pull request is not open.
    pub required: bool,
    /// Where the entry stands in the pin file, counted from 1.
    pub line: u32,
}

impl Pin {
    pub fn name(&self) -> PinName {
        PinName {
            owner: self.repo.owner().into(),
            number: self.number,
        }
    }

    /// Whether both name one pull request, at whatever commits.
    pub fn same_pr(&self, other: &Self) -> bool {
        self.number == other.number && self.repo == other.repo
    }
}

/// A pin file, read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinSet {
    pub path: String,
    pub pins: Vec<Pin>,
    pub form: Vec<FormProblem>,
}

/// Something whose meaning is certain, but which the nightly would reject as it is written.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormProblem {
    pub pin: Option<PinName>,
    pub line: u32,
    pub message: String,
    pub fix: String,
}

/// Something wrong at a place in a file that people write.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileProblem {
    pub path: String,
    /// Counted from 1, like `column`.
    pub line: u32,
    pub column: u32,
    pub cause: String,
    pub fix: String,
}

impl From<FileProblem> for crate::error::Error {
    fn from(problem: FileProblem) -> Self {
        let FileProblem {
            path,
            line,
            column,
            cause,
            fix,
        } = problem;
        Self::input(format!("{path}:{line}:{column}: {cause}"), fix)
    }
}

#[cfg(test)]
#[track_caller]
pub fn assert_problem(problem: &FileProblem, at: (u32, u32), cause: &str, fix: &str) {
    assert!(
        (problem.line, problem.column) == at
            && problem.cause.contains(cause)
            && problem.fix.contains(fix),
        "expected {cause:?} and {fix:?} at {at:?}, got {problem:?}"
    );
}
