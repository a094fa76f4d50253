//! What jobs leave for each other in the database. Each kind has one writer.
//!
//! Their JSON is stored, so a new field needs a default and a stored name never changes.

pub mod announced;
pub mod approval;
pub mod check;
pub mod listing;
pub mod nightly;
pub mod nightly_edits;
pub mod offers;
pub mod polled;
pub mod published;
pub mod watch;
