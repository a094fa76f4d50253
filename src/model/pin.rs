//! One entry of the set.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommitId, PinName, PinSource, PrNumber, RepoName};

/// A pull request or a ref, at one commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub repo: RepoName,
    #[serde(alias = "number")]
    pub source: PinSource,
    pub commit: CommitId,
    /// The file names no commit, and `commit` is where the source stood when it was read.
    #[serde(default)]
    pub follows: bool,
    /// An optional pin is skipped once its pull request is not open.
    pub required: bool,
    /// Where the entry stands in the pin file, counted from 1.
    pub line: u32,
    /// Another repository of its owner has a pin with the same number.
    #[serde(default)]
    pub has_namesake: bool,
}

impl Pin {
    pub fn name(&self) -> PinName {
        PinName {
            owner: self.repo.owner().into(),
            repo: self.has_namesake.then(|| self.repo.name().into()),
            source: self.source.clone(),
        }
    }

    pub fn pull(&self) -> Option<PrNumber> {
        self.source.pull()
    }

    /// Whether it comes from that pull request.
    pub fn is_of(&self, repo: &RepoName, number: PrNumber) -> bool {
        self.pull() == Some(number) && self.repo == *repo
    }

    /// Gives pins of different pull requests different names.
    pub fn mark_namesakes(pins: Vec<&mut Self>) {
        let mut repos: HashMap<PinName, HashSet<RepoName>> = HashMap::new();
        for pin in &pins {
            let known = repos.entry(pin.name().short()).or_default();
            known.insert(pin.repo.clone());
        }
        for pin in pins {
            pin.has_namesake = repos
                .get(&pin.name().short())
                .is_some_and(|all| all.len() > 1);
        }
    }

    /// The same entry at another commit.
    pub fn at(&self, commit: CommitId) -> Self {
        Self {
            commit,
            ..self.clone()
        }
    }

    /// Whether both name one commit of one pull request, on whatever lines.
    pub fn is_same(&self, other: &Self) -> bool {
        self.same_pr(other) && self.commit == other.commit
    }

    /// Whether both name one pull request or ref, at whatever commits.
    pub fn same_pr(&self, other: &Self) -> bool {
        self.source == other.source && self.repo == other.repo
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
