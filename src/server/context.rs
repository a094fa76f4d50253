//! What every route and job of one process shares.

use std::os::unix::fs::DirBuilderExt;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::metrics::Metrics;
use super::seats::Seats;
use super::settings::{self, Settings};
use crate::builds::Machine;
use crate::error::{IoContext, Result};
use crate::github::{Api, App};
use crate::store::Store;

pub struct Context {
    pub settings: Settings,
    pub machine: Machine,
    pub store: Store,
    pub metrics: Metrics,
    pub simulations: Seats,
    /// Has this machine's janitor look at the disk now.
    pub tidy_up: Notify,
    /// Cancelled when the process is asked to stop: no more work is taken.
    pub draining: CancellationToken,
    /// Cancelled when the jobs that are still running must be given back.
    pub halting: CancellationToken,
    github: Option<App>,
}

impl Context {
    pub async fn open(settings: Settings, api: Api, machine: Machine) -> Result<Self> {
        let github = (settings.identity.as_ref())
            .map(|identity| App::new(&api, identity.app_id, &identity.key_file))
            .transpose()?;
        // It will hold private repositories.
        (std::fs::DirBuilder::new().recursive(true).mode(0o700))
            .create(&settings.data_dir)
            .doing(format_args!("create {}", settings.data_dir.display()))?;
        Ok(Self {
            store: Store::open(&settings.database).await?,
            metrics: Metrics::new(),
            simulations: Seats::new(settings.simulations),
            tidy_up: Notify::new(),
            draining: CancellationToken::new(),
            halting: CancellationToken::new(),
            settings,
            machine,
            github,
        })
    }

    /// An error on a worker that has no key.
    pub fn github(&self) -> Result<&App> {
        (self.github.as_ref()).ok_or_else(|| settings::missing("PINSET_APP_ID"))
    }
}
