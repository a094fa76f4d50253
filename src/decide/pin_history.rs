//! How long a pin has been in the set, and how often it broke there.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::engine::TagOutcome;
use crate::model::PinName;

/// As long as runs are kept.
const COUNTED_FOR: SignedDuration = SignedDuration::from_hours(24 * 90);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinAge {
    pub list: Option<String>,
    pub pin: PinName,
    /// When it joined the set.
    pub added_at: Option<Timestamp>,
    /// When it got its present commit.
    pub pinned_at: Option<Timestamp>,
}

/// A pin, with its list's name if the file holds several.
type ListedPin = (Option<String>, PinName);

/// A pin breaks when it fails on some tag of a run, and did not in the run before.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Breaks {
    failing: Vec<ListedPin>,
    /// Oldest first.
    breaks: Vec<(ListedPin, Timestamp)>,
}

impl Breaks {
    /// Takes in one list of the default branch's next run.
    pub fn add(&mut self, list: Option<&str>, tags: &[TagOutcome], at: Timestamp) {
        // A list that could not be read has mended nothing.
        if tags.is_empty() {
            return;
        }
        let mut failing = Vec::new();
        for tag in tags {
            for outcome in tag.pins.iter().filter(|outcome| tag.is_failed_by(outcome)) {
                let pin = (list.map(String::from), outcome.pin.clone());
                failing.extend((!failing.contains(&pin)).then_some(pin));
            }
        }
        let new = failing.iter().filter(|pin| !self.failing.contains(pin));
        self.breaks.extend(new.map(|pin| (pin.clone(), at)));
        self.breaks.retain(|(_, broke)| at - *broke < COUNTED_FOR);
        self.failing.retain(|(name, _)| name.as_deref() != list);
        self.failing.extend(failing);
    }

    pub fn count(&self, list: Option<&str>, pin: &PinName, now: Timestamp) -> usize {
        let recent = self
            .breaks
            .iter()
            .filter(|(_, at)| now.duration_since(*at) < COUNTED_FOR);
        recent
            .filter(|((name, broken), _)| name.as_deref() == list && broken == pin)
            .count()
    }
}
