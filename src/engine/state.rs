//! What every part of the engine works with.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::Memo;
use super::checks::Checks;
use super::contract::Names;
use super::merge::FileMerges;
use super::scripts::{Checkouts, ForkScripts, Scripts};
use crate::config::{CheckRules, ContractRules};
use crate::error::{IoContext, Result};
use crate::git::Objects;

/// All that the engine knows about a project.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    pub contract: ContractRules,
    pub checks: CheckRules,
    /// What the pin file is called. A pin that adds such a file carries the fork's own branch.
    pub pin_file_name: String,
    pub scripts: ForkScripts,
    /// git-aggregator merges with git's default conflict style, and the nightly with diff3.
    pub default_conflict_style: bool,
}

/// Clones share everything, so one can judge a baseline by other scripts at no cost.
#[derive(Clone)]
pub struct Engine {
    pub objects: Arc<Objects>,
    pub memo: Arc<Memo>,
    /// Without their scripts, which bear on fewer answers than the rest.
    pub(super) rules: Rules,
    pub(super) checks: Arc<Checks>,
    pub(super) names: Arc<Names>,
    pub(super) file_merges: Arc<FileMerges>,
    pub(super) scripts: Arc<Scripts>,
    pub(super) target_scripts: Option<Arc<Scripts>>,
    pub(super) edited_scripts: Vec<String>,
}

impl Engine {
    /// One with the default rules, which remembers nothing and runs no script.
    pub fn plain(objects: Objects) -> Result<Self> {
        let rules = Rules::default();
        let checkouts = Checkouts::new(&rules.scripts, "".as_ref(), None, &[]);
        Self::new(objects, Memo::off(), rules, checkouts)
    }

    pub(super) fn new(
        objects: Objects,
        memo: Memo,
        mut rules: Rules,
        checkouts: Checkouts,
    ) -> Result<Self> {
        start_threads()?;
        let (scripts, checkouts) = (std::mem::take(&mut rules.scripts), Arc::new(checkouts));
        let ready = |nightly| Scripts::new(nightly, checkouts.clone()).map(Arc::new);
        Ok(Self {
            checks: Checks::new(&rules.checks)?.into(),
            names: Names::new(&rules.contract.symbol_prefixes)?.into(),
            file_merges: Arc::default(),
            scripts: ready(scripts.nightly)?,
            target_scripts: scripts.baseline.map(ready).transpose()?,
            edited_scripts: scripts.edited,
            objects: objects.into(),
            memo: memo.into(),
            rules,
        })
    }
}

/// Left to start its threads on first use, rayon would panic if it could not.
fn start_threads() -> Result<()> {
    static STARTED: LazyLock<Result<()>> = LazyLock::new(|| {
        let started = rayon::ThreadPoolBuilder::new().build_global();
        started
            .map_err(std::io::Error::other)
            .doing("start the engine's threads")
    });
    STARTED.clone()
}
