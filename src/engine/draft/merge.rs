//! A merge into a pin, resolved as far as the nightly's resolver and the proposer get.

use std::collections::BTreeMap;

use crate::engine::lines::line_counts;
use crate::engine::propose::{ProposedFile, Proposing};
use crate::engine::{Engine, EngineCall};
use crate::error::{Error, Result};
use crate::git::{File, Node, TreePath};
use crate::model::{CommitId, TreeId};

pub(super) struct DraftMerge {
    pub pin: CommitId,
    pub source: CommitId,
    /// It has markers around what is left.
    pub tree: TreeId,
    /// What git made of it, with markers around every conflict.
    pub marked: TreeId,
    /// Each file that conflicted, or that a proposal edits.
    pub files: Vec<ProposedFile>,
    /// The files that have the resolver's result.
    pub settled: BTreeMap<TreePath, Option<File>>,
    /// The resolver's result for the files that have the proposer's instead.
    pub overruled: BTreeMap<TreePath, Option<File>>,
    /// A conflict that is in no one file.
    pub problem: Option<String>,
}

impl DraftMerge {
    /// `source` is on the side of the mix, as in the nightly, so additions keep the order in which
    /// they have been built and shipped.
    pub fn of(
        engine: &Engine,
        pin: CommitId,
        source: CommitId,
        keeps_old_names: bool,
    ) -> Result<Self> {
        let objects = &engine.objects;
        if engine.fork_point(pin, source)?.is_none() {
            return Err(Error::input(
                format!("{pin:.7} shares no history with {source:.7}"),
                "cut the pin's commits again from the aged tag",
            ));
        }
        let step = engine.merge(source, pin)?;
        let tree = objects.tree_of(step.commit)?;
        let mut merge = Self {
            pin,
            source,
            tree,
            marked: tree,
            files: Vec::new(),
            settled: BTreeMap::new(),
            overruled: BTreeMap::new(),
            problem: None,
        };
        if step.merge.in_mix() && step.conflicts.is_empty() && step.note.is_none() {
            return Ok(merge);
        }

        let proposed = Proposing {
            keeps_old_names,
            ..Proposing::new(source, pin)
        };
        let proposed = proposed.perform(engine)?;
        merge.marked = objects.merge(source, pin)?.tree;
        merge.problem = proposed.problem;
        merge.settled = engine.settled_files(source, pin)?.into_iter().collect();
        for file in proposed.files.iter().filter(|file| !file.hunks.is_empty()) {
            if let Some(&settled) = merge.settled.get(&file.path)
                && file.is_complete()
                && !has_same_lines(engine, settled, file.proposed)?
            {
                merge.settled.remove(&file.path);
                merge.overruled.insert(file.path.clone(), settled);
            }
        }
        // A proposal's edits of other files go only where the proposal itself does.
        let is_proposed = |file: &&ProposedFile| !merge.settled.contains_key(&file.path);
        let also_edited: Vec<_> = proposed
            .files
            .iter()
            .filter(is_proposed)
            .flat_map(|file| &file.hunks)
            .flat_map(|hunk| hunk.also_edits.clone())
            .collect();
        merge.files = proposed.files;
        merge.files.retain(|file| {
            !file.hunks.is_empty() || file.problem.is_some() || also_edited.contains(&file.path)
        });
        let mut versions: BTreeMap<_, _> = merge
            .files
            .iter()
            .filter(|file| file.proposed != file.conflicted)
            .map(|file| (file.path.clone(), file.proposed))
            .collect();
        versions.extend(merge.settled.clone());
        let edits: Vec<_> = versions
            .into_iter()
            .map(|(path, file)| (path, file.map(Node::File)))
            .collect();
        merge.tree = objects.edit_tree(merge.marked, &edits)?;
        Ok(merge)
    }

    pub fn left(&self) -> Vec<ConflictStages> {
        self.files
            .iter()
            .filter(|file| !file.is_complete() && !self.settled.contains_key(&file.path))
            .map(|file| (file.path.clone(), [file.base, file.pin, file.upstream]))
            .collect()
    }
}

/// The order is left to the resolver, whose order is the one that has been built.
fn has_same_lines(engine: &Engine, one: Option<File>, other: Option<File>) -> Result<bool> {
    let (one, other) = (content(engine, one)?, content(engine, other)?);
    Ok(line_counts(&one) == line_counts(&other))
}

/// Empty for no file, and for a submodule.
pub(super) fn content(engine: &Engine, file: Option<File>) -> Result<Vec<u8>> {
    // git leaves a null id for some conflicts between a file and a folder.
    match file.filter(|file| file.blob.0 != [0; 20]) {
        Some(file) => engine.objects.content(file),
        None => Ok(Vec::new()),
    }
}

/// A conflicted file, with its versions in the base, the pin and the source.
pub type ConflictStages = (TreePath, [Option<File>; 3]);
