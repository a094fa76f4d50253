//! Which pins of a set stand on which others. The audit, the table of changes and the plan all read
//! this one graph.

use std::collections::HashMap;
use std::rc::Rc;

use super::Facts;
use super::history::{Commits, History};
use crate::engine::{Engine, Stack};
use crate::error::Result;
use crate::model::{CommitId, Pin};

/// How many merges back a repinned parent is still recognised.
const MAX_MERGES: usize = 50;

/// A pin that ships, and the other pins whose commits it holds.
pub struct Stacked<'a> {
    pub pin: &'a Pin,
    pub carries: Vec<Carried<'a>>,
}

pub struct Carried<'a> {
    pub pin: &'a Pin,
    /// The latest commit of that pin's pull request that the carrier holds.
    pub at: CommitId,
    pub listed_earlier: bool,
}

/// Each pin that contains another, as that one is pinned or as it was before its latest merges.
pub fn stacks(engine: &Engine, facts: &Facts) -> Result<Vec<Stack>> {
    let (pins, before) = (&facts.set.pins.pins, facts.baseline_pins());
    let ends = (facts.aged.commit, facts.upstream_head());
    let question = (pins, before, &facts.pulls, &facts.allowed, ends);
    let stacks = engine.memo.get_or("stacks", &question, || {
        let history = History::new(engine, facts);
        let mut stacks = Vec::new();
        for Stacked { pin, carries } in history.stacks(pins, before)? {
            let commits = history.beyond_upstream(pin.commit)?;
            let (mut on, mut behind) = (Vec::new(), Vec::new());
            for Carried { pin: other, at, .. } in carries {
                if commits.has(other.commit) {
                    on.push(other.name());
                } else if history.before_merges(other.commit)?.contains(&at)
                    && !history.beyond_upstream(other.commit)?.has(pin.commit)
                {
                    on.push(other.name());
                    behind.push(other.name());
                }
            }
            let pin = pin.name();
            stacks.extend((!on.is_empty()).then_some(Stack { pin, on, behind }));
        }
        Ok(stacks)
    })?;
    Ok(stacks.to_vec())
}

impl History<'_> {
    /// The pins of `set` that ship and are at hand. `before` shows where they were pinned earlier,
    /// which a force-push may have taken out of their pull requests.
    pub fn stacks<'p>(&self, set: &'p [Pin], before: &[Pin]) -> Result<Vec<Stacked<'p>>> {
        let mut pins = Vec::new();
        for pin in set {
            if self.facts.ships(pin) && self.has(pin)? {
                pins.push((pin, self.beyond_upstream(pin.commit)?));
            }
        }
        let owners = self.owners(&pins, before)?;
        let mut stacks = Vec::new();
        for (index, &(pin, ref commits)) in pins.iter().enumerate() {
            let mut latest = HashMap::new();
            for commit in &commits.latest_first {
                if let Some(&owner) = owners.get(commit) {
                    latest.entry(owner).or_insert(*commit);
                }
            }
            let others = pins.iter().enumerate();
            let carries = others.filter_map(|(place, &(other, _))| {
                let pinned = commits.has(other.commit).then_some(other.commit);
                let at = latest.get(&place).copied().or(pinned)?;
                // Of two entries at one commit, only the later carries the earlier.
                let twin_to_come = other.commit == pin.commit && place > index;
                (!other.same_pr(pin) && !twin_to_come).then_some(Carried {
                    pin: other,
                    at,
                    listed_earlier: place < index,
                })
            });
            stacks.push(Stacked {
                pin,
                carries: carries.collect(),
            });
        }
        Ok(stacks)
    }

    /// The place in `pins` of the pull request that each commit belongs to.
    ///
    /// A commit that several pins hold belongs to the first listed, unless that one stands on
    /// another: it builds on that pin's last commit that is no merge, or its pull request's base
    /// has the commit.
    fn owners(
        &self,
        pins: &[(&Pin, Rc<Commits>)],
        before: &[Pin],
    ) -> Result<HashMap<CommitId, usize>> {
        let mut owners = HashMap::new();
        let mut work_ends = Vec::new();
        for (pin, _) in pins {
            work_ends.push(self.before_merges(pin.commit)?.pop().unwrap_or(pin.commit));
        }
        for (place, (pin, _)) in pins.iter().enumerate() {
            // What two such pins share is the fork's branch, which is neither's.
            if self.is_fork_based(pin)? {
                continue;
            }
            let pull = self.facts.pull(pin);
            let old = before.iter().filter(|old| old.same_pr(pin));
            let heads = old.map(|old| old.commit).chain(pull.map(|pull| pull.head));
            let base = pull.map(|pull| self.beyond_upstream(pull.base));
            let base = base.transpose()?.unwrap_or_default();
            for head in heads.chain([pin.commit]) {
                let version = self.beyond_upstream(head)?;
                let is_beneath = |&((other, theirs), &end): &(&(&Pin, Rc<Commits>), &CommitId)| {
                    let builds_on = version.has(end) && !theirs.has(work_ends[place]);
                    (version.has(other.commit) || builds_on) && !theirs.has(pin.commit)
                };
                let beneath = pins.iter().zip(&work_ends).filter(is_beneath);
                let beneath: Vec<_> = beneath.map(|((_, theirs), _)| theirs).collect();
                for &commit in &version.latest_first {
                    if !base.has(commit) && !beneath.iter().any(|theirs| theirs.has(commit)) {
                        owners.entry(commit).or_insert(place);
                    }
                }
            }
        }
        Ok(owners)
    }

    /// What a branch held before each of the merges that it ends in, latest first.
    fn before_merges(&self, mut commit: CommitId) -> Result<Vec<CommitId>> {
        let mut versions = Vec::new();
        while versions.len() < MAX_MERGES
            && let [first, _] = self.objects.commit(commit)?.parents[..]
        {
            versions.push(first);
            commit = first;
        }
        Ok(versions)
    }
}
