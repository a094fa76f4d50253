//! What an evaluation needs from its surroundings.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::git::{Mirror, Remote, UserClone};
use crate::github::Client;
use crate::names::{CommitId, RepoName};

pub const DEFAULT_CACHE_BYTES: u64 = 512 << 20;

#[derive(Clone)]
pub struct Site {
    /// `None` offline.
    pub github: Option<Client>,
    pub remote: Remote,
    pub mirror: Mirror,
    pub clone: Option<UserClone>,
    /// Holds remembered results and scratch folders. One for each repository in the server.
    pub cache: PathBuf,
    /// The most that remembered results may take. `None` turns every shortcut off.
    pub cache_bytes: Option<u64>,
    pub confinement: Confinement,
    pub progress: Arc<dyn Fn(String) + Send + Sync>,
}

/// Where the engine runs.
#[derive(Debug, Clone, Copy)]
pub enum Confinement {
    InProcess,
    Jailed(Limits),
    /// A child process with a time limit and nothing else, for an operator who opted out.
    Unjailed(Limits),
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub memory_bytes: u64,
    pub time: Duration,
}

impl Site {
    pub fn new(
        github: Option<Client>,
        remote: Remote,
        mirror: Mirror,
        cache: PathBuf,
        confinement: Confinement,
    ) -> Self {
        let progress = Arc::new(|step| tracing::debug!("{step}"));
        Self {
            github,
            remote,
            mirror,
            clone: None,
            cache,
            cache_bytes: Some(DEFAULT_CACHE_BYTES),
            confinement,
            progress,
        }
    }

    /// `remote` with a fresh token, since a job can outlast one.
    pub async fn fresh_remote(&self) -> Result<Remote> {
        Ok(match &self.github {
            Some(github) => self.remote.with_token(github.git_token().await?),
            None => self.remote.clone(),
        })
    }

    /// Fetches a pin from the copy that `fork` keeps of it, if there is one.
    pub async fn fetch_mirrored(&self, fork: &RepoName, commit: CommitId) -> Result<bool> {
        let remote = self.fresh_remote().await?;
        self.mirror
            .fetch_through(&remote, fork, &format!("refs/pins/{commit}"), commit)
            .await
    }

    /// `what` completes "… needs the network".
    pub fn online(&self, what: &str) -> Result<&Client> {
        self.github
            .as_ref()
            .ok_or_else(|| Error::input(format!("{what} needs the network"), "leave out --offline"))
    }

    pub fn object_dirs(&self) -> Vec<PathBuf> {
        let mut dirs = self.mirror.object_dirs();
        let of_clone = self
            .clone
            .as_ref()
            .map(|clone| clone.object_dir().to_owned());
        dirs.extend(of_clone.filter(|dir| !dirs.contains(dir)));
        dirs
    }

    pub(super) fn say(&self, step: impl Into<String>) {
        (self.progress)(step.into());
    }
}
