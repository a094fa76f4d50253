//! The audit of a git-aggregator list. Only `entry-form` is an error: git-aggregator builds
//! everything else.

use super::history::History;
use super::rule::{CLOSED, HEAD_MOVED, RETIRE, commits};
use super::work::Work;
use super::{Audit, AuditRow, Entries, Facts, Level, PullState, Retirement, RetirementOf};
use super::{entries, finish};
use crate::engine::Engine;
use crate::error::Result;
use crate::model::{Pin, Shallow};

/// `facts.aged` is the list's base.
pub fn of_list(engine: &Engine, facts: &Facts, shallow: Option<Shallow>) -> Result<Audit> {
    let history = History::new(engine, facts);
    let (rows, retirements) = about_list(&history, &facts.set)?;
    let baseline = (facts.baseline.as_ref()).map(|list| about_list(&history, list));
    Ok(Audit {
        rows,
        baseline: baseline.transpose()?.map(|(rows, _)| rows),
        retirements,
        not_covered: Vec::from_iter(too_shallow(engine, facts, shallow)?),
        ..Audit::default()
    })
}

fn about_list(history: &History, list: &Entries) -> Result<(Vec<AuditRow>, Vec<RetirementOf>)> {
    let (facts, pins) = (history.facts, &list.pins.pins);
    let (mut rows, mut retirements) = (entries::form(list, facts), Vec::new());
    rows.extend(entries::duplicates(pins).map(|row| AuditRow {
        level: Level::Warning,
        message: row.message.replace("this pull request", "it"),
        fix: "keep one of the two".into(),
        ..row
    }));
    for pin in pins {
        match why_needless(history, pin)? {
            Some(why) => {
                rows.push(AuditRow {
                    level: Level::Warning,
                    ..RETIRE.about(pin, why, "drop it")
                });
                retirements.push(RetirementOf {
                    pin: pin.name(),
                    when: Retirement::Now,
                });
            }
            None => rows.extend(about_pull(facts, pin)),
        }
    }
    Ok((finish(rows, facts), retirements))
}

/// How the base came to have the pin's work, if it has.
fn why_needless(history: &History, pin: &Pin) -> Result<Option<String>> {
    let (objects, base) = (history.objects, &history.facts.aged);
    let state = history.facts.pull(pin).map(|pull| pull.state);
    let is_merged = matches!(state, Some(PullState::Merged(_)));
    let alone = history.engine.merge(base.commit, pin.commit)?;
    let changes_nothing =
        alone.merge.in_mix() && objects.tree_of(alone.commit)? == objects.tree_of(base.commit)?;
    let has_landed = match state {
        Some(PullState::Merged(Some(merge))) => history.contains(base.commit, merge)?,
        _ => false,
    };
    // A share of lines is weak evidence, so it does not count against a pin that merges.
    // One that was merged and no longer merges has been reworked since: a revert would not conflict.
    let is_in_base = changes_nothing
        || has_landed && !alone.merge.in_mix()
        || (has_landed || !alone.merge.in_mix()) && Work::of(history, pin)?.is_in(base.commit)?;
    Ok(
        is_in_base.then(|| match (is_merged || alone.noop, changes_nothing) {
            (true, _) => format!("it was merged into {}", base.tag),
            (false, true) => format!("{} has its work: merging it changes nothing", base.tag),
            (false, false) => format!("{} has nearly all of its lines", base.tag),
        }),
    )
}

/// For a pin whose work the base lacks.
fn about_pull(facts: &Facts, pin: &Pin) -> Option<AuditRow> {
    let pull = facts.pull(pin)?;
    match pull.state {
        PullState::Closed => Some(CLOSED.about(
            pin,
            "it was closed unmerged, yet it is still built in",
            "drop it, or ask its author what replaces it",
        )),
        PullState::Merged(_) => Some(RETIRE.about(
            pin,
            format!("it was merged, but {} lacks its work", facts.aged.tag),
            "keep it until the base has the work",
        )),
        PullState::Open => (!pin.follows && pull.head != pin.commit).then(|| {
            let (held, head) = (pin.commit.short(), pull.head.short());
            let message = format!("it is held at {held}, and its head is now {head}");
            HEAD_MOVED.about(pin, message, "review the difference, and bump it")
        }),
    }
}

/// git needs the commit where a pin left the base, on both sides.
fn too_shallow(engine: &Engine, facts: &Facts, shallow: Option<Shallow>) -> Result<Option<String>> {
    let (base, pins) = (facts.aged.commit, &facts.set.pins.pins);
    let depth = match shallow.filter(|_| !pins.is_empty()) {
        None => return Ok(None),
        Some(Shallow::Otherwise) => {
            let gap = "Whether the shallow fetch is deep enough: pinset merged with all history.";
            return Ok(Some(gap.into()));
        }
        Some(Shallow::Depth(depth)) => depth,
    };
    let mut furthest = None;
    for pin in pins {
        let lineage = engine.lineage(pin.commit, base)?;
        if !lineage.bases.is_empty() {
            let behind = engine.objects.commits_only_in(base, &lineage.bases)?.len();
            let distance = behind.max(lineage.own.len());
            furthest = furthest.max(Some((distance, pin.name().to_string())));
        }
    }
    let beyond = furthest.filter(|(distance, _)| *distance >= depth as usize);
    Ok(beyond.map(|(distance, pin)| {
        format!(
            "`depth: {depth}` may be too shallow: {pin} parted from the base up to {} back. \
             pinset merged with all history; a depth of {} is enough.",
            commits(distance),
            distance + 1
        )
    }))
}
