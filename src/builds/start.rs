//! Starts a builder from asynchronous code, for the command line and the server alike.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Builder, Log, Machine, Reuse, Trees};
use crate::engine::{EngineRunner, ForkScripts, Rules};
use crate::error::{Error, Result};

impl Builder<'_> {
    /// Does `work` on a thread of its own, keeping its files in `dir`. Dropping the future stops it.
    pub async fn run<T: Send + 'static>(
        engine: EngineRunner,
        scripts: ForkScripts,
        progress: Arc<dyn Fn(String) + Send + Sync>,
        machine: Machine,
        dir: PathBuf,
        reuse: Reuse,
        work: impl FnOnce(&Builder) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let stop = CancellationToken::new();
        let _stop_on_drop = stop.clone().drop_guard();
        let runtime = tokio::runtime::Handle::current();
        let thread = tokio::task::spawn_blocking(move || {
            let stopped = stop.clone();
            // A project's other rules judge a merge, but do not change it.
            let rules = Rules {
                scripts,
                ..Rules::default()
            };
            let ask = move |query| {
                let answer =
                    runtime.block_on(stopped.run_until_cancelled(engine.perform(&rules, query)));
                let answer = answer
                    .ok_or_else(|| Error::trouble("the build was stopped", "run it again"))?;
                Ok(answer?.0)
            };
            work(&Builder {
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
