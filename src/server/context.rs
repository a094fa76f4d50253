//! What every route and job of one process shares.

use std::sync::Arc;

use quick_cache::sync::Cache;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::metrics::Metrics;
use super::permits::Permits;
use super::settings::{self, Settings};
use super::workspace;
use crate::builds::Machine;
use crate::clock::Clock;
use crate::collect::UpstreamView;
use crate::error::{Error, Result};
use crate::github::{Api, App};
use crate::model::CommitId;
use crate::store::{Scope, Store};

const MAX_VIEWS: usize = 256;
const MAX_KNOWN_COMMITS: usize = 16_384;

pub struct Context {
    pub settings: Settings,
    pub machine: Machine,
    /// Where people see GitHub.
    pub web_root: Url,
    pub store: Store,
    pub metrics: Metrics,
    pub clock: Clock,
    pub simulations: Permits,
    /// Whether a commit of a repository that has no mirror may hold a set.
    pub may_hold_set: Cache<(Scope, CommitId), bool>,
    /// Has this machine's janitor look at the disk now.
    pub tidy_up: Notify,
    /// Cancelled when the process is asked to stop: no more work is taken.
    pub draining: CancellationToken,
    /// Cancelled when the jobs that are still running must be given back.
    pub halting: CancellationToken,
    pub github: App,
    views: Cache<Scope, Arc<UpstreamView>>,
}

impl Context {
    pub async fn open(settings: Settings, api: Api, machine: Machine) -> Result<Self> {
        let identity = settings
            .identity
            .as_ref()
            .ok_or_else(|| settings::missing("PINSET_APP_ID"))?;
        let github = App::new(&api, identity.app_id, &identity.key_file)?;
        workspace::create_data_dir(&settings.data_dir)?;
        Ok(Self {
            store: Store::open(&settings.database()).await?,
            web_root: api.web_root(),
            metrics: Metrics::new(),
            simulations: Permits::new(settings.simulations),
            clock: Clock::system(),
            may_hold_set: Cache::new(MAX_KNOWN_COMMITS),
            views: Cache::new(MAX_VIEWS),
            tidy_up: Notify::new(),
            draining: CancellationToken::new(),
            halting: CancellationToken::new(),
            settings,
            machine,
            github,
        })
    }

    /// Each repository has its own, since what one token may read another may not.
    pub fn view(&self, scope: Scope) -> Result<Arc<UpstreamView>> {
        self.views
            .get_or_insert_with(&scope, || Ok::<_, Error>(Arc::default()))
    }
}
