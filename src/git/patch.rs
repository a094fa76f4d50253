//! A diff for people to read.

use crate::error::{Error, Result};

/// The hunks that turn `old` into `new`, with no file header. Empty if they are the same.
pub fn unified_diff(old: &[u8], new: &[u8]) -> Result<String> {
    let mut text = Vec::new();
    let mut options = git2::DiffOptions::new();
    options.patience(true);
    let mut print = |_: git2::DiffDelta, _: Option<git2::DiffHunk>, line: git2::DiffLine| {
        match line.origin() {
            'F' => {}
            'B' => text.extend(b"The file is binary, and has changed.\n"),
            sign @ ('+' | '-' | ' ') => text.extend([&[sign as u8], line.content()].concat()),
            _ => text.extend(line.content()),
        }
        true
    };
    git2::Patch::from_buffers(old, None, new, None, Some(&mut options))
        .and_then(|mut patch| patch.print(&mut print))
        .map_err(Error::bug)?;
    Ok(String::from_utf8_lossy(&text).into())
}
