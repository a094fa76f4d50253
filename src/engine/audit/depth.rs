//! The rule `too-shallow`: whether git-aggregator's shallow fetches leave git the merge bases.
//!
//! A fetch with a depth cuts the history at the commits that lie just so far from its tip, and
//! mends any nearer cut. So each fetch can hide what an earlier one brought, and all are played in order.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::rule::{TOO_SHALLOW, commits};
use super::{AuditRow, Level};
use crate::engine::Engine;
use crate::error::Result;
use crate::model::{Base, CommitId, Pin};

const MAX_DEPTH: u32 = 1 << 24;

/// `None` is all history.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FetchDepths {
    /// Of the clone that comes first, if that is of the base's branch.
    pub clone: Option<u32>,
    pub base: Option<u32>,
    pub merges: Vec<Option<u32>>,
    /// With no target remote, the base is pulled again after all fetches.
    pub pulls_base: bool,
    pub base_moves: bool,
}

struct ShallowHistory<'a> {
    engine: &'a Engine,
    base: CommitId,
    pins: &'a [Pin],
    parents: RefCell<HashMap<CommitId, Vec<CommitId>>>,
}

/// At most one row: git-aggregator stops at the first entry that it cannot merge.
pub fn check(
    engine: &Engine,
    base: &Base,
    pins: &[Pin],
    depths: &FetchDepths,
) -> Result<Option<AuditRow>> {
    let all = depths.merges.iter().chain([&depths.clone, &depths.base]);
    if all.flatten().next().is_none() {
        return Ok(None);
    }
    let history = ShallowHistory {
        engine,
        base: base.commit,
        pins,
        parents: RefCell::default(),
    };
    if let Some(pin) = history.first_to_fail(depths)? {
        let uniform = |depth| FetchDepths {
            clone: None,
            base: Some(depth),
            merges: vec![Some(depth); pins.len()],
            ..depths.clone()
        };
        let enough = history.least_depth(MAX_DEPTH, uniform)?;
        let message = format!(
            "the shallow fetch lacks the commit where it parted from {}, so git cannot merge it",
            base.tag
        );
        let fix = format!(
            "give the base and the entries a `depth` of at least {enough}, and more as {} moves",
            base.tag
        );
        return Ok(Some(TOO_SHALLOW.about(pin, message, fix)));
    }
    let Some(depth) = depths.base.filter(|_| depths.base_moves) else {
        return Ok(None);
    };
    // A commit on top of the base does what one less of depth would.
    let moved = |depth| FetchDepths {
        base: Some(depth),
        ..depths.clone()
    };
    let Some(pin) = history.first_to_fail(&moved((depth - depth.div_ceil(5)).max(1)))? else {
        return Ok(None);
    };
    let room = depth - history.least_depth(depth, moved)?;
    let message = format!(
        "`depth: {depth}` has room for only {} more on {}",
        commits(room as usize),
        base.tag
    );
    let row = TOO_SHALLOW.about(
        pin,
        message,
        "raise the depth, or ask its author to rebase it",
    );
    Ok(Some(AuditRow {
        level: Level::Warning,
        ..row
    }))
}

impl<'a> ShallowHistory<'a> {
    /// `most` is known to do.
    fn least_depth(&self, most: u32, with: impl Fn(u32) -> FetchDepths) -> Result<u32> {
        let (mut low, mut high) = (1, 1);
        while high < most && self.first_to_fail(&with(high))?.is_some() {
            (low, high) = (high + 1, most.min(high.saturating_mul(2)));
        }
        while low < high {
            let middle = low.midpoint(high);
            match self.first_to_fail(&with(middle))? {
                Some(_) => low = middle + 1,
                None => high = middle,
            }
        }
        Ok(high)
    }

    /// Up to the first entry that would not merge with all history either.
    fn first_to_fail(&self, depths: &FetchDepths) -> Result<Option<&'a Pin>> {
        let (merges, mut cuts) = (self.pins.iter().zip(&depths.merges), HashSet::new());
        let fetches = [(self.base, depths.clone), (self.base, depths.base)].into_iter();
        let fetches = fetches.chain(merges.clone().map(|(pin, depth)| (pin.commit, *depth)));
        for (tip, depth) in fetches.chain(depths.pulls_base.then_some((self.base, depths.base))) {
            self.fetch(tip, depth, &mut cuts)?;
        }
        let (mut mix, mut heads) = (self.base, vec![self.base]);
        for (pin, depth) in merges {
            let step = self.engine.merge(mix, pin.commit)?;
            self.fetch(pin.commit, *depth, &mut cuts)?;
            let (ours, theirs) = (
                self.visible(&heads, &cuts)?,
                self.visible(&[pin.commit], &cuts)?,
            );
            let common: Vec<_> = ours.intersection(&theirs).copied().collect();
            if !step.merge.in_mix() {
                // The merge loop tells of its conflict, which git may not even get to.
                let is_related = !self.engine.objects.merge_bases(mix, pin.commit)?.is_empty();
                return Ok((common.is_empty() && is_related).then_some(pin));
            }
            if !self.merges_from(&common, mix, pin.commit, &cuts)? {
                return Ok(Some(pin));
            }
            match heads[..] {
                _ if ours.contains(&pin.commit) => {}
                [only] if theirs.contains(&only) => heads = vec![pin.commit],
                _ => heads.push(pin.commit),
            }
            mix = step.commit;
        }
        Ok(None)
    }

    /// Where the true merge base is hidden and an older one is not, git merges from that.
    fn merges_from(
        &self,
        common: &[CommitId],
        ours: CommitId,
        theirs: CommitId,
        cuts: &HashSet<CommitId>,
    ) -> Result<bool> {
        let objects = &self.engine.objects;
        if common.is_empty()
            || objects
                .merge_bases(ours, theirs)?
                .iter()
                .all(|base| common.contains(base))
        {
            return Ok(!common.is_empty());
        }
        let mut bases = common.to_vec();
        for commit in common.iter().filter(|commit| !cuts.contains(commit)) {
            let parents = self.parents(*commit)?;
            bases.retain(|base| !parents.contains(base));
        }
        bases.sort();
        let graft = |commit, name| objects.write_commit(objects.tree_of(commit)?, &bases, name);
        Ok(objects
            .merge_in_default_style(graft(ours, "Ours")?, graft(theirs, "Theirs")?)?
            .is_some())
    }

    fn fetch(&self, tip: CommitId, depth: Option<u32>, cuts: &mut HashSet<CommitId>) -> Result<()> {
        let Some(depth) = depth else {
            return Ok(());
        };
        let (mut level, mut seen) = (vec![tip], HashSet::from([tip]));
        for _ in 1..depth {
            if level.is_empty() {
                break;
            }
            for commit in std::mem::take(&mut level) {
                cuts.remove(&commit);
                level.extend(
                    self.parents(commit)?
                        .into_iter()
                        .filter(|parent| seen.insert(*parent)),
                );
            }
        }
        cuts.extend(level);
        Ok(())
    }

    fn visible(&self, tips: &[CommitId], cuts: &HashSet<CommitId>) -> Result<HashSet<CommitId>> {
        let (mut pending, mut seen) = (tips.to_vec(), HashSet::new());
        while let Some(commit) = pending.pop() {
            if seen.insert(commit) && !cuts.contains(&commit) {
                pending.extend(self.parents(commit)?);
            }
        }
        Ok(seen)
    }

    fn parents(&self, commit: CommitId) -> Result<Vec<CommitId>> {
        if let Some(known) = self.parents.borrow().get(&commit) {
            return Ok(known.clone());
        }
        let parents = self.engine.objects.commit(commit)?.parents;
        self.parents.borrow_mut().insert(commit, parents.clone());
        Ok(parents)
    }
}
