//! The audit of a git-aggregator list. An error is what stops git-aggregator, or a new command that
//! nobody has checked.

use super::history::History;
use super::list_recipe::ListRecipe;
use super::rule::{CLOSED, HEAD_MOVED, OTHER_SERIES, RETIRE, UNRUN_COMMAND};
use super::work::Work;
use super::{
    Audit, AuditRow, Entries, Facts, Level, PullState, Retirement, RetirementOf, depth, entries,
    finish,
};
use crate::engine::Engine;
use crate::error::Result;
use crate::model::Pin;

/// `facts.aged` is the list's base. Each side, the list and then its baseline, has its recipe and
/// the rows about its patches.
pub fn of_list(
    engine: &Engine,
    facts: &Facts,
    [own, baseline]: [(&ListRecipe, Vec<AuditRow>); 2],
) -> Result<Audit> {
    let history = History::new(engine, facts);
    let (rows, retirements) = about_list(&history, &facts.set, own)?;
    let baseline = facts
        .baseline
        .as_ref()
        .map(|list| about_list(&history, list, baseline));
    Ok(Audit {
        rows,
        baseline: baseline.transpose()?.map(|(rows, _)| rows),
        retirements,
        ..Audit::default()
    })
}

fn about_list(
    history: &History,
    list: &Entries,
    (recipe, mut rows): (&ListRecipe, Vec<AuditRow>),
) -> Result<(Vec<AuditRow>, Vec<RetirementOf>)> {
    let (facts, pins, mut retirements) = (history.facts, &list.pins.pins, Vec::new());
    rows.extend(entries::form(list, facts));
    rows.extend(depth::check(
        history.engine,
        &facts.aged,
        pins,
        &recipe.depths,
    )?);
    for command in recipe.unrun.iter().filter(|command| command.is_unaccepted) {
        let message = format!(
            "pinset does not run the new command `{:.200}`, so it cannot tell what that builds",
            command.text.replace('`', "'")
        );
        let fix = "first merge a change that lists it under `accept_commands` in [lists] of .github/pinset.toml";
        rows.push(AuditRow {
            line: Some(command.line),
            ..UNRUN_COMMAND.row(message, fix)
        });
    }
    for (name, series) in &recipe.other_series {
        let (message, fix) = (
            format!("it is a pull request for {series}, not {}", facts.aged.tag),
            format!("use its port to {}", facts.aged.tag),
        );
        rows.extend(
            pins.iter()
                .find(|pin| pin.name() == *name)
                .map(|pin| OTHER_SERIES.about(pin, message, fix)),
        );
    }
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
