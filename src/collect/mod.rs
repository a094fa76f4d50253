//! Reads GitHub or a clone into a snapshot, and evaluates that. The command line and the server
//! share it.
//!
//! `collect` reads and fetches. `evaluate` gives the same verdict for the same snapshot, and
//! needs the network only to confirm a fallback.

mod bases;
mod build_plan;
mod candidates;
mod change_text;
mod collector;
mod current;
mod edited_set;
mod evaluate;
mod fallback;
mod lists;
mod location;
mod look_ahead;
mod nightly;
mod online;
mod pins;
mod recheck;
mod scripts;
mod simulate;
mod snapshot;
mod source;
mod view;
mod window;
mod with;

pub use collector::{Collected, collect};
pub use current::{DefaultBranch, PublishedTags};
pub use edited_set::{EditedSet, NextMerge};
pub use evaluate::{evaluate, evaluate_showing};
pub use location::{Against, ListOptions, Options, ScriptUse, SetLocation};
pub use look_ahead::extend_plan;
pub use nightly::{nightly, pin_ages, read_workflow_state, time_plan};
pub use online::Online;
pub use recheck::{fetch_again, is_current};
pub use snapshot::{PinnedPulls, Snapshot};
pub use source::{Access, Source};
pub use view::UpstreamView;
pub use window::TagWord;
