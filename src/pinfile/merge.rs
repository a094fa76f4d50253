//! Merging two edits of a set pin by pin, without guessing.

use super::diff;
use crate::error::{Error, Result};
use crate::model::Pin;

/// A pin of the result, with its place in each of the three lists.
struct Placed {
    pin: Pin,
    base: Option<usize>,
    ours: Option<usize>,
    theirs: Option<usize>,
}

/// Applies both sides' edits of `base`. Refuses, naming the entries, where they contradict each
/// other or leave the order or a pin's identity open.
pub fn merge(base: &[Pin], ours: &[Pin], theirs: &[Pin]) -> Result<Vec<Pin>> {
    combine(base, ours, theirs, Tie::Refuse)
}

/// Like `merge`, for edits whose order is given: at one place, our additions come before theirs.
pub fn merge_in_order(base: &[Pin], ours: &[Pin], theirs: &[Pin]) -> Result<Vec<Pin>> {
    combine(base, ours, theirs, Tie::OursFirst)
}

/// What to do when both sides add a pin at the same place.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    Refuse,
    OursFirst,
}

fn combine(base: &[Pin], ours: &[Pin], theirs: &[Pin], tie: Tie) -> Result<Vec<Pin>> {
    if diff(base, theirs).is_empty() || diff(ours, theirs).is_empty() {
        return Ok(ours.to_vec());
    }
    if diff(base, ours).is_empty() {
        return Ok(theirs.to_vec());
    }
    let mut objections = Vec::new();
    for pins in [base, ours, theirs] {
        let repeated = pins
            .iter()
            .enumerate()
            .filter(|(index, pin)| place(pins, pin) != Some(*index))
            .map(|(_, pin)| format!("{} is listed twice", pin.name()));
        objections.extend(repeated);
    }
    objections.extend(dropped_but_edited(base, ours, theirs));
    objections.extend(dropped_but_edited(base, theirs, ours));
    objections.extend(one_commit_added_twice(base, ours, theirs));

    let only_theirs = theirs.iter().filter(|pin| place(ours, pin).is_none());
    let mut kept = Vec::new();
    for pin in ours.iter().chain(only_theirs) {
        match settle(pin, find(base, pin), find(ours, pin), find(theirs, pin)) {
            Ok(Some(pin)) => kept.push(Placed {
                base: place(base, &pin),
                ours: place(ours, &pin),
                theirs: place(theirs, &pin),
                pin,
            }),
            Ok(None) => {}
            Err(objection) => objections.push(objection),
        }
    }
    if objections.is_empty() {
        order(&kept, tie).map_err(|objection| refusal(vec![objection]))
    } else {
        Err(refusal(objections))
    }
}

fn refusal(mut objections: Vec<String>) -> Error {
    objections.sort();
    objections.dedup();
    Error::input(
        format!("the edits cannot be combined: {}", objections.join("; ")),
        "decide those entries yourself, by rebasing one edit onto the other",
    )
}

fn place(pins: &[Pin], pin: &Pin) -> Option<usize> {
    pins.iter().position(|other| other.same_pr(pin))
}

fn find<'a>(pins: &'a [Pin], pin: &Pin) -> Option<&'a Pin> {
    pins.iter().find(|other| other.same_pr(pin))
}

fn dropped_but_edited(base: &[Pin], dropper: &[Pin], editor: &[Pin]) -> Vec<String> {
    diff(base, editor)
        .into_iter()
        .filter(|change| change.after.is_some())
        .filter_map(|change| change.before)
        .filter(|pin| place(dropper, pin).is_none())
        .map(|pin| {
            format!(
                "{} is dropped on one side and changed on the other",
                pin.name()
            )
        })
        .collect()
}

/// Two pull requests at one commit are one piece of work under two names.
fn one_commit_added_twice(base: &[Pin], ours: &[Pin], theirs: &[Pin]) -> Vec<String> {
    let added_only_in = |side: &[Pin], other: &[Pin]| -> Vec<Pin> {
        side.iter()
            .filter(|pin| place(base, pin).is_none() && place(other, pin).is_none())
            .cloned()
            .collect()
    };
    let their_additions = added_only_in(theirs, ours);
    added_only_in(ours, theirs)
        .iter()
        .filter_map(|pin| {
            let twin = their_additions
                .iter()
                .find(|other| other.commit == pin.commit)?;
            let (one, other) = (pin.name(), twin.name());
            Some(format!("{one} and {other} are added at the same commit"))
        })
        .collect()
}

/// What one pin becomes; `None` if it is dropped.
fn settle(
    pin: &Pin,
    base: Option<&Pin>,
    ours: Option<&Pin>,
    theirs: Option<&Pin>,
) -> Result<Option<Pin>, String> {
    let (Some(ours), Some(theirs)) = (ours, theirs) else {
        return Ok(base.is_none().then(|| pin.clone()));
    };
    let name = pin.name();
    let commit = pick(base.map(|pin| pin.commit), ours.commit, theirs.commit).ok_or_else(|| {
        let (one, other) = (ours.commit.short(), theirs.commit.short());
        format!("{name} is pinned to {one} on one side and {other} on the other")
    })?;
    let required = pick(base.map(|pin| pin.required), ours.required, theirs.required)
        .ok_or_else(|| format!("{name} is added as required on one side only"))?;
    Ok(Some(Pin {
        commit,
        required,
        ..pin.clone()
    }))
}

/// The three-way merge of one value.
pub(super) fn pick<T: PartialEq + Copy>(base: Option<T>, ours: T, theirs: T) -> Option<T> {
    if ours == theirs || base == Some(theirs) {
        Some(ours)
    } else {
        (base == Some(ours)).then_some(theirs)
    }
}

/// Whether the edits put `a` before `b`. Each pair's order is merged like any other value.
fn precedes(a: &Placed, b: &Placed) -> bool {
    let before = |a: Option<usize>, b: Option<usize>| Some(a? < b?);
    match (before(a.ours, b.ours), before(a.theirs, b.theirs)) {
        // Where the sides contradict each other both orders hold, and `order` finds the cycle.
        (Some(ours), Some(theirs)) => pick(before(a.base, b.base), ours, theirs).unwrap_or(true),
        (ours, theirs) => ours.or(theirs).unwrap_or(false),
    }
}

/// The one order that fits every pair, if there is exactly one.
fn order(pins: &[Placed], tie: Tie) -> Result<Vec<Pin>, String> {
    let mut waiting: Vec<(&Placed, usize)> = pins
        .iter()
        .map(|pin| (pin, pins.iter().filter(|a| precedes(a, pin)).count()))
        .collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        // Our pins stand first in `pins`, so the first one that is ready is ours.
        let most = if tie == Tie::OursFirst { 1 } else { usize::MAX };
        let ready: Vec<_> = waiting
            .extract_if(.., |(_, ahead)| *ahead == 0)
            .take(most)
            .collect();
        match ready.as_slice() {
            [(next, _)] => {
                for (pin, ahead) in &mut waiting {
                    *ahead -= usize::from(precedes(next, pin));
                }
                ordered.push(next.pin.clone());
            }
            [] => {
                let pins = names(&in_cycles(waiting));
                return Err(format!("the two sides order {pins} differently"));
            }
            _ => {
                let pins = names(&ready);
                return Err(format!(
                    "{pins} are added at the same place, and nothing says which comes first"
                ));
            }
        }
    }
    Ok(ordered)
}

/// Leaves out the pins that merely come after a cycle.
fn in_cycles(mut pins: Vec<(&Placed, usize)>) -> Vec<(&Placed, usize)> {
    while let Some(last) = pins
        .iter()
        .rposition(|(a, _)| !pins.iter().any(|(b, _)| precedes(a, b)))
    {
        pins.remove(last);
    }
    pins
}

fn names(pins: &[(&Placed, usize)]) -> String {
    let names: Vec<_> = pins
        .iter()
        .map(|(placed, _)| placed.pin.name().to_string())
        .collect();
    names.join(" and ")
}
