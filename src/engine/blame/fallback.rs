//! When the aged tag fails, the nightly tries a few earlier ones.

use super::Tracer;
use crate::engine::{Fallback, Simulation};
use crate::error::Result;

impl Tracer<'_> {
    pub(super) fn find_fallback(&self, simulation: &mut Simulation) -> Result<()> {
        let (entries, earlier) = (&self.request.entries, &self.request.fallback_tags);
        let (Some(aged), Some(oldest)) = (&self.request.aged, earlier.last()) else {
            return Ok(());
        };
        if !(simulation.tags.iter()).any(|tag| tag.commit == aged.commit && !tag.ok) {
            return Ok(());
        }
        for entry in entries.iter().filter(|entry| !entry.skipped) {
            // No tag mends such a pin, and each try would merge its hundreds of conflicts again.
            if self.engine.is_fork_based(entry.pin.commit, aged.commit)? {
                return Ok(());
            }
        }
        for base in earlier {
            if self.out_of_time() {
                simulation.not_covered.push(format!(
                    "blame ran out of time before it tried whether the nightly can fall back to {}",
                    base.tag
                ));
                return Ok(());
            }
            // Most fail in a merge, and then their contracts and checks need not be worked out.
            if self.engine.mix_entries(base.commit, entries)?.all_merged()
                && self.engine.on_tag(base, entries)?.ok
            {
                simulation.fallback = Some(Fallback::To(base.tag.clone()));
                return Ok(());
            }
        }
        simulation.fallback = Some(Fallback::None(format!(
            "the set fails on every earlier tag within its reach, back to {}",
            oldest.tag
        )));
        Ok(())
    }
}
