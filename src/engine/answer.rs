//! What is known about one tag. The check, the commands, the forecast and the pages all read it
//! here, so that they cannot disagree.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Merge, PinOutcome, TagOutcome};

/// What a fault does to the nightly.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The nightly cannot build this tag.
    #[default]
    Stops,
    /// It may or may not stop the nightly.
    Unknown,
    /// The nightly does not run the rule that found it, and ships the tree as it is.
    Advisory,
}

/// Best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TagAnswer {
    Passes,
    /// It fails only rules that the nightly does not run.
    FailsAdvisory,
    /// pinset could not tell.
    Unknown,
    Fails,
}

impl TagAnswer {
    pub fn nightly_builds(self) -> bool {
        self <= Self::FailsAdvisory
    }
}

impl From<Effect> for TagAnswer {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Stops => Self::Fails,
            Effect::Unknown => Self::Unknown,
            Effect::Advisory => Self::FailsAdvisory,
        }
    }
}

impl PinOutcome {
    /// Of its failure, if it failed.
    pub fn effect(&self) -> Effect {
        match self.merge {
            Merge::Refused => Effect::Stops,
            _ => self.contract.effect,
        }
    }
}

impl TagOutcome {
    pub fn answer(&self) -> TagAnswer {
        let worst = self.effects().map(TagAnswer::from).max();
        // A set whose entry was left out fails with no fault on any tag.
        worst.unwrap_or(if self.ok {
            TagAnswer::Passes
        } else {
            TagAnswer::Fails
        })
    }

    /// Call it after any change to the pins' outcomes or the findings.
    pub(super) fn conclude(&mut self) {
        self.ok = self.effects().count() == 0;
    }

    fn effects(&self) -> impl Iterator<Item = Effect> {
        let failed = self.pins.iter().filter(|pin| pin.failed());
        let found = self.findings.iter().map(|finding| finding.effect);
        failed.map(PinOutcome::effect).chain(found)
    }
}
