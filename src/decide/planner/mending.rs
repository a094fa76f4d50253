//! The steps that make one tag pass.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::Planner;
use crate::decide::{Action, DropReason, Due, Step};
use crate::engine::audit::Retirement;
use crate::engine::{CHECKOUT_RULE, CauseKind, Merge, NextStep, PinOutcome, Standing, TagOutcome};
use crate::model::{PinName, TagName};

impl<'a> Planner<'a> {
    pub(super) fn mend(&mut self, tag: &'a TagOutcome) {
        let first_of_tag = self.steps.len();
        for outcome in self.in_mending_order(tag) {
            let pin = &outcome.pin;
            // Whatever else is wrong with such a pin shows only afterwards.
            let settles_it = |step: &Step| match &step.action {
                Action::Drop { .. } | Action::Recut { .. } => true,
                Action::Mend { rule, .. } => rule == CHECKOUT_RULE,
                _ => false,
            };
            if self.has(pin, settles_it) {
                continue;
            }
            let step = self.dropping(tag, outcome).or_else(|| {
                // Whatever is left after one wait is planned when that tag has aged.
                let waits = self.has(pin, |step| step.due != Due::Tonight);
                let this_tag = self.steps.get(first_of_tag..).unwrap_or_default();
                (!waits).then(|| self.mending(tag, outcome, this_tag))?
            });
            if let Some((due, action)) = step {
                self.add(pin, due, action);
            }
        }
        for finding in &tag.findings {
            let pin = finding.pins.last();
            let action = Action::Mend {
                rule: finding.rule.clone(),
                path: finding.path.clone(),
            };
            let goes_with_a_pin = finding.pins.iter().any(|pin| self.has(pin, Step::drops));
            let is_planned = |step: &Step| step.pin.as_ref() == pin && step.action == action;
            if !goes_with_a_pin && !self.steps.iter().any(is_planned) {
                self.steps.push(Step {
                    pin: pin.cloned(),
                    due: self.due_on(&tag.tag),
                    action,
                });
            }
        }
    }

    /// A pin that upstream has taken will be dropped, and with it whatever it had merged. So a
    /// rival that stays merges it, and not the other way round.
    fn add(&mut self, pin: &PinName, due: Due, mut action: Action) {
        let mut staying = Vec::new();
        if let Action::Merge { pins, .. } = &mut action
            && self.is_taken(pin)
        {
            let stays =
                |other: &&PinName| !self.is_taken(other) && !self.parents(pin).contains(other);
            staying.extend(pins.iter().filter(stays).cloned());
            pins.retain(|other| !staying.contains(other));
        }
        // The tag comes before the rivals, with which the pin may no longer collide by then.
        let mut rivals = Vec::new();
        if let Action::Merge { pins, tag: Some(_) } = &mut action {
            rivals.extend(pins.extract_if(.., |other| !self.parents(pin).contains(other)));
        }
        let is_empty = |action: &Action| matches!(action, Action::Merge { pins, tag: None } if pins.is_empty());
        let own = [
            action,
            Action::Merge {
                pins: rivals,
                tag: None,
            },
        ]
        .into_iter();
        let own = own
            .filter(|action| !is_empty(action))
            .map(|action| (pin.clone(), action));
        let merging_it = staying.into_iter().map(|rival| {
            let pins = vec![pin.clone()];
            (rival, Action::Merge { pins, tag: None })
        });
        self.steps
            .extend(own.chain(merging_it).map(|(pin, action)| Step {
                pin: Some(pin),
                due: due.clone(),
                action,
            }));
    }

    fn is_taken(&self, pin: &PinName) -> bool {
        matches!(
            self.retirement(pin),
            Some(Retirement::Now | Retirement::OnceAged(_))
        )
    }

    /// The set's order, but with each pin after those that it contains or collides with.
    fn in_mending_order(&self, tag: &'a TagOutcome) -> Vec<&'a PinOutcome> {
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        let shipping = tag
            .pins
            .iter()
            .filter(|outcome| outcome.merge != Merge::Skipped);
        let mut to_visit: Vec<_> = shipping
            .clone()
            .rev()
            .map(|outcome| (outcome, false))
            .collect();
        while let Some((outcome, is_ready)) = to_visit.pop() {
            if is_ready {
                order.push(outcome);
            } else if seen.insert(&outcome.pin) {
                to_visit.push((outcome, true));
                let (parents, rivals) = (self.parents(&outcome.pin), self.rivals(tag, outcome));
                let needed = |other: &&PinOutcome| {
                    parents.contains(&other.pin) || rivals.contains(&other.pin)
                };
                to_visit.extend(
                    shipping
                        .clone()
                        .rev()
                        .filter(needed)
                        .map(|other| (other, false)),
                );
            }
        }
        order
    }

    /// The pins that it collides with on this tag, or will once they merge again.
    fn rivals(&self, tag: &TagOutcome, outcome: &PinOutcome) -> Vec<PinName> {
        let is_tonight = self.due_on(&tag.tag) == Due::Tonight;
        let hidden = self.evidence.hidden_collisions.iter().filter(|collision| {
            is_tonight && collision.pin == outcome.pin && collision.standing != Standing::Fixed
        });
        let seen = outcome.cause.iter().flat_map(|cause| &cause.pins);
        // One that is stacked on it merges it, and not the other way round.
        let overwriters = outcome
            .overwriters()
            .filter(|other| !self.parents(other).contains(&outcome.pin));
        let mut rivals = Vec::new();
        for rival in seen
            .chain(hidden.map(|collision| &collision.with))
            .chain(overwriters)
        {
            rivals.extend((!rivals.contains(rival)).then(|| rival.clone()));
        }
        rivals
    }

    fn dropping(&self, tag: &TagOutcome, outcome: &PinOutcome) -> Option<(Due, Action)> {
        if !outcome.failed() {
            return None;
        }
        let due = self.due_on(&tag.tag);
        let mut by = outcome.rewriters();
        by.retain(|pin| !self.has(pin, Step::drops));
        if !by.is_empty() {
            let reason = DropReason::Superseded { by };
            return Some((due, Action::Drop { reason }));
        }
        let looks_taken = outcome.looks_taken();
        // The audit judges the drop afterwards, so where it has an opinion, that decides.
        let aged_or_later =
            self.evidence.is_ahead(&tag.tag) || self.relations.aged == Some(&tag.tag);
        let due = match self.retirement(&outcome.pin) {
            Some(Retirement::Keep) => return None,
            Some(Retirement::BackedOut(_)) => {
                let reason = DropReason::ForNow;
                return (due == Due::Tonight).then_some((due, Action::Drop { reason }));
            }
            Some(Retirement::OnceAged(_)) if due == Due::Tonight => return None,
            Some(Retirement::OnceAged(first)) if looks_taken => self.due_on(first),
            Some(Retirement::Now) if aged_or_later && due == Due::Tonight => due,
            Some(Retirement::Now) if aged_or_later => Due::Anytime,
            _ if !looks_taken => return None,
            _ if due == Due::Tonight => due,
            _ => {
                let mut commits = outcome.cause.iter().flat_map(|cause| &cause.commits);
                let squash = commits.find(|commit| commit.own_squash);
                let first = squash.and_then(|commit| commit.first_tag.as_ref());
                first.map_or(due, |first| self.due_on(first))
            }
        };
        let reason = DropReason::InBase {
            in_base: outcome.contract.in_base,
            lines: outcome.contract.lines,
        };
        Some((due, Action::Drop { reason }))
    }

    /// The step for a pin that stays. `this_tag` holds the steps so far for this tag.
    fn mending(
        &self,
        tag: &TagOutcome,
        outcome: &PinOutcome,
        this_tag: &[Step],
    ) -> Option<(Due, Action)> {
        let parents = self.parents(&outcome.pin);
        let is_parents = |step: &&Step| parents.iter().any(|parent| step.is_about(parent));
        // A stack moves as one, or the child would bring its parent's old commit back.
        let repinned: Vec<_> = this_tag
            .iter()
            .filter(is_parents)
            .filter(|step| step.repins())
            .collect();
        let mut rivals = self.rivals(tag, outcome);
        rivals.retain(|rival| {
            let settled_below = parents.iter().any(|parent| {
                let mut outcomes = tag.pins.iter().filter(|other| other.pin == *parent);
                !self.has(parent, Step::drops)
                    && outcomes.any(|other| self.rivals(tag, other).contains(rival))
            });
            let is_planned = self.has(&outcome.pin, |step| match &step.action {
                Action::Merge { pins, .. } => pins.contains(rival),
                Action::Move { .. } => true,
                _ => false,
            });
            !settled_below && !is_planned && !self.has(rival, Step::drops)
        });

        let mut pins: Vec<_> = repinned
            .iter()
            .filter_map(|step| step.pin.clone())
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect();
        // Such a parent already holds the resolution that its child would otherwise need again.
        let mut of_parents = tag.pins.iter().filter(|other| parents.contains(&other.pin));
        let overwrites = of_parents.any(|parent| parent.overwriters().any(|by| *by == outcome.pin));
        if self.due_on(&tag.tag) == Due::Tonight
            && (outcome.failed() || overwrites || !pins.is_empty())
        {
            let mut moved = self.moved_parents(&outcome.pin);
            moved.retain(|parent| !pins.contains(parent));
            pins.extend(moved);
        }
        rivals.retain(|rival| !pins.contains(rival));

        if let Some(recut) = self
            .recut_on_parent(&outcome.pin, &tag.tag)
            .filter(|_| outcome.failed())
        {
            return Some((self.due_on(&tag.tag), recut));
        }
        let mut onto = self.tag_to_merge(tag, outcome);
        let mut cuts = self
            .relations
            .cuts
            .iter()
            .filter(|_| onto.is_some() && repinned.is_empty());
        if let Some(cut) = cuts.find(|cut| cut.pin == outcome.pin && cut.tag == tag.tag) {
            let (onto, without) = (tag.tag.clone(), Some(cut.without));
            return Some((
                self.due_on(&tag.tag),
                Action::Recut {
                    onto,
                    without,
                    on: None,
                },
            ));
        }
        let due = match (&onto, repinned.last()) {
            (_, Some(parents_step)) => parents_step.due.clone(),
            (Some(onto), None) => self.due_on(onto),
            (None, None) => self.due_on(&tag.tag),
        };
        match (outcome.cause.as_ref().map(|cause| &cause.next_step), &onto) {
            (Some(NextStep::Recut { .. }), _) => {
                let onto = self.tonights_tag().unwrap_or(&tag.tag).clone();
                return Some((
                    Due::Tonight,
                    Action::Recut {
                        onto,
                        without: None,
                        on: None,
                    },
                ));
            }
            (Some(NextStep::Remove { path }), _) => {
                let (rule, path) = (CHECKOUT_RULE.into(), path.clone());
                return Some((Due::Tonight, Action::Mend { rule, path }));
            }
            (Some(NextStep::Reorder { before }), _) if rivals.contains(before) => {
                // A move was tried with the pins as they are, and needs no younger tag.
                let is_repinned = |rival| self.has(rival, Step::repins);
                if pins.is_empty() && !rivals.iter().any(is_repinned) {
                    let before = before.clone();
                    let due = if due == Due::Tonight {
                        due
                    } else {
                        Due::Anytime
                    };
                    return Some((due, Action::Move { before }));
                }
            }
            (_, Some(onto))
                if outcome.merge.in_mix() && pins.is_empty() && !outcome.is_overwritten() =>
            {
                return Some((due, Action::Restore { tag: onto.clone() }));
            }
            _ => {}
        }

        if bring_the_tag(&pins, this_tag) {
            onto = None;
        }
        pins.extend(rivals);
        // The nearest parent holds the others.
        let all = pins.clone();
        let is_held = |pin: &PinName| {
            let holds = |other: &PinName| {
                self.parents(other).contains(pin) && self.has(other, Step::repins)
            };
            all.iter().any(holds)
        };
        pins.retain(|pin| !is_held(pin));
        (onto.is_some() || !pins.is_empty()).then_some((due, Action::Merge { pins, tag: onto }))
    }

    /// The tag that a failing pin needs in its branch, unless tonight's steps already see to that.
    /// It is the oldest that will do, because a pin ships whatever it has merged.
    fn tag_to_merge(&self, tag: &TagOutcome, outcome: &PinOutcome) -> Option<TagName> {
        let cause = outcome.cause.as_ref();
        if !outcome.failed()
            || outcome.is_overwritten()
            || cause.is_some_and(|cause| cause.kind == CauseKind::Pins)
        {
            return None;
        }
        let mut tonights = self.tonight.into_iter().flat_map(|tag| &tag.pins);
        let tonight = tonights.find(|other| other.pin == outcome.pin && other.failed());
        if self.due_on(&tag.tag) == Due::Tonight {
            return Some(tag.tag.clone());
        }
        let blamed = cause.map_or(&[][..], |cause| &cause.commits);
        if let Some(tonight) = tonight {
            let known = tonight.cause.iter().flat_map(|cause| &cause.commits);
            let known: Vec<_> = known.map(|commit| commit.sha).collect();
            if blamed.iter().all(|commit| known.contains(&commit.sha)) {
                return None;
            }
        }
        Some(match cause.map(|cause| &cause.next_step) {
            Some(NextStep::Repin { onto })
                if self.tonight.is_none() || self.due_on(onto) != Due::Tonight =>
            {
                onto.clone()
            }
            _ => tag.tag.clone(),
        })
    }
}

/// Whether one of `pins` gets a tag merged in by `steps`, itself or through a pin that it merges.
fn bring_the_tag(pins: &[PinName], steps: &[Step]) -> bool {
    let mut with_tag: Vec<&PinName> = Vec::new();
    for step in steps {
        let has_tag = match &step.action {
            Action::Merge { pins, tag } => {
                tag.is_some() || pins.iter().any(|pin| with_tag.contains(&pin))
            }
            action => matches!(action, Action::Restore { .. }),
        };
        with_tag.extend(step.pin.as_ref().filter(|_| has_tag));
    }
    pins.iter().any(|pin| with_tag.contains(&pin))
}
