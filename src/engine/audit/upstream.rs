//! The rules that hold a pin against upstream: `fork-based`, `unaged-commits`, `retire` and
//! `dropped-early`.

use super::history::History;
use super::rule::{DROPPED_EARLY, FORK_BASED, RETIRE, UNAGED_COMMITS, commits};
use super::{AuditRow, Facts, PullState};
use crate::engine::{Engine, TAKEN_SHARE};
use crate::error::Result;
use crate::model::{Base, CommitId, Pin};

/// Only for a pin that ships and is at hand.
pub fn footing(history: &History, pin: &Pin) -> Result<Vec<AuditRow>> {
    let aged = &history.facts.aged;
    let mut rows = Vec::new();
    if history.is_fork_based(pin)? {
        rows.push(FORK_BASED.about(
            pin,
            "it carries the fork's own branch, and would bring all of that into the release",
            format!("cherry-pick its commits onto {} and repin", aged.tag),
        ));
    }
    let own = history.beyond_upstream(pin.commit)?.latest_first.len();
    let brought = history.engine.lineage(pin.commit, aged.commit)?.own.len();
    let unaged = brought.saturating_sub(own);
    // After a true merge, the pin's own commits are upstream's too; `retire` speaks of that.
    let merged_whole = own == 0 && history.facts.merged_upstream(pin);
    if unaged > 0 && !merged_whole {
        let message = format!(
            "it brings {} from upstream that {} lacks",
            commits(unaged),
            aged.tag
        );
        let fix = format!("wait for a later tag to age, or recut it on {}", aged.tag);
        rows.push(UNAGED_COMMITS.about(pin, message, fix));
    }
    Ok(rows)
}

pub fn retire(history: &History, pin: &Pin) -> Result<Option<AuditRow>> {
    let facts = history.facts;
    let work = Work::of(history, pin)?;
    let merged = facts.merged_upstream(pin);
    let keep_check = "keep its feature check, with a null owner";
    let Some(first) = work.first_tag()? else {
        let message = "upstream merged the pull request, but no tag has the work yet";
        let fix = "keep it required until an aged tag has the work";
        return Ok(merged.then(|| RETIRE.about(pin, message, fix)));
    };
    let message = if merged {
        format!(
            "upstream merged the pull request, and {} has the work",
            first.tag
        )
    } else {
        format!("upstream has taken the work: {} has it", first.tag)
    };
    let fix = if work.is_in(facts.aged.commit)? {
        format!("run `pinset drop '{}'`; {keep_check}", pin.name())
    } else {
        format!("drop it once {} has aged; {keep_check}", first.tag)
    };
    Ok(Some(RETIRE.about(pin, message, fix)))
}

/// The pins whose work the aged tag has, so that dropping them loses nothing.
pub fn retirable(engine: &Engine, facts: &Facts) -> Result<Vec<Pin>> {
    let history = History::new(engine, facts);
    let mut pins = Vec::new();
    for pin in facts.set.pins.pins.iter().filter(|pin| facts.allows(pin)) {
        if Work::of(&history, pin)?.is_in(facts.aged.commit)? {
            pins.push(pin.clone());
        }
    }
    Ok(pins)
}

pub fn dropped_early(history: &History, pins: &[Pin], before: &[Pin]) -> Result<Vec<AuditRow>> {
    let facts = history.facts;
    let mut rows = Vec::new();
    for old in before.iter().filter(|old| old.required) {
        let kept = || pins.iter().filter(|pin| pin.same_pr(old));
        if kept().any(|pin| pin.required) || !facts.merged_upstream(old) {
            continue;
        }
        let work = Work::of(history, old)?;
        if work.is_in(facts.aged.commit)? {
            continue;
        }
        let message = format!(
            "upstream merged it, but {} lacks the work, so the next release would lose it",
            facts.aged.tag
        );
        let fix = match work.first_tag()? {
            Some(first) => format!("keep it required until {} has aged", first.tag),
            None => "keep it required until an aged tag has the work".into(),
        };
        rows.push(match kept().next() {
            Some(optional) => DROPPED_EARLY.about(optional, message, fix),
            None => AuditRow {
                line: None,
                ..DROPPED_EARLY.about(old, message, fix)
            },
        });
    }
    Ok(rows)
}

/// A pin's work, and how to tell whether an upstream commit has it.
struct Work<'a> {
    history: &'a History<'a>,
    sign: Sign,
}

enum Sign {
    /// The commit that took it upstream: the pin itself, or its merge or squash.
    Commit(CommitId),
    /// Upstream may have taken it some other way, which only the lines can show.
    Lines {
        pin: CommitId,
        fork_point: CommitId,
    },
    None,
}

impl<'a> Work<'a> {
    fn of(history: &'a History<'a>, pin: &Pin) -> Result<Self> {
        let head = history.facts.upstream_head();
        let sign = match history.facts.pull(pin).map(|pull| pull.state) {
            Some(PullState::Merged(Some(merge))) if history.contains(head, merge)? => {
                Sign::Commit(merge)
            }
            // Most of a fork-based pin's diff is upstream's own work.
            _ if !history.has(pin)? || history.is_fork_based(pin)? => Sign::None,
            _ => match history.engine.fork_point(pin.commit, head)? {
                Some(base) if base == pin.commit => Sign::Commit(base),
                Some(fork_point) => Sign::Lines {
                    pin: pin.commit,
                    fork_point,
                },
                None => Sign::None,
            },
        };
        Ok(Self { history, sign })
    }

    fn is_in(&self, tag: CommitId) -> Result<bool> {
        match self.sign {
            Sign::Commit(commit) => self.history.contains(tag, commit),
            // Before the fork point, the pin's diff would hold upstream's later work as well.
            Sign::Lines { pin, fork_point } => Ok(self.history.contains(tag, fork_point)?
                && (self.history.engine.owed_on(pin, tag)?.share_in_base())
                    .is_some_and(|share| share >= TAKEN_SHARE)),
            Sign::None => Ok(false),
        }
    }

    /// Where the run of tags that have it, up to the newest, begins.
    fn first_tag(&self) -> Result<Option<&'a Base>> {
        let facts = self.history.facts;
        if !self.is_in(facts.newest().commit)? {
            return Ok(None);
        }
        let (mut first, mut earlier) = (facts.newest(), facts.tags.as_slice());
        while let (before, [middle, after @ ..]) = earlier.split_at(earlier.len() / 2) {
            if self.is_in(middle.commit)? {
                (first, earlier) = (middle, before);
            } else {
                earlier = after;
            }
        }
        Ok(Some(first))
    }
}
