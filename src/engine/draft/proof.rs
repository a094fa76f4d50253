//! Proves what a branch has gained since a commit that was reviewed.
//!
//! Only the commits' parents and trees count. Authors and messages can be forged.

use serde::{Deserialize, Serialize};

use super::merge::DraftMerge;
use crate::engine::{Engine, EngineCall};
use crate::error::Result;
use crate::model::{CommitId, Pin, PinName};

/// How far a branch is followed back.
const MAX_MERGES: usize = 50;

/// The one file of the commit that records an acceptance.
pub const ACCEPTANCE_FILE: &str = "acceptance.json";

/// A merge, and its parents.
type MergeCommit = (CommitId, [CommitId; 2]);

/// A resolved file, and the rules or other means that resolved it.
pub type Resolution = (String, Vec<String>);

/// A person's approval of the merges from `start` to `commit`. It is stored in the fork.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    pub start: CommitId,
    pub commit: CommitId,
    /// Only ever shown. What counts is that its writer could push to the fork.
    pub by: String,
    pub resolutions: Vec<Resolution>,
    /// `commit` does not descend from `start`, but is its work cut again on a tag.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_recut: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BranchAdvance {
    /// At the commit that was reviewed.
    pub pin: Pin,
    pub to: CommitId,
}

/// For each advance, those to the merges that stand directly on its pinned commit, oldest first. On
/// a branch that lacks the commit: to its last commit that could be a recut, and the merges on that.
#[derive(Serialize, Deserialize)]
pub struct MergesOnBranches(pub Vec<BranchAdvance>);

impl EngineCall for MergesOnBranches {
    type Reply = Vec<BranchAdvance>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        let mut advances = Vec::new();
        for BranchAdvance { pin, to } in self.0 {
            let (mut merges, mut commit, mut on_a_recut) = (Vec::new(), to, None);
            for _ in 0..MAX_MERGES {
                if commit == pin.commit || !objects.has_commit(commit)? {
                    break;
                }
                let parents = objects.commit(commit)?.parents.clone();
                merges.push(commit);
                if parents.len() != 2 {
                    on_a_recut.get_or_insert(std::mem::take(&mut merges));
                }
                commit = parents.first().copied().unwrap_or(commit);
            }
            if commit != pin.commit {
                merges = on_a_recut.unwrap_or_default();
            }
            advances.extend(merges.into_iter().rev().map(|to| BranchAdvance {
                pin: pin.clone(),
                to,
            }));
        }
        Ok(advances)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Proving {
    pub advances: Vec<BranchAdvance>,
    /// A merge may bring in what these have, or one of `pins`. A pin among those counts at a
    /// later commit too, once its advance is proven.
    pub upstream: Vec<CommitId>,
    pub pins: Vec<Pin>,
    /// Each accepted commit, with the commit that records its acceptance.
    pub acceptances: Vec<(CommitId, CommitId)>,
    /// All that is known of upstream. What these have is no pin's work.
    pub published: Vec<CommitId>,
}

/// The advance is made of merges of what was allowed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// The second parents.
    pub merged: Vec<CommitId>,
    /// The pins among those.
    pub pins: Vec<PinName>,
    /// It brings commits other than merges from those pins.
    pub brings_work: bool,
    /// The files that the nightly's resolver settled, with nothing lost.
    pub settled: Vec<String>,
    pub accepted: Vec<Acceptance>,
    /// A merge is neither routine nor accepted.
    pub is_unreviewed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    /// It does not lead back to the reviewed commit through merges alone.
    OtherCommits,
    /// It merges this commit, which is not allowed.
    UnknownSource(CommitId),
}

impl EngineCall for Proving {
    type Reply = Vec<Result<Proof, Flaw>>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(mut self, engine: &Engine) -> Result<Self::Reply> {
        // A pin can stand on one that is listed after it, so this repeats until no more is proven.
        loop {
            let proofs = self
                .advances
                .iter()
                .map(|advance| self.prove(engine, advance));
            let proofs = proofs.collect::<Result<Vec<_>>>()?;
            let known = self.pins.len();
            for (BranchAdvance { pin, to }, proof) in self.advances.iter().zip(&proofs) {
                let advanced = pin.at(*to);
                if proof.as_ref().is_ok_and(|proof| !proof.is_unreviewed)
                    && self.pins.iter().any(|other| other.is_same(pin))
                    && !self.pins.iter().any(|other| other.is_same(&advanced))
                {
                    self.pins.push(advanced);
                }
            }
            let could_gain = |proof: &Result<_, _>| matches!(proof, Err(Flaw::UnknownSource(_)));
            if self.pins.len() == known || !proofs.iter().any(could_gain) {
                return Ok(proofs);
            }
        }
    }
}

impl Proving {
    fn prove(&self, engine: &Engine, advance: &BranchAdvance) -> Result<Result<Proof, Flaw>> {
        let objects = &engine.objects;
        let Some((merges, recuts)) = self.steps_of(engine, advance)? else {
            return Ok(Err(Flaw::OtherCommits));
        };
        let mut proof = Proof::default();
        // Where the pin's own commits begin.
        let own = recuts
            .first()
            .map_or(advance.pin.commit, |recut| recut.commit);
        for &(_, [_, source]) in merges.iter().rev() {
            if !objects.is_in_any(source, &self.upstream)? {
                match self.pin_with(engine, source, &advance.pin)? {
                    Some(pin) => proof.pins.push(pin.name()),
                    None => return Ok(Err(Flaw::UnknownSource(source))),
                }
            }
            proof.merged.push(source);
        }
        if !proof.pins.is_empty() {
            let known = [&self.published[..], &[own]].concat();
            for commit in objects.commits_only_in(advance.to, &known)? {
                proof.brings_work |= objects.commit(commit)?.parents.len() < 2;
            }
        }
        // An acceptance covers the merges down to its start.
        let mut accepted_from = None;
        for &(commit, parents) in &merges {
            if let Some(acceptance) = self.acceptance_of(engine, commit)? {
                accepted_from = Some(acceptance.start);
                proof.accepted.insert(0, acceptance);
            }
            if accepted_from.is_none() && !proof.is_unreviewed {
                match routinely_settled(engine, commit, parents)? {
                    Some(files) => proof.settled.extend(files),
                    None => proof.is_unreviewed = true,
                }
            }
            accepted_from = accepted_from.filter(|start| *start != parents[0]);
        }
        proof.accepted.splice(..0, recuts);
        Ok(Ok(proof))
    }

    /// Each merge of the advance, latest first, with its parents; and each accepted recut.
    fn steps_of(
        &self,
        engine: &Engine,
        advance: &BranchAdvance,
    ) -> Result<Option<(Vec<MergeCommit>, Vec<Acceptance>)>> {
        let (mut merges, mut recuts, mut commit) = (Vec::new(), Vec::new(), advance.to);
        while commit != advance.pin.commit {
            if merges.len() + recuts.len() == MAX_MERGES || !engine.objects.has_commit(commit)? {
                return Ok(None);
            }
            if let [first, second] = engine.objects.commit(commit)?.parents[..] {
                merges.push((commit, [first, second]));
                commit = first;
                continue;
            }
            let Some(recut) = self
                .acceptance_of(engine, commit)?
                .filter(|accepted| accepted.is_recut)
            else {
                return Ok(None);
            };
            commit = recut.start;
            recuts.push(recut);
        }
        Ok(Some((merges, recuts)))
    }

    /// The pin, other than `own`, that is at `commit` or else contains it.
    fn pin_with(&self, engine: &Engine, commit: CommitId, own: &Pin) -> Result<Option<&Pin>> {
        let others = self.pins.iter().filter(|pin| !pin.same_pr(own));
        for pin in others
            .clone()
            .filter(|pin| pin.commit == commit)
            .chain(others)
        {
            if engine.objects.is_in_any(commit, &[pin.commit])? {
                return Ok(Some(pin));
            }
        }
        Ok(None)
    }

    /// A record that cannot be read accepts nothing.
    fn acceptance_of(&self, engine: &Engine, commit: CommitId) -> Result<Option<Acceptance>> {
        let objects = &engine.objects;
        let record = self
            .acceptances
            .iter()
            .find(|(accepted, _)| *accepted == commit);
        let Some(&(_, record)) = record else {
            return Ok(None);
        };
        let Some(file) = objects.file(objects.tree_of(record)?, &ACCEPTANCE_FILE.into())? else {
            return Ok(None);
        };
        let acceptance = serde_json::from_slice::<Acceptance>(&objects.content(file)?).ok();
        Ok(acceptance.filter(|acceptance| acceptance.commit == commit))
    }
}

/// The files that the resolver settled, if `commit` has the tree of a routine draft.
fn routinely_settled(
    engine: &Engine,
    commit: CommitId,
    [pin, source]: [CommitId; 2],
) -> Result<Option<Vec<String>>> {
    let (step, tree) = (engine.merge(source, pin)?, engine.objects.tree_of(commit)?);
    if !step.merge.in_mix() || engine.objects.tree_of(step.commit)? != tree {
        return Ok(None);
    }
    let review = DraftMerge::of(engine, pin, source, false)?.review(engine, tree, &[])?;
    let is_routine = review.is_routine();
    Ok(is_routine.then(|| review.files.into_iter().map(|file| file.path).collect()))
}
