//! A git directory of pinset's own that borrows objects, so nothing is written to their owner.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use foldhash::HashMap;
use git2::{ObjectType, Oid, Repository};

use super::tree::KeptTrees;
use super::writing::{EMAIL, Written};
use super::{Attributes, command};
use crate::error::{Error, IoContext, Result};
use crate::model::{CommitId, TreeId};

/// Scratch objects live for one run, so compressing or syncing them is wasted time.
const CONFIG: &str = "\tcompression = 0\n\tfsync = none\n\tcommitGraph = false\n\
                      \tattributesFile = /dev/null\n[merge]\n\tconflictStyle = diff3\n";

/// Shared between threads.
pub struct Objects {
    dir: PathBuf,
    /// git2 handles are for one thread at a time, so each reader takes one from here.
    idle_handles: Mutex<Vec<Repository>>,
    pub(super) written: Mutex<Written>,
    next_temporary: AtomicU64,
    pub(super) trees: Mutex<KeptTrees>,
    pub(super) attributes: Mutex<HashMap<TreeId, Attributes>>,
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub tree: TreeId,
    pub parents: Vec<CommitId>,
    /// The committer's date, in seconds since 1970.
    pub time: i64,
    pub subject: String,
    /// `write_commit` made it.
    pub by_pinset: bool,
}

impl Objects {
    /// Works in `dir` and reads from the `borrowed` object directories.
    pub fn create(dir: &Path, borrowed: &[PathBuf]) -> Result<Self> {
        configure_libgit2();
        let dir = std::path::absolute(dir).doing("find the current folder")?;
        command::lay_out_bare(&dir, CONFIG, borrowed)?;
        Ok(Self {
            dir,
            idle_handles: Mutex::default(),
            written: Mutex::default(),
            next_temporary: AtomicU64::new(0),
            trees: Mutex::default(),
            attributes: Mutex::default(),
        })
    }

    pub(super) fn git_dir(&self) -> &Path {
        &self.dir
    }

    /// git, which can read all that was written.
    pub(super) fn git(&self) -> Result<Command> {
        self.flush().map(|()| self.git_unflushed())
    }

    /// git, for a caller that has flushed what it will read.
    pub(super) fn git_unflushed(&self) -> Command {
        let mut git = command::isolated();
        // With `current_dir`, a static build would fork this whole process to start git.
        git.arg("-C").arg(&self.dir).env("GIT_DIR", &self.dir);
        git
    }

    /// A path in the git directory that no other thread is given.
    pub(super) fn unused_path(&self) -> PathBuf {
        let number = self.next_temporary.fetch_add(1, Ordering::Relaxed);
        self.dir.join(format!("tmp-{number}"))
    }

    /// Lends a git2 handle to `read`; `action` completes "cannot …".
    pub(super) fn with_repo<T>(
        &self,
        action: std::fmt::Arguments<'_>,
        read: impl FnOnce(&Repository) -> Result<T, git2::Error>,
    ) -> Result<T> {
        let idle = locked(&self.idle_handles).pop();
        let repo = idle.map_or_else(|| Repository::open_bare(&self.dir), Ok);
        repo.and_then(|repo| {
            let result = read(&repo);
            locked(&self.idle_handles).push(repo);
            result
        })
        .map_err(|error| unreadable(action, &error))
    }

    pub fn commit(&self, id: CommitId) -> Result<Commit> {
        if let Some(own) = locked(&self.written).commits.get(&id) {
            return Ok(own.clone());
        }
        self.with_repo(format_args!("read the commit {id}"), |repo| {
            let commit = repo.find_commit(oid(id.0)?)?;
            Ok(Commit {
                tree: TreeId(raw(commit.tree_id())),
                parents: commit.parent_ids().map(|id| CommitId(raw(id))).collect(),
                time: commit.time().seconds(),
                by_pinset: commit.committer().email_bytes() == EMAIL.as_bytes(),
                subject: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into(),
            })
        })
    }

    pub fn tree_of(&self, commit: CommitId) -> Result<TreeId> {
        Ok(self.commit(commit)?.tree)
    }

    pub fn has_commit(&self, id: CommitId) -> Result<bool> {
        Ok(self.commit_time(id)?.is_some())
    }

    pub fn has_tree(&self, id: TreeId) -> Result<bool> {
        self.with_repo(format_args!("look for the tree {id}"), |repo| {
            Ok(repo
                .odb()?
                .exists_ext(oid(id.0)?, git2::OdbLookupFlags::NO_REFRESH))
        })
    }

    /// `None` if the commit is not at hand.
    pub fn commit_time(&self, id: CommitId) -> Result<Option<i64>> {
        self.flush_history([id])?;
        self.with_repo(format_args!("look for the commit {id}"), |repo| match repo
            .find_commit(oid(id.0)?)
        {
            Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
            found => found.map(|commit| Some(commit.time().seconds())),
        })
    }

    /// The one commit whose id begins with `prefix`.
    pub fn expand(&self, prefix: &str) -> Option<CommitId> {
        let found = self.with_repo(format_args!("expand {prefix}"), |repo| {
            Ok(CommitId(raw(repo.find_commit_by_prefix(prefix)?.id())))
        });
        found.ok()
    }
}

/// `action` completes "cannot …".
pub(super) fn unreadable(action: std::fmt::Arguments<'_>, error: &git2::Error) -> Error {
    let cause = command::without_own_folders(error.message());
    command::damaged(format!("cannot {action}: {cause}"))
}

/// These maps stay valid whatever happened to a thread that held them.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn oid(id: [u8; 20]) -> Result<Oid, git2::Error> {
    Oid::from_bytes(&id)
}

pub(super) fn raw(id: Oid) -> [u8; 20] {
    id.as_bytes().first_chunk().copied().unwrap_or_default()
}

fn configure_libgit2() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // git hashed these objects when it received them, and zlib's checksum catches damage since.
        git2::opts::strict_hash_verification(false);
        // SAFETY: every use of libgit2 goes through an `Objects`, and none exists yet.
        // A signed squash is often over the default limit, and would be inflated in every walk.
        let _ = unsafe { git2::opts::set_cache_object_limit(ObjectType::Commit, 256 << 10) };
        use git2::ConfigLevel::{Global, System, XDG};
        for level in [System, Global, XDG] {
            // SAFETY: as above. It fails only for an unknown level.
            let _ = unsafe { git2::opts::set_search_path(level, "") };
        }
    });
}
