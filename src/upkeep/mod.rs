//! Keeps a set healthy: pushes repins, proposes them in a pull request, and archives pinned
//! commits. The command line and the server share it.

mod archive;
mod branches;
mod offer_wording;
mod offers;
mod proposal;
mod repin;
mod review_wording;
mod tasks;
mod wording;

pub use archive::{Archived, archive};
pub use branches::Branches;
pub use offers::{Offers, accept};
pub use proposal::{Proposal, propose};
pub use repin::{RepinRequest, prepare};
pub use tasks::{task_of, tonights_tag};
pub use wording::steps_list;
