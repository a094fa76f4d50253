//! Which commits of a list must have their files at hand, for its merges and their blame.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::engine::call::EngineCall;
use crate::error::Result;
use crate::git::Objects;
use crate::model::{CommitId, Location};

/// Commits that are merged or compared. The first is the one that the others are held against.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ContentNeed {
    pub tips: Vec<(Location, CommitId)>,
    /// This many first parents of the first are needed in any case.
    pub reach_back: usize,
}

#[derive(Serialize, Deserialize)]
pub struct MissingContents(pub Vec<ContentNeed>);

impl EngineCall for MissingContents {
    /// For each tip of each need, the depth of a fetch that brings what it lacks, or 0.
    type Reply = Vec<Vec<u32>>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        self.0.iter().map(|need| need.depths(objects)).collect()
    }
}

impl ContentNeed {
    fn depths(&self, objects: &Objects) -> Result<Vec<u32>> {
        let Some(&(_, base)) = self.tips.first() else {
            return Ok(Vec::new());
        };
        let mut floor = base;
        for _ in 0..self.reach_back {
            floor = objects
                .commit(floor)?
                .parents
                .first()
                .copied()
                .unwrap_or(floor);
        }
        let mut related = vec![base];
        for &(_, tip) in self.tips.iter().skip(1) {
            if let Some(lower) = common_floor(objects, floor, tip)? {
                floor = lower;
                related.push(tip);
            }
            if let Some(before) = before_landing(objects, base, tip)? {
                floor = common_floor(objects, floor, before)?.unwrap_or(floor);
            }
        }
        let depth = |&(_, tip): &(_, CommitId)| {
            let above = if related.contains(&tip) {
                objects.commits_only_in(tip, &[floor])?
            } else {
                Vec::new()
            };
            missing_depth(objects, tip, &above.into_iter().collect())
        };
        self.tips.iter().map(depth).collect()
    }
}

/// One commit that both have. git merges several merge bases with each other, so it lies below them all.
fn common_floor(objects: &Objects, one: CommitId, other: CommitId) -> Result<Option<CommitId>> {
    let mut bases = objects.merge_bases(one, other)?;
    while let [.., one, other] = bases[..] {
        bases.truncate(bases.len() - 2);
        bases.extend(objects.merge_bases(one, other)?);
    }
    Ok(bases.pop())
}

/// If `base` has merged `tip`, the last commit of its own line without it.
fn before_landing(objects: &Objects, base: CommitId, tip: CommitId) -> Result<Option<CommitId>> {
    if !objects.contains(base, tip)? {
        return Ok(None);
    }
    let mut line = vec![base];
    let later: HashSet<_> = objects.commits_only_in(base, &[tip])?.into_iter().collect();
    while let Some(&last) = line
        .last()
        .filter(|last| later.contains(last) || **last == tip)
        && let Some(&parent) = objects.commit(last)?.parents.first()
    {
        line.push(parent);
    }
    let with_it = line.partition_point(|&commit| objects.contains(commit, tip).unwrap_or(false));
    Ok(line.get(with_it).copied())
}

/// Covers `above` and their parents. It ends one commit past the last that is missing, so that the
/// remote sends only differences from what is here.
fn missing_depth(objects: &Objects, tip: CommitId, above: &HashSet<CommitId>) -> Result<u32> {
    let (mut level, mut seen, mut distance, mut depth) = (vec![tip], HashSet::from([tip]), 0, 0);
    while !level.is_empty() {
        distance += 1;
        for id in std::mem::take(&mut level) {
            let commit = objects.commit(id)?;
            if !objects.has_tree(commit.tree)? {
                depth = distance + 1;
            }
            if above.contains(&id) {
                level.extend(
                    commit
                        .parents
                        .into_iter()
                        .filter(|parent| seen.insert(*parent)),
                );
            }
        }
    }
    Ok(depth)
}
