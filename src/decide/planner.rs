//! Works out the plan: the audit's errors, then tonight's tag, then each later tag.

mod mending;

use indexmap::IndexSet;

use super::{Action, DropReason, Due, Evidence, Plan, Step};
use crate::engine::audit::{self, CutOf, Level, Retirement, RetirementOf};
use crate::engine::{Stack, TagOutcome};
use crate::model::{PinName, TagName};

/// How the pins stand to upstream and to each other.
#[derive(Clone, Copy)]
pub struct PinRelations<'a> {
    /// What the nightly would build now, whether or not it was tried.
    pub aged: Option<&'a TagName>,
    pub stacks: &'a [Stack],
    pub retirements: &'a [RetirementOf],
    pub cuts: &'a [CutOf],
}

pub fn plan(evidence: Evidence, relations: PinRelations) -> Plan {
    let tonight = evidence.tonight();
    let mut planner = Planner {
        evidence,
        relations,
        tonight,
        steps: Vec::new(),
    };
    planner.correct_entries();
    let ahead = evidence
        .tags
        .iter()
        .filter(|tag| evidence.is_ahead(&tag.tag));
    for tag in tonight.into_iter().chain(ahead) {
        planner.mend(tag);
    }
    planner.retire();
    planner.catch_up();
    planner.finish()
}

struct Planner<'a> {
    evidence: Evidence<'a>,
    relations: PinRelations<'a>,
    tonight: Option<&'a TagOutcome>,
    steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    fn tonights_tag(&self) -> Option<&'a TagName> {
        self.tonight.map(|tag| &tag.tag).or(self.relations.aged)
    }

    fn due_on(&self, tag: &TagName) -> Due {
        if self.tonights_tag() == Some(tag) {
            Due::Tonight
        } else {
            Due::OnceAged {
                wait_for: tag.clone(),
            }
        }
    }

    fn has(&self, pin: &PinName, test: impl Fn(&Step) -> bool) -> bool {
        self.steps
            .iter()
            .any(|step| step.is_about(pin) && test(step))
    }

    fn retirement(&self, pin: &PinName) -> Option<&'a Retirement> {
        if self
            .relations
            .cuts
            .iter()
            .any(|cut| cut.pin == *pin && cut.has_more)
        {
            return Some(&Retirement::Keep);
        }
        let found = self
            .relations
            .retirements
            .iter()
            .find(|retirement| retirement.pin == *pin);
        found.map(|retirement| &retirement.when)
    }

    fn parents(&self, pin: &PinName) -> &'a [PinName] {
        let stack = self.relations.stacks.iter().find(|stack| stack.pin == *pin);
        stack.map_or(&[], |stack| &stack.on)
    }

    /// The parents that stay, and that were repinned without it.
    fn moved_parents(&self, pin: &PinName) -> Vec<PinName> {
        let stacks = self
            .relations
            .stacks
            .iter()
            .filter(|stack| stack.pin == *pin);
        let moved = stacks.flat_map(|stack| &stack.behind);
        let stays = |parent: &&PinName| !self.has(parent, |step| step.drops() && !step.waits());
        moved.filter(stays).cloned().collect()
    }

    /// A pin whose parent is or will be cut again follows it, or it would bring the old parent back.
    fn recut_on_parent(&self, pin: &PinName, onto: &TagName) -> Option<Action> {
        let is_recut = |step: &&Step| matches!(step.action, Action::Recut { .. });
        let recut = self
            .steps
            .iter()
            .filter(is_recut)
            .flat_map(|step| &step.pin);
        let planned = recut
            .rev()
            .find(|other| self.parents(pin).contains(other))
            .and_then(|parent| {
                let mut outcomes = self.evidence.tags.iter().flat_map(|tag| &tag.pins);
                Some((parent, outcomes.find(|outcome| outcome.pin == *parent)?.sha))
            });
        let mut cuts = self.relations.cuts.iter().filter(|cut| cut.pin == *pin);
        let done = cuts.find_map(|cut| Some((cut.on.as_ref()?, cut.without)));
        planned.or(done).map(|(parent, without)| Action::Recut {
            onto: onto.clone(),
            without: Some(without),
            on: Some(parent.clone()),
        })
    }

    /// The nightly reads the entries before it merges anything.
    fn correct_entries(&mut self) {
        for row in self
            .evidence
            .audit
            .iter()
            .filter(|row| row.level == Level::Error)
        {
            let same = self
                .steps
                .iter_mut()
                .find_map(|step| match &mut step.action {
                    Action::Correct { rule, fix, also } if *rule == row.rule && *fix == row.fix => {
                        Some((&step.pin, also))
                    }
                    _ => None,
                });
            if let Some((first, also)) = same {
                let other = row.pin.clone().filter(|_| row.pin != *first);
                also.extend(other.filter(|pin| !also.contains(pin)));
                continue;
            }
            let action = match self.tonights_tag() {
                Some(onto) if row.rule == audit::FORK_BASED => {
                    let on_parent = row
                        .pin
                        .as_ref()
                        .and_then(|pin| self.recut_on_parent(pin, onto));
                    on_parent.unwrap_or(Action::Recut {
                        onto: onto.clone(),
                        without: None,
                        on: None,
                    })
                }
                _ => Action::Correct {
                    rule: row.rule.clone(),
                    fix: row.fix.clone(),
                    also: Vec::new(),
                },
            };
            self.steps.push(Step {
                pin: row.pin.clone(),
                due: Due::Tonight,
                action,
            });
        }
    }

    /// Pins that upstream took, and that no failure has made urgent.
    fn retire(&mut self) {
        for RetirementOf { pin, when } in self.relations.retirements {
            let due = match self.retirement(pin).unwrap_or(when) {
                Retirement::Now if !self.has(pin, Step::repins) => Due::Anytime,
                Retirement::OnceAged(tag) => self.due_on(tag),
                Retirement::BackedOut(tag) if self.has(pin, Step::drops) => {
                    self.steps.push(Step {
                        pin: Some(pin.clone()),
                        due: self.due_on(tag),
                        action: Action::PinAgain,
                    });
                    continue;
                }
                _ => continue,
            };
            if !self.has(pin, Step::drops) {
                self.steps.push(Step {
                    pin: Some(pin.clone()),
                    due,
                    action: Action::Drop {
                        reason: DropReason::Retired,
                    },
                });
            }
        }
    }

    /// Pins that still merge, but would bring a repinned parent's old commit back.
    fn catch_up(&mut self) {
        let mut stacks: Vec<_> = self.relations.stacks.iter().collect();
        stacks.sort_by_key(|stack| stack.on.len());
        for Stack { pin, on, .. } in stacks {
            let moved = self.moved_parents(pin);
            // A parent that is catching up itself comes between, or the pin would leave its stack.
            let is_repinned =
                |parent: &PinName| self.has(parent, |step| step.repins() && !step.waits());
            let holds = |parent: &PinName, held: &PinName| self.parents(parent).contains(held);
            let is_between = |parent: &&PinName| {
                is_repinned(parent) && moved.iter().any(|below| holds(parent, below))
            };
            let all: IndexSet<_> = moved.iter().chain(on.iter().filter(is_between)).collect();
            let is_held = |held: &PinName| {
                all.iter()
                    .any(|parent| is_repinned(parent) && holds(parent, held))
            };
            let nearest = all.iter().filter(|parent| !is_held(parent));
            let pins: Vec<_> = nearest.map(|&parent| parent.clone()).collect();
            let is_seen_to = |step: &Step| !step.waits() && (step.repins() || step.drops());
            if !pins.is_empty() && !self.has(pin, is_seen_to) {
                self.steps.push(Step {
                    pin: Some(pin.clone()),
                    due: Due::Anytime,
                    action: Action::Merge { pins, tag: None },
                });
            }
        }
    }

    /// Orders steps in time. A tag that was not tried comes last.
    fn turn(&self, due: &Due) -> usize {
        let tags = self.evidence.tags;
        match due {
            Due::Tonight => 0,
            Due::Anytime => 1,
            Due::OnceAged { wait_for } => {
                2 + tags.iter().take_while(|tag| tag.tag != *wait_for).count()
            }
        }
    }

    fn finish(self) -> Plan {
        let mut steps = self.steps.clone();
        // An entry that goes needs no correcting.
        steps.retain(|step| match (&step.pin, &step.action) {
            (Some(pin), Action::Correct { also, .. }) if also.is_empty() => {
                !self.has(pin, |other| other.drops() && other.due == Due::Tonight)
            }
            _ => true,
        });
        // Nor does it need repinning for a tag that comes after its drop.
        steps.retain(|step| {
            let goes_before =
                |other: &Step| other.drops() && self.turn(&other.due) < self.turn(&step.due);
            !(step.repins()
                && step.waits()
                && step
                    .pin
                    .as_ref()
                    .is_some_and(|pin| self.has(pin, goes_before)))
        });
        steps.sort_by_key(|step| self.turn(&step.due));
        Plan {
            tag: self.tonights_tag().cloned(),
            steps,
            ..Plan::default()
        }
    }
}
