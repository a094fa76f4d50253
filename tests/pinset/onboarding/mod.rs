//! Setting pinset up, and how it behaves towards GitHub.

mod setup;
mod stand_in;
