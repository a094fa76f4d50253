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

/// Whether its name begins with 16 hexadecimal digits. Only such entries of a cache are pruned,
/// since the cache may be a folder that holds a user's files too.
pub fn is_named_by_pinset(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.get(..16)
        .is_some_and(|start| start.iter().all(u8::is_ascii_hexdigit))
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
