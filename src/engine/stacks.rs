//! Which pins of a set stand on which others.

use super::{Engine, Stack};
use crate::error::Result;
use crate::model::{CommitId, Pin};

/// How many merges back a repinned parent is still recognised.
const MAX_MERGES: usize = 50;

impl Engine {
    /// One for each of `pins` that contains another.
    pub(super) fn stacks(&self, pins: &[&Pin], base: CommitId) -> Result<Vec<Stack>> {
        let named: Vec<_> = pins.iter().map(|pin| (pin.name(), pin.commit)).collect();
        let stacks = self.memo.get_or("stacks", &(named, base), || {
            let earlier = pins.iter().map(|pin| self.before_merges(pin.commit));
            let earlier = earlier.collect::<Result<Vec<_>>>()?;
            let mut stacks = Vec::new();
            for (index, pin) in pins.iter().enumerate() {
                let own = &self.lineage(pin.commit, base)?.own;
                let (mut on, mut behind) = (Vec::new(), Vec::new());
                for (place, (other, versions)) in pins.iter().zip(&earlier).enumerate() {
                    // Of two entries at one commit, only the later stands on the earlier.
                    if other.same_pr(pin) || (other.commit == pin.commit && place > index) {
                        continue;
                    }
                    if own.contains(&other.commit) {
                        on.push(other.name());
                    } else if place < index
                        && versions.iter().any(|version| own.contains(version))
                        && !self.is_stacked_on(other.commit, pin.commit, base)?
                    {
                        on.push(other.name());
                        behind.push(other.name());
                    }
                }
                let pin = pin.name();
                stacks.extend((!on.is_empty()).then_some(Stack { pin, on, behind }));
            }
            Ok(stacks)
        })?;
        Ok(stacks.to_vec())
    }

    /// What a branch held before each of the merges that it ends in.
    fn before_merges(&self, mut commit: CommitId) -> Result<Vec<CommitId>> {
        let mut versions = Vec::new();
        while versions.len() < MAX_MERGES
            && let [first, _] = self.objects.commit(commit)?.parents[..]
        {
            versions.push(first);
            commit = first;
        }
        Ok(versions)
    }
}
