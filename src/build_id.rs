//! Which pinset this is.

use std::path::PathBuf;

use crate::error::{IoContext, Result};

/// Stands for pinset's source. Two sources with one version number can give different verdicts.
pub const SOURCE_ID: &str = env!("PINSET_SOURCE_ID");

/// The running binary. On Linux the path still leads to it after an upgrade has replaced the file.
pub fn own_binary() -> Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe().doing("find pinset's own binary")
    }
}
