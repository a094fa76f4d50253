//! Makes a call to the engine, in this process or in a sandboxed child.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use super::call::EngineCall;
use super::calls::{self, EngineRequest};
use super::scripts::Checkouts;
use crate::build_id::own_binary;
use crate::engine::{Engine, Memo, Rules};
use crate::error::{Error, IoContext, Result};
use crate::git::Objects;
use crate::process::on_own_thread;
use crate::sandbox::{self, EngineSandbox};

const MAX_REPLY_BYTES: usize = 256 << 20;

const SCRATCH_PREFIX: &str = "pinset-run-";
/// A scratch folder this old belongs to a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

pub const DEFAULT_CACHE_BYTES: u64 = 512 << 20;

#[derive(Clone)]
pub struct EngineRunner {
    /// The object folders that the engine reads.
    pub object_dirs: Vec<PathBuf>,
    /// Holds remembered results, checkouts and scratch folders. The server has one for each repository.
    pub cache: PathBuf,
    /// The most that remembered results may take. `None` turns every shortcut off.
    pub cache_bytes: Option<u64>,
    pub confinement: Confinement,
}

/// Where the engine runs.
#[derive(Debug, Clone, Copy)]
pub enum Confinement {
    InProcess,
    Sandboxed(Limits),
    /// A child process with a time limit and nothing else, for an operator who opted out.
    Unsandboxed(Limits),
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub memory_bytes: u64,
    pub time: Duration,
}

/// Holds the objects that a call made, until it is dropped.
pub struct Scratch(TempDir);

impl Scratch {
    /// For a call that ran in this process.
    pub fn git_dir(&self) -> &Path {
        self.0.path()
    }

    /// Only this is to be trusted: a confined call can write the rest of its git directory.
    pub fn object_dir(&self) -> PathBuf {
        self.0.path().join("objects")
    }
}

/// How to set up an engine.
#[derive(Serialize, Deserialize)]
struct EngineSetup {
    scratch: PathBuf,
    borrowed: Vec<PathBuf>,
    results: PathBuf,
    cache_bytes: Option<u64>,
    rules: Rules,
}

impl EngineSetup {
    fn checkouts(&self, kept: Option<&Path>) -> Checkouts {
        Checkouts::new(&self.rules.scripts, &self.scratch, kept, &self.borrowed)
    }

    fn engine(&self, checkouts: Checkouts) -> Result<Engine> {
        let memo = match self.cache_bytes {
            Some(bytes) => Memo::on_disk(&self.results, bytes)?,
            None => crate::git::version().map(|_| Memo::off())?,
        };
        Engine::new(
            Objects::create(&self.scratch, &self.borrowed)?,
            memo,
            self.rules.clone(),
            checkouts,
        )
    }
}

/// What a child reads from its standard input.
#[derive(Serialize, Deserialize)]
pub struct ChildInput {
    sandbox: Option<EngineSandbox>,
    setup: EngineSetup,
    request: EngineRequest,
}

impl ChildInput {
    /// Confines this process, and then answers the request.
    pub fn answer(self) -> Result<Value> {
        // A child keeps no checkout: a compromised one could leave a link in its place, which the
        // next would follow before it is confined.
        let mut checkouts = self.setup.checkouts(None);
        if let Some(sandbox) = &self.sandbox {
            checkouts.start_supervisors()?;
            sandbox::confine_self(sandbox)?;
        }
        self.request.answer(&self.setup.engine(checkouts)?)
    }
}

impl EngineRunner {
    /// Dropping the future stops a child, and all that it started.
    pub async fn perform<T: EngineCall + Into<EngineRequest>>(
        &self,
        rules: &Rules,
        call: T,
    ) -> Result<(T::Reply, Scratch)> {
        let cache = std::path::absolute(&self.cache).doing("find the current folder")?;
        let scratch = new_scratch(&cache.join("scratch"))?;
        let setup = EngineSetup {
            scratch: scratch.0.path().into(),
            // A mirror does not exist until something is fetched.
            borrowed: self
                .object_dirs
                .iter()
                .filter(|dir| dir.is_dir())
                .cloned()
                .collect(),
            results: cache.join("results"),
            cache_bytes: self.cache_bytes,
            rules: rules.clone(),
        };
        let reply = match self.confinement {
            Confinement::InProcess => {
                let kept = self.cache_bytes.map(|_| cache.join("checkouts"));
                let work = move || {
                    let engine = setup.engine(setup.checkouts(kept.as_deref()))?;
                    let reply = calls::perform(call, &engine);
                    engine.memo.disk().inspect(|disk| disk.keep_in_bounds());
                    // Nobody need wait while what was read is freed.
                    let read = (engine.objects.clone(), engine.memo.clone());
                    drop(engine);
                    rayon::spawn(move || drop(read));
                    reply
                };
                on_own_thread(work).await??
            }
            Confinement::Sandboxed(limits) => {
                let sandbox = sandbox(&setup, call.writes(), limits)?;
                in_child(setup, Some(sandbox), call, limits).await?
            }
            Confinement::Unsandboxed(limits) => in_child(setup, None, call, limits).await?,
        };
        Ok((reply, scratch))
    }

    /// Performs a call that needs no project's rules and makes nothing to keep.
    pub async fn ask<T: EngineCall + Into<EngineRequest>>(&self, call: T) -> Result<T::Reply> {
        Ok(self.perform(&Rules::default(), call).await?.0)
    }
}

fn new_scratch(parent: &Path) -> Result<Scratch> {
    let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
    // The cache may be a folder that holds a user's files too.
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name();
        name.as_encoded_bytes()
            .starts_with(SCRATCH_PREFIX.as_bytes())
    };
    for entry in entries.filter(is_own) {
        let age = entry
            .metadata()
            .and_then(|folder| folder.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age > Some(ABANDONED_AFTER) {
            // Another process may be removing it too.
            let _ = std::fs::remove_dir_all(entry.path());
        }
    }
    let made = std::fs::create_dir_all(parent)
        .and_then(|()| TempDir::with_prefix_in(SCRATCH_PREFIX, parent));
    made.map(Scratch).doing(format_args!(
        "create a scratch folder in {}",
        parent.display()
    ))
}

fn sandbox(setup: &EngineSetup, also: Option<&Path>, limits: Limits) -> Result<EngineSandbox> {
    std::fs::create_dir_all(&setup.results).doing("create the cache")?;
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    Ok(EngineSandbox {
        read: setup.borrowed.clone(),
        write: [&*setup.scratch, &*setup.results]
            .into_iter()
            .chain(also)
            .map(Path::to_owned)
            .collect(),
        memory_bytes: limits.memory_bytes,
        cpu_time: limits.time.saturating_mul(cores),
    })
}

async fn in_child<T: EngineCall + Into<EngineRequest>>(
    setup: EngineSetup,
    sandbox: Option<EngineSandbox>,
    call: T,
    limits: Limits,
) -> Result<T::Reply> {
    let mut child = tokio::process::Command::new(own_binary()?);
    child
        .arg0("pinset")
        .arg("confined")
        .current_dir(&setup.scratch);
    child
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let input = ChildInput {
        sandbox,
        setup,
        request: call.into(),
    };
    let input = serde_json::to_vec(&input).map_err(Error::bug)?;
    let output = sandbox::run_child(child, input, limits.time, MAX_REPLY_BYTES).await?;
    serde_json::from_slice::<Result<T::Reply>>(&output.stdout).unwrap_or_else(|_| {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let said = stderr
            .lines()
            .find(|line| !line.is_empty())
            .unwrap_or("it said nothing");
        Err(Error::trouble(
            format!(
                "the simulation stopped without an answer ({}): {said}",
                output.status
            ),
            "if it ran out of memory, raise the server's limit; otherwise run it again",
        ))
    })
}
