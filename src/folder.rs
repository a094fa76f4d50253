//! Measures and removes folders that strangers' code has written to. Nothing here follows a link.

use std::path::Path;
use std::process::{Command, Stdio};

use walkdir::WalkDir;

/// Each entry counts as this much at least, so that empty files add up too.
const BLOCK: u64 = 4096;

#[derive(Default)]
pub struct Size {
    pub bytes: u64,
    /// A part could not be read, and is not counted.
    pub is_partial: bool,
}

pub fn size(root: &Path) -> Size {
    let mut size = Size::default();
    for entry in WalkDir::new(root).follow_root_links(false) {
        match entry.and_then(|entry| entry.metadata()) {
            Ok(about) => size.bytes = size.bytes.saturating_add(about.len().max(BLOCK)),
            Err(_) => size.is_partial = true,
        }
    }
    size
}

/// Copes with folders that are read-only, or nested deeper than a recursive walk survives.
pub fn remove(dir: &Path) {
    let rm = || quietly(Command::new("rm").arg("-rf").arg(dir));
    if !rm() {
        make_removable(dir);
        rm();
    }
}

/// Lets the owner into every folder again.
pub fn make_removable(dir: &Path) {
    quietly(Command::new("chmod").args(["-R", "u+rwX"]).arg(dir));
}

/// Copies what `from` holds into `to`, with its modes and times. False if that failed.
pub fn copy_contents(from: &Path, to: &Path) -> bool {
    quietly(Command::new("cp").arg("-a").arg(from.join(".")).arg(to))
}

fn quietly(command: &mut Command) -> bool {
    let status = command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    status.is_ok_and(|status| status.success())
}
