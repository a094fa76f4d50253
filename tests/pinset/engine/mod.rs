//! `pinset sim` and `pinset mix` on real repositories.

mod blame;
mod cache;
mod contract;
mod histories;
mod lab;
mod merging;
mod mix;
mod properties;
mod sources;
mod tags;
