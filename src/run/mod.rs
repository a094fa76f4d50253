//! One whole evaluation, the same for the command line and the server.
//!
//! `gather` reads GitHub and fetches; `evaluate` is offline, and gives the same report for the
//! same inputs.

mod bases;
mod builds;
mod candidates;
mod evaluate;
mod files;
mod gather;
mod inputs;
mod locate;
mod pins;
mod site;
mod subject;
mod task;
mod window;
mod with;

pub use candidates::Candidate;
pub use evaluate::evaluate;
pub use files::{Document, SetFiles};
pub use gather::{Gathered, gather};
pub use inputs::Inputs;
pub use site::{Confinement, DEFAULT_CACHE_BYTES, Limits, Site};
pub use subject::{Against, Options, Subject};
pub use task::{Order, Scratch, Task};
pub use window::TagWord;

/// Carries out `order` if it is for one of this module's tasks.
pub fn carry_out(order: &Order) -> Option<crate::error::Result<serde_json::Value>> {
    (order.carry_out::<locate::Locate>())
        .or_else(|| order.carry_out::<files::ReadSet>())
        .or_else(|| order.carry_out::<with::ReadEdit>())
        .or_else(|| order.carry_out::<candidates::CommitDates>())
        .or_else(|| order.carry_out::<pins::Look>())
        .or_else(|| order.carry_out::<crate::verify::Question>())
        .or_else(|| order.carry_out::<evaluate::Evaluation>())
}
