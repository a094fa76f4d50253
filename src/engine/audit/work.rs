//! A pin's work, and how to tell whether an upstream commit has it.

use std::collections::HashSet;

use super::PullState;
use super::history::History;
use crate::engine::TAKEN_SHARE;
use crate::error::Result;
use crate::model::{Base, CommitId, Pin};

pub struct Work<'a> {
    history: &'a History<'a>,
    pin: CommitId,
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
        let sign = match history.facts.pull(pin).map(|pull| pull.state) {
            Some(PullState::Merged(Some(merge))) if history.contains(head, merge)? => {
                Sign::Landed(merge)
            }
            // Most of a fork-based pin's diff is upstream's own work.
            _ if !history.has(pin)? || history.is_fork_based(pin)? => Sign::None,
            _ => match history.engine.fork_point(pin.commit, head)? {
                Some(base) if base == pin.commit => Sign::Landed(merge_of(history, base)?),
                Some(fork_point) => Sign::Lines { fork_point },
                None => Sign::None,
            },
        };
        Ok(Self {
            history,
            pin: pin.commit,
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
        (self.history).contains(self.history.facts.upstream_head(), self.pin)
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
            && (self.history.engine.owed_on(self.pin, tag)?.share_in_base())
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
}

/// The commit of upstream's own line that brought in `pin`, which is one of its ancestors.
fn merge_of(history: &History, pin: CommitId) -> Result<CommitId> {
    let (objects, head) = (history.objects, history.facts.upstream_head());
    let later: HashSet<_> = objects.commits_only_in(head, &[pin])?.into_iter().collect();
    let mut line = vec![head];
    while let Some(last) = line.last().filter(|last| later.contains(last))
        && let Some(&parent) = objects.commit(*last)?.parents.first()
    {
        line.push(parent);
    }
    line.reverse();
    let first = first_where(&line, |&commit| objects.contains(commit, pin))?;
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
