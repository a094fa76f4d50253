//! Asks git, in a few large batches, for the file merges that the loop is likely to need.
//!
//! The loop is serial, but files are independent of each other. This only fills the memory that
//! the loop then asks, so a wrong guess costs time and never changes a result.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;

use crate::engine::{Engine, Entry};
use crate::error::Result;
use crate::git::{FileVersions, TreePath};
use crate::model::{Base, BlobId};

/// One file on its way through the set.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Journey {
    current: BlobId,
    /// The old and new version in each pin that is still to come, the next one last.
    ahead: Vec<(BlobId, BlobId)>,
}

impl Journey {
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
pub struct PathJourneys {
    journeys: BTreeSet<Journey>,
}

impl PathJourneys {
    fn merges(&self) -> usize {
        self.journeys
            .iter()
            .map(|journey| journey.ahead.len())
            .sum()
    }
}

impl Engine {
    /// The paths that need a merge, the busiest first.
    pub(in crate::engine) fn path_journeys(
        &self,
        bases: &[&Base],
        entries: &[Entry],
    ) -> Result<Vec<PathJourneys>> {
        let by_tag = bases.par_iter().map(|base| self.journeys(base, entries));
        let mut by_path: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (path, journey) in by_tag.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            if journey.clone().next_merge().is_some() {
                by_path.entry(path).or_default().insert(journey);
            }
        }
        let paths = (by_path.into_iter()).map(|(_, journeys)| PathJourneys { journeys });
        let mut paths = Vec::from_iter(paths);
        paths.sort_by_cached_key(|path| std::cmp::Reverse(path.merges()));
        Ok(paths)
    }

    fn journeys(&self, base: &Base, entries: &[Entry]) -> Result<Vec<(TreePath, Journey)>> {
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
        let mut journeys = Vec::new();
        for (path, edits) in changes {
            if let Some(file) = self
                .objects
                .file(tree, &path)?
                .filter(|file| file.is_regular())
            {
                let mut ahead: Vec<_> = edits.into_iter().map_while(|edit| edit).collect();
                ahead.reverse();
                journeys.push((
                    path,
                    Journey {
                        current: file.blob,
                        ahead,
                    },
                ));
            }
        }
        Ok(journeys)
    }

    /// Takes every journey one merge further with each call to git.
    pub(in crate::engine) fn travel(&self, paths: &[&PathJourneys]) -> Result<()> {
        let mut journeys = Vec::from_iter(paths.iter().flat_map(|path| &path.journeys).cloned());
        while !journeys.is_empty() {
            let (waiting, merges): (Vec<_>, Vec<_>) = journeys
                .into_iter()
                .filter_map(|mut journey| journey.next_merge().map(|merge| (journey, merge)))
                .unzip();
            let moved = waiting.into_iter().zip(self.merge_files(&merges)?);
            journeys = moved
                .filter_map(|(journey, merge)| {
                    Some(Journey {
                        current: merge.blob?,
                        ..journey
                    })
                })
                .collect();
        }
        Ok(())
    }
}
