//! Why each refused pin was refused, and what to do about it.

mod collisions;
mod earlier_tags;
mod fallback;
mod hidden;
mod repairs;
mod upstream;

use std::collections::HashMap;
use std::time::Instant;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::contract::{MOSTLY_TAKEN_SHARE, TAKEN_SHARE};
use super::{
    Cause, CauseKind, Engine, KnownTag, Merge, NextStep, PinOutcome, Request, Simulation,
    TagOutcome,
};
use crate::error::{Error, Result};
use crate::model::{CommitId, TagName};

pub(super) struct Tracer<'a> {
    engine: &'a Engine,
    request: &'a Request,
    tags: HashMap<CommitId, &'a KnownTag>,
    /// `None` if blame is off, or its budget is beyond any clock.
    deadline: Option<Instant>,
}

impl<'a> Tracer<'a> {
    pub fn new(engine: &'a Engine, request: &'a Request) -> Self {
        let tags = request
            .known_tags
            .iter()
            .map(|tag| (tag.base.commit, tag))
            .collect();
        let deadline = request
            .blame_budget
            .and_then(|budget| Instant::now().checked_add(budget));
        Self {
            engine,
            request,
            tags,
            deadline,
        }
    }

    fn out_of_time(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn explain(mut self, simulation: &mut Simulation) -> Result<()> {
        let (engine, memo) = (self.engine, &self.engine.memo);
        // JSON, since the cache's usual form cannot hold a cause.
        let json = |simulation: &Simulation| serde_json::to_vec(simulation).map_err(Error::bug);
        let question = (
            &engine.rules,
            engine.scripts.identity(),
            self.request,
            <[u8; 32]>::from(Sha256::digest(json(simulation)?)),
        );
        let key = memo.key("blame", &question)?;
        let known = key.and_then(|key| serde_json::from_slice(&memo.load_bytes(&key)?).ok());
        if let Some(known) = known {
            *simulation = known;
            return Ok(());
        }

        if self.request.blame_budget.is_some() {
            self.blame_all(simulation)?;
            self.find_fallback(simulation)?;
        }
        simulation.repairs = self.repairs(simulation)?;
        // This can change the verdict, so blame's switch and budget have no say in it.
        let is_whole = !self.out_of_time();
        self.deadline = None;
        self.find_hidden_collisions(simulation)?;
        if let Some(key) = key.filter(|_| is_whole) {
            memo.save_bytes(&key, &json(simulation)?);
        }
        Ok(())
    }

    fn blame_all(&self, simulation: &mut Simulation) -> Result<()> {
        for tag in &mut simulation.tags {
            let causes = tag
                .pins
                .par_iter()
                .enumerate()
                .with_max_len(1)
                .map(|(index, pin)| {
                    (pin.merge == Merge::Refused)
                        .then(|| self.cause(tag, index, pin))
                        .transpose()
                });
            let causes = causes.collect::<Result<Vec<_>>>()?;
            for (pin, cause) in tag.pins.iter_mut().zip(causes) {
                if let Some(count @ 1..) = cause.as_ref().map(|cause| cause.untraced.len()) {
                    simulation.not_covered.push(format!(
                        "blame ran out of time for {} on {}: {count} of its files not traced",
                        pin.pin, tag.tag
                    ));
                }
                pin.cause = cause;
            }
        }
        Ok(())
    }

    fn cause(&self, tag: &TagOutcome, index: usize, pin: &PinOutcome) -> Result<Cause> {
        let engine = self.engine;
        let earlier = tag.pins.get(..index).unwrap_or_default();
        let mut cause = Cause {
            kind: CauseKind::Base,
            pins: Vec::new(),
            as_group: false,
            commits: Vec::new(),
            follows: Vec::new(),
            untraced: Vec::new(),
            next_step: NextStep::Recut {
                onto: self
                    .request
                    .aged
                    .as_ref()
                    .map_or(&tag.tag, |aged| &aged.tag)
                    .clone(),
            },
        };
        if let Some(file) = engine.unwritable(&engine.contract(pin.sha, tag.commit)?.changes)? {
            cause.next_step = NextStep::Remove { path: file.path };
            return Ok(cause);
        }
        let alone = self.alone(tag.commit, pin.sha)?;
        let miscut = engine.fork_point(pin.sha, tag.commit)?.is_none()
            || engine.is_fork_based(pin.sha, tag.commit)?;
        if alone.is_some() && miscut {
            // Tracing its hundreds of files would only bury the one thing to do.
            return Ok(cause);
        }
        for other in earlier.iter().filter(|other| other.merge == Merge::Refused) {
            if other.sha == pin.sha || engine.is_stacked_on(pin.sha, other.sha, tag.commit)? {
                cause.follows.push(other.pin.clone());
            }
        }
        match &alone {
            Some(files) => self.blame_upstream(tag, pin, files, &mut cause)?,
            None => cause.kind = CauseKind::Pins,
        }
        self.blame_pins(tag.commit, earlier, pin, alone.as_deref(), &mut cause)?;
        cause.next_step = self.next_step(tag, pin, &cause)?;
        Ok(cause)
    }

    /// The files in which `pin` alone is refused on `base`; `None` if it merges.
    fn alone(&self, base: CommitId, pin: CommitId) -> Result<Option<Vec<String>>> {
        let question = (self.engine.scripts.resolver_key(), base, pin);
        let files = self.engine.memo.get_or("alone", &question, || {
            let step = self.engine.merge(base, pin)?;
            Ok((step.merge == Merge::Refused)
                .then(|| step.refused_paths().map(str::to_owned).collect::<Vec<_>>()))
        })?;
        Ok(Option::clone(&files))
    }

    fn next_step(&self, tag: &TagOutcome, pin: &PinOutcome, cause: &Cause) -> Result<NextStep> {
        let (in_base, lines) = (pin.contract.in_base, pin.contract.lines);
        let share = pin.contract.share_in_base().unwrap_or(0.0);
        let squashed = match cause.commits.iter().find(|commit| commit.own_squash) {
            Some(squash) => {
                self.engine.could_be_squash_of(squash.sha, pin.sha)?
                    && self.engine.still_has(squash.sha, tag.commit)?
            }
            None => false,
        };
        // First, because a stacked pin's share of lines is mostly that of the pins under it.
        Ok(if !cause.follows.is_empty() {
            NextStep::MendFirst {
                pins: cause.follows.clone(),
            }
        } else if share >= TAKEN_SHARE || squashed {
            NextStep::Drop { in_base, lines }
        } else if share >= MOSTLY_TAKEN_SHARE {
            NextStep::DropOrTrim { in_base, lines }
        } else if cause.kind == CauseKind::Base {
            NextStep::Repin {
                onto: self.repin_onto(tag, cause)?,
            }
        } else {
            self.reorder_or_stack(tag, pin, cause)?
        })
    }

    /// A pin that merges a tag newer than the aged one brings it into the nightly early, so the
    /// oldest tag that will do is best.
    fn repin_onto(&self, tag: &TagOutcome, cause: &Cause) -> Result<TagName> {
        let (Some(aged), Some(last)) = (&self.request.aged, cause.commits.last()) else {
            return Ok(tag.tag.clone());
        };
        let objects = &self.engine.objects;
        Ok(
            if !objects.has_commit(aged.commit)? || !objects.contains(tag.commit, aged.commit)? {
                tag.tag.clone()
            } else if objects.contains(aged.commit, last.sha)? {
                aged.tag.clone()
            } else {
                last.first_tag.clone().unwrap_or_else(|| tag.tag.clone())
            },
        )
    }
}
