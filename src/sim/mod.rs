//! The engine: merge loop, resolver, contract, merge checks and blame. Synchronous and offline.

mod blame;
pub mod checks;
mod contract;
mod disk_cache;
mod engine;
mod memo;
mod merge;
mod mix;
mod outcome;
mod simulate;
mod tag;

pub use contract::TAKEN_SHARE;
pub use engine::{Engine, Rules};
pub use memo::Memo;
pub use merge::{Step, resolve};
pub use mix::{Entry, Mix};
pub use outcome::*;
pub use simulate::{Base, KnownTag, Request};
