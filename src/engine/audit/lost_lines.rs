//! Work that a repin lost. The contract holds a pin only to its present commit, and cannot see it.

use std::collections::{BTreeMap, HashSet};

use super::history::History;
use super::{LostLines, RewrittenLine};
use crate::engine::lines::{self, LineCounts, Successors, line_counts};
use crate::error::Result;
use crate::git::{File, FileChange, LineDiff, TreePath};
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
    let mut missing = Vec::new();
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
        missing.push((path, lines));
    }
    Ok(tell_apart(missing, old, new))
}

/// Like `find`, for a pin and one that is stacked on it. The two share their history, so copies
/// can be counted, and every added line with a word in it is held to account.
pub fn in_heir(
    history: &History,
    old: &OwnDiff,
    new: &OwnDiff,
    [pin, heir]: [CommitId; 2],
) -> Result<(Vec<LostLines>, Vec<RewrittenLine>)> {
    let objects = history.objects;
    let counts = |file: Option<File>| -> Result<LineCounts> {
        Ok(match file {
            Some(file) => line_counts(&objects.content(file)?),
            None => LineCounts::new(),
        })
    };
    let changes = objects.changes(objects.tree_of(pin)?, objects.tree_of(heir)?)?;
    // The heir may have moved a line, and upstream may have renamed its file.
    let mut moved = Vec::new();
    for change in changes
        .iter()
        .filter(|change| new.contains_key(&change.path))
    {
        moved.push((&change.path, objects.line_diff(change)?.added));
    }
    let mut missing = Vec::new();
    for change in &changes {
        let Some((path, (_, diff))) = old.get_key_value(&change.path) else {
            continue;
        };
        let (before, mut kept) = (counts(change.old)?, counts(change.new)?);
        for (_, added) in moved.iter().filter(|(other, _)| *other != path) {
            for line in added {
                *kept.entry(lines::squeezed(line.as_bytes())).or_default() += 1;
            }
        }
        let is_missing = |line: &&String| {
            let key = lines::squeezed(line.as_bytes());
            let wanted = before.get(&key).copied().unwrap_or(0);
            let copies = kept.entry(key).or_default();
            *copies += 1;
            *copies <= wanted && line.contains(char::is_alphanumeric)
        };
        // Of several copies, the later ones count as missing.
        let lines = diff.added.iter().rev().filter(is_missing);
        let mut lines: Vec<_> = lines.map(|line| line.trim().into()).collect();
        lines.reverse();
        missing.push((path, lines));
    }
    Ok(tell_apart(missing, old, new))
}

/// Parts each file's missing lines into the lost and the rewritten.
fn tell_apart(
    missing: Vec<(&TreePath, Vec<String>)>,
    old: &OwnDiff,
    new: &OwnDiff,
) -> (Vec<LostLines>, Vec<RewrittenLine>) {
    let (mut lost, mut rewritten) = (Vec::new(), Vec::new());
    for (path, mut lines) in missing {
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
    (lost, rewritten)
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
