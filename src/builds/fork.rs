//! The fork's own files, which a build finds in `$PINSET_FORK`.
//!
//! All that a build can read there is part of its result's key. So it is shown only what its gate
//! asks for, or every commit to the fork would void every result.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::folders::Held;
use crate::config::gates::Gate;
use crate::engine::calls::{ForkCommits, ForkIds};
use crate::git::UserClone;
use crate::model::CommitId;
use crate::sandbox::BuildSandbox;

pub(super) const VARIABLE: &str = "PINSET_FORK";
pub(super) const FORK: &str = "/pinset/fork";
pub(super) const LOOSE_SCRIPTS: &str = "/pinset/scripts";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Fork {
    /// `None` for a work tree.
    pub commits: Option<ForkCommits>,
    pub ids: ForkIds,
    /// The folder of the pin file, which `{scripts}` stands for.
    pub set_folder: String,
    /// The user's clone, whose work tree is the fork's tree if there are no `commits`.
    #[serde(skip)]
    pub clone: Option<UserClone>,
    /// That clone's `HEAD`, if it holds the set as the work tree has it.
    #[serde(skip)]
    pub unedited_head: Option<CommitId>,
    /// The folder of a pin file that was named on the command line, and may be in no clone.
    #[serde(skip)]
    pub loose_folder: Option<PathBuf>,
}

impl Fork {
    /// The commit that holds the set, if one does.
    pub fn commit(&self) -> Option<CommitId> {
        self.commits
            .map(|commits| commits.head)
            .or(self.unedited_head)
    }
}

/// A copy of the files that one gate is shown, and the sandbox that shows them.
pub(super) struct Stage {
    pub sandbox: BuildSandbox,
    /// Of every name, mode and byte in the copy.
    pub digest: String,
    /// Where the sandbox has `{scripts}`.
    pub scripts: String,
    pub _copy: Option<Held>,
}

pub(super) fn names_fork(word: &str) -> bool {
    word.contains(VARIABLE) || word.contains(FORK) || word.contains("{fork}")
}

/// Whether the steps may run the fork's files, as opposed to only the probes.
pub(super) fn steps_name_fork(gate: &Gate) -> bool {
    let mut words = gate
        .step
        .iter()
        .map(|step| &step.run)
        .chain(gate.env.values());
    gate.fork_files.is_some() || words.any(|word| names_fork(word))
}
