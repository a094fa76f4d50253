//! The rules that hold a pin against upstream: `fork-based`, `unaged-commits`, `retire` and
//! `dropped-early`.

use super::history::History;
use super::rule::{DROPPED_EARLY, FORK_BASED, RETIRE, UNAGED_COMMITS, commits};
use super::work::Work;
use super::{AuditRow, Facts, Retirement, RetirementOf};
use crate::engine::Engine;
use crate::error::Result;
use crate::model::Pin;

/// Only for a pin that ships and is at hand.
pub fn footing(history: &History, pin: &Pin) -> Result<Vec<AuditRow>> {
    let aged = &history.facts.aged;
    let mut rows = Vec::new();
    if history.is_fork_based(pin)? {
        rows.push(FORK_BASED.about(
            pin,
            "it carries the fork's own branch, and would bring all of that into the release",
            format!(
                "cherry-pick its commits onto {} and repin, as `pinset fix` does",
                aged.tag
            ),
        ));
    }
    let own = history.beyond_upstream(pin.commit)?.latest_first.len();
    let brought = history.engine.lineage(pin.commit, aged.commit)?.own.len();
    let unaged = brought.saturating_sub(own);
    // After a true merge, the pin's own commits are upstream's too; `retire` speaks of that.
    let merged_whole = own == 0 && history.facts.merged_upstream(pin);
    if unaged > 0 && !merged_whole {
        let message = format!(
            "it brings {} from upstream that {} lacks",
            commits(unaged),
            aged.tag
        );
        let fix = format!("wait for a later tag to age, or recut it on {}", aged.tag);
        rows.push(UNAGED_COMMITS.about(pin, message, fix));
    }
    Ok(rows)
}

pub fn retire(history: &History, pin: &Pin) -> Result<Option<AuditRow>> {
    let facts = history.facts;
    let work = Work::of(history, pin)?;
    let keep_check = "keep its feature check, with a null owner";
    if work.is_backed_out()? {
        let fix = match work.is_ancestor_of_upstream()? {
            true => "merging it again brings nothing: pin a pull request that applies it anew",
            false if work.is_in(facts.aged.commit)? => {
                "keep it required; if it fails on a tag that still has the work, drop it only for so long"
            }
            false => "keep it required",
        };
        return Ok(Some(RETIRE.about(pin, BACKED_OUT, fix)));
    }
    let merged = facts.merged_upstream(pin);
    let Some(first) = work.first_tag()? else {
        let message = "upstream merged the pull request, but no tag has the work yet";
        let fix = "keep it required until an aged tag has the work";
        return Ok(merged.then(|| RETIRE.about(pin, message, fix)));
    };
    let with_work = if work.is_in(facts.aged.commit)? {
        &facts.aged
    } else {
        first
    };
    if let [path, more @ ..] = &work.left_over(with_work.commit)?[..] {
        let others = match more.len() {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let message = format!(
            "{} has most of the work, but the pin still changes `{path}`{others}",
            with_work.tag
        );
        let fix = format!(
            "keep it for that or, if that may go, run `pinset drop '{}'`",
            pin.name()
        );
        return Ok(Some(RETIRE.about(pin, message, fix)));
    }
    let message = if merged {
        format!(
            "upstream merged the pull request, and {} has the work",
            first.tag
        )
    } else {
        format!("upstream has taken the work: {} has it", first.tag)
    };
    let fix = if work.is_in(facts.aged.commit)? {
        format!("run `pinset drop '{}'`; {keep_check}", pin.name())
    } else {
        format!("drop it once {} has aged; {keep_check}", first.tag)
    };
    Ok(Some(RETIRE.about(pin, message, fix)))
}

pub const BACKED_OUT: &str =
    "upstream took the work, and has since backed out or rewritten most of it";

/// The `retire` row of each pin that upstream has backed out, among those that are `suspected` of
/// having been taken.
pub fn backed_out(
    engine: &Engine,
    facts: &Facts,
    suspected: impl Fn(&Pin) -> bool,
) -> Result<Vec<AuditRow>> {
    let history = History::new(engine, facts);
    let mut rows = Vec::new();
    for pin in facts.set.pins.pins.iter().filter(|pin| facts.allows(pin)) {
        if facts.merged_upstream(pin) || suspected(pin) {
            rows.extend(retire(&history, pin)?.filter(|row| row.message == BACKED_OUT));
        }
    }
    let mut rows = super::finish(rows, facts);
    rows.retain(|row| row.rule == RETIRE.name);
    Ok(rows)
}

/// When each of the pins that upstream merged, or that are `suspected` of being taken, can go.
pub fn retirements(
    engine: &Engine,
    facts: &Facts,
    suspected: impl Fn(&Pin) -> bool,
) -> Result<Vec<RetirementOf>> {
    let history = History::new(engine, facts);
    let mut retirements = Vec::new();
    for pin in facts.set.pins.pins.iter().filter(|pin| facts.allows(pin)) {
        let merged = facts.merged_upstream(pin);
        if !merged && !suspected(pin) {
            continue;
        }
        let work = Work::of(&history, pin)?;
        let in_aged = work.is_in(facts.aged.commit)?;
        let backed_out = work.is_backed_out()?;
        let when = match work.first_tag()? {
            _ if backed_out && in_aged => {
                Retirement::BackedOut(match work.first_tag_without()? {
                    Some(base) => base.tag.clone(),
                    None => "tip".parse()?,
                })
            }
            _ if backed_out => Retirement::Keep,
            Some(_) if in_aged && work.left_over(facts.aged.commit)?.is_empty() => Retirement::Now,
            Some(first) if !in_aged && work.left_over(first.commit)?.is_empty() => {
                Retirement::OnceAged(first.tag.clone())
            }
            Some(_) => Retirement::Keep,
            None if !in_aged && (merged || work.only_its_parents_are_taken()?) => Retirement::Keep,
            None => continue,
        };
        let pin = pin.name();
        retirements.push(RetirementOf { pin, when });
    }
    Ok(retirements)
}

pub fn dropped_early(history: &History, pins: &[Pin], before: &[Pin]) -> Result<Vec<AuditRow>> {
    let facts = history.facts;
    let mut rows = Vec::new();
    for old in before.iter().filter(|old| old.required) {
        let kept = || pins.iter().filter(|pin| pin.same_pr(old));
        if kept().any(|pin| pin.required) || !facts.merged_upstream(old) {
            continue;
        }
        let work = Work::of(history, old)?;
        if work.is_in(facts.aged.commit)? || ships_inside_another(history, old, pins)? {
            continue;
        }
        let aged = &facts.aged.tag;
        let (message, fix) = if work.is_backed_out()? {
            (
                format!("{BACKED_OUT}, so {aged} lacks it"),
                "keep it required or, if the work may go, list this finding under `[[accept]]`"
                    .into(),
            )
        } else {
            let first = work.first_tag()?;
            (
                format!(
                    "upstream merged it, but {aged} lacks the work, so the next release would lose it"
                ),
                first.map_or(
                    "keep it required until an aged tag has the work".into(),
                    |first| format!("keep it required until {} has aged", first.tag),
                ),
            )
        };
        rows.push(match kept().next() {
            Some(optional) => DROPPED_EARLY.about(optional, message, fix),
            None => AuditRow {
                line: None,
                ..DROPPED_EARLY.about(old, message, fix)
            },
        });
    }
    Ok(rows)
}

fn ships_inside_another(history: &History, old: &Pin, pins: &[Pin]) -> Result<bool> {
    for pin in pins.iter().filter(|pin| pin.required) {
        if history.has(pin)? && history.beyond_upstream(pin.commit)?.has(old.commit) {
            return Ok(true);
        }
    }
    Ok(false)
}
