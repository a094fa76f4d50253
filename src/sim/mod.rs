//! The engine: merge loop, resolver, contract, merge checks and blame. Synchronous and offline.

pub mod checks;
mod outcome;

pub use outcome::*;
