//! Builds and tests merged trees: gates, the feature matrix and comparisons. It is synchronous.

mod bisect;
mod builder;
mod compare;
mod compile;
mod evidence;
mod export;
mod first_error;
mod folders;
mod fork;
mod gate;
mod log;
mod machine;
mod matrix_script;
mod outcome;
mod plan;
mod probe;
mod stage;
mod start;
mod trees;
mod workflow;

pub use builder::{Builder, Reuse, digest};
pub use compile::CompileScope;
pub use compile::FOUND as FOUND_AN_ERROR;
pub use fork::Fork;
pub use log::Log;
pub use machine::{BuildSite, Machine};
pub use outcome::*;
pub use plan::BuildPlan;
pub use trees::Trees;
pub use workflow::{INPUTS as WORKFLOW_INPUTS, check_file as check_workflow_file};
