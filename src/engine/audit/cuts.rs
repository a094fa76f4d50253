//! Finds the part of a failing pin that upstream has squashed. Merging the tag would keep stale
//! copies of that part beside upstream's, so such a pin is cut again without it.

use super::history::History;
use super::{CutOf, Facts};
use crate::engine::lines::line_counts;
use crate::engine::{Engine, MOSTLY_TAKEN_SHARE, Merge, TAKEN_SHARE, TagOutcome};
use crate::error::Result;
use crate::model::{CommitId, Pin};

/// Each costs a diff of the whole pin.
const MAX_COMMITS_TRIED: usize = 30;

/// For each pin, on the first of `tags` that refuses it.
pub fn cuts(engine: &Engine, facts: &Facts, tags: &[TagOutcome]) -> Result<Vec<CutOf>> {
    let (history, mut cuts) = (History::new(engine, facts), Vec::new());
    for pin in &facts.set.pins.pins {
        let refuses = |tag: &&TagOutcome| {
            let mut outcomes = tag.pins.iter();
            outcomes.any(|outcome| outcome.sha == pin.commit && outcome.merge == Merge::Refused)
        };
        if let Some(((parent, without), tag)) = recut_parent(&history, pin)?.zip(tags.first()) {
            cuts.push(CutOf {
                pin: pin.name(),
                tag: tag.tag.clone(),
                without,
                on: Some(parent.name()),
                has_more: true,
            });
            continue;
        }
        let Some(tag) = tags.iter().find(refuses) else {
            continue;
        };
        let without = match taken_parent(&history, pin, tag.commit)? {
            None => taken_commits(&history, pin, tag.commit)?,
            found => found,
        };
        if let Some(without) = without {
            cuts.push(CutOf {
                pin: pin.name(),
                tag: tag.tag.clone(),
                without,
                on: None,
                has_more: !facts.merged_upstream(pin)
                    && adds_to(engine, without, pin.commit, tag.commit)?,
            });
        }
    }
    Ok(cuts)
}

/// The listed carry that is a recut of a commit which `pin` stands on, and that commit.
fn recut_parent<'a>(history: &History<'a>, pin: &Pin) -> Result<Option<(&'a Pin, CommitId)>> {
    let facts = history.facts;
    for other in facts
        .set
        .pins
        .pins
        .iter()
        .rev()
        .filter(|other| !other.same_pr(pin))
    {
        let Some(carry) = facts.pull(other).and_then(|pull| pull.carry.as_ref()) else {
            continue;
        };
        if !history.has(pin)? || !history.has(other)? {
            continue;
        }
        let own = history.beyond_upstream(pin.commit)?;
        if let Some(&original) = own.latest_first.iter().find(|commit| carry.took(**commit))
            && !history.contains(other.commit, original)?
        {
            return Ok(Some((other, original)));
        }
    }
    Ok(None)
}

/// Whether `pin` adds a line to `cut` that `tag` lacks, however short.
fn adds_to(
    Engine { objects, .. }: &Engine,
    cut: CommitId,
    pin: CommitId,
    tag: CommitId,
) -> Result<bool> {
    for change in objects.changes(objects.tree_of(cut)?, objects.tree_of(pin)?)? {
        let in_tag = objects.file(objects.tree_of(tag)?, &change.path)?;
        let in_tag = line_counts(
            &in_tag
                .map(|file| objects.content(file))
                .transpose()?
                .unwrap_or_default(),
        );
        let added = line_counts(objects.line_diff(&change)?.added.concat().as_bytes());
        if added.keys().any(|line| !in_tag.contains_key(line)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The latest pin or pull request's base that `pin` stands on, and most of which the tag has.
fn taken_parent(history: &History, pin: &Pin, tag: CommitId) -> Result<Option<CommitId>> {
    let (engine, facts) = (history.engine, history.facts);
    let pins = facts.set.pins.pins.iter().chain(facts.baseline_pins());
    let mut parents: Vec<_> = pins
        .filter(|other| !other.same_pr(pin))
        .map(|other| other.commit)
        .collect();
    parents.extend(facts.pulls.iter().flatten().map(|pull| pull.base));
    if let Some(pull) = facts.pull(pin)
        && history.objects.has_commit(pull.base)?
    {
        parents.extend(engine.fork_point(pin.commit, pull.base)?);
    }
    let own = history.beyond_upstream(pin.commit)?;
    for &commit in own
        .latest_first
        .iter()
        .filter(|commit| **commit != pin.commit && parents.contains(commit))
    {
        let share = engine.owed_on(commit, tag)?.share_in_base();
        if share.is_some_and(|share| share >= MOSTLY_TAKEN_SHARE)
            && !engine.is_fork_based(commit, tag)?
        {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// The latest of the pin's own commits up to which the tag has its work.
fn taken_commits(history: &History, pin: &Pin, tag: CommitId) -> Result<Option<CommitId>> {
    let (engine, own) = (history.engine, history.beyond_upstream(pin.commit)?);
    let share = engine.owed_on(pin.commit, tag)?.share_in_base();
    if share.is_none_or(|share| share < MOSTLY_TAKEN_SHARE) || history.is_fork_based(pin)? {
        return Ok(None);
    }
    let mut line = Vec::new();
    for &commit in &own.latest_first {
        match history.objects.commit(commit)?.parents[..] {
            [parent] => line.push((commit, parent)),
            // Where two lines of work meet, no one commit parts what was taken from what was not.
            [_, merged] if !own.has(merged) => {}
            _ => return Ok(None),
        }
    }
    for &(commit, parent) in line.iter().take(MAX_COMMITS_TRIED) {
        let (with, before) = (engine.owed_on(commit, tag)?, engine.owed_on(parent, tag)?);
        // A small commit on top of a large one scores as the large one does.
        let is_itself_taken = 2 * with.in_base.saturating_sub(before.in_base)
            > with.lines.saturating_sub(before.lines);
        if is_itself_taken
            && with
                .share_in_base()
                .is_some_and(|share| share >= TAKEN_SHARE)
        {
            return Ok((commit != pin.commit).then_some(commit));
        }
    }
    Ok(None)
}
