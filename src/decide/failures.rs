//! A run's failures as a reader counts them: one for each fault, however many tags show it.

use super::Evidence;
use crate::config::{Inherited, TagPolicy};
use crate::engine::audit::{AuditRow, Level};
use crate::engine::{Effect, Finding, HiddenCollision, Merge, PinOutcome, Standing, TagOutcome};
use crate::model::{PinName, TagName};

#[derive(Clone, Copy)]
pub enum Fault<'a> {
    Refused(&'a PinOutcome),
    Contract(&'a PinOutcome),
    Finding(&'a Finding),
    Collision(&'a HiddenCollision),
    Audit(&'a AuditRow),
}

impl<'a> Fault<'a> {
    pub fn of_pin(outcome: &'a PinOutcome) -> Self {
        match outcome.merge {
            Merge::Refused => Self::Refused(outcome),
            _ => Self::Contract(outcome),
        }
    }

    pub fn standing(self) -> Option<Standing> {
        match self {
            Self::Refused(outcome) | Self::Contract(outcome) => outcome.standing,
            Self::Finding(finding) => finding.standing,
            Self::Collision(collision) => Some(collision.standing),
            Self::Audit(row) => row.standing,
        }
    }

    pub fn effect(self) -> Effect {
        match self {
            Self::Refused(outcome) | Self::Contract(outcome) => outcome.effect(),
            Self::Finding(finding) => finding.effect,
            Self::Audit(row) if row.stops_the_nightly() => Effect::Stops,
            // The nightly never meets the first while the other pin is refused.
            Self::Collision(_) | Self::Audit(_) => Effect::Advisory,
        }
    }

    pub fn pins(self) -> &'a [PinName] {
        match self {
            Self::Refused(outcome) | Self::Contract(outcome) => std::slice::from_ref(&outcome.pin),
            Self::Finding(finding) => &finding.pins,
            Self::Collision(collision) => std::slice::from_ref(&collision.pin),
            Self::Audit(row) => row.pin.as_slice(),
        }
    }

    fn is_same(self, other: Self) -> bool {
        self.standing() == other.standing()
            && match (self, other) {
                (Self::Refused(a), Self::Refused(b)) | (Self::Contract(a), Self::Contract(b)) => {
                    a.pin == b.pin && a.sha == b.sha
                }
                (Self::Finding(a), Self::Finding(b)) => {
                    a.rule == b.rule && a.path == b.path && a.subject == b.subject
                }
                _ => false,
            }
    }
}

/// What a failure does to the check, gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Blocks,
    /// It is inherited, and the policy blocks on that.
    BlocksByPolicy,
    /// The change mends the aged tag, and this shows only on a later one.
    AfterRepair,
    /// It is new, but the policy only warns about tags after the aged one.
    AfterAged,
    Inherited,
}

impl Weight {
    pub fn blocks(self) -> bool {
        self <= Self::BlocksByPolicy
    }
}

pub struct Failure<'a> {
    pub fault: Fault<'a>,
    /// The tag that `fault` is from: tonight's if that fails, or else the nearest to it.
    pub shown_on: Option<&'a TagName>,
    /// Empty for an audit error.
    pub tags: Vec<&'a TagName>,
    pub weight: Weight,
}

impl<'a> Evidence<'a> {
    /// Gravest first, and otherwise in the order of the tags and the set.
    pub fn failures(self) -> Vec<Failure<'a>> {
        let tonight = self.tonight().map(|tag| &tag.tag);
        let mut failures: Vec<Failure> = Vec::new();
        for (fault, tag) in self.faults() {
            let weight = self.weigh(fault, tag);
            // Two faults on one tag are two faults, however alike.
            let earlier = |known: &&mut Failure| {
                known.fault.is_same(fault) && known.tags.last().copied() != tag
            };
            match failures.iter_mut().find(earlier) {
                Some(known) => {
                    if known.shown_on != tonight && tag.is_some_and(|tag| !self.is_ahead(tag)) {
                        (known.fault, known.shown_on) = (fault, tag);
                    }
                    known.tags.extend(tag);
                    known.weight = known.weight.min(weight);
                }
                None => failures.push(Failure {
                    fault,
                    shown_on: tag,
                    tags: tag.into_iter().collect(),
                    weight,
                }),
            }
        }
        failures.sort_by_key(|failure| (failure.weight, failure.fault.effect() == Effect::Unknown));
        failures
    }

    /// The failure of one pin on one tag, if it failed.
    pub fn failure_of(self, tag: &'a TagOutcome, outcome: &'a PinOutcome) -> Option<Failure<'a>> {
        let fault = Fault::of_pin(outcome);
        outcome.failed().then(|| Failure {
            fault,
            shown_on: Some(&tag.tag),
            tags: vec![&tag.tag],
            weight: self.weigh(fault, Some(&tag.tag)),
        })
    }

    fn faults(self) -> impl Iterator<Item = (Fault<'a>, Option<&'a TagName>)> {
        let on_tags = self.tags.iter().flat_map(|tag| {
            let pins = tag.pins.iter().filter(|outcome| outcome.failed());
            pins.map(Fault::of_pin)
                .chain(tag.findings.iter().map(Fault::Finding))
                .map(|fault| (fault, Some(&tag.tag)))
        });
        let hidden = self
            .hidden_collisions
            .iter()
            .filter(|collision| collision.standing != Standing::Fixed)
            .map(|collision| (Fault::Collision(collision), Some(&collision.tag)));
        let errors = self
            .audit
            .iter()
            .filter(|row| row.level == Level::Error)
            .map(|row| (Fault::Audit(row), None));
        on_tags.chain(hidden).chain(errors)
    }

    /// Whether the aged tag passes with this set and fails with the baseline's.
    fn mends_aged_tag(self) -> bool {
        let is_aged = |tag: &TagName| self.base(tag).is_some_and(|base| base.aged);
        let mut baseline = self.baseline.into_iter().flatten();
        self.tags.iter().any(|tag| is_aged(&tag.tag) && tag.ok)
            && baseline.any(|before| is_aged(&before.tag) && !before.ok)
    }

    fn weigh(self, fault: Fault, tag: Option<&TagName>) -> Weight {
        let after_aged = tag.is_some_and(|tag| self.is_after_aged(tag));
        let only_warns = self.policy.tags == TagPolicy::Aged && after_aged;
        let blocks_inherited = self.policy.inherited == Inherited::Block;
        let weight = match (fault.standing() == Some(Standing::Inherited), only_warns) {
            (false, false) => Weight::Blocks,
            (false, true) => Weight::AfterAged,
            (true, false) if blocks_inherited => Weight::BlocksByPolicy,
            // A policy that lets a new failure through on this tag lets an old one through too.
            (true, _) => Weight::Inherited,
        };
        if weight.blocks() && after_aged && self.mends_aged_tag() {
            Weight::AfterRepair
        } else {
            weight
        }
    }
}
