//! Asks git, in a few large batches, for the file merges that the loop is likely to need.
//!
//! The loop is serial, but files are independent of each other. This only fills the memory that
//! the loop then asks, so a wrong guess costs time and never changes a result.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;

use crate::engine::{Engine, MixEntry};
use crate::error::Result;
use crate::git::{FileVersions, TreePath};
use crate::model::{Base, BlobId};

/// One file on its way through the set.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct FileMergeChain {
    current: BlobId,
    /// The old and new version in each pin that is still to come, the next one last.
    ahead: Vec<(BlobId, BlobId)>,
}

impl FileMergeChain {
    /// Passes the pins that need no merge, and gives the next that does.
    fn next_merge(&mut self) -> Option<FileVersions> {
        loop {
            let (base, theirs) = self.ahead.pop()?;
            if self.current != base && self.current != theirs {
                return Some(FileVersions {
                    base,
                    ours: self.current,
                    theirs,
                });
            }
            self.current = theirs;
        }
    }
}

/// The journeys of one path, on all tags.
pub struct PathChains {
    chains: BTreeSet<FileMergeChain>,
}

impl PathChains {
    fn merges(&self) -> usize {
        self.chains.iter().map(|chain| chain.ahead.len()).sum()
    }
}

impl Engine {
    /// The paths that need a merge, the busiest first.
    pub(in crate::engine) fn path_chains(
        &self,
        bases: &[&Base],
        entries: &[MixEntry],
    ) -> Result<Vec<PathChains>> {
        let by_tag = bases.par_iter().map(|base| self.chains(base, entries));
        let mut by_path: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (path, chain) in by_tag.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            if chain.clone().next_merge().is_some() {
                by_path.entry(path).or_default().insert(chain);
            }
        }
        let paths = by_path.into_values().map(|chains| PathChains { chains });
        let mut paths = Vec::from_iter(paths);
        paths.sort_by_cached_key(|path| std::cmp::Reverse(path.merges()));
        Ok(paths)
    }

    fn chains(&self, base: &Base, entries: &[MixEntry]) -> Result<Vec<(TreePath, FileMergeChain)>> {
        let tree = self.objects.tree_of(base.commit)?;
        let mut changes: BTreeMap<TreePath, Vec<_>> = BTreeMap::new();
        let mut brought = HashSet::new();
        for pin in entries
            .iter()
            .filter(|entry| !entry.skipped)
            .map(|entry| entry.pin.commit)
        {
            let (lineage, contract) = (
                self.lineage(pin, base.commit)?,
                self.contract(pin, base.commit)?,
            );
            if contract.fork_based {
                continue;
            }
            // A stacked pin is not merged from its fork point, so its files cannot be foreseen.
            let plain =
                lineage.bases.len() == 1 && !lineage.own.iter().any(|own| brought.contains(own));
            brought.extend(lineage.own.iter().copied());
            for change in &contract.changes {
                let edit = change
                    .old
                    .zip(change.new)
                    .filter(|(old, new)| plain && old.is_regular() && old.mode == new.mode);
                changes
                    .entry(change.path.clone())
                    .or_default()
                    .push(edit.map(|(old, new)| (old.blob, new.blob)));
            }
        }
        if !self.free_of_attributes(tree, &changes.keys().collect::<Vec<_>>())? {
            return Ok(Vec::new());
        }
        let mut chains = Vec::new();
        for (path, edits) in changes {
            if let Some(file) = self
                .objects
                .file(tree, &path)?
                .filter(|file| file.is_regular())
            {
                let mut ahead: Vec<_> = edits.into_iter().map_while(|edit| edit).collect();
                ahead.reverse();
                chains.push((
                    path,
                    FileMergeChain {
                        current: file.blob,
                        ahead,
                    },
                ));
            }
        }
        Ok(chains)
    }

    /// Takes every journey one merge further with each call to git.
    pub(in crate::engine) fn prefetch_merges(&self, paths: &[&PathChains]) -> Result<()> {
        let mut chains = Vec::from_iter(paths.iter().flat_map(|path| &path.chains).cloned());
        while !chains.is_empty() {
            let (waiting, merges): (Vec<_>, Vec<_>) = chains
                .into_iter()
                .filter_map(|mut chain| chain.next_merge().map(|merge| (chain, merge)))
                .unzip();
            let moved = waiting.into_iter().zip(self.merge_files(&merges)?);
            chains = moved
                .filter_map(|(chain, merge)| {
                    Some(FileMergeChain {
                        current: merge.blob?,
                        ..chain
                    })
                })
                .collect();
        }
        Ok(())
    }
}
