//! `verify` and `compare`, with a small C project, the real compiler and the real sandbox.

mod comparisons;
pub mod compiling;
mod confinement;
mod features;
mod fork_files;
mod gates;
mod http_worker;
mod in_the_app;
mod lasting;
mod limits;
pub mod project;
#[cfg(target_os = "linux")]
mod simulation_jail;
mod workflow_files;
mod workflows;
