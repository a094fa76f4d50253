//! A pin's work, and how to tell whether an upstream commit has it.

use std::collections::HashSet;

use super::PullState;
use super::history::History;
use crate::engine::TAKEN_SHARE;
use crate::error::Result;
use crate::git::FileChange;
use crate::model::{Base, CarryBranch, CommitId, Pin, PrNumber};

pub struct Work<'a> {
    history: &'a History<'a>,
    pin: CommitId,
    /// If the pin is a carry, and shares the fate of its original.
    carry: Option<&'a CarryBranch>,
    sign: Sign,
}

enum Sign {
    /// The commit that took it upstream: its merge or its squash.
    Landed(CommitId),
    /// Upstream may have taken it some other way, which only the lines can show.
    Lines {
        fork_point: CommitId,
    },
    None,
}

impl<'a> Work<'a> {
    pub fn of(history: &'a History<'a>, pin: &Pin) -> Result<Self> {
        let head = history.facts.upstream_head();
        let original = match history.facts.original(pin) {
            Some((carry, original)) if has_only_merges_since(history, pin, carry)? => {
                Some((carry, original))
            }
            _ => None,
        };
        let pull = original.map(|(_, pull)| pull).or(history.facts.pull(pin));
        let sign = match pull.map(|pull| pull.state) {
            Some(PullState::Merged(Some(merge))) if history.contains(head, merge)? => {
                Sign::Landed(merge)
            }
            // Most of a fork-based pin's diff is upstream's own work.
            _ if !history.has(pin)? || history.is_fork_based(pin)? => Sign::None,
            _ => match history.engine.fork_point(pin.commit, head)? {
                Some(base) if base == pin.commit => Sign::Landed(merge_of(history, base)?),
                Some(fork_point) => match squash_of(history, pin, fork_point)? {
                    Some(squash) => Sign::Landed(squash),
                    None => Sign::Lines { fork_point },
                },
                None => Sign::None,
            },
        };
        Ok(Self {
            history,
            pin: pin.commit,
            carry: original.map(|(carry, _)| carry),
            sign,
        })
    }

    pub fn is_in(&self, tag: CommitId) -> Result<bool> {
        let history = self.history;
        match self.sign {
            Sign::Landed(commit) => {
                Ok(history.contains(tag, commit)? && history.engine.still_has(commit, tag)?)
            }
            Sign::Lines { .. } => Ok(self.has_its_lines(tag)? && self.has_its_own_lines(tag)?),
            Sign::None => Ok(false),
        }
    }

    pub fn is_backed_out(&self) -> Result<bool> {
        match self.sign {
            Sign::Landed(_) => Ok(!self.is_in(self.history.facts.upstream_head())?),
            Sign::Lines { .. } => Ok(self.is_in(self.history.facts.aged.commit)?
                && !self.is_in(self.history.facts.upstream_head())?),
            Sign::None => Ok(false),
        }
    }

    pub fn is_ancestor_of_upstream(&self) -> Result<bool> {
        self.history
            .contains(self.history.facts.upstream_head(), self.pin)
    }

    /// The files that the pin still changes cleanly in a tag that seems to have its work. Where
    /// upstream took the pull request itself, what it left out was its own choice. That does not
    /// go for what a carry adds to its original.
    pub fn left_over(&self, tag: CommitId) -> Result<Vec<String>> {
        let declined = match (&self.sign, self.carry) {
            (Sign::Lines { .. }, _) => Vec::new(),
            (Sign::Landed(_), Some(carry)) => {
                let own = self.history.objects.commits_only_in(self.pin, &[tag])?;
                let original = own.into_iter().find(|commit| carry.took(*commit));
                let changes = original.map(|original| self.clean_changes(original, tag));
                changes.transpose()?.unwrap_or_default()
            }
            _ => return Ok(Vec::new()),
        };
        let changes = self.clean_changes(self.pin, tag)?.into_iter();
        let own = changes.filter(|change| !declined.contains(change));
        Ok(own.map(|change| change.path.to_string()).collect())
    }

    fn clean_changes(&self, commit: CommitId, tag: CommitId) -> Result<Vec<FileChange>> {
        let objects = self.history.objects;
        let merge = objects.merge(tag, commit)?;
        let mut changes = objects.changes(objects.tree_of(tag)?, merge.tree)?;
        changes.retain(|change| !merge.unmerged.contains(&change.path));
        Ok(changes)
    }

    /// The aged tag has nearly all of its lines only because those are mostly another pin's.
    pub fn only_its_parents_are_taken(&self) -> Result<bool> {
        let aged = self.history.facts.aged.commit;
        Ok(self.has_its_lines(aged)? && !self.has_its_own_lines(aged)?)
    }

    fn has_its_lines(&self, tag: CommitId) -> Result<bool> {
        let Sign::Lines { fork_point } = self.sign else {
            return Ok(false);
        };
        // Before the fork point, the pin's diff would hold upstream's later work as well.
        Ok(self.history.contains(tag, fork_point)?
            && self
                .history
                .engine
                .owed_on(self.pin, tag)?
                .share_in_base()
                .is_some_and(|share| share >= TAKEN_SHARE))
    }

    /// A small pin on top of a large one scores as the large one does, so that one is taken off.
    fn has_its_own_lines(&self, tag: CommitId) -> Result<bool> {
        let (history, facts) = (self.history, self.history.facts);
        let (whole, commits) = (
            history.engine.owed_on(self.pin, tag)?,
            history.beyond_upstream(self.pin)?,
        );
        let sets = [Some(&facts.set), facts.baseline.as_ref()];
        for other in sets.into_iter().flatten().flat_map(|set| &set.pins.pins) {
            if other.commit != self.pin && commits.has(other.commit) {
                let parent = history.engine.owed_on(other.commit, tag)?;
                let own = whole.lines.saturating_sub(parent.lines);
                let in_base = whole.in_base.saturating_sub(parent.in_base);
                if (in_base as f64) < TAKEN_SHARE * own as f64 {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Where the run of tags that have it, up to the newest, begins.
    pub fn first_tag(&self) -> Result<Option<&'a Base>> {
        let facts = self.history.facts;
        if !self.is_in(facts.newest().commit)? {
            return Ok(None);
        }
        let mut tags = facts.tags.as_slice();
        // Work that was in, out and in again counts from after the aged tag if that lacks it.
        if !self.is_in(facts.aged.commit)?
            && let Some(aged) = tags.iter().position(|tag| *tag == facts.aged)
        {
            tags = tags.get(aged..).unwrap_or_default();
        }
        let first = first_where(tags, |tag| self.is_in(tag.commit))?;
        Ok(first.or(Some(facts.newest())))
    }

    /// The first tag after the aged one that lacks it again.
    pub fn first_tag_without(&self) -> Result<Option<&'a Base>> {
        let facts = self.history.facts;
        let aged = facts.tags.iter().position(|tag| *tag == facts.aged);
        let later = aged.and_then(|aged| facts.tags.get(aged + 1..));
        first_where(
            later.unwrap_or_default(),
            |tag| Ok(!self.is_in(tag.commit)?),
        )
    }

    /// The upstream commit that took it.
    pub fn landing(&self) -> Result<Option<CommitId>> {
        let (fork_point, first) = match (&self.sign, self.first_tag()?) {
            (Sign::Landed(commit), _) => return Ok(Some(*commit)),
            (Sign::Lines { fork_point }, Some(first)) => (*fork_point, first),
            _ => return Ok(None),
        };
        let line = first_parents(self.history, first.commit, fork_point)?;
        Ok(first_where(&line, |&commit| self.is_in(commit))?.copied())
    }
}

/// Otherwise the carry has work of its own, which does not land with the original.
fn has_only_merges_since(history: &History, pin: &Pin, carry: &CarryBranch) -> Result<bool> {
    let mut commit = pin.commit;
    while !carry.began_at(commit) {
        if !history.objects.has_commit(commit)? {
            return Ok(false);
        }
        let [first, _] = history.objects.commit(commit)?.parents[..] else {
            return Ok(false);
        };
        commit = first;
    }
    Ok(true)
}

/// Offline, only the `(#N)` in a subject shows that upstream squashed a pull request.
fn squash_of(history: &History, pin: &Pin, fork_point: CommitId) -> Result<Option<CommitId>> {
    let facts = history.facts;
    if facts.pulls.is_some() || pin.pull().is_none() || facts.upstream.as_ref() != Some(&pin.repo) {
        return Ok(None);
    }
    for commit in first_parents(history, facts.upstream_head(), fork_point)? {
        let subject = history.objects.commit(commit)?.subject;
        if commit != fork_point && PrNumber::in_subject(&subject) == pin.pull() {
            let fits = history.engine.could_be_squash_of(commit, pin.commit)?;
            return Ok(fits.then_some(commit));
        }
    }
    Ok(None)
}

/// Upstream's own line up to `head`, oldest first, from the last commit that `start` has.
fn first_parents(history: &History, head: CommitId, start: CommitId) -> Result<Vec<CommitId>> {
    let objects = history.objects;
    let later: HashSet<_> = objects
        .commits_only_in(head, &[start])?
        .into_iter()
        .collect();
    let mut line = vec![head];
    while let Some(last) = line.last().filter(|last| later.contains(last))
        && let Some(&parent) = objects.commit(*last)?.parents.first()
    {
        line.push(parent);
    }
    line.reverse();
    Ok(line)
}

/// The commit of upstream's own line that brought in `pin`, which is one of its ancestors.
fn merge_of(history: &History, pin: CommitId) -> Result<CommitId> {
    let line = first_parents(history, history.facts.upstream_head(), pin)?;
    let first = first_where(&line, |&commit| history.objects.contains(commit, pin))?;
    Ok(first.copied().unwrap_or(pin))
}

/// The first of `items` that passes, given that all after it pass too.
fn first_where<T>(mut items: &[T], passes: impl Fn(&T) -> Result<bool>) -> Result<Option<&T>> {
    let mut first = None;
    while let (before, [middle, after @ ..]) = items.split_at(items.len() / 2) {
        if passes(middle)? {
            (first, items) = (Some(middle), before);
        } else {
            items = after;
        }
    }
    Ok(first)
}
