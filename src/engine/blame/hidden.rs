//! A refused pin is left out of the mix, so a changed pin could collide with it unseen.

use std::collections::BTreeSet;

use super::Tracer;
use crate::engine::{HiddenCollision, Merge, MixEntry, Simulation, Standing};
use crate::error::Result;
use crate::model::{Base, CommitId, Pin};

/// What came of merging two pins onto a tag.
struct Trial {
    collisions: BTreeSet<String>,
    /// The changed pin brings the very upstream commits that broke the other, in a file of its own.
    incomplete: bool,
}

impl Tracer<'_> {
    pub(super) fn find_hidden_collisions(&self, simulation: &mut Simulation) -> Result<()> {
        let (Some(baseline), Some(first)) = (&self.request.baseline, self.request.bases.first())
        else {
            return Ok(());
        };
        let is_changed = |entry: &MixEntry| {
            !baseline
                .iter()
                .any(|old| !old.skipped && old.pin.commit == entry.pin.commit)
        };
        let (mut left_out, mut changed) = (Vec::new(), Vec::new());
        for (index, entry) in self
            .request
            .entries
            .iter()
            .enumerate()
            .filter(|(_, entry)| !entry.skipped)
        {
            let ever_merged = simulation
                .tags
                .iter()
                .filter_map(|tag| tag.pins.get(index))
                .any(|pin| pin.merge.in_mix());
            match (is_changed(entry), ever_merged) {
                (true, true) => changed.push((index, &entry.pin)),
                // A repin that is still refused can be inherited, so it can hide a collision too.
                (_, false) if baseline.iter().any(|old| old.pin.same_pr(&entry.pin)) => {
                    left_out.push((index, &entry.pin));
                }
                _ => {}
            }
        }
        if changed.is_empty() {
            return Ok(());
        }
        for (refused_index, refused) in left_out {
            let base = self.last_tag_that_merges(first, refused)?;
            let mut untried = Vec::new();
            for &(index, pin) in &changed {
                let Some(base) = &base else {
                    untried.push(pin.name().to_string());
                    continue;
                };
                let attempt = |commit| {
                    self.try_pair(
                        base.commit,
                        first.commit,
                        commit,
                        refused.commit,
                        index < refused_index,
                    )
                };
                let trial = attempt(pin.commit)?;
                if trial.incomplete {
                    untried.push(pin.name().to_string());
                }
                if trial.collisions.is_empty() {
                    continue;
                }
                // Its own earlier commit, or a pin that it is stacked on, may collide there too.
                let mut before = BTreeSet::new();
                for old in baseline
                    .iter()
                    .filter(|old| !old.skipped)
                    .map(|old| &old.pin)
                {
                    if old.same_pr(pin)
                        || self
                            .engine
                            .is_stacked_on(pin.commit, old.commit, first.commit)?
                    {
                        before.extend(attempt(old.commit)?.collisions);
                    }
                }
                let inherited = trial.collisions.is_subset(&before);
                simulation.hidden_collisions.push(HiddenCollision {
                    pin: pin.name(),
                    with: refused.name(),
                    tag: base.tag.clone(),
                    files: trial.collisions.into_iter().collect(),
                    standing: if inherited {
                        Standing::Inherited
                    } else {
                        Standing::New
                    },
                });
            }
            if !untried.is_empty() {
                simulation.not_covered.push(format!(
                    "{} with the refused {}: no tag was found on which they can be tried together in full",
                    untried.join(", "),
                    refused.name()
                ));
            }
        }
        Ok(())
    }

    fn last_tag_that_merges(&self, start: &Base, pin: &Pin) -> Result<Option<Base>> {
        if self.engine.is_fork_based(pin.commit, start.commit)? {
            return Ok(None);
        }
        self.latest_tag(start, |base| {
            Ok(self
                .alone(base.commit, pin.commit)?
                .map(|_| vec![pin.commit]))
        })
    }

    /// Merges `changed` and `refused` onto the old tag `base`. `changed` may stand on a later
    /// upstream, so its fork point from `today` is merged in its place as a control.
    fn try_pair(
        &self,
        base: CommitId,
        today: CommitId,
        changed: CommitId,
        refused: CommitId,
        changed_first: bool,
    ) -> Result<Trial> {
        let engine = self.engine;
        let refused_files = |one: CommitId| -> Result<Option<BTreeSet<String>>> {
            let order = if changed_first {
                [one, refused]
            } else {
                [refused, one]
            };
            Ok(match engine.mix(base, &order)?.steps.as_slice() {
                [first, second] if first.merge != Merge::Refused => {
                    Some(second.refused_paths().map(str::to_owned).collect())
                }
                _ => None,
            })
        };
        let untried = Trial {
            collisions: BTreeSet::new(),
            incomplete: true,
        };
        let Some(fork_point) = engine.fork_point(changed, today)? else {
            return Ok(untried);
        };
        if self.alone(base, changed)?.is_some() {
            return Ok(untried);
        }
        let (Some(pair), Some(control)) = (refused_files(changed)?, refused_files(fork_point)?)
        else {
            return Ok(untried);
        };
        let own = &engine.contract(changed, today)?.changes;
        Ok(Trial {
            collisions: pair.difference(&control).cloned().collect(),
            incomplete: own
                .iter()
                .any(|change| control.contains(&change.path.to_string())),
        })
    }
}
