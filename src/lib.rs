//! pinset checks a fork's pinned pull requests against upstream's tags.
//!
//! Its interface is its commands, configuration, JSON report and routes, so the library exports
//! only the entry point. `docs/architecture.md` describes the modules.

#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod app;
mod audit;
mod cli;
mod error;
mod git;
mod github;
mod names;
mod report;
mod run;
mod sandbox;
mod set;
mod sim;
mod store;
mod upkeep;
mod verify;

/// Runs the command named by the process's arguments.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
