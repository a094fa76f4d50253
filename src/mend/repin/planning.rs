//! Chooses the changes of a repin. Each is tried together with the routine merges that it calls
//! for, and the whole is kept only if it helps and breaks nothing.

use std::collections::HashMap;

use super::RepinRequest;
use crate::collect::{EditedSet, NextMerge};
use crate::decide::{self, Action, DropReason, Judgement, Obstacle, Step};
use crate::engine::draft::{MergeSource, Review};
use crate::error::Result;
use crate::mend::fork_state::PendingRepin;
use crate::mend::{Approval, ForkState, Mend, compile};
use crate::model::{Base, Pin, PinName};
use crate::pinfile::SetEdit;

#[derive(Clone)]
pub(super) enum Change {
    Retire(Pin),
    TakeUp(Pin, PendingRepin),
    /// With the files that the nightly's resolver settled.
    Merge(Mend, Vec<String>),
}

impl Change {
    pub fn pin(&self) -> &Pin {
        match self {
            Self::Retire(pin) | Self::TakeUp(pin, _) | Self::Merge(Mend { pin, .. }, _) => pin,
        }
    }

    pub fn merged_pins(&self) -> Vec<PinName> {
        let name = |source: &MergeSource| match source {
            MergeSource::Pin(pin) => Some(pin.name()),
            _ => None,
        };
        match self {
            Self::Retire(_) => Vec::new(),
            Self::TakeUp(_, pending) => pending.proof.pins.clone(),
            Self::Merge(mend, _) => mend.sources.iter().filter_map(name).collect(),
        }
    }
}

/// A change that is worth trying for its own sake.
#[derive(Clone, PartialEq)]
enum Attempt {
    Retire(Pin),
    TakeUp(Pin),
    Merge(Pin, MergeSource),
}

#[derive(Clone)]
pub(super) struct Planning<'a> {
    pub set: EditedSet,
    pub changes: Vec<Change>,
    pub left: HashMap<PinName, Obstacle>,
    /// `None` offline.
    state: Option<ForkState>,
    aged: &'a Base,
    request: &'a RepinRequest,
}

impl<'a> Planning<'a> {
    pub async fn run(
        set: &EditedSet,
        state: Option<ForkState>,
        aged: &'a Base,
        request: &'a RepinRequest,
    ) -> Result<Self> {
        let mut planning = Self {
            set: set.clone(),
            changes: Vec::new(),
            left: HashMap::new(),
            state,
            aged,
            request,
        };
        // An accepted mend can bring out a collision with another pin, which must not undo it.
        for pin in set.snapshot.shipping_pins() {
            if planning
                .pending(pin)
                .is_some_and(|pending| !pending.proof.accepted.is_empty())
            {
                planning.take_up(pin);
            }
        }
        if !planning.changes.is_empty() {
            planning.set.evaluate().await?;
        }
        let mut tried = Vec::new();
        while let Some(attempt) = planning.next_attempt(&tried).await? {
            tried.push(attempt.clone());
            let mut trial = planning.clone();
            let (Attempt::Retire(pin) | Attempt::TakeUp(pin) | Attempt::Merge(pin, _)) = &attempt;
            match trial.attempt(&attempt, pin, &planning.set).await? {
                None => planning = trial,
                Some(obstacle) => drop(planning.left.insert(pin.name(), obstacle)),
            }
        }
        Ok(planning)
    }

    fn pending(&self, pin: &Pin) -> Option<&PendingRepin> {
        self.state.as_ref()?.pending(pin)
    }

    async fn next_attempt(&mut self, tried: &[Attempt]) -> Result<Option<Attempt>> {
        let EditedSet {
            snapshot, report, ..
        } = &self.set;
        let is_taken = |step: &&Step| {
            use DropReason::{InBase, Retired};
            matches!(
                step.action,
                Action::Drop {
                    reason: Retired | InBase { .. }
                }
            )
        };
        let taken = report
            .plan
            .now()
            .filter(is_taken)
            .filter_map(|step| snapshot.pin_of(step));
        // Earlier merges that still wait for review may be enough; then no more are piled on.
        let pending = snapshot
            .shipping_pins()
            .filter(|pin| self.pending(pin).is_some());
        let mut attempts: Vec<_> = taken.cloned().map(Attempt::Retire).collect();
        attempts.extend(pending.cloned().map(Attempt::TakeUp));

        let mut with_aged = self.request.also.clone();
        for step in report
            .plan
            .steps
            .iter()
            .filter(|step| self.request.may_merge && step.repins())
        {
            let Some(pin) = snapshot.pin_of(step) else {
                continue;
            };
            if step.waits() {
                // The aged tag is sometimes enough for a failure that a later one shows.
                with_aged.push(pin.name());
                continue;
            }
            match self.set.next_merge(step).await? {
                NextMerge::Ready(source) => attempts.push(Attempt::Merge(pin.clone(), source)),
                NextMerge::WaitsFor(other) => {
                    self.left
                        .entry(pin.name())
                        .or_insert(Obstacle::WaitsFor(other));
                }
                NextMerge::Nothing => {}
            }
        }
        let is_free = |name: &&PinName| {
            !report
                .plan
                .now()
                .any(|step| step.repins() && step.is_about(name))
        };
        for pin in with_aged
            .iter()
            .filter(is_free)
            .filter_map(|name| snapshot.shipping(name))
        {
            if !self
                .set
                .source
                .contains(pin.commit, self.aged.commit)
                .await?
            {
                attempts.push(Attempt::Merge(
                    pin.clone(),
                    MergeSource::Tag(self.aged.clone()),
                ));
            } else if let Some(tag) = decide::first_failure(&report.tags, &pin.name()) {
                self.left
                    .entry(pin.name())
                    .or_insert(Obstacle::Unaged(tag.clone()));
            }
        }
        // A pin's later steps build on its first, so they are not tried once that has failed.
        let mut seen = Vec::new();
        attempts.retain(|attempt| match attempt {
            Attempt::Merge(pin, _) if seen.contains(pin) => false,
            Attempt::Merge(pin, _) => {
                seen.push(pin.clone());
                true
            }
            _ => true,
        });
        Ok(attempts
            .into_iter()
            .find(|attempt| !tried.contains(attempt)))
    }

    /// Makes the change and the merges that follow from it. Gives the reason not to keep them.
    async fn attempt(
        &mut self,
        attempt: &Attempt,
        pin: &Pin,
        before: &EditedSet,
    ) -> Result<Option<Obstacle>> {
        let (first_change, name) = (self.changes.len(), pin.name());
        match attempt {
            Attempt::Retire(_) => {
                self.set.snapshot.apply(&SetEdit::Drop(pin.clone()));
                self.changes.push(Change::Retire(pin.clone()));
            }
            Attempt::TakeUp(_) => self.take_up(pin),
            Attempt::Merge(_, source) => {
                if let Some(obstacle) = self.merge(pin, source).await? {
                    return Ok(Some(obstacle));
                }
            }
        }
        let mut stuck = HashMap::new();
        loop {
            self.set.evaluate().await?;
            if !self.follow_up(before, first_change, &mut stuck).await? {
                break;
            }
        }
        let (before, after) = (&before.report.tags, &self.set.report.tags);
        let futile = decide::why_still_failing(before, after, &name, &self.aged.tag);
        let futile = futile.map(|why| stuck.remove(&name).unwrap_or(why));
        if let Some(obstacle) = futile.or_else(|| decide::first_regression(before, after)) {
            return Ok(Some(obstacle));
        }
        for change in self.changes.iter().skip(first_change) {
            if let Change::Merge(Mend { pin, .. }, _) = change {
                let compiled = compile(&self.set, self.aged, Some(&pin.name())).await?;
                if !compiled.passes() {
                    return Ok(Some(Obstacle::DoesNotCompile(compiled.into())));
                }
            }
        }
        Ok(None)
    }

    /// Makes the next merge that the changes since `first_change` call for, if there is one.
    async fn follow_up(
        &mut self,
        before: &EditedSet,
        first_change: usize,
        stuck: &mut HashMap<PinName, Obstacle>,
    ) -> Result<bool> {
        let changes = self.changes.iter().skip(first_change);
        let changed: Vec<_> = changes.map(|change| change.pin().name()).collect();
        let follows = |step: &&Step| {
            let mut involved = step.pin.iter().chain(step.sources().0);
            step.repins()
                && (involved.any(|pin| changed.contains(pin))
                    || !before.report.plan.steps.contains(step))
        };
        let steps: Vec<_> = self
            .set
            .report
            .plan
            .now()
            .filter(follows)
            .cloned()
            .collect();
        for step in steps {
            let pin = self.set.snapshot.pin_of(&step).cloned();
            let Some(pin) = pin.filter(|pin| !stuck.contains_key(&pin.name())) else {
                continue;
            };
            if self.pending(&pin).is_some() {
                self.take_up(&pin);
                return Ok(true);
            }
            let obstacle = match self.set.next_merge(&step).await? {
                NextMerge::Ready(source) if self.request.may_merge => {
                    self.merge(&pin, &source).await?
                }
                NextMerge::WaitsFor(other) => Some(Obstacle::WaitsFor(other)),
                NextMerge::Ready(_) | NextMerge::Nothing => continue,
            };
            match obstacle {
                Some(obstacle) => drop(stuck.insert(pin.name(), obstacle)),
                None => return Ok(true),
            }
        }
        Ok(false)
    }

    fn take_up(&mut self, pin: &Pin) {
        if let Some(pending) = self.pending(pin).cloned() {
            self.set.snapshot.bump(pin, pending.to);
            self.changes.push(Change::TakeUp(pin.clone(), pending));
        }
    }

    /// Drafts the merge and, if it is routine and could be pushed, bumps the pin to it.
    async fn merge(&mut self, pin: &Pin, source: &MergeSource) -> Result<Option<Obstacle>> {
        let mut pin = pin.clone();
        if let Some(to) = self.pending(&pin).map(|pending| pending.to) {
            self.take_up(&pin);
            pin.commit = to;
        }
        match self.state.as_ref().map(|state| state.branch(&pin)) {
            Some(Err(obstacle)) => return Ok(Some(obstacle)),
            Some(Ok(branch)) if branch.head != pin.commit => return Ok(Some(Obstacle::HeadMoved)),
            _ => {}
        }
        let is_recut =
            |step: &Step| step.is_about(&pin.name()) && matches!(step.action, Action::Recut { .. });
        if self.set.report.plan.steps.iter().any(is_recut) {
            return Ok(Some(Obstacle::NeedsRecut));
        }
        if self
            .set
            .source
            .contains(pin.commit, source.commit())
            .await?
        {
            return Ok(None);
        }
        let draft = self.set.draft(&pin, source).await?;
        if Judgement::of(&draft.review, None) != Judgement::Routine {
            return Ok(Some(needs_a_person(&draft.review, source)));
        }
        let mend = Mend {
            pin: pin.clone(),
            start: pin.commit,
            commit: draft.commit,
            sources: vec![source.clone()],
            resolutions: Vec::new(),
            recut: None,
            may_carry: false,
        };
        if let Some(state) = &mut self.state {
            if let Some(obstacle) = state
                .obstacle(&self.set.source, &mend, &Approval::Routine)
                .await?
            {
                return Ok(Some(obstacle));
            }
            state.assume_pushed(&pin, draft.commit);
        }
        self.set.snapshot.bump(&pin, draft.commit);
        let settled = draft.review.files.into_iter().map(|file| file.path);
        self.changes.push(Change::Merge(mend, settled.collect()));
        Ok(None)
    }
}

fn needs_a_person(review: &Review, source: &MergeSource) -> Obstacle {
    let paths = review.to_review().map(|file| file.path.clone()).collect();
    let is_refused = review
        .to_review()
        .any(|file| file.overruled.is_none() && (file.is_left() || !file.proposals.is_empty()));
    match source {
        _ if !is_refused && review.problem.is_none() => Obstacle::NeedsReview(paths),
        MergeSource::Pin(other) => Obstacle::ConflictWith(other.name(), paths),
        _ => Obstacle::Conflict(paths),
    }
}
