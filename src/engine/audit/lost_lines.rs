//! Work that a repin lost. The contract holds a pin only to its present commit, and cannot see it.

use std::collections::{BTreeMap, HashSet};

use super::history::History;
use super::{LostLines, RewrittenLine};
use crate::engine::lines::Successors;
use crate::error::Result;
use crate::git::{FileChange, LineDiff, TreePath};
use crate::model::CommitId;

/// The most pairs of lines compared for one file. What is left over counts as lost.
const MAX_PAIRS: usize = 1_000_000;

/// The old pin's owed lines that are in neither the new pin's nor the aged tag's copy of their
/// file, and that the new pin did not move to another. Realigning a line does not lose it, and
/// one that the new pin has in other words is given apart, as rewritten.
pub fn find(
    history: &History,
    old: &OwnDiff,
    new: &OwnDiff,
    new_commit: CommitId,
) -> Result<(Vec<LostLines>, Vec<RewrittenLine>)> {
    let objects = history.objects;
    let added = new.values().flat_map(|(_, diff)| &diff.added);
    let still_added: HashSet<String> = added.map(|line| squeezed(line)).collect();
    let (mut lost, mut rewritten) = (Vec::new(), Vec::new());
    for (path, (file, _)) in old {
        let mut lines = history.engine.owed_lines(file)?;
        lines.retain(|line| !still_added.contains(&squeezed(line)));
        for commit in [new_commit, history.facts.aged.commit] {
            if !lines.is_empty()
                && let Some(file) = objects.file(objects.tree_of(commit)?, path)?
            {
                let content = objects.content(file)?;
                let text = String::from_utf8_lossy(&content);
                // Nearly all are whole lines, and searching for each would take far longer.
                let whole: HashSet<String> = text.lines().map(squeezed).collect();
                let text = squeezed(&text);
                lines.retain(|line| {
                    let line = squeezed(line);
                    !whole.contains(&line) && !text.contains(&line)
                });
            }
        }
        if !lines.is_empty() {
            let fresh = fresh_lines(old, new, path);
            let mut tries = 0..MAX_PAIRS / fresh.count().max(1);
            lines.retain(|line| {
                let Some(successor) = tries.next().and_then(|_| fresh.of(line)) else {
                    return true;
                };
                rewritten.push(RewrittenLine {
                    path: path.to_string(),
                    old: line.clone(),
                    new: successor.into(),
                });
                false
            });
        }
        if !lines.is_empty() {
            lost.push(LostLines {
                path: path.to_string(),
                lines,
            });
        }
    }
    Ok((lost, rewritten))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// The lines that only the new pin adds: in `path`, or in a file that the old one left alone.
fn fresh_lines<'a>(old: &OwnDiff, new: &'a OwnDiff, path: &TreePath) -> Successors<'a> {
    let known = old.get(path).into_iter().flat_map(|(_, diff)| &diff.added);
    let known: HashSet<_> = known.map(|line| squeezed(line)).collect();
    let files = new
        .iter()
        .filter(|(other, _)| *other == path || !old.contains_key(other));
    let added = files.flat_map(|(_, (_, diff))| &diff.added);
    added
        .filter(|line| !known.contains(&squeezed(line)))
        .map(String::as_str)
        .collect()
}

pub(super) type OwnDiff = BTreeMap<TreePath, (FileChange, LineDiff)>;
