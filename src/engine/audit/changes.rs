//! What a change does to each pin: its own diff before and after, and work lost inside a repin.

use std::collections::{HashMap, HashSet};

use super::history::History;
use super::lost_lines::OwnDiff;
use super::stack_graph::Stacked;
use super::{ChangeKind, DiffSize, Facts, PinChange, PinVersion, lost_lines, reasons};
use crate::engine::Engine;
use crate::error::Result;
use crate::git::{LineDiff, TreePath};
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
    let mut pairs = Vec::new();
    for diff in pinfile::diff(before, after) {
        let version = |pin: &Option<Pin>, stacks| {
            let version = pin.as_ref().map(|pin| Version::of(&history, pin, stacks));
            version.transpose()
        };
        let old = version(&diff.before, &stacks_before)?;
        let new = version(&diff.after, &stacks_after)?;
        pairs.push((kinds(&diff), old, new));
    }
    // What no added pin takes the place of stays in here.
    let mut dropped: Vec<_> = pairs
        .iter()
        .filter_map(|(_, old, new)| old.as_ref().filter(|_| new.is_none()))
        .collect();
    let mut changes = Vec::new();
    for (kinds, old, new) in &pairs {
        let Some(Version { pin, .. }) = new.as_ref().or(old.as_ref()) else {
            continue;
        };
        let mut change = PinChange {
            pin: pin.name(),
            repo: Some(pin.repo.clone()),
            kinds: kinds.clone(),
            replaces: None,
            before: old.as_ref().map(Version::summary),
            after: new.as_ref().map(Version::summary),
            files_joined: Vec::new(),
            files_left: Vec::new(),
            lost_lines: Vec::new(),
            rewritten_lines: Vec::new(),
            merged_upstream: None,
            merged_tag: None,
            fast_forward: None,
            in_upstream: None,
        };
        match (old, new) {
            (Some(old), Some(new)) => compare(&history, old, new, &mut change)?,
            (None, Some(new)) => {
                if let Some(old) = take_predecessor(&history, new, &mut dropped)? {
                    change.replaces = Some(old.pin.name());
                    compare(&history, old, new, &mut change)?;
                }
            }
            (_, None) => change.in_upstream = reasons::in_upstream(&history, pin)?,
        }
        changes.push(change);
    }
    for old in dropped {
        if let Some(change) = changes
            .iter_mut()
            .find(|change| change.pin == old.pin.name())
        {
            compare_with_heir(&history, old, &stacks_after, change)?;
        }
    }
    Ok(changes)
}

/// A dropped pin's commits still ship in a pin that is stacked on it. That one may lack some of its
/// lines, and once the entry is gone no contract would tell.
fn compare_with_heir(
    history: &History,
    old: &Version,
    stacks: &[Stacked],
    change: &mut PinChange,
) -> Result<()> {
    let Some(old_diff) = &old.own else {
        return Ok(());
    };
    for Stacked { pin, .. } in stacks.iter().rev() {
        if history.beyond_upstream(pin.commit)?.has(old.pin.commit)
            && let Some(new_diff) = Version::of(history, pin, stacks)?.own
        {
            (change.lost_lines, change.rewritten_lines) =
                lost_lines::in_heir(history, old_diff, &new_diff, [old.pin.commit, pin.commit])?;
            break;
        }
    }
    Ok(())
}

/// Fills in how `new` differs from the version that it succeeds.
fn compare(history: &History, old: &Version, new: &Version, change: &mut PinChange) -> Result<()> {
    let (Some(old_diff), Some(new_diff)) = (&old.own, &new.own) else {
        return Ok(());
    };
    if old.pin.commit == new.pin.commit {
        return Ok(());
    }
    change.files_joined = only_in(new_diff, old_diff);
    change.files_left = only_in(old_diff, new_diff);
    change.fast_forward = Some(history.contains(new.pin.commit, old.pin.commit)?);
    if let Some(footing) = fork_point(history, &new.pin)?
        && !history.contains(old.pin.commit, footing)?
    {
        let tag = history.facts.tags.iter().find(|tag| tag.commit == footing);
        change.merged_upstream = Some(footing);
        change.merged_tag = tag.map(|tag| tag.tag.clone());
    }
    // What a recut sheds of a fork-based pin is the fork's own branch, as intended.
    if !history.is_fork_based(&old.pin)? {
        (change.lost_lines, change.rewritten_lines) =
            lost_lines::find(history, old_diff, new_diff, new.pin.commit)?;
    }
    Ok(())
}

/// Takes from `dropped` the first pin whose work `new` carries: its commit, or most of its lines.
fn take_predecessor<'a>(
    history: &History,
    new: &Version,
    dropped: &mut Vec<&'a Version>,
) -> Result<Option<&'a Version>> {
    let (commits, lines) = (
        history.beyond_upstream(new.pin.commit)?,
        new.lines(history)?,
    );
    for (index, old) in dropped.iter().enumerate() {
        let owed = old.lines(history)?;
        let carry = history
            .facts
            .pull(&new.pin)
            .and_then(|pull| pull.carry.as_ref());
        if old.pin.commit == new.pin.commit
            || carry.is_some_and(|carry| old.pin.is_of(&carry.repo, carry.number))
            || commits.has(old.pin.commit)
            || 2 * owed.intersection(&lines).count() > owed.len()
        {
            return Ok(Some(dropped.remove(index)));
        }
    }
    Ok(None)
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

struct Version {
    pin: Pin,
    /// `None` if the commit is not at hand, or shares no history with upstream.
    own: Option<OwnDiff>,
    stacked_on: Vec<PinName>,
}

impl Version {
    fn of(history: &History, pin: &Pin, stacks: &[Stacked]) -> Result<Self> {
        let mut version = Self {
            pin: pin.clone(),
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

    fn lines(&self, history: &History) -> Result<HashSet<String>> {
        let mut lines = HashSet::new();
        for (file, _) in self.own.iter().flat_map(OwnDiff::values) {
            lines.extend(history.engine.owed_lines(file)?);
        }
        Ok(lines)
    }

    fn summary(&self) -> PinVersion {
        PinVersion {
            sha: self.pin.commit,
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
