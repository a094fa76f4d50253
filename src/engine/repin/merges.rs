//! The merge commits that pinset puts on a pin's branch, and how it knows them again.

use super::Acceptance;
use crate::engine::Engine;
use crate::error::Result;
use crate::model::CommitId;

/// How far a branch is followed back in search of its pinned commit.
pub(super) const MAX_PENDING_MERGES: usize = 50;

/// A commit that holds a pin's reviewed work and upstream's, and nothing else.
#[derive(Debug, Clone)]
pub struct Advanced {
    pub commit: CommitId,
    /// The files that the additive resolver settled on the way.
    pub resolved: Vec<String>,
    /// The resolutions on the way that a person accepted.
    pub accepted: Vec<Acceptance>,
}

impl Advanced {
    pub fn at(commit: CommitId) -> Self {
        Self {
            commit,
            resolved: Vec::new(),
            accepted: Vec::new(),
        }
    }

    /// Merges `other` in. The inner error lists the files that need a person.
    ///
    /// The tree is the one that the nightly gets with `other` as ours, so that additions keep the
    /// order in which they have been built and shipped.
    pub fn merge(
        &mut self,
        engine: &Engine,
        other: CommitId,
        message: &str,
    ) -> Result<Result<(), Vec<String>>> {
        if engine.objects.contains(self.commit, other)? {
            return Ok(Ok(()));
        }
        let step = engine.merge(other, self.commit)?;
        if !step.merge.in_mix() {
            return Ok(Err(step.refused_paths().map(Into::into).collect()));
        }
        let tree = engine.objects.tree_of(step.commit)?;
        self.commit = (engine.objects).write_commit(tree, &[self.commit, other], message)?;
        self.note(step.conflicts.iter().map(|conflict| &conflict.path));
        Ok(Ok(()))
    }

    /// `head`, if it is `pinned` plus only merges of commits that one of `trusted` contains, each
    /// with the very tree that `merge` gives, and `accepted` resolutions. Such a branch waits for
    /// its repin to be merged.
    /// Authors and messages can be forged, so they are not looked at.
    pub fn recognise(
        engine: &Engine,
        pinned: CommitId,
        head: CommitId,
        trusted: &[CommitId],
        accepted: &[Acceptance],
    ) -> Result<Option<Self>> {
        let objects = &engine.objects;
        if !objects.has_commit(head)? {
            return Ok(None);
        }
        let mut found = Self::at(head);
        let mut next = head;
        for _ in 0..=MAX_PENDING_MERGES {
            if next == pinned {
                return Ok(Some(found));
            }
            if let Some(acceptance) = accepted.iter().find(|it| it.commit == next) {
                found.accepted.insert(0, acceptance.clone());
                next = acceptance.start;
                continue;
            }
            let [branch, merged] = objects.commit(next)?.parents[..] else {
                break;
            };
            let mut is_trusted = false;
            for &commit in trusted {
                is_trusted |= objects.contains(commit, merged)?;
            }
            if !is_trusted {
                break;
            }
            let step = engine.merge(merged, branch)?;
            if !step.merge.in_mix() || objects.tree_of(step.commit)? != objects.tree_of(next)? {
                break;
            }
            found.note(step.conflicts.iter().map(|conflict| &conflict.path));
            next = branch;
        }
        Ok(None)
    }

    fn note<'a>(&mut self, resolved: impl Iterator<Item = &'a String>) {
        self.resolved.extend(resolved.cloned());
        self.resolved.sort();
        self.resolved.dedup();
    }
}
