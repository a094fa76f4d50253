//! pinset checks a fork's pinned pull requests against upstream's tags.
//!
//! Its interface is its commands, configuration, JSON report and routes, so the library exports
//! only the entry point. `docs/architecture.md` describes the modules.

#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod build_id;
mod builds;
mod cli;
mod clock;
mod collect;
mod config;
mod decide;
mod engine;
mod environment;
mod error;
mod git;
mod github;
mod model;
mod pinfile;
mod process;
mod report;
mod sandbox;
mod server;
mod store;
mod upkeep;

/// Runs the command named by the process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
