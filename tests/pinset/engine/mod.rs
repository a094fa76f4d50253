//! `pinset sim` and `pinset mix` on real repositories.

mod blame;
mod cache;
mod contract;
mod histories;
pub mod lab;
mod merging;
mod mix;
pub mod properties;
mod proportion;
mod sources;
mod tags;
