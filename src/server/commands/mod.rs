//! Comment commands: how they are written, and which have been dealt with.

pub mod ledger;
pub mod parse;
mod reference;

pub use reference::{CommandRef, Question};
