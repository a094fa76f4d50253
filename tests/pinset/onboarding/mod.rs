//! Setting pinset up, and how it behaves towards GitHub.

mod stand_in;
