//! What has to be merged into a pin's branch.

use serde::{Deserialize, Serialize};

use super::merges::MAX_PENDING_MERGES;
use crate::engine::{Engine, Entry};
use crate::error::Result;
use crate::model::{Base, CommitId, Pin, PinName};

/// One pin to mend: merge `pins` into it, and then `tag`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub pin: PinName,
    pub pins: Vec<PinName>,
    pub tag: Option<Base>,
}

/// The second parent of a merge into a pin's branch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum MergeSource {
    Tag(Base),
    Pin(Pin),
}

impl MergeSource {
    pub fn commit(&self) -> CommitId {
        match self {
            Self::Tag(base) => base.commit,
            Self::Pin(pin) => pin.commit,
        }
    }

    /// The message of the commit that merges it into `branch`. A pin is named by its commit,
    /// because GitHub would leave a back-link on a pull request that a message mentions.
    pub fn message(&self, branch: &str) -> String {
        match self {
            Self::Tag(base) => format!("Merge {} into {branch}", base.tag),
            Self::Pin(pin) => format!("Merge {} into {branch}", pin.commit.short()),
        }
    }
}

impl std::fmt::Display for MergeSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tag(base) => base.tag.fmt(f),
            Self::Pin(pin) => pin.name().fmt(f),
        }
    }
}

/// The earlier pins that were repinned after `pin` was stacked on them: it contains their work,
/// but not the merges that were put on top since.
pub(super) fn repinned_parents<'a>(
    engine: &Engine,
    entries: &'a [Entry],
    pin: &Pin,
    base: CommitId,
) -> Result<Vec<&'a Pin>> {
    let own = &engine.lineage(pin.commit, base)?.own;
    let earlier = entries.iter().take_while(|entry| entry.pin != *pin);
    let mut parents = Vec::new();
    for Entry { pin: other, .. } in earlier.filter(|entry| !entry.skipped) {
        let mut next = other.commit;
        for _ in 0..MAX_PENDING_MERGES {
            match engine.objects.commit(next)?.parents[..] {
                [first, _] if !own.contains(&next) => next = first,
                _ => break,
            }
        }
        if next != other.commit && own.contains(&next) {
            parents.push(other);
        }
    }
    Ok(parents)
}

impl Task {
    /// What to merge, in order: the pins that it stands on, the tag, and then its rivals, with which
    /// it may no longer collide by then. A pin that is listed later comes first, as it may hold others.
    pub(super) fn sources(
        &self,
        engine: &Engine,
        entries: &[Entry],
        pin: &Pin,
        base: CommitId,
    ) -> Result<Vec<MergeSource>> {
        let parents = repinned_parents(engine, entries, pin, base)?;
        let (mut sources, mut rivals) = (Vec::new(), Vec::new());
        for Entry { pin: other, .. } in entries.iter().rev().filter(|entry| !entry.skipped) {
            let wanted = self.pins.contains(&other.name()) || parents.contains(&other);
            // Two pins that each had to contain the other would be merged for ever.
            if wanted && !engine.objects.contains(other.commit, pin.commit)? {
                match engine.shares_commits(pin, &[other], base)? {
                    true => sources.push(MergeSource::Pin(other.clone())),
                    false => rivals.push(MergeSource::Pin(other.clone())),
                }
            }
        }
        sources.extend(self.tag.clone().map(MergeSource::Tag));
        sources.extend(rivals);
        Ok(sources)
    }
}
