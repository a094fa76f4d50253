//! Keeps a set healthy: pushes repins, proposes them in a pull request, and archives pinned
//! commits. The command line and the server share it.

mod archive;
mod proposal;
mod repin;
mod wording;

pub use archive::{Archived, archive};
pub use proposal::{Proposal, propose};
pub use repin::prepare;
