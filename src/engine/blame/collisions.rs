//! Finds the earlier pins that a refused pin collides with.

use super::Tracer;
use crate::engine::{Cause, Merge, NextStep, PinOutcome, TagOutcome};
use crate::error::Result;
use crate::model::CommitId;

impl Tracer<'_> {
    /// Traces what `pin` is refused for in the mix but not `alone`.
    pub(super) fn blame_pins(
        &self,
        base: CommitId,
        earlier: &[PinOutcome],
        pin: &PinOutcome,
        alone: Option<&[String]>,
        cause: &mut Cause,
    ) -> Result<()> {
        let refused = pin
            .conflicts
            .iter()
            .filter(|conflict| !conflict.resolved)
            .map(|conflict| &conflict.path);
        let files: Vec<_> = refused
            .filter(|path| !alone.unwrap_or_default().contains(path))
            .cloned()
            .collect();
        if alone.is_some() && files.is_empty() {
            return Ok(());
        }
        let collides = |others: &[&PinOutcome]| -> Result<bool> {
            let order: Vec<_> = others.iter().chain([&pin]).map(|pin| pin.sha).collect();
            let mix = self.engine.mix(base, &order)?;
            Ok(mix.steps.last().is_some_and(|step| match alone {
                None => step.merge == Merge::Refused,
                Some(_) => step
                    .refused_paths()
                    .any(|path| files.iter().any(|file| file == path)),
            }))
        };

        let mut group: Vec<_> = earlier
            .iter()
            .filter(|other| other.merge.in_mix())
            .collect();
        for &other in &group {
            if self.out_of_time() {
                cause.untraced.extend(files);
                return Ok(());
            }
            if collides(&[other])? {
                cause.pins.push(other.pin.clone());
            }
        }
        if !cause.pins.is_empty() {
            return Ok(());
        }
        // From the end, so that the merges before the one left out are already known.
        for index in (0..group.len()).rev() {
            if self.out_of_time() {
                cause.untraced.extend(files);
                return Ok(());
            }
            let mut smaller = group.clone();
            smaller.remove(index);
            if collides(&smaller)? {
                group = smaller;
            }
        }
        cause.as_group = group.len() > 1;
        cause.pins = group.into_iter().map(|other| other.pin.clone()).collect();
        Ok(())
    }

    /// Tries `pin` just before each pin that it collides with.
    pub(super) fn reorder_or_stack(
        &self,
        tag: &TagOutcome,
        pin: &PinOutcome,
        cause: &Cause,
    ) -> Result<NextStep> {
        let merged: Vec<_> = tag
            .pins
            .iter()
            .filter(|other| other.merge.in_mix())
            .collect();
        for (index, other) in merged
            .iter()
            .enumerate()
            .filter(|(_, other)| cause.pins.contains(&other.pin))
        {
            let mut order: Vec<_> = merged.iter().map(|other| other.sha).collect();
            order.insert(index, pin.sha);
            if self.engine.mix(tag.commit, &order)?.all_merged() {
                return Ok(NextStep::Reorder {
                    before: other.pin.clone(),
                });
            }
        }
        Ok(NextStep::Stack {
            on: cause.pins.clone(),
        })
    }
}
