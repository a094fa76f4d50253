//! Rules over the entries themselves, from facts already gathered.

mod outcome;

pub use outcome::*;
