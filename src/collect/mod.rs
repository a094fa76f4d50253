//! Reads GitHub or a clone into a snapshot, and evaluates that. The command line and the server
//! share it.
//!
//! `collect` reads and fetches. `evaluate` is offline, and gives the same report for the same
//! snapshot.

mod bases;
mod build_plan;
mod candidates;
mod collector;
mod evaluate;
mod location;
mod online;
mod pins;
mod recheck;
mod snapshot;
mod source;
mod view;
mod window;
mod with;

pub use collector::{Collected, collect};
pub use evaluate::evaluate;
pub use location::{Against, Options, SetLocation};
pub use online::Online;
pub use recheck::{fetch_again, is_current};
pub use snapshot::{PinnedPulls, Snapshot};
pub use source::{Access, Source};
pub use view::UpstreamView;
pub use window::TagWord;
