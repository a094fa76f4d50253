//! What mending must know of GitHub: the pins that the default branch lists, upstream's tags, the
//! pins' branches, and the repins that wait on them.

mod carries;

use std::collections::{BTreeMap, HashMap};

use super::acceptances;
use crate::collect::{DefaultBranch, EditedSet, PublishedTags, Snapshot, Source};
use crate::decide::{Action, Branch, Due, Obstacle, Step};
use crate::engine::Rules;
use crate::engine::audit::{AuditRow, NOT_IN_PR};
use crate::engine::draft::{BranchAdvance, ForkPoint, MergesOnBranches, Proof, Proving};
use crate::error::{ErrorKind, Result};
use crate::github::Pull;
use crate::model::{CommitId, Pin, PinSource, PrNumber, RepoName, TagName};
use carries::follow_carries;

#[derive(Clone)]
pub struct ForkState {
    pub default_branch: DefaultBranch,
    pub(super) upstream: Option<RepoName>,
    pub(super) tags: PublishedTags,
    pub(super) rules: Rules,
    /// The pins that the default branch ships.
    pub(super) listed: Vec<Pin>,
    /// The other pins that a merge may bring in, at each commit that counts as theirs.
    pub(super) mergeable: Vec<Pin>,
    pub(super) acceptances: Vec<(CommitId, CommitId)>,
    pulls: Vec<PinnedPull>,
    pending: Vec<PendingRepin>,
    /// The listed pins whose commits a force-push has taken out of their pull requests.
    lost: Vec<Pin>,
}

#[derive(Clone)]
pub(super) struct PinnedPull {
    pub pin: Pin,
    /// The number of the fork's pull request that carries it. The other fields are then that one's.
    pub carry: Option<PrNumber>,
    pub pull: Pull,
    /// By git where pinset may push, and otherwise by the API.
    pub head: CommitId,
    /// Its owner is in `repin.owners`.
    pub is_own: bool,
    pub branch: Result<Branch, Obstacle>,
}

/// Merges that are on a pin's branch and not yet in the set. Each is routine or was accepted.
#[derive(Clone)]
pub struct PendingRepin {
    pin: Pin,
    pub to: CommitId,
    pub proof: Proof,
    /// The tag that must age before the set may name it.
    pub waits_for: Option<TagName>,
}

impl ForkState {
    /// `set` is the one being mended, which need not be the default branch's.
    pub async fn read(source: &Source, set: &Snapshot) -> Result<Self> {
        let default_branch = DefaultBranch::read(source, set.fork()?).await?;
        let listed_set = default_branch.set(source, set, false).await?;
        let listed = listed_set.iter().flat_map(Snapshot::shipping_pins);
        let listed: Vec<_> = listed.cloned().collect();
        let mut pins = listed.clone();
        let is_other = |pin: &&Pin| !listed.iter().any(|listed| listed.is_same(pin));
        pins.extend(set.shipping_pins().filter(is_other).cloned());
        // A clone's user chooses the configuration. Anywhere else, the default branch's holds.
        let configured = listed_set.as_ref().filter(|_| source.clone.is_none());
        let owners = &configured.unwrap_or(set).config.repin.owners;
        let mut pulls = read_pulls(source, &default_branch, owners, &pins).await?;
        follow_carries(source, &default_branch.repo, &pins, &mut pulls).await?;
        let mut lost = Vec::new();
        for pin in &listed {
            if let Some(home) = pulls
                .iter()
                .find(|pull| pull.pin.same_pr(pin) && pull.carry.is_none())
                && !source.contains(home.head, pin.commit).await?
            {
                lost.push(pin.clone());
            }
        }
        let mut state = Self {
            pulls,
            lost,
            tags: PublishedTags::read(source, set).await?,
            upstream: set.meta.upstream.clone(),
            rules: set.rules(),
            mergeable: listed.clone(),
            listed,
            default_branch,
            acceptances: Vec::new(),
            pending: Vec::new(),
        };
        if source.clone.is_some() {
            state.add_clones_pins(source, &pins).await?;
        }
        state.find_pending(source, &pins).await?;
        Ok(state)
    }

    /// `None` offline, and in a clone whose origin is not on GitHub.
    pub async fn read_if_online(source: &Source, set: &Snapshot) -> Result<Option<Self>> {
        if !source.is_online() || set.meta.repo.is_none() {
            return Ok(None);
        }
        Self::read(source, set).await.map(Some)
    }

    /// A clone's user answers for the commits that its pin file names, once they are pushed.
    async fn add_clones_pins(&mut self, source: &Source, pins: &[Pin]) -> Result<()> {
        for pin in pins.iter().skip(self.listed.len()) {
            if let Some(PinnedPull { head, .. }) = self.find(pin)
                && source.contains(*head, pin.commit).await?
            {
                self.mergeable.push(pin.clone());
            }
        }
        Ok(())
    }

    async fn find_pending(&mut self, source: &Source, pins: &[Pin]) -> Result<()> {
        let moved = |pin: &Pin| {
            let pull = self
                .find(pin)
                .filter(|pull| pull.is_own && pull.head != pin.commit)?;
            Some(BranchAdvance {
                pin: pin.clone(),
                to: pull.head,
            })
        };
        let moved: Vec<_> = pins.iter().filter_map(moved).collect();
        if moved.is_empty() {
            return Ok(());
        }
        let advances = source.engine.ask(MergesOnBranches(moved)).await?;
        let commits: Vec<_> = advances.iter().map(|advance| advance.to).collect();
        self.acceptances = acceptances::find(source, &self.default_branch.repo, &commits).await?;
        let proving = self.proving(advances.clone(), false);
        let (proofs, _) = source.engine.perform(&self.rules, proving).await?;
        for (BranchAdvance { pin, to }, proof) in advances.into_iter().zip(proofs) {
            if let Some(proof) = proof.ok().filter(|proof| !proof.is_unreviewed) {
                if self.mergeable.iter().any(|known| known.is_same(&pin)) {
                    self.mergeable.push(pin.at(to));
                }
                let waits_for = self.young_tag(source, &pin, to).await?;
                self.pending.push(PendingRepin {
                    pin,
                    to,
                    proof,
                    waits_for,
                });
            }
        }
        Ok(())
    }

    /// The latest commit of upstream that `commit` has.
    pub(super) async fn footing(
        &self,
        source: &Source,
        commit: CommitId,
    ) -> Result<Option<CommitId>> {
        let newest = self.tags.candidates.last().or(self.tags.aged.as_ref());
        match self.tags.tip.or(newest.map(|tag| tag.commit)) {
            Some(upstream) => source.engine.ask(ForkPoint(commit, upstream)).await,
            None => Ok(None),
        }
    }

    /// The first tag that has all of upstream that `to` adds to `pin`, if that tag has not aged.
    async fn young_tag(&self, source: &Source, pin: &Pin, to: CommitId) -> Result<Option<TagName>> {
        let PublishedTags {
            aged, candidates, ..
        } = &self.tags;
        let young = candidates
            .iter()
            .rev()
            .take_while(|tag| Some(*tag) != aged.as_ref());
        let young: Vec<_> = young.collect();
        let Some(footing) = self
            .footing(source, to)
            .await?
            .filter(|_| !young.is_empty())
        else {
            return Ok(None);
        };
        for known in aged
            .iter()
            .map(|aged| aged.commit)
            .chain([pin.commit])
            .collect::<Vec<_>>()
        {
            if source.contains(known, footing).await? {
                return Ok(None);
            }
        }
        for tag in young.iter().rev() {
            if source.contains(tag.commit, footing).await? {
                return Ok(Some(tag.tag.clone()));
            }
        }
        Ok(young.first().map(|newest| newest.tag.clone()))
    }

    /// The tag that the pin's latest pending repin waits for.
    pub fn waits_for(&self, pin: &Pin) -> Option<&TagName> {
        self.pending(pin)?.waits_for.as_ref()
    }

    /// As if no repin that waits for a tag had been pushed.
    pub(super) fn without_waiting(&self) -> Self {
        let mut state = self.clone();
        state.pending.retain(|pending| pending.waits_for.is_none());
        state
    }

    /// The entry of the open pull request that carries `pin`, at the same commit.
    pub fn carry_of(&self, pin: &Pin) -> Option<Pin> {
        Some(Pin {
            repo: self.default_branch.repo.clone(),
            source: PinSource::Pull(self.find(pin)?.carry?),
            has_namesake: false,
            ..pin.clone()
        })
    }

    pub fn has_lost(&self, pin: &Pin) -> bool {
        self.lost.iter().any(|lost| lost.is_same(pin))
    }

    /// The steps of the set's plan. A listed commit that has left its pull request is to be carried,
    /// which takes the form of a merge of tonight's tag.
    pub fn steps_of(&self, set: &EditedSet) -> Vec<Step> {
        let plan = &set.report.plan;
        let is_lost = |row: &&AuditRow| row.rule == NOT_IN_PR && row.accepted.is_none();
        let pins = set
            .report
            .audit
            .iter()
            .filter(is_lost)
            .filter_map(|row| set.snapshot.shipping(row.pin.as_ref()?));
        let is_seen_to = |pin: &Pin| {
            plan.now()
                .any(|step| step.is_about(&pin.name()) && (step.mends() || step.edits_the_set()))
        };
        let carries = pins
            .filter(|pin| self.has_lost(pin) && !is_seen_to(pin))
            .map(|pin| Step {
                pin: Some(pin.name()),
                due: Due::Tonight,
                action: Action::Merge {
                    pins: Vec::new(),
                    tag: plan.tag.clone(),
                },
            });
        carries.chain(plan.steps.iter().cloned()).collect()
    }

    /// A merge may bring in upstream's releases or, with `any_tag`, any of its commits.
    pub(super) fn proving(&self, advances: Vec<BranchAdvance>, any_tag: bool) -> Proving {
        let PublishedTags {
            aged,
            candidates,
            tip,
            ..
        } = &self.tags;
        let releases: Vec<_> = aged
            .iter()
            .chain(candidates)
            .map(|base| base.commit)
            .collect();
        let published: Vec<_> = tip.iter().chain(&releases).copied().collect();
        Proving {
            advances,
            upstream: if any_tag { published.clone() } else { releases },
            pins: self.mergeable.clone(),
            acceptances: self.acceptances.clone(),
            published,
        }
    }

    fn find(&self, pin: &Pin) -> Option<&PinnedPull> {
        self.pulls.iter().find(|pull| pull.pin.same_pr(pin))
    }

    pub(super) fn pull(&self, pin: &Pin) -> Option<&Pull> {
        self.find(pin).map(|found| &found.pull)
    }

    /// The branch of `pin`, if pinset may push to it.
    pub fn branch(&self, pin: &Pin) -> Result<Branch, Obstacle> {
        self.find(pin).ok_or(Obstacle::NoBranch)?.branch.clone()
    }

    /// The latest. What its author has pushed on top of it since does not undo it.
    pub fn pending(&self, pin: &Pin) -> Option<&PendingRepin> {
        self.pending
            .iter()
            .rfind(|pending| pending.pin.is_same(pin))
    }

    /// The head that the default branch's reviewers have seen, if it lists the pull request.
    pub fn reviewed_head(&self, pin: &Pin) -> Option<CommitId> {
        let listed = self.listed.iter().find(|listed| listed.same_pr(pin))?;
        Some(
            self.pending(listed)
                .map_or(listed.commit, |pending| pending.to),
        )
    }

    /// A lagging API may not show a pull request, whose repin then seems to be gone.
    pub(super) fn knows_every_pull(&self) -> bool {
        self.listed.iter().all(|pin| self.find(pin).is_some())
    }

    /// Plans on as if `commit` had been pushed to the branch of `pin`.
    pub fn assume_pushed(&mut self, pin: &Pin, commit: CommitId) {
        for pull in self.pulls.iter_mut().filter(|pull| pull.pin.same_pr(pin)) {
            pull.branch
                .iter_mut()
                .for_each(|branch| branch.head = commit);
        }
        if self.mergeable.iter().any(|known| known.same_pr(pin)) {
            self.mergeable.push(pin.at(commit));
        }
    }
}

async fn read_pulls(
    source: &Source,
    default_branch: &DefaultBranch,
    owners: &[String],
    pins: &[Pin],
) -> Result<Vec<PinnedPull>> {
    let (online, fork) = (source.online("pushing")?, &default_branch.repo);
    let is_owner = |repo: &RepoName| match owners {
        [] => fork.owner().eq_ignore_ascii_case(repo.owner()),
        owners => owners
            .iter()
            .any(|owner| owner.eq_ignore_ascii_case(repo.owner())),
    };
    let mut pulls = Vec::<PinnedPull>::new();
    for pin in pins {
        if !pulls.iter().any(|known| known.pin.same_pr(pin))
            && let Some(number) = pin.pull()
            && let Some(pull) = online.pull(&pin.repo, number).await?
        {
            let (head, name) = (pull.head.sha, pull.head.branch.clone());
            let repo = pull.head.repo.as_ref().map(|repo| repo.name.clone());
            let is_own = repo.as_ref().is_some_and(is_owner);
            let branch = match repo.filter(|_| pull.is_open()) {
                None => Err(Obstacle::NoBranch),
                Some(repo) if !is_own => Err(Obstacle::StrangersBranch(repo)),
                Some(repo) if repo == *fork && name == default_branch.name => {
                    Err(Obstacle::DefaultBranch)
                }
                Some(repo) => Ok(Branch { repo, name, head }),
            };
            pulls.push(PinnedPull {
                pin: pin.clone(),
                carry: None,
                pull,
                head,
                is_own,
                branch,
            });
        }
    }

    let mut names = HashMap::<_, Vec<_>>::new();
    for branch in pulls.iter().flat_map(|pull| &pull.branch) {
        names
            .entry(branch.repo.clone())
            .or_default()
            .push(branch.full_name());
    }
    for (repo, names) in names {
        let heads = match fetch_heads(source, &repo, &names).await {
            Err(error) if repo != *fork && error.kind != ErrorKind::Damaged => None,
            heads => Some(heads?),
        };
        for pull in &mut pulls {
            if let Ok(branch) = &mut pull.branch
                && branch.repo == repo
            {
                match heads.as_ref().map(|heads| heads.get(&branch.full_name())) {
                    Some(Some(&head)) => (pull.head, branch.head) = (head, head),
                    Some(None) => pull.branch = Err(Obstacle::NoBranch),
                    // The push is made only if the branch is where the API has it.
                    None => {}
                }
                if repo != *fork && online.github.is_app() {
                    pull.branch = Err(Obstacle::OutOfReach(repo.clone()));
                }
            }
        }
    }
    Ok(pulls)
}

async fn fetch_heads(
    source: &Source,
    repo: &RepoName,
    names: &[String],
) -> Result<BTreeMap<String, CommitId>> {
    let (mirror, remote) = (&source.mirror, source.fresh_remote().await?);
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let heads = mirror.remote_refs(&remote, repo, &names).await?;
    mirror
        .fetch_all(&remote, repo, &Vec::from_iter(heads.values().copied()))
        .await?;
    Ok(heads)
}
