//! Reads a file of the user's, and replaces it whole.

use std::fs;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::engine::Document;
use crate::error::{Error, IoContext, Result};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    Ok(Document::load(path, &path.to_string_lossy())?.bytes)
}

pub(super) fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

pub fn lock_folder_of(file: &Path) -> Result<File> {
    File::open(folder_of(file))
        .and_then(|lock| lock.lock().map(|()| lock))
        .doing(format_args!("lock the folder of {}", file.display()))
}

pub fn changed_meanwhile(path: &Path) -> Error {
    Error::trouble(
        format!("{} changed while pinset was editing it", path.display()),
        "nothing was written; run the command again",
    )
}

/// A file's next content, whole and on the disk beside it.
pub struct Replacement {
    content: NamedTempFile,
    target: PathBuf,
}

impl Replacement {
    /// `path` must exist. It keeps its permissions, and a link to it stays a link.
    pub fn of(path: &Path, bytes: &[u8]) -> Result<Self> {
        let prepare = || {
            let target = path.canonicalize()?;
            let mut content = NamedTempFile::with_prefix_in(".pinset-", folder_of(&target))?;
            content.write_all(bytes)?;
            let file = content.as_file();
            file.set_permissions(fs::metadata(&target)?.permissions())?;
            file.sync_all()?;
            Ok(Self { content, target })
        };
        prepare().doing(format_args!("write {}", path.display()))
    }

    pub fn put_in_place(self) -> Result<()> {
        self.content
            .persist(&self.target)
            .map(drop)
            .map_err(|failure| failure.error)
            .doing(format_args!("replace {}", self.target.display()))
    }
}
