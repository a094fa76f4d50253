//! pinset checks a fork's pinned pull requests against upstream's tags.
//!
//! Its interface is its commands, configuration, JSON report and routes, so the library exports
//! only the entry point. `docs/architecture.md` describes the modules.

#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]
// The commands share their modules with the server, and use only a part of each.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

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
mod folder;
mod git;
mod github;
mod mend;
mod model;
mod pinfile;
mod process;
mod report;
mod sandbox;
#[cfg(feature = "server")]
mod server;
mod shortage;
#[cfg(feature = "server")]
mod store;

/// Runs the command named by the process's arguments.
pub fn main() -> std::process::ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    use_built_in_name_services();
    cli::main()
}

/// A static glibc would load the modules that the machine's `nsswitch.conf` names, which were built
/// for another glibc and can crash it.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
fn use_built_in_name_services() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings, and no other thread has started.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
