//! The merge loop: a base, then each pin in order.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Engine, Merge, MergeStep};
use crate::error::Result;
use crate::model::{CommitId, Pin, TreeId};

/// A pin as the loop meets it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MixEntry {
    pub pin: Pin,
    /// It is optional, and its pull request is not open.
    pub skipped: bool,
}

#[derive(Debug, Clone)]
pub struct Mix {
    pub commit: CommitId,
    pub tree: TreeId,
    /// One for each pin, in order.
    pub steps: Vec<Arc<MergeStep>>,
}

impl Mix {
    pub fn all_merged(&self) -> bool {
        self.steps.iter().all(|step| step.merge != Merge::Refused)
    }
}

/// How a pin stands to a base.
#[derive(Clone)]
pub struct Lineage {
    /// Their merge bases, latest first.
    pub bases: Vec<CommitId>,
    /// The pin's commits that the base lacks.
    pub own: Vec<CommitId>,
}

impl Engine {
    /// Merges `pins` onto `base` in order. A refused pin is left out, and the loop goes on.
    pub fn mix(&self, base: CommitId, pins: &[CommitId]) -> Result<Mix> {
        let mut commit = base;
        let mut brought = HashSet::new();
        let mut steps = Vec::with_capacity(pins.len());
        for &pin in pins {
            let lineage = self.lineage(pin, base)?;
            // A pin that shares nothing with the earlier ones meets the mix where it meets the
            // base, which saves a walk through every merge so far.
            let step = if self.memo.is_on() && !lineage.own.iter().any(|own| brought.contains(own))
            {
                self.merge_over(commit, pin, &lineage.bases)?
            } else {
                self.merge(commit, pin)?
            };
            if step.merge.in_mix() {
                brought.extend(lineage.own.iter().copied());
            }
            commit = step.commit;
            steps.push(step);
        }
        Ok(Mix {
            commit,
            tree: self.objects.tree_of(commit)?,
            steps,
        })
    }

    /// Like `mix`, with a step for each skipped entry too.
    pub fn mix_entries(&self, base: CommitId, entries: &[MixEntry]) -> Result<Mix> {
        let pins: Vec<_> = entries
            .iter()
            .filter(|entry| !entry.skipped)
            .map(|entry| entry.pin.commit)
            .collect();
        let mut mix = self.mix(base, &pins)?;
        let mut taken = std::mem::take(&mut mix.steps).into_iter();
        for entry in entries {
            let so_far = mix.steps.last().map_or(base, |step| step.commit);
            let step = if entry.skipped { None } else { taken.next() };
            mix.steps.push(
                step.unwrap_or_else(|| Arc::new(MergeStep::unchanged(Merge::Skipped, so_far))),
            );
        }
        Ok(mix)
    }

    pub fn lineage(&self, pin: CommitId, base: CommitId) -> Result<Arc<Lineage>> {
        self.lineage_or(pin, base, || {
            let bases = self.objects.merge_bases(base, pin)?;
            Ok(Lineage {
                own: self.objects.commits_only_in(pin, &bases)?,
                bases,
            })
        })
    }

    pub(super) fn lineage_or(
        &self,
        pin: CommitId,
        base: CommitId,
        work_out: impl FnOnce() -> Result<Lineage>,
    ) -> Result<Arc<Lineage>> {
        self.memo.for_this_run("lineage", &(pin, base), work_out)
    }

    /// Where `pin` left the history of `base`; `None` if they are unrelated.
    pub fn fork_point(&self, pin: CommitId, base: CommitId) -> Result<Option<CommitId>> {
        Ok(self.lineage(pin, base)?.bases.first().copied())
    }

    /// Whether `pin` is built on `other`, a different commit that `base` lacks.
    pub fn is_stacked_on(&self, pin: CommitId, other: CommitId, base: CommitId) -> Result<bool> {
        Ok(pin != other && self.lineage(pin, base)?.own.contains(&other))
    }
}
