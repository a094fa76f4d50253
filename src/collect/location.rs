//! What to evaluate, and how.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::TagWord;
use crate::engine::{Document, SetFiles};
use crate::error::Result;
use crate::model::{CommitId, PrNumber, RepoName};
use crate::pinfile::aggregator::Variables;
use crate::report::ReportMeta;

/// Whose set is under test.
#[derive(Debug, Clone)]
pub enum SetLocation {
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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Against {
    Files(SetFiles),
    Commit(CommitId),
}

/// By default, those of the required check.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub tags: Vec<TagWord>,
    pub with: Vec<PrNumber>,
    pub sim: bool,
    pub audit: bool,
    /// Even without the audit, check that each pinned commit is still in its pull request.
    pub membership: bool,
    pub blame: bool,
    pub scripts: ScriptUse,
    /// Go on even if the change leaves the set alone, or pinset is not enabled.
    pub even_if_unrelated: bool,
    /// For a branch: an earlier commit of it, to report edits of the nightly since.
    pub since: Option<CommitId>,
    /// These stand in for the subject's own.
    pub config: Option<Document>,
    pub preset: Option<String>,
    pub set: Option<SetFiles>,
    /// Where `set` was read, and so where its scripts are.
    pub set_folder: Option<PathBuf>,
    pub against: Option<Against>,
    /// `None` if the caller cannot work on a git-aggregator file.
    #[serde(skip)]
    pub lists: Option<ListOptions>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tags: vec![TagWord::Window],
            with: Vec::new(),
            sim: true,
            audit: true,
            membership: false,
            blame: true,
            scripts: ScriptUse::Confined,
            even_if_unrelated: false,
            since: None,
            config: None,
            preset: None,
            set: None,
            set_folder: None,
            against: None,
            lists: Some(ListOptions::default()),
        }
    }
}

impl Options {
    /// Otherwise only the optional pins' are read.
    pub(super) fn reads_all_pulls(&self) -> bool {
        self.audit || self.membership
    }
}

impl Options {
    /// Reads the set at `file`, to be called `shown`.
    pub fn load_set(&mut self, file: &Path, shown: &str) -> Result<()> {
        self.set = Some(SetFiles::load(file, shown)?);
        self.set_folder = self.set.as_ref().and_then(|set| set.folder.clone());
        Ok(())
    }
}

impl SetLocation {
    pub fn about(&self) -> ReportMeta {
        let nothing = ReportMeta::default();
        match self.clone() {
            Self::Change {
                repo,
                target_branch,
                target,
                head,
                pr,
            } => ReportMeta {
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
            } => ReportMeta {
                repo: Some(repo),
                head: Some(commit),
                target_branch: Some(branch),
                ..nothing
            },
            Self::Local { repo, commit } => ReportMeta {
                repo,
                head: commit,
                ..nothing
            },
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScriptUse {
    #[default]
    Confined,
    /// Only for the scripts of the user's own work tree.
    Unconfined,
    /// The built-in rules stand in.
    None,
}

/// How to read a file of lists.
#[derive(Debug, Clone, Default)]
pub struct ListOptions {
    /// Otherwise all lists, or those that a change touches.
    pub only: Option<String>,
    /// The caller can work on only one list.
    pub needs_one: bool,
    /// These outrank the configuration's. The server has none.
    pub variables: Variables,
}
