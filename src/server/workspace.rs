//! A repository's mirror and cache on this machine: `repos/INSTALLATION-REPO/EDITION/`.
//!
//! A job holds a shared lock on the edition that it uses, and only an unlocked one is deleted. A
//! damaged edition is retired rather than deleted, so jobs that are reading it are not disturbed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::settings::Settings;
use crate::engine::{DEFAULT_CACHE_BYTES, EngineRunner};
use crate::error::{IoContext, Result};
use crate::folder;
use crate::git::Mirror;
use crate::store::Scope;

const LOCK: &str = "in-use";
const RETIRED: &str = "retired";

#[derive(Debug)]
pub struct Workspace {
    dir: PathBuf,
    _in_use: File,
}

impl Workspace {
    pub fn open(data_dir: &Path, scope: Scope) -> Result<Self> {
        let home = data_dir.join("repos").join(scope.to_string());
        let open = || {
            let mut edition = editions(&home).into_iter().max().unwrap_or(0);
            loop {
                let dir = home.join(edition.to_string());
                fs::create_dir_all(&dir)?;
                let in_use = File::create(dir.join(LOCK))?;
                // The lock is refused, or its file is gone, while the janitor deletes this one.
                let locked = match in_use.try_lock_shared() {
                    Err(fs::TryLockError::Error(error)) => return Err(error),
                    outcome => outcome.is_ok(),
                };
                if locked && dir.join(LOCK).exists() && !dir.join(RETIRED).exists() {
                    in_use.set_modified(SystemTime::now())?;
                    return Ok(Self {
                        dir,
                        _in_use: in_use,
                    });
                }
                edition += 1;
            }
        };
        open().doing("prepare the repository's folder in PINSET_DATA_DIR")
    }

    pub fn mirror_dir(&self) -> PathBuf {
        self.dir.join("mirror.git")
    }

    pub fn engine(&self, settings: &Settings) -> EngineRunner {
        EngineRunner {
            object_dirs: Mirror::at(self.mirror_dir()).object_dirs(),
            cache: self.dir.join("cache"),
            cache_bytes: Some(DEFAULT_CACHE_BYTES),
            confinement: settings.confinement(),
        }
    }

    /// Apart from the cache, which simulations may write: none of them can forge a build's result.
    pub fn builds_dir(&self) -> PathBuf {
        self.dir.join("builds")
    }

    /// Has the next job start from nothing.
    pub fn retire(&self) -> Result<()> {
        fs::write(self.dir.join(RETIRED), "").doing("retire the damaged mirror")
    }
}

/// It is for this user alone, as it will hold private repositories.
pub fn create_data_dir(dir: &Path) -> Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .doing(format_args!("create {}", dir.display()))
}

/// Whose folder one of `homes` is.
pub fn scope_of(home: &Path) -> Option<Scope> {
    let (installation, repo) = home.file_name()?.to_str()?.split_once('-')?;
    Some(Scope {
        installation: installation.parse().ok()?,
        repo: repo.parse().ok()?,
    })
}

/// The folders of repositories that have one. List them before asking the database which are
/// still wanted: a repository is in the database before it has a folder.
pub fn homes(data_dir: &Path) -> Vec<PathBuf> {
    children(&data_dir.join("repos")).collect()
}

/// Deletes what is retired or not `wanted`, then caches and at last mirrors, least recently used
/// first, until the rest fit in `max_bytes`. Returns the size of what is left.
pub fn prune(homes: &[PathBuf], wanted: &[Scope], max_bytes: u64) -> u64 {
    let wanted: HashSet<_> = wanted.iter().map(Scope::to_string).collect();
    let mut kept = Vec::new();
    for home in homes {
        let name = home.file_name().and_then(|name| name.to_str());
        let is_wanted = name.is_some_and(|name| wanted.contains(name));
        let latest = editions(home).into_iter().max();
        for edition in editions(home) {
            let dir = home.join(edition.to_string());
            let is_current = is_wanted && Some(edition) == latest && !dir.join(RETIRED).exists();
            if is_current || !delete_unless_in_use(&dir, &dir) {
                kept.push(dir);
            }
        }
        if !is_wanted {
            // Refused while an edition is left, which is what is wanted.
            let _ = fs::remove_dir(home);
        }
    }

    kept.sort_by_cached_key(|dir| fs::metadata(dir.join(LOCK)).and_then(|m| m.modified()).ok());
    let mut total: u64 = kept.iter().map(|dir| folder::size(dir).bytes).sum();
    let caches = kept
        .iter()
        .flat_map(|dir| ["builds", "cache"].map(|part| (dir, dir.join(part))));
    for (edition, part) in caches.chain(kept.iter().map(|dir| (dir, dir.clone()))) {
        if total <= max_bytes {
            break;
        }
        let freed = folder::size(&part).bytes;
        if delete_unless_in_use(edition, &part) {
            total = total.saturating_sub(freed);
        }
    }
    total
}

fn delete_unless_in_use(edition: &Path, part: &Path) -> bool {
    let delete = || -> io::Result<bool> {
        // Appending leaves the time of last use as it is.
        let lock = File::options()
            .create(true)
            .append(true)
            .open(edition.join(LOCK))?;
        if lock.try_lock().is_err() {
            return Ok(false);
        }
        if part == edition {
            // So that no job takes up a half-deleted mirror. The marker goes last of all.
            fs::write(edition.join(RETIRED), "")?;
            for child in children(edition).filter(|child| child.is_dir()) {
                remove(&child)?;
            }
        }
        remove(part).map(|()| true)
    };
    delete().unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            tracing::warn!(path = %part.display(), %error, "cannot prune");
        }
        false
    })
}

/// A build can leave folders that `remove_dir_all` cannot take.
fn remove(dir: &Path) -> io::Result<()> {
    folder::remove(dir);
    if dir.try_exists()? {
        Err(io::ErrorKind::DirectoryNotEmpty.into())
    } else {
        Ok(())
    }
}

fn editions(home: &Path) -> Vec<u64> {
    let number = |dir: PathBuf| dir.file_name()?.to_str()?.parse::<u32>().ok();
    children(home).filter_map(number).map(u64::from).collect()
}

fn children(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
