//! Setting pinset up, and how it behaves towards GitHub.

mod conformance;
mod doctor;
mod reads;
mod setup;
mod stand_in;
mod writes;
