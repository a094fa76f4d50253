//! Setting pinset up, and how it behaves towards GitHub.

mod reads;
mod setup;
mod stand_in;
