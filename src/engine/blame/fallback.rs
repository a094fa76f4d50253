//! When the aged tag fails, the nightly tries a few earlier ones.

use super::Tracer;
use crate::engine::{Fallback, Simulation, TagAnswer};
use crate::error::Result;

impl Tracer<'_> {
    /// The forecast rests on this, so blame's budget has no say in it.
    pub(super) fn find_fallback(&self, simulation: &mut Simulation) -> Result<()> {
        let (entries, earlier) = (&self.request.entries, &self.request.fallback_tags);
        let (Some(aged), Some(oldest)) = (&self.request.aged, earlier.last()) else {
            return Ok(());
        };
        let mut tags = simulation.tags.iter();
        if !tags.any(|tag| tag.commit == aged.commit && tag.answer() == TagAnswer::Fails) {
            return Ok(());
        }
        for entry in entries.iter().filter(|entry| !entry.skipped) {
            // No tag mends such a pin, and each try would merge its hundreds of conflicts again.
            if self.engine.is_fork_based(entry.pin.commit, aged.commit)? {
                return Ok(());
            }
        }
        for base in earlier {
            // Most fail in a merge, and then their contracts and checks need not be worked out.
            if !self.engine.mix_entries(base.commit, entries)?.all_merged() {
                continue;
            }
            let tag = base.tag.clone();
            simulation.fallback = Some(match self.engine.on_tag(base, entries)?.answer() {
                TagAnswer::Passes | TagAnswer::FailsAdvisory => Fallback::To(tag),
                TagAnswer::Unknown => Fallback::None(format!(
                    "pinset cannot tell whether the set passes on {tag}"
                )),
                TagAnswer::Fails => continue,
            });
            return Ok(());
        }
        simulation.fallback = Some(Fallback::None(format!(
            "the set fails on every earlier tag within its reach, back to {}",
            oldest.tag
        )));
        Ok(())
    }
}
