//! From gathered inputs to builds, the same for the command line and the server.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Inputs, Site, Task};
use crate::error::{Error, Result};
use crate::sim::{Engine, Entry, Rules};
use crate::verify::{Base, Log, Machine, Plan, Question, Reuse, Trees, Workshop};

/// A plan may travel in a job, and tags this old are past any bisection.
const MOST_TAGS: usize = 1000;

impl Task for Question {
    type Reply = Value;
    const NAME: &'static str = "trees";

    fn perform(self, engine: &Engine) -> Result<Value> {
        self.answer(engine)
    }

    fn writes(&self) -> Option<&Path> {
        match self {
            Self::CheckOut(_, dir) => Some(dir),
            _ => None,
        }
    }
}

impl Inputs {
    pub fn plan(&self) -> Plan {
        let merged = |entries: &Vec<Entry>| {
            let kept = entries.iter().filter(|entry| !entry.skipped);
            kept.map(|entry| entry.pin.clone()).collect()
        };
        let bases = self.about.bases.iter().map(|base| Base {
            tag: base.tag.clone(),
            commit: base.commit,
            aged: base.aged,
            newest: base.newest,
        });
        let tags = self
            .candidates
            .iter()
            .skip(self.candidates.len().saturating_sub(MOST_TAGS));
        Plan {
            bases: bases.collect(),
            tip: self.tip,
            tags: tags
                .map(|tag| (tag.base.tag.clone(), tag.base.commit))
                .collect(),
            pins: merged(&self.entries),
            target: self.baseline_entries.as_ref().map(merged),
            manifest: self.set.manifest.clone(),
            probes: self.config.probe.clone(),
            left_out: Vec::new(),
        }
    }
}

impl Site {
    /// Does `work` on a thread of its own, keeping its files in `dir`. Dropping the future stops it.
    pub async fn build<T: Send + 'static>(
        &self,
        machine: Machine,
        dir: PathBuf,
        reuse: Reuse,
        work: impl FnOnce(&Workshop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let (site, runtime) = (self.clone(), tokio::runtime::Handle::current());
        let thread = tokio::task::spawn_blocking(move || {
            let (progress, stopped) = (site.progress.clone(), stop.clone());
            let ask = move |question| {
                // A project's rules judge a merge, but do not change it.
                let rules = Rules::default();
                let answer =
                    runtime.block_on(stopped.run_until_cancelled(site.perform(&rules, question)));
                let answer = answer
                    .ok_or_else(|| Error::trouble("the build was stopped", "run it again"))?;
                Ok(answer?.0)
            };
            work(&Workshop {
                machine: &machine,
                trees: &Trees(Box::new(ask)),
                dir,
                reuse,
                stop,
                progress: &|step| progress(step.into()),
                log: Log::default(),
            })
        });
        thread.await.map_err(Error::bug)?
    }
}
