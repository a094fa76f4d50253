//! Why the pins that a change mends were broken. Once they pass, only the baseline shows that.

use super::Tracer;
use crate::engine::{Merge, PinOutcome, Repair, Simulation, TagOutcome};
use crate::error::Result;

impl Tracer<'_> {
    pub(super) fn repairs(&self, simulation: &Simulation) -> Result<Vec<Repair>> {
        let Some(baseline @ [first, ..]) = simulation.baseline.as_deref() else {
            return Ok(Vec::new());
        };
        let mut repairs = Vec::new();
        for (index, old) in first.pins.iter().enumerate() {
            let fails = |tag: &TagOutcome| {
                tag.pins
                    .iter()
                    .any(|outcome| outcome.pin == old.pin && outcome.failed())
            };
            let mended = baseline
                .iter()
                .zip(&simulation.tags)
                .rev()
                .filter(|(_, now)| !fails(now))
                .find_map(|(tag, _)| {
                    Some((tag, tag.pins.get(index).filter(|outcome| outcome.failed())?))
                });
            if let Some((tag, outcome)) = mended {
                let failing = baseline.iter().filter(|tag| fails(tag));
                repairs.push(Repair {
                    tags: failing.map(|tag| tag.tag.clone()).collect(),
                    before: self.with_cause(tag, index, outcome)?,
                });
            }
        }
        Ok(repairs)
    }

    fn with_cause(&self, tag: &TagOutcome, index: usize, pin: &PinOutcome) -> Result<PinOutcome> {
        let mut outcome = pin.clone();
        if pin.merge == Merge::Refused && self.request.blame_budget.is_some() {
            outcome.cause = Some(self.cause(tag, index, pin)?);
        }
        for conflict in &mut outcome.conflicts {
            conflict.hunks_left_out += std::mem::take(&mut conflict.hunks).len();
        }
        Ok(outcome)
    }
}
