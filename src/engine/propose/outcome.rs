//! What the proposer answers.

use serde::{Deserialize, Serialize};

use super::Rule;
use crate::git::{File, TreePath};
use crate::model::TreeId;

/// A merge of two commits, with proposals in place of as many conflicts as have one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProposedMerge {
    /// The merged tree. What is left stands between diff3 markers, upstream's side first.
    pub tree: TreeId,
    /// Each file that git could not merge, or that a proposal follows moved code into, by path.
    pub files: Vec<ProposedFile>,
    /// A conflict that is in no one file, such as a split directory.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProposedFile {
    pub path: TreePath,
    /// What git left at the path, with markers around every hunk.
    pub conflicted: Option<File>,
    /// What stands at the path in the merged tree; `None` if nothing does.
    pub proposed: Option<File>,
    /// The versions that git merged, each `None` where that side has no such file. A file that git
    /// merged cleanly has no hunks, and git's result as all three.
    pub base: Option<File>,
    pub upstream: Option<File>,
    pub pin: Option<File>,
    pub hunks: Vec<ProposedHunk>,
    /// Why the file needs a person although no marker may say so: one side deleted it, say.
    pub problem: Option<String>,
}

/// One of git's conflict hunks. Its texts are for showing: bytes that are not UTF-8 are replaced.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProposedHunk {
    /// Where the proposal or the opening marker is in the proposed file, counted from 1.
    pub line: u32,
    pub upstream: String,
    pub base: String,
    pub pin: String,
    pub outcome: HunkOutcome,
    /// The files where the proposal also edits lines outside this hunk, since its code moved there.
    pub also_edits: Vec<TreePath>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum HunkOutcome {
    Proposed {
        rule: Rule,
        sure: bool,
        text: String,
    },
    /// It keeps its markers.
    Left { reason: String },
}

impl ProposedMerge {
    /// Whether nothing is left for a person to resolve.
    pub fn is_complete(&self) -> bool {
        self.problem.is_none() && self.files.iter().all(ProposedFile::is_complete)
    }
}

impl ProposedFile {
    pub fn is_complete(&self) -> bool {
        self.problem.is_none() && self.hunks.iter().all(|hunk| !hunk.is_left())
    }
}

impl ProposedHunk {
    pub fn is_left(&self) -> bool {
        matches!(self.outcome, HunkOutcome::Left { .. })
    }
}
