//! Works out which pins to retire and which to repin, and makes the commits.

mod drafting;
mod merges;
mod plan;
mod planning;
mod trial;

pub use drafting::Drafting;
pub use plan::{Action, Branch, Item, Plan, Reason, Repin};
pub use planning::Planning;
