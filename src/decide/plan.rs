//! What to do about a set, in order. Every command and the alert show or follow this one plan.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Candidate, CommitId, PinName, TagName};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// The tag of tonight's build: the aged one or, if that was not tried, the latest tried one
    /// that is old enough.
    pub tag: Option<TagName>,
    /// Tonight's come first, and a pin comes after those that it must merge.
    pub steps: Vec<Step>,
    /// When each tag that a step may wait for has aged, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ages: Vec<(TagName, i64)>,
    /// When the next nightly starts, likewise. Only given where a step waits, and never for a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_nightly: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// Null for a fault that is no one pin's.
    pub pin: Option<PinName>,
    #[serde(flatten)]
    pub due: Due,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "due", rename_all = "kebab-case")]
pub enum Due {
    /// The next build needs it.
    Tonight,
    /// It can be done now, and no build needs it yet.
    Anytime,
    /// Any earlier, it would ship commits that have not aged, or lose the pin's work.
    OnceAged { wait_for: TagName },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    /// Merge these pins, as the earlier steps left them, and then this tag into the pin's branch.
    /// Then repin.
    Merge {
        pins: Vec<PinName>,
        tag: Option<TagName>,
    },
    Drop {
        reason: DropReason,
    },
    /// Add the entry again that an earlier step dropped for now.
    PinAgain,
    /// Place its entry before that pin's.
    Move {
        before: PinName,
    },
    /// Cut its own commits again from this tag, and carry those.
    Recut {
        onto: TagName,
        /// The last commit of the work that upstream has squashed. Null if the pin carries the
        /// fork's own branch, or shares no history.
        #[serde(default)]
        without: Option<CommitId>,
        /// The pin that it is stacked on, if that one is cut again too. It is then cut from that
        /// pin, and `without` is that pin's earlier commit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        on: Option<PinName>,
    },
    /// It merges, but loses work: merge this tag into its branch, put the work back, and repin.
    Restore {
        tag: TagName,
    },
    /// Mend a merge check's finding, or a file that git cannot check out: in the pin's branch or, without a pin, upstream.
    Mend {
        rule: String,
        path: String,
    },
    /// Correct an audit error.
    Correct {
        rule: String,
        fix: String,
        /// The other pins that need the same.
        also: Vec<PinName>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum DropReason {
    /// The pin is refused because upstream took it: the tag has this many of its lines.
    InBase { in_base: usize, lines: usize },
    /// Upstream has the work.
    Retired,
    /// The pin fails because the tag has its work, which upstream has backed out since.
    ForNow,
    /// These pins contain it, and rewrote its lines.
    Superseded { by: Vec<PinName> },
}

impl Plan {
    pub fn set_ages(&mut self, candidates: &[Candidate], min_age: Duration) {
        let age = |Candidate { base, published }: &Candidate| {
            let at = Timestamp::from_second((*published)?)
                .ok()?
                .checked_add(min_age)
                .ok()?;
            Some((base.tag.clone(), at.as_second()))
        };
        // Compile errors add steps later, for any tag after tonight's.
        let later = candidates
            .iter()
            .rev()
            .take_while(|tag| Some(&tag.base.tag) != self.tag.as_ref());
        self.ages = later.filter_map(age).collect();
    }

    pub fn set_next_nightly(&mut self, start: Option<Timestamp>) {
        let any_waits = self.steps.iter().any(Step::waits);
        self.next_nightly = start.filter(|_| any_waits).map(|start| start.as_second());
    }

    pub fn aged_at(&self, tag: &TagName) -> Option<Timestamp> {
        let (_, at) = self.ages.iter().find(|(known, _)| known == tag)?;
        Timestamp::from_second(*at).ok()
    }

    /// Whether the tag that `step` waits for has aged when the next nightly starts.
    pub fn is_before_next_nightly(&self, step: &Step) -> Option<bool> {
        Some(self.aged_at(step.waits_for()?)?.as_second() <= self.next_nightly?)
    }

    /// The steps that wait for no tag.
    pub fn now(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().filter(|step| !step.waits())
    }

    /// Adds each of `steps`, which wait for no tag, after those that are due as early.
    pub fn insert(&mut self, steps: &[Step]) {
        for step in steps {
            let is_earlier = |known: &Step| known.due == Due::Tonight || known.due == step.due;
            let place = self
                .steps
                .iter()
                .take_while(|known| is_earlier(known))
                .count();
            let mut later = self.steps.split_off(place);
            later.retain(|known| !known.does_as(step));
            // A pin that goes needs nothing more, and nobody can merge it.
            if let Some(pin) = step.pin.as_ref().filter(|_| step.drops()) {
                later.retain_mut(|known| match &mut known.action {
                    Action::PinAgain => true,
                    _ if known.pin == step.pin => false,
                    Action::Move { before } => before != pin,
                    Action::Merge { pins, tag } => {
                        pins.retain(|other| other != pin);
                        tag.is_some() || !pins.is_empty()
                    }
                    _ => true,
                });
            }
            self.steps.push(step.clone());
            self.steps.append(&mut later);
        }
    }
}

impl Step {
    pub fn is_about(&self, pin: &PinName) -> bool {
        self.pin.as_ref() == Some(pin)
    }

    /// Whether it gives the pin a new commit on top of its present one.
    pub fn repins(&self) -> bool {
        matches!(self.action, Action::Merge { .. } | Action::Restore { .. })
    }

    /// Whether pinset can draft it.
    pub fn mends(&self) -> bool {
        self.repins() || matches!(self.action, Action::Recut { .. })
    }

    /// The pins that it merges, and then the tag.
    pub fn sources(&self) -> (&[PinName], Option<&TagName>) {
        match &self.action {
            Action::Merge { pins, tag } => (pins, tag.as_ref()),
            Action::Restore { tag } => (&[], Some(tag)),
            Action::Recut { on, .. } => (on.as_slice(), None),
            _ => (&[], None),
        }
    }

    /// Whether it merges the pin that `earlier` repins.
    pub fn needs(&self, earlier: &Self) -> bool {
        earlier.mends() && self.sources().0.iter().any(|pin| earlier.is_about(pin))
    }

    pub fn edits_the_set(&self) -> bool {
        matches!(self.action, Action::Drop { .. } | Action::Move { .. })
    }

    /// Whether both do the same, at whatever time and for whatever reason.
    pub fn does_as(&self, other: &Self) -> bool {
        self.pin == other.pin && (self.action == other.action || self.drops() && other.drops())
    }

    pub fn waits(&self) -> bool {
        self.waits_for().is_some()
    }

    pub fn waits_for(&self) -> Option<&TagName> {
        match &self.due {
            Due::OnceAged { wait_for } => Some(wait_for),
            _ => None,
        }
    }

    pub fn drops(&self) -> bool {
        matches!(self.action, Action::Drop { .. })
    }
}
