//! Which commits a pin adds to upstream.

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
}
