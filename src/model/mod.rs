//! Names, pins and bases: one type for each concept, and no I/O.

mod base;
mod carry;
mod location;
mod names;
mod nightly;
mod pin;
pub mod text;

pub use base::{Base, Candidate, SelectedBase};
pub use carry::CarryBranch;
pub use location::{Location, PatchOptions, Shallow};
pub use names::*;
pub use nightly::{Cron, MergingJob, Nightly, Schedule, TimeZone, Timer, Workflow};
#[cfg(test)]
pub use pin::assert_problem;
pub use pin::{FileProblem, FormProblem, Pin, PinSet};
pub use text::MAX_FILE_BYTES;

/// Why a set needs no evaluation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exemption {
    /// The change leaves the set alone, or there is no set on either side.
    Unrelated,
    /// The configuration turns pinset off.
    Disabled,
}
