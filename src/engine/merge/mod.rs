//! One step of the merge loop: `git merge --no-ff`, then the nightly's resolver.

mod ahead;
mod checkout;
mod files;
pub(super) mod markers;
mod open;
mod resolver;
mod shortcut;
mod whole;

use std::sync::Arc;

pub use checkout::{CHECKOUT_RULE, CONVERSION_RULE};
pub(super) use files::FileMerges;
pub(super) use open::OpenMerge;
pub use resolver::resolve;

use super::{Conflict, Engine, Merge, ScriptNote};
use crate::error::Result;
use crate::model::{CommitId, TreeId};

/// A pin that conflicts in hundreds of files needs recutting, and nobody reads its hunks.
const MAX_FILES_WITH_HUNKS: usize = 20;

#[derive(Debug, Clone)]
pub struct MergeStep {
    pub merge: Merge,
    pub noop: bool,
    /// The mix after this step: the same as before it, unless a merge was made.
    pub commit: CommitId,
    pub conflicts: Vec<Conflict>,
    /// Why it was refused, where no conflicted file says so.
    pub reason: Option<String>,
    pub doubts: Vec<Doubt>,
    /// How the fork's resolver differed from the built-in one.
    pub note: Option<ScriptNote>,
}

/// A file in which the nightly's checkout may not merge as pinset did.
#[derive(Debug, Clone)]
pub struct Doubt {
    pub path: String,
    pub why: &'static str,
}

/// What became of the two trees.
#[derive(Default)]
pub(super) struct Merged {
    /// `None` if the merge is refused.
    pub tree: Option<TreeId>,
    pub conflicts: Vec<Conflict>,
    pub doubts: Vec<Doubt>,
    /// Why it is refused, where no conflicted file says so.
    pub reason: Option<String>,
    pub note: Option<ScriptNote>,
    /// For the fork's resolver, if the merge was taken apart into files.
    pub by_file: Option<open::ByFile>,
}

impl MergeStep {
    /// A step that leaves the mix at `commit`.
    pub(super) fn unchanged(merge: Merge, commit: CommitId) -> Self {
        Self {
            merge,
            noop: false,
            commit,
            conflicts: Vec::new(),
            reason: None,
            doubts: Vec::new(),
            note: None,
        }
    }

    pub fn refused_paths(&self) -> impl Iterator<Item = &str> {
        self.conflicts
            .iter()
            .filter(|conflict| !conflict.resolved)
            .map(|conflict| conflict.path.as_str())
    }
}

impl Engine {
    pub fn merge(&self, ours: CommitId, theirs: CommitId) -> Result<Arc<MergeStep>> {
        self.merge_over(ours, theirs, &self.lineage(theirs, ours)?.bases)
    }

    /// Like `merge`, for a caller that knows the merge bases.
    pub(super) fn merge_over(
        &self,
        ours: CommitId,
        theirs: CommitId,
        bases: &[CommitId],
    ) -> Result<Arc<MergeStep>> {
        let merge_trees = || {
            let shortcut = match *bases {
                [] => {
                    let reason = Some("it shares no history with the base".into());
                    return Ok(MergeStep {
                        reason,
                        ..MergeStep::unchanged(Merge::Refused, ours)
                    });
                }
                [base] if base == theirs => {
                    return Ok(MergeStep {
                        noop: true,
                        ..MergeStep::unchanged(Merge::Clean, ours)
                    });
                }
                [base] if self.memo.is_on() => self.merge_by_file(base, ours, theirs)?,
                _ => None,
            };
            let merged = match shortcut {
                Some(merged) => merged,
                None => self.merge_whole(ours, theirs)?,
            };
            if self.rules.default_conflict_style
                && !merged.conflicts.is_empty()
                && let tree @ Some(_) = self.objects.merge_in_default_style(ours, theirs)?
            {
                let conflicts = Vec::new();
                return self.conclude(
                    ours,
                    theirs,
                    Merged {
                        tree,
                        conflicts,
                        ..merged
                    },
                );
            }
            self.conclude(ours, theirs, self.apply_resolver(ours, theirs, merged)?)
        };
        let question = (self.scripts.resolver_key(), ours, theirs);
        self.memo.for_this_run("step", &question, || {
            self.as_in_checkout(ours, theirs, bases, merge_trees)
        })
    }

    fn conclude(&self, ours: CommitId, theirs: CommitId, merged: Merged) -> Result<MergeStep> {
        let Merged {
            tree,
            mut conflicts,
            doubts,
            reason,
            note,
            ..
        } = merged;
        conflicts.sort_by(|a, b| a.path.cmp(&b.path));
        let Some(tree) = tree else {
            let refused = conflicts.iter_mut().filter(|conflict| !conflict.resolved);
            for conflict in refused.skip(MAX_FILES_WITH_HUNKS) {
                conflict.hunks_left_out += std::mem::take(&mut conflict.hunks).len();
            }
            let in_no_file =
                "git reports a conflict that is in no one file, such as a split directory";
            let reason = reason.or_else(|| conflicts.is_empty().then(|| in_no_file.into()));
            return Ok(MergeStep {
                conflicts,
                reason,
                note,
                ..MergeStep::unchanged(Merge::Refused, ours)
            });
        };
        let commit = self.objects.write_commit(
            tree,
            &[ours, theirs],
            &format!("Merge commit '{theirs}'"),
        )?;
        let merge = if conflicts.is_empty() {
            Merge::Clean
        } else {
            Merge::Additive
        };
        Ok(MergeStep {
            conflicts,
            doubts,
            note,
            ..MergeStep::unchanged(merge, commit)
        })
    }
}
