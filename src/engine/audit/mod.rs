//! Rules over the entries themselves, from facts already gathered.

mod accept;
mod changes;
mod cuts;
mod depth;
mod entries;
mod facts;
mod history;
mod list_recipe;
mod lists;
mod lost_lines;
mod outcome;
mod patches;
mod pulls;
mod reasons;
mod rule;
mod stack_graph;
mod stacks;
mod upstream;
mod work;

pub use changes::changes;
pub use cuts::cuts;
pub use depth::FetchDepths;
pub use facts::{Entries, Facts, PullFacts, PullState, allows};
pub use list_recipe::{ListPatch, ListRecipe, PatchBody, UnrunCommand};
pub use lists::of_list;
pub use outcome::*;
pub use patches::{CommandOutcome, CommandResult, apply_patches};
pub use stack_graph::stacks;
pub use upstream::{BACKED_OUT, backed_out, retirements};

use crate::engine::Engine;
use crate::error::Result;
use crate::model::Pin;
use history::History;

pub const FORK_BASED: &str = rule::FORK_BASED.name;
pub const NOT_IN_PR: &str = rule::NOT_IN_PR.name;
pub const UNAGED_COMMITS: &str = rule::UNAGED_COMMITS.name;

const OFFLINE: &str = "Offline, so these audit rules did not run: not-in-pr, dropped-early, \
                       head-moved, closed, and retire for merged pull requests.";

/// Every rule, on the set and on its baseline.
pub fn run(engine: &Engine, facts: &Facts) -> Result<Audit> {
    let history = History::new(engine, facts);
    let mut not_covered = Vec::from_iter(facts.pulls.is_none().then(|| OFFLINE.into()));
    let pins = &facts.set.pins.pins;
    let before = facts.baseline_pins();

    let mut rows = about_set(&history, &facts.set, before, &mut not_covered)?;
    rows.extend(upstream::dropped_early(&history, pins, before)?);
    rows.extend(facts.scripts_changed.iter().map(|path| AuditRow {
        path: Some(path.clone()),
        ..rule::SCRIPTS_CHANGED.row(
            format!("`{path}` is edited, so the nightly may no longer do what pinset predicts"),
            "pinset does not run this file: check that its configuration still describes the nightly",
        )
    }));
    let baseline = facts
        .baseline
        .as_ref()
        .map(|entries| about_set(&history, entries, &[], &mut Vec::new()))
        .transpose()?;

    let manifest = facts.set.manifest.as_ref();
    Ok(Audit {
        rows: finish(rows, facts),
        baseline: baseline.map(|rows| finish(rows, facts)),
        coverage: manifest.map(|manifest| entries::count_coverage(pins, manifest)),
        retirements: retirements(engine, facts, |_| true)?,
        cuts: Vec::new(),
        not_covered,
    })
}

/// Only the rules by which the nightly stops before it merges anything.
pub fn before_merging(engine: &Engine, facts: &Facts) -> Result<Audit> {
    let history = History::new(engine, facts);
    let about_set = |set: &Entries, not_covered: &mut Vec<String>| -> Result<_> {
        let mut rows = entries::form(set, facts);
        for pin in &set.pins.pins {
            if facts.pulls.is_some() && facts.allows(pin) {
                let all = pulls::rows(&history, pin, not_covered)?.into_iter();
                rows.extend(all.filter(|row| row.rule == NOT_IN_PR));
            }
        }
        let mut rows = finish(rows, facts);
        rows.retain(|row| row.rule != rule::ACCEPT.name);
        Ok(rows)
    };
    let mut not_covered = Vec::new();
    Ok(Audit {
        rows: about_set(&facts.set, &mut not_covered)?,
        baseline: facts
            .baseline
            .as_ref()
            .map(|set| about_set(set, &mut Vec::new()))
            .transpose()?,
        not_covered,
        ..Audit::default()
    })
}

/// The rules that a set can break as it stands.
fn about_set(
    history: &History,
    set: &Entries,
    before: &[Pin],
    not_covered: &mut Vec<String>,
) -> Result<Vec<AuditRow>> {
    let (facts, pins) = (history.facts, &set.pins.pins);
    let mut rows = entries::form(set, facts);
    rows.extend(entries::duplicates(pins));
    if let Some(manifest) = &set.manifest {
        rows.extend(entries::coverage(pins, manifest));
    }
    for pin in pins.iter().filter(|pin| facts.allows(pin)) {
        if facts.pulls.is_some() {
            rows.extend(pulls::rows(history, pin, not_covered)?);
        }
        rows.extend(upstream::retire(history, pin)?);
        if !facts.ships(pin) {
            continue;
        }
        if history.has(pin)? {
            rows.extend(upstream::footing(history, pin)?);
        } else {
            let (name, commit) = (pin.name(), pin.commit.short());
            not_covered.push(format!("The history of {name}: {commit} is not at hand."));
        }
    }
    rows.extend(stacks::rows(history, pins, before)?);
    Ok(rows)
}

/// Places each row, applies what is accepted, and puts the worst first.
fn finish(mut rows: Vec<AuditRow>, facts: &Facts) -> Vec<AuditRow> {
    for row in &mut rows {
        row.path.get_or_insert_with(|| facts.set.pins.path.clone());
    }
    accept::apply(&facts.accept, &mut rows);
    rows.sort_by_key(|row| (row.level, row.line));
    rows
}
