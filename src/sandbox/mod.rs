//! Runs a process confined.
//!
//! A simulation parses strangers' data but runs none of their code, so it confines itself with
//! what the kernel offers (`engine`). The fork's scripts get the same means, which work in an
//! ordinary container, under a supervisor (`script`). A build gets namespaces (`build`). Each is
//! held to its limits by `watch`.

mod build;
mod child;
#[cfg(target_os = "linux")]
mod engine;
mod programs;
mod script;
#[cfg(target_os = "linux")]
mod supervisor;
#[cfg(target_os = "linux")]
mod syscalls;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod usage;
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::process::find_program;

pub use build::{BuildEnd, BuildOutput, BuildSandbox, check_builds};
pub use child::run_child;
#[cfg(target_os = "linux")]
pub use engine::{check_simulation, confine_self};
pub use programs::Program;
pub use script::{Finished, Invocation, ScriptEnd, ScriptSandbox, Supervisor};
#[cfg(target_os = "linux")]
pub use supervisor::supervise;
pub use usage::machine_memory;
pub use watch::{Limit, Watch};

/// All that a confined process may use, besides the system's programs and libraries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EngineSandbox {
    pub read: Vec<PathBuf>,
    /// These must exist.
    pub write: Vec<PathBuf>,
    /// For each process's heap and stacks. Mapped packs do not count.
    pub memory_bytes: u64,
    pub cpu_time: Duration,
}

fn unavailable(why: impl std::fmt::Display) -> crate::error::Error {
    crate::error::Error::new(
        crate::error::ErrorKind::Denied,
        format!("simulations cannot be confined on this machine: {why}"),
        "use Linux 5.19 or later with Landlock and seccomp enabled",
    )
}

#[cfg(not(target_os = "linux"))]
pub fn check_simulation() -> crate::error::Result<()> {
    Err(unavailable("it does not run Linux"))
}

#[cfg(not(target_os = "linux"))]
pub fn confine_self(_: &EngineSandbox) -> crate::error::Result<()> {
    check_simulation()
}

#[cfg(not(target_os = "linux"))]
pub fn supervise() -> crate::error::Result<()> {
    check_simulation()
}
