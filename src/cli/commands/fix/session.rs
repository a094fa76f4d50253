//! What a fix remembers between commands.
//!
//! Each change is recorded here before it is made, and can be made twice. So a command that is
//! killed leaves a session that the next one finishes or undoes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::decide::Step;
use crate::engine::BlamedCommit;
use crate::engine::draft::{ConflictStages, Loss, MergeSource, Resolution};
use crate::engine::repair::Repairs;
use crate::error::{Error, IoContext, Result};
use crate::git::UserClone;
use crate::model::{Base, CommitId, Pin, PinName, TreeId};

/// Holds the open merge as it was proposed, so that git keeps it and people can diff against it.
pub const PROPOSED_REF: &str = "refs/pinset/proposed";

const FILE_NAME: &str = "pinset-fix.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    /// Those of the command that began it, and the folder that it ran in.
    pub arguments: Vec<OsString>,
    pub folder: PathBuf,
    pub work_tree: PathBuf,
    /// The drops and moves of the plans that were shown. `None` until the first was.
    #[serde(default)]
    pub shown_edits: Option<Vec<Step>>,
    pub open: Option<OpenMerge>,
    pub commits: Vec<Committed>,
    /// Each pin that a carry has taken the place of, and that carry.
    #[serde(default)]
    pub carried: Vec<(Pin, Pin)>,
    /// The work tree's files when they were last committed.
    pub committed_files: Option<TreeId>,
    /// Each edited file's contents, oldest first, since anyone but pinset last wrote it.
    pub versions: BTreeMap<PathBuf, Vec<Vec<u8>>>,
}

impl Session {
    pub fn has_begun(&self) -> bool {
        !self.work_tree.as_os_str().is_empty()
    }

    /// The pins that have a commit of this fix, by their old names and their new ones.
    pub fn mended(&self) -> Vec<PinName> {
        let carries = self.carried.iter().map(|(_, carry)| carry);
        self.commits
            .iter()
            .map(|done| &done.pin)
            .chain(carries)
            .map(Pin::name)
            .collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DraftedMerge {
    pub pin: Pin,
    /// The first parent.
    pub start: CommitId,
    pub source: MergeSource,
    /// A commit of the merge as it is proposed, markers and all.
    pub draft: CommitId,
    pub left: Vec<ConflictStages>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenMerge {
    pub merge: DraftedMerge,
    /// The tag that the result is simulated on.
    pub tag: Base,
    pub blamed: Vec<BlamedCommit>,
    /// The files just after the work tree was filled; `None` until it is.
    pub checked_out: Option<TreeId>,
    /// A person has been shown it. Until then, no command commits it.
    pub shown: bool,
    /// By file.
    #[serde(default)]
    pub shown_losses: Vec<(String, Loss)>,
    /// They were told that it goes to a new pull request.
    #[serde(default)]
    pub may_carry: bool,
    /// Those that pinset put into the work tree. `None` until it has looked for some.
    #[serde(default)]
    pub repairs: Option<Repairs>,
    /// The files that the tool changed.
    #[serde(default)]
    pub by_tool: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Committed {
    /// At its old commit.
    pub pin: Pin,
    pub source: MergeSource,
    pub commit: CommitId,
    /// Where its local branch stood before.
    pub replaces: Option<CommitId>,
    #[serde(default)]
    pub resolutions: Vec<Resolution>,
    #[serde(default)]
    pub may_carry: bool,
    /// It is on its branch, and among the unpushed mends.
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
        load_json(&self.path)
    }

    pub fn save(&self, session: &Session) -> Result<()> {
        save_json(&self.path, Some(session))
    }

    pub fn remove(&self) -> Result<()> {
        save_json(&self.path, None::<&Session>)
    }

    pub fn unreadable(&self, why: &str) -> Error {
        unreadable(&self.path, why)
    }
}

pub fn load_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        read => serde_json::from_slice(&read.doing("read the record of the fix")?)
            .map_err(|error| unreadable(path, &error.to_string())),
    }
}

/// Replaces the file in one step or, with no value, deletes it.
pub fn save_json(path: &Path, value: Option<&impl Serialize>) -> Result<()> {
    let new = path.with_extension("new");
    let Some(value) = value else {
        for path in [&new, path] {
            match fs::remove_file(path) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                removed => removed.doing("end the fix")?,
            }
        }
        return Ok(());
    };
    let bytes = serde_json::to_vec(value).map_err(|error| {
        Error::input(
            format!("cannot record the fix: {error}"),
            "use paths in UTF-8",
        )
    })?;
    let write = || {
        let mut file = File::create(&new)?;
        file.write_all(&bytes)?;
        file.sync_all()?;
        fs::rename(&new, path)
    };
    write().doing("record the fix")
}

fn unreadable(path: &Path, why: &str) -> Error {
    Error::input(
        format!("the record of the fix cannot be read: {why}"),
        format!(
            "save what you need from its work tree, then delete {}",
            path.display()
        ),
    )
}
