//! Carries out those steps of the plan that need no judgement.

mod planning;

use std::collections::HashMap;

use super::{Approval, ForkState, Landing, Mend, Pushed, compile, push};
use crate::collect::{EditedSet, Snapshot, Source};
use crate::decide::{self, Action, Compiled, Obstacle, Repin, RepinAction, RepinItem, RepinPlan};
use crate::error::{Error, Result};
use crate::model::{Base, Pin, PinName};
use planning::{Change, Planning};

pub struct RepinRequest {
    /// Pins to bring up to the aged tag even if they merge cleanly.
    pub also: Vec<PinName>,
    /// Otherwise it takes up only the merges that are on the branches already.
    pub may_merge: bool,
    /// It is for the rolling pull request, so it must start from the default branch's head.
    pub is_rolling: bool,
}

/// A repin whose merge commits exist, and have been sent nowhere.
pub struct PreparedRepin {
    /// The set before the repin.
    pub snapshot: Snapshot,
    pub(super) state: Option<ForkState>,
    aged: Base,
    pub(super) after: EditedSet,
    /// The youngest tag that a change waits for.
    waits_for: Option<Base>,
    compiled: HashMap<PinName, Compiled>,
    /// In the order in which they must be pushed.
    changes: Vec<Change>,
    left: HashMap<PinName, Obstacle>,
}

impl PreparedRepin {
    /// `snapshot` must have been collected for an audit, so that it holds every pull request.
    pub async fn new(source: &Source, snapshot: &Snapshot, request: RepinRequest) -> Result<Self> {
        let (mut aged, mut snapshot) = (aged(snapshot)?, snapshot.clone());
        let state = ForkState::read_if_online(source, &snapshot).await?;
        if let Some(ForkState { default_branch, .. }) =
            state.as_ref().filter(|_| request.is_rolling)
            && snapshot.meta.head != Some(default_branch.head)
        {
            snapshot = default_branch
                .set(source, &snapshot, true)
                .await?
                .ok_or_else(|| {
                    let cause = "the default branch has no readable set to repin";
                    Error::input(cause, "see what `pinset sim` says of it")
                })?;
            aged = self::aged(&snapshot)?;
        }
        source.say("Trying repins");
        let before = EditedSet::of(source, snapshot.clone()).await?;
        let waiting = snapshot
            .shipping_pins()
            .filter_map(|pin| Some((pin.name(), state.as_ref()?.waits_for(pin)?.clone())));
        let waiting: HashMap<_, _> = waiting.collect();
        // A change that waits for a tag never holds up one that is due, so it is proposed only alone.
        let due = state.as_ref().map(ForkState::without_waiting);
        let mut planned = Planning::run(&before, due, &aged, &request).await?;
        let mut waits_for = None;
        if planned.changes.is_empty() && request.is_rolling && !waiting.is_empty() {
            planned = Planning::run(&before, state.clone(), &aged, &request).await?;
            let is_awaited = |base: &&Base| {
                let mut changed = planned.changes.iter().map(|change| change.pin().name());
                changed.any(|pin| waiting.get(&pin) == Some(&base.tag))
            };
            waits_for = snapshot
                .candidates
                .iter()
                .map(|tag| &tag.base)
                .rfind(is_awaited)
                .cloned();
        }
        let Planning {
            set: after,
            changes,
            mut left,
            ..
        } = planned;

        for pin in snapshot.shipping_pins() {
            let name = pin.name();
            let first_failure =
                |set: &EditedSet| decide::first_failure(&set.report.tags, &name).cloned();
            let is_changed = changes.iter().any(|change| change.pin().same_pr(pin));
            if !is_changed && let Some(tag) = waiting.get(&name) {
                left.insert(name, Obstacle::Waits(tag.clone()));
                continue;
            }
            match first_failure(&after) {
                // A pin that another's change mends needs nothing of its own.
                None if is_changed || first_failure(&before).is_some() => drop(left.remove(&name)),
                Some(tag) if is_changed && tag != aged.tag => drop(left.remove(&name)),
                Some(_) if request.may_merge && !left.contains_key(&name) => {
                    left.insert(name, why_no_merge(&after, state.as_ref(), pin));
                }
                _ => {}
            }
        }
        let mut compiled = HashMap::new();
        for change in changes
            .iter()
            .filter(|change| !matches!(change, Change::Retire(_)))
        {
            let (name, tag) = (change.pin().name(), waits_for.as_ref().unwrap_or(&aged));
            if !compiled.contains_key(&name) {
                compiled.insert(name.clone(), compile(&after, tag, Some(&name)).await?);
            }
        }
        Ok(Self {
            waits_for,
            compiled,
            snapshot,
            state,
            aged,
            after,
            changes,
            left,
        })
    }

    /// The plan, if nothing were refused.
    pub fn plan(&self) -> RepinPlan {
        let mut plan = self.left_alone();
        for change in &self.changes {
            self.note(&mut plan, change);
        }
        plan
    }

    /// Pushes each new merge, and sees to each pull request's base. Gives the plan as it turned out.
    pub async fn push(&self) -> Result<RepinPlan> {
        let (source, mut plan) = (&self.after.source, self.left_alone());
        let state = self
            .state
            .as_ref()
            .ok_or_else(|| Error::bug("a push needs the network"))?;
        let mut refused: Vec<PinName> = Vec::new();
        for change in &self.changes {
            let pin = change.pin();
            let mut needed = change.merged_pins().into_iter();
            let pushed = match (change, needed.find(|other| refused.contains(other))) {
                _ if refused.contains(&pin.name()) => continue,
                (_, Some(parent)) => Pushed::Refused(Obstacle::WaitsFor(parent)),
                (Change::Retire(_), _) => Pushed::Done(Landing::default()),
                (Change::TakeUp(_, pending), _) => Pushed::Done(Landing {
                    base: state
                        .move_base(source, pin, pending.to, &pending.proof.merged)
                        .await?,
                    ..Landing::default()
                }),
                (Change::Merge(mend, _), _) => {
                    push(source, &self.snapshot, mend, &Approval::Routine).await?
                }
            };
            match pushed {
                Pushed::Done(Landing { base, .. }) => {
                    if let Some(repin) = self.note(&mut plan, change) {
                        repin.base = base;
                    }
                }
                Pushed::Refused(obstacle) => {
                    refused.push(pin.name());
                    plan.items.retain(|item| !item.pin.same_pr(pin));
                    self.add(&mut plan, pin, RepinAction::Leave(obstacle));
                }
            }
        }
        Ok(plan)
    }

    /// `plan` is what `push` gave.
    pub fn moved_a_branch(&self, plan: &RepinPlan) -> bool {
        let is_pushed = |mend: &Mend| {
            plan.changes()
                .contains(&(mend.pin.name(), Some(mend.commit)))
        };
        self.changes
            .iter()
            .any(|change| matches!(change, Change::Merge(mend, _) if is_pushed(mend)))
    }

    fn left_alone(&self) -> RepinPlan {
        let item = |pin: &Pin| {
            let action = RepinAction::Leave(self.left.get(&pin.name())?.clone());
            Some(RepinItem {
                pin: pin.clone(),
                action,
            })
        };
        RepinPlan {
            onto: self.aged.tag.clone(),
            waits_for: self.waits_for.as_ref().map(|base| base.tag.clone()),
            items: self
                .snapshot
                .entries
                .iter()
                .filter_map(|entry| item(&entry.pin))
                .collect(),
        }
    }

    /// Gives the item's place. It names the pin as the set has it.
    fn add(&self, plan: &mut RepinPlan, pin: &Pin, action: RepinAction) -> usize {
        let mut pins = self.snapshot.entries.iter().map(|entry| &entry.pin);
        let pin = pins
            .find(|listed| listed.same_pr(pin) && listed.line == pin.line)
            .unwrap_or(pin)
            .clone();
        let place = plan.items.partition_point(|item| item.pin.line < pin.line);
        plan.items.insert(place, RepinItem { pin, action });
        place
    }

    /// A pin's changes make one item.
    fn note<'a>(&self, plan: &'a mut RepinPlan, change: &Change) -> Option<&'a mut Repin> {
        let pin = change.pin();
        let (to, settled, accepted) = match change {
            Change::Retire(_) => {
                plan.items.retain(|item| !item.pin.same_pr(pin));
                self.add(plan, pin, RepinAction::Retire);
                return None;
            }
            Change::TakeUp(_, pending) => (
                pending.to,
                &pending.proof.settled,
                &pending.proof.accepted[..],
            ),
            Change::Merge(Mend { commit, .. }, settled) => (*commit, settled, &[][..]),
        };
        let is_own = |item: &RepinItem| {
            item.pin.same_pr(pin) && matches!(item.action, RepinAction::Repin(_))
        };
        let place = plan.items.iter().position(is_own).unwrap_or_else(|| {
            let repin = Repin {
                branch: self.state.as_ref().and_then(|state| state.branch(pin).ok()),
                to,
                resolved: Vec::new(),
                stands_on: Vec::new(),
                accepted: Vec::new(),
                base: None,
                carry: self.state.as_ref().and_then(|state| state.carry_of(pin)),
                compiled: self.compiled.get(&pin.name()).cloned(),
            };
            self.add(plan, pin, RepinAction::Repin(repin.into()))
        });
        let RepinAction::Repin(repin) = &mut plan.items.get_mut(place)?.action else {
            return None;
        };
        repin.to = to;
        repin.resolved.extend_from_slice(settled);
        repin.resolved.sort();
        repin.resolved.dedup();
        repin.stands_on.extend(change.merged_pins());
        repin.stands_on.dedup();
        repin.accepted.extend_from_slice(accepted);
        Some(repin)
    }
}

fn why_no_merge(set: &EditedSet, state: Option<&ForkState>, pin: &Pin) -> Obstacle {
    let mut steps = set
        .report
        .plan
        .steps
        .iter()
        .filter(|step| step.is_about(&pin.name()));
    match state.map(|state| state.branch(pin)) {
        Some(Err(obstacle)) => obstacle,
        _ if steps.any(|step| matches!(step.action, Action::Recut { .. })) => Obstacle::NeedsRecut,
        _ => Obstacle::NeedsAnotherStep,
    }
}

/// A pin that held a younger tag would bring it into the release before its time.
fn aged(snapshot: &Snapshot) -> Result<Base> {
    match (snapshot.bases.first(), &snapshot.aged) {
        (Some(first), Some(aged)) if first == aged => Ok(aged.clone()),
        (first, _) => Err(Error::input(
            format!(
                "{} is not the aged tag, and pinset merges no other into a pin",
                first.map_or("that", |base| base.tag.as_str())
            ),
            "leave out --tags, or begin the list with `aged`",
        )),
    }
}
