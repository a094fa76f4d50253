//! Judges a drafted merge by its review, and by how the set fares with it.

use serde::{Deserialize, Serialize};

use super::{Compiled, Obstacle};
use crate::engine::draft::Review;
use crate::engine::{Finding, Merge, PinOutcome, TagOutcome};
use crate::model::{PinName, TagName};

/// Whether a push would be harmful is for `mend::push` to say, from fresh state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judgement {
    /// The nightly would make this very merge, nothing is lost, and nothing newly fails.
    Routine,
    NeedsReview,
    /// It does not parse or compile, or brings a merge check's finding.
    FailsChecks,
    Unresolved,
}

impl Judgement {
    /// `effects` is `None` until the set has been simulated with the merge.
    pub fn of(review: &Review, effects: Option<&Effects>) -> Self {
        if !review.is_resolved() {
            Self::Unresolved
        } else if !review.parses() || effects.is_some_and(Effects::fail_a_check) {
            Self::FailsChecks
        } else if review.is_routine() && effects.is_none_or(|all| all.newly_failing.is_empty()) {
            Self::Routine
        } else {
            Self::NeedsReview
        }
    }

    pub fn may_be_approved(self) -> bool {
        matches!(self, Self::Routine | Self::NeedsReview)
    }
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
    /// How each of those fails.
    #[serde(default)]
    pub new_failures: Vec<NewFailure>,
    pub set_passes: bool,
    /// `None` until it has been tried.
    #[serde(default)]
    pub compiled: Option<Compiled>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewFailure {
    pub pin: PinName,
    /// Otherwise it merges, and loses work.
    pub is_refused: bool,
    pub paths: Vec<String>,
}

impl NewFailure {
    fn of(outcome: &PinOutcome) -> Self {
        let is_refused = outcome.merge == Merge::Refused;
        let mut paths: Vec<_> = if is_refused {
            let conflicts = outcome
                .conflicts
                .iter()
                .filter(|conflict| !conflict.resolved);
            conflicts.map(|conflict| conflict.path.clone()).collect()
        } else {
            let problems = outcome.contract.problems.iter();
            problems.map(|problem| problem.path.clone()).collect()
        };
        paths.dedup();
        Self {
            pin: outcome.pin.clone(),
            is_refused,
            paths,
        }
    }
}

impl Effects {
    pub fn between(before: &TagOutcome, after: &TagOutcome, changed: &PinName) -> Self {
        let failing = after.pins.iter().filter(|outcome| outcome.failed());
        let is_new =
            |outcome: &&PinOutcome| outcome.pin != *changed && !fails(before, &outcome.pin);
        let new = failing.clone().filter(is_new);
        Self {
            findings: new_findings(before, after),
            newly_failing: new.clone().map(|outcome| outcome.pin.clone()).collect(),
            new_failures: new.map(NewFailure::of).collect(),
            failing: failing.map(|outcome| outcome.pin.clone()).collect(),
            set_passes: after.ok,
            compiled: None,
        }
    }

    fn fail_a_check(&self) -> bool {
        !self.findings.is_empty()
            || self
                .compiled
                .as_ref()
                .is_some_and(|compiled| !compiled.passes())
    }
}

fn fails(tag: &TagOutcome, pin: &PinName) -> bool {
    tag.pins
        .iter()
        .any(|outcome| outcome.pin == *pin && outcome.failed())
}

/// Lines shift, so findings are told apart by their rule, file and subject, and then counted.
fn new_findings(before: &TagOutcome, after: &TagOutcome) -> Vec<Finding> {
    let mut known: Vec<_> = before.findings.iter().collect();
    let mut new = Vec::new();
    for finding in &after.findings {
        let is_alike = |old: &&Finding| {
            (&old.rule, &old.path, &old.subject) == (&finding.rule, &finding.path, &finding.subject)
        };
        match known.iter().position(is_alike) {
            Some(index) => drop(known.swap_remove(index)),
            None if finding.upstream => {}
            None => new.push(finding.clone()),
        }
    }
    new
}

/// `tags` are oldest first.
pub fn first_failure<'a>(tags: &'a [TagOutcome], pin: &PinName) -> Option<&'a TagName> {
    tags.iter().find(|tag| fails(tag, pin)).map(|tag| &tag.tag)
}

/// The first thing that fails on one of the same tags, and did not before.
pub fn first_regression(before: &[TagOutcome], after: &[TagOutcome]) -> Option<Obstacle> {
    before.iter().zip(after).find_map(|(before, after)| {
        let mut pins = after.pins.iter();
        match pins.find(|outcome| outcome.failed() && !fails(before, &outcome.pin)) {
            Some(broken) => Some(Obstacle::WouldBreak(broken.pin.clone())),
            None => Some(Obstacle::WouldBeFlagged(
                new_findings(before, after).pop()?.path,
            )),
        }
    })
}

/// A repin is of use if the pin then passes on every tag, or on the aged one where it did not.
pub fn why_still_failing(
    before: &[TagOutcome],
    after: &[TagOutcome],
    pin: &PinName,
    aged: &TagName,
) -> Option<Obstacle> {
    let first = first_failure(after, pin)?;
    if first == aged {
        Some(Obstacle::NoCure)
    } else if first_failure(before, pin) == Some(aged) {
        None
    } else {
        Some(Obstacle::Unaged(first.clone()))
    }
}
