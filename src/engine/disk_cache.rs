//! A bounded folder of checksummed entries that any number of processes share.
//!
//! An entry is one file, named by its key and ending in a checksum of the key and the contents. A
//! file that is half written, cut short or damaged fails that checksum and reads as absent, so
//! there are no locks and nothing to repair. A file that exists already is kept as a hard link,
//! and another entry holds its checksum.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::folder;

/// The least that a file takes on most file systems.
const BLOCK: u64 = 4096;

/// The length of this file counts what was written since the last pruning, a byte for each block.
const TALLY: &str = "written";

pub type Checksum = [u8; 4];

pub struct DiskCache {
    dir: PathBuf,
    most_bytes: u64,
    blocks_written: AtomicU64,
}

impl DiskCache {
    pub fn new(dir: &Path, most_bytes: u64) -> Self {
        // A cache that cannot be made only costs time.
        let _ = std::fs::create_dir_all(dir);
        Self {
            dir: dir.into(),
            most_bytes,
            blocks_written: AtomicU64::new(0),
        }
    }

    pub fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let mut bytes = std::fs::read(self.path(key)).ok()?;
        let (content, sum) = bytes.split_last_chunk()?;
        let length = (checksum(key, content) == *sum).then_some(content.len())?;
        bytes.truncate(length);
        Some(bytes)
    }

    pub fn write(&self, key: &Key, content: &[u8]) {
        // A run's blame can take many megabytes, so the two parts are not joined first.
        let _ = File::create(self.path(key)).and_then(|mut entry| {
            entry.write_all(content)?;
            entry.write_all(&checksum(key, content))
        });
        self.count(content);
    }

    /// Keeps `file`, which nobody will change, without copying it.
    pub fn link(&self, key: &Key, file: &Path) -> Option<Checksum> {
        let (content, entry) = (std::fs::read(file).ok()?, self.path(key));
        // Whatever is there was of no use, or nobody would have made the file again.
        let _ = std::fs::remove_file(&entry);
        link_or_copy(file, &entry).ok()?;
        self.count(&content);
        Some(checksum(key, &content))
    }

    /// Gives a file that was kept the new name `target`. False if it is gone or damaged.
    pub fn link_back(&self, key: &Key, sum: Checksum, target: &Path) -> bool {
        // The new name is the one that is checked, since another run may replace the entry.
        let content = link_or_copy(&self.path(key), target).and_then(|()| std::fs::read(target));
        content.is_ok_and(|content| checksum(key, &content) == sum)
    }

    pub fn path(&self, key: &Key) -> PathBuf {
        self.dir.join(hex::encode(key))
    }

    /// Accounts for what was written so far.
    pub fn keep_in_bounds(&self) {
        let blocks_written = self.blocks_written.swap(0, Ordering::Relaxed);
        if blocks_written > 0 {
            // The next run that writes tries again.
            let _ = self.prune_if_due(blocks_written);
        }
    }

    fn count(&self, written: &[u8]) {
        let blocks = ((written.len() + size_of::<Checksum>()) as u64).div_ceil(BLOCK);
        self.blocks_written.fetch_add(blocks, Ordering::Relaxed);
    }

    /// Listing the folder costs more than a warm run, so that waits until an eighth of the limit
    /// has been written, and then leaves room for the next eighth.
    fn prune_if_due(&self, blocks_written: u64) -> std::io::Result<()> {
        let mut tally = OpenOptions::new()
            .create(true)
            .append(true)
            .open(self.dir.join(TALLY))?;
        tally.write_all(&vec![b'.'; blocks_written as usize])?;
        let headroom = self.most_bytes / 8;
        if tally.metadata()?.len() * BLOCK < headroom {
            return Ok(());
        }
        File::create(self.dir.join(TALLY))?;
        let mut entries = Vec::new();
        for entry in std::fs::read_dir(&self.dir)?.flatten() {
            if folder::is_named_by_pinset(&entry.path())
                && let Ok(file) = entry.metadata()
            {
                let used = file.accessed().ok().max(file.modified().ok());
                entries.push((
                    std::cmp::Reverse(used),
                    file.len().next_multiple_of(BLOCK),
                    entry.path(),
                ));
            }
        }
        entries.sort();
        let mut kept = headroom;
        for (_, size, path) in entries {
            kept += size;
            if kept > self.most_bytes {
                // Another process may be pruning too.
                let _ = std::fs::remove_file(path);
            }
        }
        Ok(())
    }
}

impl Drop for DiskCache {
    fn drop(&mut self) {
        self.keep_in_bounds();
    }
}

/// Some file systems have no hard links.
fn link_or_copy(file: &Path, new_name: &Path) -> std::io::Result<()> {
    match std::fs::hard_link(file, new_name) {
        // A copy over another run's link would write to that run's own file.
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            std::fs::copy(file, new_name).map(drop)
        }
        linked => linked,
    }
}

fn checksum(key: &Key, content: &[u8]) -> Checksum {
    let mut sum = crc32fast::Hasher::new();
    sum.update(key);
    sum.update(content);
    sum.finalize().to_le_bytes()
}

/// A question, hashed together with the versions of pinset and git that answer it.
pub type Key = [u8; 32];
