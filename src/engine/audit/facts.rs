//! Everything that the audit needs to be told, so that it can run with no network.

use serde::{Deserialize, Serialize};

use crate::config::Accepted;
use crate::model::{Base, CarryBranch, CommitId, Pin, PinSet, PrNumber, RepoName};
use crate::pinfile::Manifest;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub set: Entries,
    /// The set that this one replaces.
    pub baseline: Option<Entries>,
    /// The whole allow list, the fork and its upstream included. `None` allows any repository.
    pub allowed: Option<Vec<RepoName>>,
    /// The part of it that the configuration lists.
    pub configured_allow: Vec<RepoName>,
    pub upstream: Option<RepoName>,
    /// What the nightly would build on now.
    pub aged: Base,
    /// The candidates whose commits are at hand, oldest first.
    pub tags: Vec<Base>,
    /// The head of upstream's default branch, if it is at hand.
    pub tip: Option<CommitId>,
    /// The pull requests of both sets that exist, from allowed repositories. `None` offline.
    pub pulls: Option<Vec<PullFacts>>,
    /// The paths of the modelled release scripts that the change edits.
    pub scripts_changed: Vec<String>,
    pub accept: Vec<Accepted>,
}

/// A pin file, and the manifest from the same commit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entries {
    pub pins: PinSet,
    pub manifest: Option<Manifest>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullFacts {
    pub repo: RepoName,
    pub number: PrNumber,
    pub state: PullState,
    /// Fetched with its history, like `base`.
    pub head: CommitId,
    /// The commit of its base branch that GitHub compares it with.
    pub base: CommitId,
    /// If it carries another pull request.
    pub carry: Option<CarryBranch>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PullState {
    Open,
    /// Closed without being merged.
    Closed,
    /// With the commit that put it on its base branch, which need not be at hand.
    Merged(Option<CommitId>),
}

impl Facts {
    pub fn allows(&self, pin: &Pin) -> bool {
        allows(self.allowed.as_deref(), &pin.repo)
    }

    pub fn pull(&self, pin: &Pin) -> Option<&PullFacts> {
        let mut pulls = self.pulls.iter().flatten();
        pulls.find(|pull| pin.is_of(&pull.repo, pull.number))
    }

    /// The pull request that the pin's own carries.
    pub(super) fn original(&self, pin: &Pin) -> Option<(&CarryBranch, &PullFacts)> {
        let carry = self.pull(pin)?.carry.as_ref()?;
        let mut pulls = self.pulls.iter().flatten();
        Some((
            carry,
            pulls.find(|pull| pull.repo == carry.repo && pull.number == carry.number)?,
        ))
    }

    /// Empty without a baseline.
    pub(super) fn baseline_pins(&self) -> &[Pin] {
        self.baseline.as_ref().map_or(&[], |set| &set.pins.pins)
    }

    /// Whether the nightly merges this entry.
    pub fn ships(&self, pin: &Pin) -> bool {
        let open = |pull: &PullFacts| pull.state == PullState::Open;
        self.allows(pin) && (pin.required || self.pull(pin).is_none_or(open))
    }

    /// A pull request merged within the fork has not reached upstream.
    pub(super) fn merged_upstream(&self, pin: &Pin) -> bool {
        let original = self.original(pin).map(|(_, original)| original);
        self.pull(pin).into_iter().chain(original).any(|pull| {
            self.upstream.as_ref().is_none_or(|repo| *repo == pull.repo)
                && matches!(pull.state, PullState::Merged(_))
        })
    }

    pub(super) fn newest(&self) -> &Base {
        self.tags.last().unwrap_or(&self.aged)
    }

    /// The furthest that upstream is known to have come.
    pub(super) fn upstream_head(&self) -> CommitId {
        self.tip.unwrap_or(self.newest().commit)
    }
}

/// With no list, any repository is allowed.
pub fn allows(allowed: Option<&[RepoName]>, repo: &RepoName) -> bool {
    allowed.is_none_or(|allowed| allowed.contains(repo))
}
