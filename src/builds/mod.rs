//! Builds and tests merged trees: gates, the feature matrix and comparisons. It is synchronous.

mod bisect;
mod builder;
mod compare;
mod evidence;
mod first_error;
mod folders;
mod gate;
mod log;
mod machine;
mod outcome;
mod plan;
mod probe;
mod start;
mod trees;

pub use builder::{Builder, Reuse, digest};
pub use folders::remove as remove_folder;
pub use log::Log;
pub use machine::Machine;
pub use outcome::*;
pub use plan::Plan;
pub use trees::Trees;
