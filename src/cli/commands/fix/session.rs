//! What a fix remembers between commands.
//!
//! Each change is recorded here before it is made, and can be made twice. So a command that is
//! killed leaves a session that the next one finishes or undoes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::engine::BlamedCommit;
use crate::engine::repin::{MergeSource, Opened, Task};
use crate::error::{Error, IoContext, Result};
use crate::git::UserClone;
use crate::model::{Base, CommitId, Pin, TreeId};

/// Holds the open merge as it was proposed, so that git keeps it and people can diff against it.
pub const PROPOSED_REF: &str = "refs/pinset/proposed";

const FILE_NAME: &str = "pinset-fix.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    /// Those of the command that began it, and the folder that it ran in.
    pub arguments: Vec<OsString>,
    pub folder: PathBuf,
    pub work_tree: PathBuf,
    /// The merges that were asked for by name. One that a pin already has is passed over.
    pub tasks: Vec<Task>,
    pub open: Option<OpenMerge>,
    pub commits: Vec<Committed>,
    /// The work tree's files when they were last committed.
    pub committed_files: Option<TreeId>,
    /// Each edited file's contents, oldest first, since anyone but pinset last wrote it.
    pub versions: BTreeMap<PathBuf, Vec<Vec<u8>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenMerge {
    pub merge: Opened,
    /// The tag that the result is simulated on.
    pub tag: Base,
    pub blamed: Vec<BlamedCommit>,
    /// The files in which the nightly's merge loses the pin's work, with the lines or names.
    pub lost: Vec<(String, Vec<String>)>,
    /// The files just after the work tree was filled; `None` until it is.
    pub checked_out: Option<TreeId>,
    /// A person has been shown it. Until then, no command commits it.
    pub shown: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Committed {
    /// At its old commit.
    pub pin: Pin,
    pub source: MergeSource,
    pub commit: CommitId,
    /// Where its local branch stood before.
    pub replaces: Option<CommitId>,
    /// Its branch and the pin file have it.
    pub recorded: bool,
}

/// The local branch that holds a mended pin until it is pushed.
pub fn branch_of(pin: &Pin) -> String {
    let name = pin.name().to_string().replace(['#', '/'], "-");
    format!("pinset/fix/{}", name.to_ascii_lowercase())
}

pub fn branch_ref(pin: &Pin) -> String {
    format!("refs/heads/{}", branch_of(pin))
}

pub struct SessionFile {
    path: PathBuf,
    /// Keeps a second pinset out. The lock goes with its process, so a kill leaves none.
    _lock: File,
}

impl SessionFile {
    pub fn lock(clone: &UserClone) -> Result<Self> {
        // Not the git directory itself: a pin file may lie there, and editing it locks its folder.
        let lock = File::open(clone.object_dir()).doing("lock the clone")?;
        match lock.try_lock() {
            Ok(()) => Ok(Self {
                path: clone.common_dir().join(FILE_NAME),
                _lock: lock,
            }),
            Err(fs::TryLockError::Error(error)) => Err(Error::io("lock the clone", &error)),
            Err(fs::TryLockError::WouldBlock) => Err(Error::trouble(
                "another `pinset fix` is running in this clone",
                "wait for it to end",
            )),
        }
    }

    pub fn load(&self) -> Result<Option<Session>> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            read => serde_json::from_slice(&read.doing("read the fix in progress")?)
                .map_err(|error| unreadable(&error.to_string())),
        }
    }

    pub fn save(&self, session: &Session) -> Result<()> {
        let bytes = serde_json::to_vec(session).map_err(|error| {
            Error::input(
                format!("cannot record the fix: {error}"),
                "use paths in UTF-8",
            )
        })?;
        let new = self.path.with_extension("new");
        let write = || {
            let mut file = File::create(&new)?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            fs::rename(&new, &self.path)
        };
        write().doing("record the fix")
    }

    pub fn remove(&self) -> Result<()> {
        for path in [&self.path.with_extension("new"), &self.path] {
            match fs::remove_file(path) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                removed => removed.doing("end the fix")?,
            }
        }
        Ok(())
    }
}

pub fn unreadable(why: &str) -> Error {
    Error::input(
        format!("the record of the fix in progress cannot be read: {why}"),
        format!(
            "save what you need from its work tree, then delete {FILE_NAME} in the git directory"
        ),
    )
}
