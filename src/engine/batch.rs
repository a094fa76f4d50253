//! Prepares a run of tags for being worked out together.

use std::collections::HashMap;

use rayon::prelude::*;

use super::memo::MAX_PASSING_BYTES;
use super::{Engine, MixEntry};
use crate::error::Result;
use crate::model::{Base, CommitId};

impl Engine {
    /// How many of `bases`, from the first, leave room in memory for all of their contracts.
    pub(super) fn batch_length(&self, bases: &[&Base], entries: &[MixEntry]) -> Result<usize> {
        if !self.memo.is_on() {
            return Ok(bases.len());
        }
        let mut bytes = HashMap::new();
        for (index, base) in bases.iter().enumerate() {
            let contracts = shipped(entries).map(|pin| {
                let fork_point = self.fork_point(pin, base.commit)?;
                Ok(((pin, fork_point), self.contract(pin, base.commit)?.bytes()))
            });
            bytes.extend(contracts.collect::<Result<Vec<_>>>()?);
            if bytes.values().sum::<usize>() > MAX_PASSING_BYTES / 2 {
                return Ok(index + 1);
            }
        }
        Ok(bases.len())
    }

    /// What a pin shares with upstream only grows from tag to tag. So if it stands alike to the
    /// first and the last, it stands so to every tag between them, with no walk for each.
    pub(super) fn share_lineages(&self, bases: &[&Base], entries: &[MixEntry]) -> Result<()> {
        let ([first, inner @ .., last], true) = (bases, self.memo.is_on()) else {
            return Ok(());
        };
        let mut between = Vec::new();
        for base in inner.iter().map(|base| base.commit) {
            let is_between = self.objects.contains(last.commit, base)?
                && self.objects.contains(base, first.commit)?;
            between.extend(is_between.then_some(base));
        }
        shipped(entries).try_for_each(|pin| {
            let lineage = self.lineage(pin, first.commit)?;
            // Of several merge bases with one date, each walk may find another first.
            if lineage.bases.len() == 1 && lineage.bases == self.lineage(pin, last.commit)?.bases {
                for &base in &between {
                    self.lineage_or(pin, base, || Ok((*lineage).clone()))?;
                }
            }
            Ok(())
        })
    }
}

fn shipped(entries: &[MixEntry]) -> impl ParallelIterator<Item = CommitId> {
    let entries = entries.par_iter().with_max_len(1);
    entries.filter_map(|entry| (!entry.skipped).then_some(entry.pin.commit))
}
