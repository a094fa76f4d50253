//! The proposer: suggests resolutions for conflicts that the nightly refuses.
//!
//! No simulation calls it, so it never changes a verdict.

mod align;
mod data;
mod evidence;
mod file;
mod grammars;
mod hunk;
mod language;
mod loaded;
mod merge;
mod names;
mod outcome;
mod review;
mod rule;
mod rules;
mod sureness;
mod syntax;
mod text;
mod versions;
mod write;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(super) use align::{Edit, diff, line_edits};
pub(super) use language::{Language, is_c};
pub use outcome::{HunkOutcome, ProposedFile, ProposedHunk, ProposedMerge};
pub use review::{STALE_NAME, doubled_lines, repeated_definitions};
pub use rule::Rule;
pub use syntax::syntax_problems;
pub(super) use text::tokens;

use super::{Engine, EngineCall};
use crate::error::Result;
use crate::git::TreePath;
use crate::model::CommitId;

pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

/// Merges `upstream` and `pin`, and proposes what it can.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposing {
    /// The side that is kept as it is: a tag, or the pin that this one is stacked on.
    pub upstream: CommitId,
    pub pin: CommitId,
    /// Leave each hunk whose proposal would not be marked sure.
    pub sure_only: bool,
    /// Settle a hunk even though it uses a name that the other side removed, for a repair to follow.
    pub keeps_old_names: bool,
    /// Hunks that are not reached in this time keep their markers.
    pub time_limit: Duration,
    /// Leave out the work that cannot change this file, and list no other.
    pub only: Option<TreePath>,
}

impl Proposing {
    pub fn new(upstream: CommitId, pin: CommitId) -> Self {
        Self {
            upstream,
            pin,
            sure_only: false,
            keeps_old_names: false,
            time_limit: DEFAULT_TIME_LIMIT,
            only: None,
        }
    }
}

impl EngineCall for Proposing {
    type Reply = ProposedMerge;

    fn perform(self, engine: &Engine) -> Result<ProposedMerge> {
        merge::propose(&engine.objects, &self)
    }
}
