//! Simulating a changed set before anything is pushed.

use serde::{Deserialize, Serialize};

use super::plan::{Action, Item, Reason};
use crate::engine::{Engine, Entry, Finding, TagOutcome};
use crate::error::Result;
use crate::model::{Base, CommitId, Pin, PinName, TagName};

/// How a set fares on each tag of the window, oldest first.
pub struct Trial(Vec<TagOutcome>);

impl Trial {
    /// Runs `entries` as `items` would change them.
    pub fn run(engine: &Engine, bases: &[Base], entries: &[Entry], items: &[Item]) -> Result<Self> {
        let changed = |entry: &Entry| {
            let mut entry = entry.clone();
            let item = items.iter().find(|item| item.pin == entry.pin);
            match item.map(|item| &item.action) {
                Some(Action::Retire) => return None,
                Some(Action::Repin(repin)) => entry.pin.commit = repin.to,
                Some(Action::Leave(_)) | None => {}
            }
            Some(entry)
        };
        let entries: Vec<_> = entries.iter().filter_map(changed).collect();
        engine.on_tags(bases, &entries).map(Self)
    }

    pub fn first_failure(&self, pin: &PinName) -> Option<&TagName> {
        let failing = self.0.iter().find(|tag| fails(tag, pin));
        failing.map(|tag| &tag.tag)
    }

    /// Why repinning `pin` is no use, if it isn't: it must then pass on every tag, or at least on
    /// the aged one where it did not before, which saves the next nightly.
    pub fn futility(&self, before: &Self, pin: &PinName, aged: &TagName) -> Option<Reason> {
        let first = self.first_failure(pin)?;
        if first == aged {
            Some(Reason::NoCure)
        } else if before.first_failure(pin) == Some(aged) {
            None
        } else {
            Some(Reason::Unaged(first.clone()))
        }
    }

    /// The first thing that fails here and did not `before`.
    pub fn harm(&self, before: &Self) -> Option<Reason> {
        self.0.iter().zip(&before.0).find_map(|(now, then)| {
            let broken = (now.pins.iter()).find(|pin| pin.failed() && !fails(then, &pin.pin));
            let flagged = new_findings(now, then).next();
            (broken.map(|pin| Reason::WouldBreak(pin.pin.clone())))
                .or_else(|| flagged.map(|finding| Reason::WouldBeFlagged(finding.path.clone())))
        })
    }
}

fn fails(tag: &TagOutcome, pin: &PinName) -> bool {
    (tag.pins.iter()).any(|outcome| outcome.pin == *pin && outcome.failed())
}

/// How the set would fare on one tag with a pin at a new commit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    /// The new findings of the merge checks.
    pub findings: Vec<Finding>,
    /// The pins that fail. The changed one is among them if it also collides with another.
    pub failing: Vec<PinName>,
    /// The other pins that fail, and did not before.
    pub newly_failing: Vec<PinName>,
    pub set_passes: bool,
}

pub(super) fn effects(
    engine: &Engine,
    tag: &Base,
    entries: &[Entry],
    pin: &Pin,
    commit: CommitId,
) -> Result<Effects> {
    let mut changed = entries.to_vec();
    for entry in changed.iter_mut().filter(|entry| entry.pin.same_pr(pin)) {
        entry.pin.commit = commit;
    }
    let (before, after) = (engine.on_tag(tag, entries)?, engine.on_tag(tag, &changed)?);
    let name = pin.name();
    let newly_failing =
        (after.pins.iter()).filter(|it| it.failed() && it.pin != name && !fails(&before, &it.pin));
    Ok(Effects {
        findings: (new_findings(&after, &before).filter(|it| !it.upstream))
            .cloned()
            .collect(),
        failing: (after
            .pins
            .iter()
            .filter(|it| it.failed())
            .map(|it| it.pin.clone()))
        .collect(),
        newly_failing: newly_failing.map(|it| it.pin.clone()).collect(),
        set_passes: after.ok,
    })
}

fn new_findings<'a>(now: &'a TagOutcome, then: &TagOutcome) -> impl Iterator<Item = &'a Finding> {
    now.findings.iter().filter(|new| {
        !(then.findings.iter()).any(|old| old.path == new.path && old.subject == new.subject)
    })
}
