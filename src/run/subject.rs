//! What to evaluate, and how.

use super::{Document, SetFiles, TagWord};
use crate::names::{CommitId, PrNumber, RepoName};
use crate::report::About;

/// Whose set is under test.
#[derive(Debug, Clone)]
pub enum Subject {
    /// What `target` will hold once `head` is merged into it, with its own set as the baseline.
    Change {
        repo: RepoName,
        target_branch: String,
        target: CommitId,
        head: CommitId,
        pr: Option<PrNumber>,
    },
    /// What a branch holds.
    Branch {
        repo: RepoName,
        branch: String,
        commit: CommitId,
    },
    /// The site's clone: `commit`, or with none the files in the options.
    Local {
        repo: Option<RepoName>,
        commit: Option<CommitId>,
    },
}

#[derive(Debug, Clone)]
pub enum Against {
    Files(SetFiles),
    Commit(CommitId),
}

/// By default, those of the required check.
#[derive(Debug, Clone)]
pub struct Options {
    pub tags: Vec<TagWord>,
    pub with: Vec<PrNumber>,
    pub sim: bool,
    pub audit: bool,
    pub blame: bool,
    /// Go on even if the change leaves the set alone, or pinset is not enabled.
    pub even_if_unrelated: bool,
    /// These stand in for the subject's own.
    pub config: Option<Document>,
    pub preset: Option<String>,
    pub set: Option<SetFiles>,
    pub against: Option<Against>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tags: vec![TagWord::Window],
            with: Vec::new(),
            sim: true,
            audit: true,
            blame: true,
            even_if_unrelated: false,
            config: None,
            preset: None,
            set: None,
            against: None,
        }
    }
}

impl Subject {
    pub(super) fn about(&self) -> About {
        let nothing = About::default();
        match self.clone() {
            Self::Change {
                repo,
                target_branch,
                target,
                head,
                pr,
            } => About {
                repo: Some(repo),
                pr,
                head: Some(head),
                target: Some(target),
                target_branch: Some(target_branch),
                ..nothing
            },
            Self::Branch {
                repo,
                branch,
                commit,
            } => About {
                repo: Some(repo),
                head: Some(commit),
                target_branch: Some(branch),
                ..nothing
            },
            Self::Local { repo, commit } => About {
                repo,
                head: commit,
                ..nothing
            },
        }
    }
}
