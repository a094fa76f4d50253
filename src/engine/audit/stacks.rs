//! The rules about pins that contain other pins: `stack-order`, `stack-stale` and `stacked`.

use super::AuditRow;
use super::history::History;
use super::rule::{STACK_ORDER, STACK_STALE, STACKED};
use super::stack_graph::Carried;
use crate::error::Result;
use crate::model::Pin;

pub fn rows(history: &History, pins: &[Pin], before: &[Pin]) -> Result<Vec<AuditRow>> {
    let dropped: Vec<&Pin> = before
        .iter()
        .filter(|old| {
            !pins
                .iter()
                .any(|pin| pin.same_pr(old) || pin.commit == old.commit)
        })
        .collect();
    let mut rows = Vec::new();
    for stacked in history.stacks(pins, before)? {
        let pin = stacked.pin;
        let commits = history.beyond_upstream(pin.commit)?;
        let contained = |earlier: bool| {
            let names: Vec<String> = stacked
                .carries
                .iter()
                .filter(|other| other.listed_earlier == earlier && commits.has(other.pin.commit))
                .map(|other| other.pin.name().to_string())
                .collect();
            (!names.is_empty()).then(|| names.join(", "))
        };
        if let Some(later) = contained(false) {
            let message = format!("it contains {later}, listed after it");
            rows.push(STACK_ORDER.about(pin, message, format!("move it below {later}")));
        }
        if let Some(earlier) = contained(true) {
            let message = format!("it is stacked on {earlier}");
            rows.push(STACKED.about(pin, message, "when one of them is repinned, repin this too"));
        }
        for Carried { pin: other, at, .. } in &stacked.carries {
            if *at != other.commit {
                let (name, at, pinned) = (other.name(), at.short(), other.commit.short());
                let message = format!("it contains {name} at {at}, which is pinned at {pinned}");
                let fix = if commits.has(other.commit) {
                    format!("review those commits and repin {name} to {at}: they ship already")
                } else {
                    format!("merge {pinned} into its branch and repin")
                };
                rows.push(STACK_STALE.about(pin, message, fix));
            }
        }
        for old in dropped.iter().filter(|old| commits.has(old.commit)) {
            let name = old.name();
            let message = format!("it contains the dropped pin {name}, whose work still ships");
            let fix = format!("recut it without {name} and repin");
            rows.push(STACK_STALE.about(pin, message, fix));
        }
    }
    Ok(rows)
}
