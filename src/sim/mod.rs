//! The engine: merge loop, resolver, contract, merge checks and blame. Synchronous and offline.

pub mod checks;
mod disk_cache;
mod memo;
mod outcome;

pub use memo::Memo;
pub use outcome::*;
