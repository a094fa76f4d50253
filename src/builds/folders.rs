//! The folders that builds write to: a checkout each, and caches that outlive them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{IoContext, Result};
use crate::folder::{self, remove};

/// A folder in use. The build sees only `files`, so it cannot touch the lock beside it.
pub struct Held {
    dir: PathBuf,
    _lock: File,
    remove_on_drop: bool,
}

impl Held {
    pub fn files(&self) -> PathBuf {
        self.dir.join("files")
    }

    /// Another folder that goes with this one.
    pub fn beside(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        fs::create_dir_all(&dir).doing(format_args!("create {}", dir.display()))?;
        Ok(dir)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.remove_on_drop {
            remove(&self.dir);
        }
    }
}

/// An empty folder under `parent`, which goes when it is dropped. Those that killed processes left
/// go now.
pub fn checkout(parent: &Path) -> Result<Held> {
    let _alone = lock_parent(parent)?;
    unused(parent).for_each(|(dir, _)| remove(&dir));
    let mut held = hold(parent.join(format!("{:016x}", fastrand::u64(..))))?;
    held.remove_on_drop = true;
    Ok(held)
}

/// The cache `name` under `parent`. A new one starts as a copy of `seed`, if that exists. Caches not
/// in use are first cut to `most_bytes`, the least recently used going first.
pub fn cache(parent: &Path, name: &str, seed: Option<&str>, most_bytes: u64) -> Result<Held> {
    let _alone = lock_parent(parent)?;
    let is_new = !parent.join(name).exists();
    let held = hold(parent.join(name))?;
    if let Some(seed) = seed
        .map(|seed| parent.join(seed))
        .filter(|seed| is_new && seed.exists() && *seed != held.dir)
        && !folder::copy_contents(&seed.join("files"), &held.files())
    {
        // Half a cache could hold half a file.
        remove(&held.files());
        fs::create_dir_all(held.files()).doing("create a build cache")?;
    }
    let mut others: Vec<_> = unused(parent).collect();
    others.sort_by_key(|(_, used)| std::cmp::Reverse(*used));
    let mut kept = 0u64;
    for (dir, _) in others {
        let size = folder::size(&dir);
        kept = kept.saturating_add(size.bytes);
        // A folder that cannot be read could hold anything.
        if kept > most_bytes || size.is_partial {
            remove(&dir);
        }
    }
    Ok(held)
}

/// Keeps other processes from pruning a folder between its creation and its lock.
fn lock_parent(parent: &Path) -> Result<File> {
    let lock = || {
        let mut builder = fs::DirBuilder::new();
        // A build can leave a set-user-id program behind, which no other user may reach.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(parent)?;
        let file = File::create(parent.join("lock"))?;
        file.lock().map(|()| file)
    };
    lock().doing(format_args!("prepare {}", parent.display()))
}

fn hold(dir: PathBuf) -> Result<Held> {
    let lock = || {
        fs::create_dir_all(dir.join("files"))?;
        let file = File::create(dir.join("lock"))?;
        file.set_modified(SystemTime::now())?;
        file.lock_shared().map(|()| file)
    };
    Ok(Held {
        _lock: lock().doing(format_args!("prepare {}", dir.display()))?,
        dir,
        remove_on_drop: false,
    })
}

/// The folders that no process holds, each with when it was last taken.
fn unused(parent: &Path) -> impl Iterator<Item = (PathBuf, SystemTime)> {
    let dirs = fs::read_dir(parent)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    dirs.filter(|dir| dir.is_dir() && folder::is_named_by_pinset(dir))
        .filter_map(|dir| {
            let Ok(lock) = File::open(dir.join("lock")) else {
                return Some((dir, SystemTime::UNIX_EPOCH));
            };
            lock.try_lock().ok()?;
            Some((dir, lock.metadata().ok()?.modified().ok()?))
        })
}
