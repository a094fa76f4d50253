//! Trying a plan on every tag before anything is pushed.

use super::plan::{Action, Item, Reason};
use crate::engine::{Engine, Entry, TagOutcome};
use crate::error::Result;
use crate::model::{Base, PinName, TagName};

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
            let flagged = now.findings.iter().find(|new| {
                !(then.findings.iter())
                    .any(|old| old.path == new.path && old.subject == new.subject)
            });
            (broken.map(|pin| Reason::WouldBreak(pin.pin.clone())))
                .or_else(|| flagged.map(|finding| Reason::WouldBeFlagged(finding.path.clone())))
        })
    }
}

fn fails(tag: &TagOutcome, pin: &PinName) -> bool {
    (tag.pins.iter()).any(|outcome| outcome.pin == *pin && outcome.failed())
}
