//! Where a snapshot comes from: GitHub, or what this machine has.

use std::sync::Arc;

use super::Online;
use crate::clock::Clock;
use crate::engine::EngineRunner;
use crate::error::{Error, Result};
use crate::git::{Mirror, Remote, UserClone};

#[derive(Clone)]
pub struct Source {
    pub access: Access,
    pub mirror: Mirror,
    pub clone: Option<UserClone>,
    pub engine: EngineRunner,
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
            clock,
            progress: Arc::new(|step| tracing::debug!("{step}")),
        }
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

    pub fn say(&self, step: impl Into<String>) {
        (self.progress)(step.into());
    }
}
