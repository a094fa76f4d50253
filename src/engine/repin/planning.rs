//! Carrying out those steps of the plan that need no judgement. It merges strangers' data, so the
//! server runs it confined; it needs no network.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Acceptance;
use super::merges::Advanced;
use super::plan::{Action, Branch, Item, Plan, Reason, Repin};
use super::task::{MergeSource, Task, repinned_parents};
use super::trial::Trial;
use crate::engine::{Engine, EngineCall, Entry};
use crate::error::Result;
use crate::model::{Base, Pin, PinName};

#[derive(Debug, Serialize, Deserialize)]
pub struct Planning {
    pub entries: Vec<Entry>,
    pub aged: Base,
    /// The window, from the aged tag on.
    pub bases: Vec<Base>,
    /// For each of `entries`, the branch that pinset may push to, or why there is none.
    pub branches: Vec<Result<Branch, Reason>>,
    /// Pins to bring up to the aged tag even if they merge cleanly.
    pub also: Vec<PinName>,
    /// The plan's merges, and the pins that it drops.
    pub tasks: Vec<Task>,
    pub retiring: Vec<Pin>,
    pub accepted: Vec<Acceptance>,
    /// Otherwise it takes up only the merges that are on the branches already.
    pub may_merge: bool,
}

/// A pin that ships and stays.
struct Candidate<'a> {
    pin: &'a Pin,
    /// Its branch, and the head of that as far as it is proven to hold nothing unreviewed.
    start: Result<(&'a Branch, Advanced), Reason>,
    /// The earlier candidates that it contains.
    stacked_on: Vec<&'a Pin>,
    /// Those that were repinned since it was stacked on them.
    lacks: Vec<&'a Pin>,
    /// Those that the plan has it merge, which it needs only if it still fails.
    rivals: Vec<&'a Pin>,
    /// It fails, even with the merges that wait on the branches.
    fails: bool,
}

impl Candidate<'_> {
    /// The repin that waits on its branch, if one does.
    fn as_pushed(&self, engine: &Engine, earlier: &[Item]) -> Result<Option<Action>> {
        let start = self.start.clone().ok();
        let Some((branch, start)) = start.filter(|(_, start)| start.commit != self.pin.commit)
        else {
            return Ok(None);
        };
        let mut stands_on = Vec::new();
        for Item { pin, action } in earlier {
            if let Action::Repin(parent) = action
                && engine.objects.contains(start.commit, parent.to)?
            {
                stands_on.push(pin.name());
            }
        }
        Ok(Some(repin(branch, start, stands_on)))
    }
}

fn repin(branch: &Branch, advanced: Advanced, stands_on: Vec<PinName>) -> Action {
    Action::Repin(Repin {
        branch: branch.clone(),
        to: advanced.commit,
        resolved: advanced.resolved,
        stands_on,
        accepted: advanced.accepted,
        base: None,
    })
}

impl EngineCall for Planning {
    type Reply = Plan;

    fn perform(self, engine: &Engine) -> Result<Plan> {
        self.plan(engine)
    }
}

impl Planning {
    fn plan(&self, engine: &Engine) -> Result<Plan> {
        let aged = &self.aged;
        let trial = |items: &[Item]| Trial::run(engine, &self.bases, &self.entries, items);
        let before = trial(&[])?;
        let mut candidates = self.candidates(engine)?;

        // Earlier merges that still wait for review may be enough; then no more are piled on.
        let mut vetoed = HashMap::new();
        let pending = trial(&self.items(engine, &candidates, &vetoed)?)?;
        // Mending a pin can bring out its collision with another, which must not undo the mending.
        let mut accepted = Vec::new();
        for candidate in &candidates {
            if (candidate.start.as_ref()).is_ok_and(|(_, start)| !start.accepted.is_empty())
                && let Some(action) = candidate.as_pushed(engine, &accepted)?
            {
                let pin = candidate.pin.clone();
                accepted.push(Item { pin, action });
            }
        }
        let agreed = trial(&accepted)?;
        for candidate in &mut candidates {
            candidate.fails = pending.first_failure(&candidate.pin.name()).is_some();
        }

        // Each round vetoes one more change, so this ends.
        loop {
            let mut items = self.items(engine, &candidates, &vetoed)?;
            let after = trial(&items)?;
            let mut veto = items.iter().find_map(|item| match item.action {
                Action::Repin(_) => {
                    Some((item, after.futility(&before, &item.pin.name(), &aged.tag)?))
                }
                _ => None,
            });
            if veto.is_none()
                && let Some(harm) = after.harm(&agreed)
            {
                veto = culprit(&items, |rest| {
                    Ok(trial(rest)?.harm(&agreed).as_ref() != Some(&harm))
                })?
                .map(|item| (item, harm));
            }
            let Some((item, reason)) = veto else {
                items.retain(|item| match &item.action {
                    Action::Retire => true,
                    Action::Repin(repin) => repin.to != item.pin.commit,
                    // A pin that another's change mends needs nothing of its own.
                    Action::Leave(_) => {
                        let name = item.pin.name();
                        before.first_failure(&name).is_none()
                            || after.first_failure(&name).is_some()
                    }
                });
                items.sort_by_key(|item| item.pin.line);
                return Ok(Plan {
                    onto: aged.tag.clone(),
                    items,
                });
            };
            vetoed.insert(item.pin.name(), reason);
        }
    }

    fn candidates(&self, engine: &Engine) -> Result<Vec<Candidate<'_>>> {
        let aged = self.aged.commit;
        let mut candidates: Vec<Candidate> = Vec::new();
        for (Entry { pin, skipped }, branch) in self.entries.iter().zip(&self.branches) {
            if *skipped || self.retiring.contains(pin) {
                continue;
            }
            let (mut stacked_on, mut lacks, mut rivals) = (Vec::new(), Vec::new(), Vec::new());
            let mut trusted = vec![aged];
            let repinned = repinned_parents(engine, &self.entries, pin, aged)?;
            for earlier in &candidates {
                let planned = |task: &Task| task.pins.contains(&earlier.pin.name());
                if engine.is_stacked_on(pin.commit, earlier.pin.commit, aged)? {
                    stacked_on.push(earlier.pin);
                } else if repinned.contains(&earlier.pin) {
                    lacks.push(earlier.pin);
                } else if self.tasks_of(pin).any(planned) {
                    rivals.push(earlier.pin);
                } else {
                    continue;
                }
                let start = earlier.start.as_ref();
                trusted.push(start.map_or(earlier.pin.commit, |(_, start)| start.commit));
            }
            let start = match branch {
                Err(reason) => Err(reason.clone()),
                Ok(_) if engine.is_fork_based(pin.commit, aged)? => Err(Reason::ForkBased),
                Ok(branch) => {
                    Advanced::recognise(engine, pin.commit, branch.head, &trusted, &self.accepted)?
                        .map(|start| (branch, start))
                        .ok_or(Reason::HeadMoved)
                }
            };
            candidates.push(Candidate {
                pin,
                start,
                stacked_on,
                lacks,
                rivals,
                fails: false,
            });
        }
        Ok(candidates)
    }

    fn tasks_of(&self, pin: &Pin) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.pin == pin.name())
    }

    fn items(
        &self,
        engine: &Engine,
        candidates: &[Candidate],
        vetoed: &HashMap<PinName, Reason>,
    ) -> Result<Vec<Item>> {
        let veto = |pin: &Pin| vetoed.get(&pin.name()).cloned().map(Action::Leave);
        let mut items: Vec<_> = (self.retiring.iter())
            .map(|pin| Item {
                pin: pin.clone(),
                action: veto(pin).unwrap_or(Action::Retire),
            })
            .collect();
        for candidate in candidates {
            let action = match veto(candidate.pin) {
                None => self.action(engine, candidate, &items)?,
                veto => veto,
            };
            items.extend(action.map(|action| Item {
                pin: candidate.pin.clone(),
                action,
            }));
        }
        Ok(items)
    }

    fn action(
        &self,
        engine: &Engine,
        candidate: &Candidate,
        earlier: &[Item],
    ) -> Result<Option<Action>> {
        let Candidate { pin, fails, .. } = *candidate;
        if !self.may_merge {
            return candidate.as_pushed(engine, earlier);
        }
        // A stack moves as one, or the child would bring its parent's old commit back.
        let (mut parents, mut stands_on, mut unmended) = (Vec::new(), Vec::new(), None);
        let rivals = candidate.rivals.iter().filter(|_| fails);
        for &parent in (candidate.stacked_on.iter().chain(&candidate.lacks)).chain(rivals) {
            let item = earlier.iter().find(|item| item.pin == *parent);
            match item.map(|item| &item.action) {
                Some(Action::Repin(repin)) => {
                    stands_on.push(parent.name());
                    parents.push(Pin {
                        commit: repin.to,
                        ..parent.clone()
                    });
                }
                Some(Action::Leave(_))
                    if self
                        .tasks_of(pin)
                        .any(|it| it.pins.contains(&parent.name())) =>
                {
                    unmended = Some(parent.name());
                }
                _ if !candidate.stacked_on.contains(&parent) => {
                    stands_on.push(parent.name());
                    parents.push(parent.clone());
                }
                _ => {}
            }
        }
        let needs_tag = self.also.contains(&pin.name())
            || (fails && self.tasks_of(pin).any(|task| task.tag.is_some()));
        let wanted = needs_tag || !parents.is_empty();
        let (branch, mut advanced) = match (candidate.start.clone(), unmended) {
            (Err(reason), _) => return Ok((wanted || fails).then_some(Action::Leave(reason))),
            (_, Some(parent)) if fails => return Ok(Some(Action::Leave(Reason::WaitsFor(parent)))),
            (Ok(start), _) => start,
        };
        // The nearest parent first: it holds the others.
        parents.sort_by_key(|parent| std::cmp::Reverse(parent.line));
        let tag = needs_tag.then(|| MergeSource::Tag(self.aged.clone()));
        for source in parents.into_iter().map(MergeSource::Pin).chain(tag) {
            let message = source.message(&branch.name);
            if let Err(files) = advanced.merge(engine, source.commit(), &message)? {
                return Ok(Some(Action::Leave(match source {
                    MergeSource::Tag(_) => Reason::Conflict(files),
                    MergeSource::Pin(other) => Reason::ConflictWith(other.name(), files),
                })));
            }
        }
        // One that already holds the aged tag is kept for the trial, which says why it fails.
        if advanced.commit == pin.commit && !wanted {
            return Ok(fails.then_some(Action::Leave(Reason::NeedsAnotherStep)));
        }
        Ok(Some(repin(branch, advanced, stands_on)))
    }
}

/// The last change without which all is well; failing that, the last change.
fn culprit(items: &[Item], cured: impl Fn(&[Item]) -> Result<bool>) -> Result<Option<&Item>> {
    let changes = || (items.iter().rev()).filter(|item| !matches!(item.action, Action::Leave(_)));
    for suspect in changes() {
        let rest: Vec<_> = (items.iter().filter(|item| *item != suspect))
            .cloned()
            .collect();
        if cured(&rest)? {
            return Ok(Some(suspect));
        }
    }
    Ok(changes().next())
}
