//! Where a snapshot comes from: GitHub, or what this machine has.

use std::sync::Arc;

use super::Online;
use crate::builds::{BuildSite, Machine};
use crate::clock::Clock;
use crate::engine::calls::Contains;
use crate::engine::{EngineRunner, Scratch};
use crate::error::{Error, Result};
use crate::git::{Mirror, Remote, UserClone};
use crate::model::CommitId;

#[derive(Clone)]
pub struct Source {
    pub access: Access,
    pub mirror: Mirror,
    pub clone: Option<UserClone>,
    pub engine: EngineRunner,
    /// `None` where the pins' code may not be run.
    pub build_site: Option<BuildSite>,
    pub clock: Clock,
    pub progress: Arc<dyn Fn(String) + Send + Sync>,
}

#[derive(Clone)]
pub enum Access {
    Online(Online),
    /// Only the clone and the mirror are read.
    Offline,
}

impl Source {
    pub fn new(access: Access, mirror: Mirror, engine: EngineRunner, clock: Clock) -> Self {
        Self {
            access,
            mirror,
            clone: None,
            engine,
            build_site: None,
            clock,
            progress: Arc::new(|step| tracing::debug!("{step}")),
        }
    }

    /// For a command, which keeps its builds in its cache.
    pub fn compiling_on(mut self, machine: &Machine, is_quick: bool) -> Self {
        let (machine, dir) = (machine.clone(), self.engine.cache.join("builds"));
        self.build_site = Some(BuildSite {
            machine,
            dir,
            is_quick,
        });
        self
    }

    pub fn is_online(&self) -> bool {
        matches!(self.access, Access::Online(_))
    }

    /// `what` completes "… needs the network".
    pub fn online(&self, what: &str) -> Result<&Online> {
        match &self.access {
            Access::Online(online) => Ok(online),
            Access::Offline => Err(Error::input(
                format!("{what} needs the network"),
                "leave out --offline",
            )),
        }
    }

    pub async fn fresh_remote(&self) -> Result<Remote> {
        self.online("fetching")?.remote().await
    }

    /// The same source, taking no answer of GitHub's that is already known.
    pub fn afresh(&self) -> Result<Self> {
        Ok(Self {
            access: Access::Online(self.online("looking at GitHub again")?.afresh()),
            ..self.clone()
        })
    }

    /// The same source, with the objects that a call to the engine made.
    pub fn reading(&self, scratch: &Scratch) -> Self {
        let mut source = self.clone();
        source.engine.object_dirs.push(scratch.object_dir());
        source
    }

    /// Whether `commit` has `other` in its history.
    pub async fn contains(&self, commit: CommitId, other: CommitId) -> Result<bool> {
        Ok(commit == other || self.engine.ask(Contains(commit, other)).await?)
    }

    pub fn say(&self, step: impl Into<String>) {
        (self.progress)(step.into());
    }
}
