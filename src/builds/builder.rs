//! Where trees are checked out and commands run, and what is remembered of that.

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use super::evidence::Transcript;
use super::folders::{self, Held};
use super::fork::{Stage, steps_name_fork};
use super::{Failure, Log, Machine, StepRun, Trees};
use crate::config::gates::{Gate, GateStep};
use crate::engine::{Memo, Recipe};
use crate::error::{Error, IoContext, Result};
use crate::model::Pin;
use crate::sandbox::{BuildEnd, BuildSandbox, Limit};

const HANDED: &str = "/pinset/input";
const MAX_RESULT_BYTES: u64 = 64 << 20;
const MAX_CACHE_BYTES: u64 = 20 << 30;

/// Which earlier results stand in for a build.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    All,
    Passes,
    Nothing,
}

pub struct Builder<'a> {
    pub machine: &'a Machine,
    pub trees: &'a Trees,
    /// One repository's own, and out of any simulation's reach.
    pub dir: PathBuf,
    pub reuse: Reuse,
    pub stop: CancellationToken,
    pub progress: &'a dyn Fn(&str),
    pub log: Log,
}

/// A result, and what may be done with it later.
pub(super) enum BuildOutcome<T> {
    Passed(T),
    Failed(T),
    /// It met a limit or did not repeat, which says more about the machine than about the tree.
    Inconclusive(T),
}

/// One tree, checked out for one gate.
pub(super) struct Build<'a> {
    builder: &'a Builder<'a>,
    /// Names the tree and the gate in progress messages.
    label: String,
    pub sandbox: BuildSandbox,
    pub deadline: Instant,
    pub met_a_limit: bool,
    cache: Held,
    checkout: Held,
}

impl Builder<'_> {
    pub(super) fn absolute_dir(&self) -> Result<PathBuf> {
        std::path::absolute(&self.dir).doing("find the current folder")
    }

    /// `target` is the set whose code maintainers have already accepted.
    pub(super) fn check_out(
        &self,
        label: &str,
        gate: &Gate,
        stage: &Stage,
        recipe: &Recipe,
        target: Option<&[Pin]>,
    ) -> Result<Build<'_>> {
        let label = format!("{label}, {}", gate.name);
        (self.progress)(&format!("{label}: checking out"));
        let dir = self.absolute_dir()?;
        let checkout = folders::checkout(&dir.join("checkouts"))?;
        let mut sandbox = BuildSandbox {
            checkout: checkout.files(),
            ..stage.sandbox.clone()
        };
        sandbox.inputs.push((checkout.beside("input")?, HANDED));
        let sandbox = sandbox.checked(checkout.beside("empty")?)?;
        self.trees.check_out(recipe, &sandbox.checkout)?;
        // A step can write anything into its cache. So only builds that run the very same code share
        // one, and nothing flows between caches but from the accepted set's to a new one.
        let fork = steps_name_fork(gate).then_some(&stage.digest);
        let name = |pins: &[Pin]| {
            let commits: Vec<_> = pins.iter().map(|pin| pin.commit).collect();
            digest(&(gate, commits, fork))
        };
        let seed = target.map(name).transpose()?;
        let cache = folders::cache(
            &dir.join("caches"),
            &name(&recipe.pins)?,
            seed.as_deref(),
            MAX_CACHE_BYTES,
        )?;
        Ok(Build {
            builder: self,
            label,
            sandbox,
            deadline: Instant::now() + gate.timeout.0,
            met_a_limit: false,
            cache,
            checkout,
        })
    }

    /// The result of `work`, and whether it was remembered from an earlier run.
    pub(super) fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        question: &impl Serialize,
        stage: &Stage,
        work: impl FnOnce() -> Result<BuildOutcome<T>>,
    ) -> Result<(T, bool)> {
        let memo = Memo::on_disk(&self.dir.join("results"), MAX_RESULT_BYTES)?;
        let mounts: Vec<_> = stage
            .sandbox
            .mounts
            .iter()
            .map(|(real, _)| stamps(real))
            .collect();
        let tools: Vec<_> = stage
            .sandbox
            .search_path()
            .map(|folder| stamps(&folder))
            .collect();
        let key = memo.key(kind, &(question, mounts, tools, &stage.digest))?;
        let key = key.ok_or_else(|| Error::bug("a memo on disk has no keys"))?;
        match (self.reuse, memo.load::<Option<(bool, T)>>(&key).flatten()) {
            (Reuse::All, Some((_, known))) | (Reuse::Passes, Some((true, known))) => {
                return Ok((known, true));
            }
            _ => {}
        }
        let (passed, result) = match work()? {
            BuildOutcome::Passed(result) => (Some(true), result),
            BuildOutcome::Failed(result) => (Some(false), result),
            BuildOutcome::Inconclusive(result) => (None, result),
        };
        // Also after a chance result: an older one that it contradicts must not come back.
        memo.save(&key, &passed.map(|passed| (passed, &result)));
        Ok((result, false))
    }

    /// Turns the path that a command printed into one of the tree, and names the pins that changed
    /// it. This is done after remembering, as other pins can make the same tree.
    pub(super) fn trace(&self, recipe: &Recipe, failure: &mut Failure) -> Result<()> {
        let Some(printed) = failure.path.take() else {
            return Ok(());
        };
        let printed = printed
            .strip_prefix(BuildSandbox::CHECKOUT)
            .unwrap_or(&printed);
        match self.trees.find_file(recipe, printed)? {
            Some(file) => (failure.path, failure.pins) = (Some(file.path), file.pins),
            None => failure.line = None,
        }
        Ok(())
    }
}

impl Build<'_> {
    /// Runs steps until one fails.
    pub fn steps<'s>(&mut self, steps: impl Iterator<Item = &'s GateStep>) -> Result<Vec<StepRun>> {
        let sandbox = BuildSandbox {
            cache: Some(self.cache.files()),
            ..self.sandbox.clone()
        };
        let mut runs = Vec::new();
        for step in steps {
            let own = step.timeout.map(|limit| Instant::now() + limit.0);
            let deadline = own.map_or(self.deadline, |own| own.min(self.deadline));
            self.say(&step.name);
            let transcript = self.run_in(&sandbox, &shell(&step.run), deadline)?;
            let (count, failure) = match &step.count {
                Some(pattern) => transcript.counted(pattern)?,
                None => (None, transcript.bad_end()),
            };
            let failed = failure.is_some();
            runs.push(StepRun {
                name: step.name.clone(),
                count,
                failure,
            });
            if failed {
                break;
            }
        }
        Ok(runs)
    }

    /// Runs what was built. That gets no cache: its arguments may come from a PR's manifest, which
    /// the cache's name does not cover.
    pub fn run(&mut self, words: &[impl AsRef<str>]) -> Result<Transcript> {
        self.run_in(&self.sandbox.clone(), words, self.deadline)
    }

    fn run_in(
        &mut self,
        sandbox: &BuildSandbox,
        words: &[impl AsRef<str>],
        deadline: Instant,
    ) -> Result<Transcript> {
        let ran = sandbox.run(words, deadline, &self.builder.stop)?;
        if let (BuildEnd::Over(Limit::Disk), Some(cache)) = (ran.end, &sandbox.cache) {
            // Otherwise a full cache would fail every later build too.
            crate::folder::remove(cache);
        }
        const KILLED: i32 = 128 + 9;
        self.met_a_limit |= !matches!(ran.end, BuildEnd::Exited(code) if code != KILLED);
        let transcript = Transcript::from(ran);
        self.met_a_limit |= transcript.text.contains("No space left on device");
        self.builder.log.add(&transcript.text);
        Ok(transcript)
    }

    /// Writes a file that commands can read but not change, and gives its path in the sandbox.
    pub fn hand_over(&self, name: &str, content: &str) -> Result<String> {
        let file = self.checkout.beside("input")?.join(name);
        std::fs::write(&file, content).doing(format_args!("write {}", file.display()))?;
        Ok(format!("{HANDED}/{name}"))
    }

    pub fn has_gpu(&self) -> bool {
        self.sandbox.gpu
    }

    /// For what changes too often to be logged.
    pub fn show(&self, doing: &str) {
        (self.builder.progress)(&format!("{}: {doing}", self.label));
    }

    pub fn say(&self, doing: &str) {
        let line = format!("{}: {doing}", self.label);
        (self.builder.progress)(&line);
        self.builder.log.add(&format!("== {line}"));
    }
}

pub(super) fn shell(script: &str) -> [&str; 3] {
    ["/bin/sh", "-ec", script]
}

/// A name for `value` that is safe in a path or a key.
pub fn digest(value: &impl Serialize) -> Result<String> {
    Ok(hex::encode(Sha256::digest(
        serde_json::to_vec(value).map_err(Error::bug)?,
    )))
}

/// Sizes and dates of a mount and what is directly in it, so that a replaced model is noticed.
fn stamps(mount: &Path) -> Vec<(u64, Option<SystemTime>)> {
    let inside = std::fs::read_dir(mount)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let about = inside
        .chain([mount.to_owned()])
        .filter_map(|path| path.metadata().ok());
    let mut stamps: Vec<_> = about
        .map(|about| (about.len(), about.modified().ok()))
        .collect();
    stamps.sort();
    stamps
}
