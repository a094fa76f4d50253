//! The engine: merge loop, resolver, contract, merge checks, audit and blame. It is synchronous and
//! offline. Other modules reach it through the calls that `calls` lists.

mod ahead;
mod answer;
pub mod audit;
mod batch;
mod blame;
mod call;
pub mod calls;
pub mod checks;
mod contract;
mod disk_cache;
pub mod draft;
mod lines;
mod memo;
mod merge;
mod mix;
mod outcome;
pub mod propose;
pub mod repair;
mod request;
mod runner;
mod scripts;
mod simulate;
mod state;
mod tag;

pub use answer::{Effect, TagAnswer};
pub use call::EngineCall;
pub use calls::{Document, Mixed, Recipe, SetFiles, TreeQuery};
use contract::MOSTLY_TAKEN_SHARE;
pub use contract::TAKEN_SHARE;
pub use lines::words;
pub use memo::Memo;
pub use merge::{CHECKOUT_RULE, CONVERSION_RULE, MergeStep, resolve};
pub use mix::{Mix, MixEntry};
pub use outcome::*;
pub use request::{KnownTag, Request};
pub use runner::{ChildInput, Confinement, DEFAULT_CACHE_BYTES, EngineRunner, Limits, Scratch};
pub use scripts::{ForkScripts, MISSING_SCRIPT_RULE, ModelledEdit};
pub use state::{Engine, Rules};
