//! Keeping a set healthy: retiring pins, repinning them and mirroring their commits. The command
//! line and the server share it.

mod merges;
mod mirror;
mod plan;
mod planning;
mod proposal;
mod repin;
mod trial;
mod wording;

pub use mirror::{Mirrored, mirror};
pub use plan::Plan;
pub use proposal::{Proposal, propose};
pub use repin::prepare;

/// Carries out `order` if it is for one of this module's tasks.
pub fn carry_out(order: &crate::run::Order) -> Option<crate::error::Result<serde_json::Value>> {
    (order.carry_out::<planning::Planning>()).or_else(|| order.carry_out::<proposal::Drafting>())
}
