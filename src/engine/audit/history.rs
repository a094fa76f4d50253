//! Which commits a pin adds to upstream, and which of them belong to other pins.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Facts;
use crate::engine::Engine;
use crate::error::Result;
use crate::git::Objects;
use crate::model::{CommitId, Pin};

pub struct History<'a> {
    pub engine: &'a Engine,
    pub objects: &'a Objects,
    pub facts: &'a Facts,
    /// One walk for each commit answers what would otherwise take one for each pair of pins.
    walked: RefCell<HashMap<CommitId, Rc<Commits>>>,
}

#[derive(Default)]
pub struct Commits {
    pub latest_first: Vec<CommitId>,
    all: HashSet<CommitId>,
}

impl Commits {
    pub fn has(&self, commit: CommitId) -> bool {
        self.all.contains(&commit)
    }
}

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

impl<'a> History<'a> {
    pub fn new(engine: &'a Engine, facts: &'a Facts) -> Self {
        Self {
            engine,
            objects: &engine.objects,
            facts,
            walked: RefCell::default(),
        }
    }

    /// An entry off the allow list is not looked at, even if its commit happens to be here.
    pub fn has(&self, pin: &Pin) -> Result<bool> {
        Ok(self.facts.allows(pin) && self.objects.has_commit(pin.commit)?)
    }

    /// Like `Objects::contains`. A head at hand has its whole history, so no absent commit.
    pub fn contains(&self, head: CommitId, commit: CommitId) -> Result<bool> {
        Ok(self.objects.has_commit(commit)? && self.objects.contains(head, commit)?)
    }

    pub fn is_fork_based(&self, pin: &Pin) -> Result<bool> {
        self.engine
            .is_fork_based(pin.commit, self.facts.aged.commit)
    }

    /// The commits of `head` that upstream lacks; none if `head` is not at hand.
    pub fn beyond_upstream(&self, head: CommitId) -> Result<Rc<Commits>> {
        if let Some(known) = self.walked.borrow().get(&head) {
            return Ok(Rc::clone(known));
        }
        let mut commits = Commits::default();
        if self.objects.has_commit(head)? {
            let upstream = [self.facts.aged.commit, self.facts.upstream_head()];
            commits.latest_first = self.objects.commits_only_in(head, &upstream)?;
            commits.all.extend(&commits.latest_first);
        }
        let commits = Rc::new(commits);
        self.walked.borrow_mut().insert(head, Rc::clone(&commits));
        Ok(commits)
    }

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
    /// another: it contains that pin, or its pull request's base has the commit.
    fn owners(
        &self,
        pins: &[(&Pin, Rc<Commits>)],
        before: &[Pin],
    ) -> Result<HashMap<CommitId, usize>> {
        let mut owners = HashMap::new();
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
                let beneath: Vec<_> = (pins.iter())
                    .filter(|(other, theirs)| version.has(other.commit) && !theirs.has(pin.commit))
                    .map(|(_, theirs)| theirs)
                    .collect();
                for &commit in &version.latest_first {
                    if !base.has(commit) && !beneath.iter().any(|theirs| theirs.has(commit)) {
                        owners.entry(commit).or_insert(place);
                    }
                }
            }
        }
        Ok(owners)
    }
}
