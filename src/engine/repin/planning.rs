//! Deciding which pins to retire and which to repin. It merges strangers' data, so the server runs
//! it confined; it needs no network.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::merges::Advanced;
use super::plan::{Action, Branch, Item, Plan, Reason, Repin};
use super::trial::Trial;
use crate::engine::audit::Facts;
use crate::engine::{Engine, EngineCall, Entry, Merge, audit};
use crate::error::Result;
use crate::model::{Base, Pin, PinName};

#[derive(Debug, Serialize, Deserialize)]
pub struct Planning {
    pub facts: Facts,
    pub entries: Vec<Entry>,
    pub aged: Base,
    /// The window, from the aged tag on.
    pub bases: Vec<Base>,
    /// For each of `entries`, the branch that pinset may push to, or why there is none.
    pub branches: Vec<Result<Branch, Reason>>,
    /// Pins to bring up to the aged tag even if they merge cleanly.
    pub also: Vec<PinName>,
}

/// A pin that ships and stays.
struct Candidate<'a> {
    pin: &'a Pin,
    /// Its branch, and the head of that as far as it is proven to hold nothing unreviewed.
    start: Result<(&'a Branch, Advanced), Reason>,
    /// The earlier candidates that it contains.
    stacked_on: Vec<&'a Pin>,
    /// It needs the aged tag, whatever happens to the others.
    behind: bool,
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
        let retiring = audit::retirable(engine, &self.facts)?;
        let mut candidates = self.candidates(engine, &retiring)?;

        // Earlier merges that still wait for review may be enough; then no more are piled on.
        let mut vetoed = HashMap::new();
        let pending = trial(&self.items(engine, &retiring, &candidates, &vetoed)?)?;
        for candidate in &mut candidates {
            let (pin, name) = (candidate.pin, candidate.pin.name());
            let commit = (candidate.start.as_ref()).map_or(pin.commit, |(_, start)| start.commit);
            candidate.behind = self.also.contains(&name)
                || pending.first_failure(&name).is_some()
                || engine.merge(aged.commit, commit)?.merge == Merge::Additive;
        }

        // Each round vetoes one more change, so this ends.
        loop {
            let mut items = self.items(engine, &retiring, &candidates, &vetoed)?;
            let after = trial(&items)?;
            let mut veto = items.iter().find_map(|item| match item.action {
                Action::Repin(_) => {
                    Some((item, after.futility(&before, &item.pin.name(), &aged.tag)?))
                }
                _ => None,
            });
            if veto.is_none()
                && let Some(harm) = after.harm(&before)
            {
                veto = culprit(&items, |rest| {
                    Ok(trial(rest)?.harm(&before).as_ref() != Some(&harm))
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

    fn candidates(&self, engine: &Engine, retiring: &[Pin]) -> Result<Vec<Candidate<'_>>> {
        let aged = self.aged.commit;
        let mut candidates: Vec<Candidate> = Vec::new();
        for (Entry { pin, skipped }, branch) in self.entries.iter().zip(&self.branches) {
            if *skipped || retiring.contains(pin) {
                continue;
            }
            let (mut stacked_on, mut trusted) = (Vec::new(), vec![aged]);
            for earlier in &candidates {
                if engine.is_stacked_on(pin.commit, earlier.pin.commit, aged)? {
                    stacked_on.push(earlier.pin);
                    trusted.extend(earlier.start.iter().map(|(_, start)| start.commit));
                }
            }
            let start = match branch {
                Err(reason) => Err(reason.clone()),
                Ok(_) if engine.is_fork_based(pin.commit, aged)? => Err(Reason::ForkBased),
                Ok(branch) => Advanced::recognise(engine, pin.commit, branch.head, &trusted)?
                    .map(|start| (branch, start))
                    .ok_or(Reason::HeadMoved),
            };
            candidates.push(Candidate {
                pin,
                start,
                stacked_on,
                behind: false,
            });
        }
        Ok(candidates)
    }

    fn items(
        &self,
        engine: &Engine,
        retiring: &[Pin],
        candidates: &[Candidate],
        vetoed: &HashMap<PinName, Reason>,
    ) -> Result<Vec<Item>> {
        let veto = |pin: &Pin| vetoed.get(&pin.name()).cloned().map(Action::Leave);
        let mut items: Vec<_> = (retiring.iter())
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
        // A stack moves as one, or the child would bring its parent's old commit back.
        let parents: Vec<_> = (earlier.iter())
            .filter(|item| candidate.stacked_on.contains(&&item.pin))
            .filter_map(|item| match &item.action {
                Action::Repin(repin) => Some((item.pin.name(), repin.to)),
                _ => None,
            })
            .collect();
        let wanted = candidate.behind || !parents.is_empty();
        let (branch, mut advanced) = match candidate.start.clone() {
            Ok(start) => start,
            Err(reason) => return Ok(wanted.then_some(Action::Leave(reason))),
        };
        let aged = &self.aged;
        // The nearest parent first: it holds the others.
        let merges = (parents.iter().rev())
            .map(|(_, commit)| (*commit, commit.short()))
            .chain(
                candidate
                    .behind
                    .then(|| (aged.commit, aged.tag.to_string())),
            );
        for (commit, what) in merges {
            let message = format!("Merge {what} into {}", branch.name);
            if let Err(files) = advanced.merge(engine, commit, &message)? {
                return Ok(Some(Action::Leave(Reason::Conflict(files))));
            }
        }
        // One that already holds the aged tag is kept for the trial, which says why it fails.
        let moves = advanced.commit != candidate.pin.commit;
        Ok((moves || wanted).then(|| {
            Action::Repin(Repin {
                branch: branch.clone(),
                to: advanced.commit,
                resolved: advanced.resolved,
                stands_on: parents.into_iter().map(|(name, _)| name).collect(),
            })
        }))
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
