//! The proposer: suggests resolutions for conflicts that the nightly refuses.
//!
//! No simulation calls it, so it never changes a verdict.

mod outcome;
mod syntax;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use outcome::{HunkOutcome, ProposedFile, ProposedHunk, ProposedMerge};
pub use syntax::syntax_problems;

use super::{Engine, EngineCall, resolve};
use crate::error::Result;
use crate::git::{File, Node, TreePath};
use crate::model::CommitId;

pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Additive,
}

impl Rule {
    pub fn name(self) -> &'static str {
        "additive"
    }

    /// What the rule saw and did, as a clause.
    pub fn explanation(self) -> &'static str {
        "the nightly's resolver settles this file"
    }
}

/// Merges `upstream` and `pin`, and proposes what it can.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposing {
    /// The side that is kept as it is: a tag, or the pin that this one is stacked on.
    pub upstream: CommitId,
    pub pin: CommitId,
    /// Leave each hunk whose proposal would not be marked sure.
    pub sure_only: bool,
    /// Hunks that are not reached in this time keep their markers.
    pub time_limit: Duration,
    /// Work on this file alone, and list no other.
    pub only: Option<TreePath>,
}

impl Proposing {
    pub fn new(upstream: CommitId, pin: CommitId) -> Self {
        Self {
            upstream,
            pin,
            sure_only: false,
            time_limit: DEFAULT_TIME_LIMIT,
            only: None,
        }
    }
}

impl EngineCall for Proposing {
    type Reply = ProposedMerge;

    fn perform(self, engine: &Engine) -> Result<ProposedMerge> {
        let objects = &engine.objects;
        let merge = objects.merge(self.upstream, self.pin)?;
        let base = objects.merge_bases(self.upstream, self.pin)?;
        let (mut files, mut edits) = (Vec::new(), Vec::new());
        for path in &merge.unmerged {
            let side = |commit| objects.file(objects.tree_of(commit)?, path);
            let conflicted = objects.file(merge.tree, path)?;
            let written = conflicted.map(|file| objects.content(file)).transpose()?;
            let resolution = resolve("", &written.unwrap_or_default());
            let mut proposed = conflicted;
            if let Some((file, content)) = conflicted.zip(resolution.content) {
                let blob = objects.write_blob(&content)?;
                proposed = Some(File { blob, ..file });
                edits.push((path.clone(), proposed.map(Node::File)));
            }
            let conflict = resolution.conflict;
            let hunks = conflict.hunks.iter().map(|hunk| ProposedHunk {
                line: hunk.line,
                upstream: hunk.ours.clone(),
                base: hunk.base.clone(),
                pin: hunk.theirs.clone(),
                outcome: match conflict.resolved {
                    true => HunkOutcome::Proposed {
                        rule: Rule::Additive,
                        sure: true,
                        text: format!("{}{}", hunk.theirs, hunk.ours),
                    },
                    false => HunkOutcome::Left {
                        reason: conflict.reason.clone(),
                    },
                },
            });
            files.push(ProposedFile {
                path: path.clone(),
                conflicted,
                proposed,
                base: base.first().map(|&base| side(base)).transpose()?.flatten(),
                upstream: side(self.upstream)?,
                pin: side(self.pin)?,
                hunks: hunks.collect(),
                problem: conflict.hunks.is_empty().then(|| conflict.reason.clone()),
            });
        }
        Ok(ProposedMerge {
            tree: objects.edit_tree(merge.tree, &edits)?,
            problem: (!merge.clean && files.is_empty())
                .then(|| "git reports a conflict that is in no one file".into()),
            files,
        })
    }
}
