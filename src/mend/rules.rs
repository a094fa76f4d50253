//! The rules that every push to a pin's branch obeys. `docs/fixing.md` lists them.

use serde::{Deserialize, Serialize};

use super::ForkState;
use crate::collect::Source;
use crate::decide::{Branch, Obstacle};
use crate::engine::draft::{BranchAdvance, Flaw, MergeSource, Proof, Recut, Resolution};
use crate::error::{Error, Result};
use crate::model::{CommitId, Pin, PinName};

/// One or more merges on top of a pin's branch, or a recut of it with any merges on that. A clone stores those that are not pushed yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mend {
    /// As the set has it.
    pub pin: Pin,
    /// The head that was reviewed: the pinned commit, or a repin of it that waits on its branch.
    pub start: CommitId,
    pub commit: CommitId,
    pub sources: Vec<MergeSource>,
    pub resolutions: Vec<Resolution>,
    /// The commit that the recut made, if it begins with one.
    #[serde(default)]
    pub recut: Option<CommitId>,
    /// A person was told that it would go to a new pull request.
    #[serde(default)]
    pub may_carry: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Approval {
    /// Nobody has looked, so each merge must be the nightly's own, with nothing lost.
    Routine,
    Person {
        name: String,
        /// They named the tag, which may then be any of upstream's commits.
        chose_tag: bool,
    },
}

/// Where a mend can go.
#[derive(Clone)]
pub enum Route {
    /// To the pin's branch, as a fast-forward.
    Branch,
    /// Only to a new pull request of the fork, for this reason.
    Carry(Obstacle),
    Refused(Obstacle),
}

impl ForkState {
    /// Where `mend` could go, if this state were still the fresh one.
    pub async fn route(&self, source: &Source, mend: &Mend, approval: &Approval) -> Result<Route> {
        Ok(self.clear(source, mend, approval).await?.0)
    }

    /// What would stop its push.
    pub async fn obstacle(
        &self,
        source: &Source,
        mend: &Mend,
        approval: &Approval,
    ) -> Result<Option<Obstacle>> {
        Ok(match self.route(source, mend, approval).await? {
            Route::Carry(obstacle) if !mend.may_carry => Some(obstacle),
            Route::Refused(obstacle) => Some(obstacle),
            _ => None,
        })
    }

    /// As far as the pin's branch alone can tell.
    async fn route_by_branch(&self, source: &Source, mend: &Mend) -> Result<Route> {
        let head = match self.branch(&mend.pin) {
            Ok(branch) => branch.head,
            // A lagging API may not show a pull request that is there.
            Err(obstacle) if self.pull(&mend.pin).is_none() => return Ok(Route::Refused(obstacle)),
            Err(obstacle) => return Ok(Route::Carry(obstacle)),
        };
        // An interrupted try may have pushed it.
        Ok(
            if source.contains(head, mend.commit).await?
                || head == mend.start && mend.recut.is_none()
            {
                Route::Branch
            } else if let Some(carry) = self.carry_of(&mend.pin) {
                Route::Refused(Obstacle::CarriedAlready(carry.name()))
            } else if mend.recut.is_some() {
                Route::Carry(Obstacle::NeedsRecut)
            } else if self.has_lost(&mend.pin) {
                Route::Carry(Obstacle::HeadMoved)
            } else {
                Route::Refused(Obstacle::HeadMoved)
            },
        )
    }

    /// The proof is of the mend's own merges.
    pub(super) async fn clear(
        &self,
        source: &Source,
        mend: &Mend,
        approval: &Approval,
    ) -> Result<(Route, Proof)> {
        let refused = |obstacle| Ok((Route::Refused(obstacle), Proof::default()));
        let mut route = self.route_by_branch(source, mend).await?;
        match (&route, approval) {
            (Route::Refused(obstacle), _) | (Route::Carry(obstacle), Approval::Routine) => {
                return refused(obstacle.clone());
            }
            _ => {}
        }
        let chose_tag = matches!(
            approval,
            Approval::Person {
                chose_tag: true,
                ..
            }
        );
        if let Some(gone) = mend
            .sources
            .iter()
            .find(|named| !self.has(named, chose_tag))
        {
            return refused(self.unknown(gone));
        }

        let advances = [
            (mend.pin.commit, mend.start),
            (mend.recut.unwrap_or(mend.start), mend.commit),
        ]
        .map(|(from, to)| BranchAdvance {
            pin: mend.pin.at(from),
            to,
        });
        let proving = self.proving(advances.into(), chose_tag);
        let (proofs, _) = source.engine.perform(&self.rules, proving).await?;
        let proof = match &proofs[..] {
            [
                Ok(Proof {
                    is_unreviewed: true,
                    ..
                })
                | Err(_),
                _,
            ] => {
                return refused(Obstacle::HeadMoved);
            }
            [_, Ok(proof)] => proof.clone(),
            [_, Err(flaw)] => {
                let is_flawed = |named: &&MergeSource| *flaw == Flaw::UnknownSource(named.commit());
                let named = mend.sources.iter().find(is_flawed);
                return refused(named.map_or(Obstacle::HeadMoved, |named| self.unknown(named)));
            }
            _ => return Err(Error::bug("a mend has no proof")),
        };
        if proof.is_unreviewed && matches!(approval, Approval::Routine) {
            return refused(Obstacle::NeedsReview(Vec::new()));
        }
        if let Some(first) = proof.pins.first().filter(|_| proof.brings_work) {
            if let Some(other) = proof.pins.iter().find(|other| !self.lists(other)) {
                return refused(Obstacle::Unlisted(other.clone()));
            }
            if let (Route::Branch, Ok(branch)) = (&route, self.branch(&mend.pin))
                && self.is_open_upstream(source, &mend.pin, &branch).await?
            {
                route = Route::Carry(Obstacle::OpenUpstream(first.clone()));
            }
        }
        if let (Route::Branch, Ok(branch)) = (&route, self.branch(&mend.pin)) {
            for other in self.listed.iter().filter(|other| other.repo == branch.repo) {
                if self
                    .pull(other)
                    .is_some_and(|pull| pull.is_open() && pull.base.branch == branch.name)
                    && source.contains(mend.commit, other.commit).await?
                    && !source.contains(mend.start, other.commit).await?
                {
                    return refused(Obstacle::WouldSwallow(other.name()));
                }
            }
        }
        Ok((route, proof))
    }

    /// A listed pin's carry counts as that pin.
    fn lists(&self, name: &PinName) -> bool {
        let carries = self.listed.iter().filter_map(|pin| self.carry_of(pin));
        self.listed
            .iter()
            .cloned()
            .chain(carries)
            .any(|pin| pin.name() == *name)
    }

    /// By name. A later tag or another pin may well contain one that was withdrawn or dropped.
    fn has(&self, named: &MergeSource, chose_tag: bool) -> bool {
        match named {
            MergeSource::Recut(Recut {
                parent: Some(pin), ..
            }) => self.mergeable.iter().any(|known| known.is_same(pin)),
            MergeSource::Tag(_) | MergeSource::Recut(_)
                if chose_tag || self.tags.follow_a_branch =>
            {
                true
            }
            MergeSource::Tag(base) | MergeSource::Recut(Recut { onto: base, .. }) => {
                self.tags.candidates.contains(base)
            }
            MergeSource::Pin(pin) => self.mergeable.iter().any(|known| known.same_pr(pin)),
        }
    }

    fn unknown(&self, named: &MergeSource) -> Obstacle {
        match named {
            MergeSource::Recut(Recut {
                parent: Some(pin), ..
            }) => Obstacle::WaitsFor(pin.name()),
            MergeSource::Tag(base) | MergeSource::Recut(Recut { onto: base, .. }) => {
                Obstacle::Withdrawn(base.tag.clone())
            }
            MergeSource::Pin(pin) if self.lists(&pin.name()) => Obstacle::WaitsFor(pin.name()),
            MergeSource::Pin(pin) => Obstacle::Unlisted(pin.name()),
        }
    }

    /// The branch of one of the fork's pull requests may be that of one of upstream's too.
    async fn is_open_upstream(&self, source: &Source, pin: &Pin, branch: &Branch) -> Result<bool> {
        let fork = &self.default_branch.repo;
        if pin.repo != *fork && self.carry_of(pin).is_none() {
            return Ok(true);
        }
        let Some(upstream) = self.upstream.as_ref().filter(|upstream| *upstream != fork) else {
            return Ok(false);
        };
        let github = &source.online("pushing")?.github;
        Ok(github
            .pull_between(&branch.repo, &branch.name, upstream)
            .await?
            .is_some())
    }
}
