//! What a change does to each pin: its own diff before and after, and work lost inside a repin.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::history::{History, Stacked};
use super::{ChangeKind, DiffSize, Facts, LostLines, PinChange, PinVersion};
use crate::engine::Engine;
use crate::error::Result;
use crate::git::{FileChange, LineDiff, TreePath};
use crate::model::{CommitId, Pin, PinName};
use crate::pinfile::{self, PinDiff};

/// Empty without a baseline.
pub fn changes(engine: &Engine, facts: &Facts) -> Result<Vec<PinChange>> {
    let Some(baseline) = &facts.baseline else {
        return Ok(Vec::new());
    };
    let (before, after) = (&baseline.pins.pins, &facts.set.pins.pins);
    let history = History::new(engine, facts);
    let (stacks_before, stacks_after) =
        (history.stacks(before, &[])?, history.stacks(after, before)?);
    let mut changes = Vec::new();
    for diff in pinfile::diff(before, after) {
        let version = |pin: &Option<Pin>, stacks| {
            let version = pin.as_ref().map(|pin| Version::of(&history, pin, stacks));
            version.transpose()
        };
        let old = version(&diff.before, &stacks_before)?;
        let new = version(&diff.after, &stacks_after)?;
        let Some(pin) = diff.after.as_ref().or(diff.before.as_ref()) else {
            continue;
        };
        let mut change = PinChange {
            pin: pin.name(),
            kinds: kinds(&diff),
            before: old.as_ref().map(Version::summary),
            after: new.as_ref().map(Version::summary),
            files_joined: Vec::new(),
            files_left: Vec::new(),
            lost_lines: Vec::new(),
        };
        if diff.repinned()
            && let Some(old_pin) = &diff.before
            && let (Some(old), Some(new)) = (old.and_then(|v| v.own), new.and_then(|v| v.own))
        {
            change.files_joined = only_in(&new, &old);
            change.files_left = only_in(&old, &new);
            // What a recut sheds of a fork-based pin is the fork's own branch, as intended.
            if !history.is_fork_based(old_pin)? {
                change.lost_lines = lost_lines(&history, &old, &new, pin.commit)?;
            }
        }
        changes.push(change);
    }
    Ok(changes)
}

fn kinds(diff: &PinDiff) -> Vec<ChangeKind> {
    let kinds = [
        (diff.before.is_none(), ChangeKind::Added),
        (diff.after.is_none(), ChangeKind::Dropped),
        (diff.repinned(), ChangeKind::Repinned),
        (diff.moved, ChangeKind::Moved),
        (diff.made_optional(), ChangeKind::MadeOptional),
        (diff.made_required(), ChangeKind::MadeRequired),
    ];
    let holding = kinds.into_iter().filter(|(holds, _)| *holds);
    holding.map(|(_, kind)| kind).collect()
}

type OwnDiff = BTreeMap<TreePath, (FileChange, LineDiff)>;

struct Version {
    commit: CommitId,
    /// `None` if the commit is not at hand, or shares no history with upstream.
    own: Option<OwnDiff>,
    stacked_on: Vec<PinName>,
}

impl Version {
    fn of(history: &History, pin: &Pin, stacks: &[Stacked]) -> Result<Self> {
        let mut version = Self {
            commit: pin.commit,
            own: None,
            stacked_on: Vec::new(),
        };
        let Some(mut footing) = fork_point(history, pin)? else {
            return Ok(version);
        };
        let stacked = stacks.iter().find(|stacked| stacked.pin == pin);
        let parents = stacked.map_or(&[][..], |stacked| &stacked.carries);
        let mut unmerged = Vec::new();
        // The last listed usually contains the others, and then no merge is needed.
        for parent in parents.iter().rev() {
            if history.contains(parent.at, footing)? {
                footing = parent.at;
            } else {
                let step = history.engine.merge(footing, parent.at)?;
                footing = step.commit;
                unmerged.extend((!step.merge.in_mix()).then_some(parent.at));
            }
        }
        let mut own = diff_between(history, footing, pin.commit)?;
        // The pin settled a conflict with these, so no tree stands for them and upstream alone.
        for parent in unmerged {
            if let Some(start) = history.engine.fork_point(parent, footing)? {
                subtract(&mut own, diff_between(history, start, parent)?);
            }
        }
        version.own = Some(own);
        version.stacked_on = parents.iter().map(|parent| parent.pin.name()).collect();
        Ok(version)
    }

    fn summary(&self) -> PinVersion {
        PinVersion {
            sha: self.commit,
            size: self.own.as_ref().map(|own| DiffSize {
                files: own.len(),
                added: own.values().map(|(_, diff)| diff.added.len()).sum(),
                removed: own.values().map(|(_, diff)| diff.removed).sum(),
            }),
            stacked_on: self.stacked_on.clone(),
        }
    }
}

fn diff_between(history: &History, from: CommitId, to: CommitId) -> Result<OwnDiff> {
    let objects = history.objects;
    let files = objects.changes(objects.tree_of(from)?, objects.tree_of(to)?)?;
    let diffs = files.into_iter().map(|file| {
        let lines = objects.line_diff(&file)?;
        Ok((file.path.clone(), (file, lines)))
    });
    diffs.collect()
}

/// Takes a parent's lines out of a diff that holds them, and any file that has no others.
fn subtract(own: &mut OwnDiff, parent: OwnDiff) {
    for (path, (_, theirs)) in parent {
        let Some((_, ours)) = own.get_mut(&path) else {
            continue;
        };
        let mut left: HashMap<&String, usize> = HashMap::new();
        for line in &theirs.added {
            *left.entry(line).or_default() += 1;
        }
        ours.added.retain(|line| {
            let copies = left.get_mut(line).filter(|copies| **copies > 0);
            copies.map(|copies| *copies -= 1).is_none()
        });
        ours.removed = ours.removed.saturating_sub(theirs.removed);
        if *ours == LineDiff::default() {
            own.remove(&path);
        }
    }
}

/// Where the pin leaves upstream. Upstream's head is asked first, so that commits which the aged
/// tag lacks don't count as the pin's; the tag serves once the head has the pin itself.
fn fork_point(history: &History, pin: &Pin) -> Result<Option<CommitId>> {
    if !history.has(pin)? {
        return Ok(None);
    }
    let facts = history.facts;
    let with = |commit| history.engine.fork_point(pin.commit, commit);
    match with(facts.upstream_head())? {
        Some(base) if base == pin.commit => with(facts.aged.commit),
        base => Ok(base),
    }
}

fn only_in(one: &OwnDiff, other: &OwnDiff) -> Vec<String> {
    let paths = one.keys().filter(|path| !other.contains_key(path));
    paths.map(TreePath::to_string).collect()
}

/// The old pin's owed lines that are in neither the new pin's nor the aged tag's copy of their
/// file, and that the new pin did not move to another. Realigning a line does not lose it.
fn lost_lines(
    history: &History,
    old: &OwnDiff,
    new: &OwnDiff,
    new_commit: CommitId,
) -> Result<Vec<LostLines>> {
    let objects = history.objects;
    let added = new.values().flat_map(|(_, diff)| &diff.added);
    let still_added: HashSet<String> = added.map(|line| squeezed(line)).collect();
    let mut lost = Vec::new();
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
            lost.push(LostLines {
                path: path.to_string(),
                lines,
            });
        }
    }
    Ok(lost)
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
