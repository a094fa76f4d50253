//! Work for the engine, done here or in a confined child process.
//!
//! Everything that opens a stranger's commits is a task, so that in the server all of it happens
//! with no network, no secrets and nothing writable but the repository's own cache.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use tempfile::TempDir;

use super::{Confinement, Limits, Site};
use crate::error::{Error, IoContext, Result};
use crate::git::Objects;
use crate::sandbox::{self, Jail};
use crate::sim::{Engine, Memo, Rules};

const MOST_REPLY_BYTES: usize = 256 << 20;

/// A scratch folder this old belongs to a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

pub trait Task: Serialize + DeserializeOwned + Send + 'static {
    type Reply: Serialize + DeserializeOwned + Send + 'static;

    /// Tells the child which task it was sent.
    const NAME: &'static str;

    /// Whether the caller reads the trees and commits that it made.
    const KEEPS_OBJECTS: bool = true;

    fn perform(self, engine: &Engine) -> Result<Self::Reply>;

    /// An existing folder that it may write to.
    fn writes(&self) -> Option<&Path> {
        None
    }
}

/// Holds the objects that a task made, until it is dropped.
pub struct Scratch(TempDir);

impl Scratch {
    /// For a task that ran in this process.
    pub fn git_dir(&self) -> &Path {
        self.0.path()
    }

    /// Only this is to be trusted: a confined task can write the rest of its git directory.
    pub fn object_dir(&self) -> PathBuf {
        self.0.path().join("objects")
    }
}

/// How to set up an engine.
#[derive(Serialize, Deserialize)]
struct Bench {
    scratch: PathBuf,
    borrowed: Vec<PathBuf>,
    results: PathBuf,
    cache_bytes: Option<u64>,
    rules: Rules,
}

impl Bench {
    fn perform<T: Task>(&self, task: T) -> Result<T::Reply> {
        let engine = self.engine()?;
        let reply = task.perform(&engine)?;
        if T::KEEPS_OBJECTS {
            engine.objects.flush()?;
        }
        Ok(reply)
    }

    fn engine(&self) -> Result<Engine> {
        let memo = match self.cache_bytes {
            Some(bytes) => Memo::on_disk(&self.results, bytes)?,
            None => crate::git::version().map(|_| Memo::off())?,
        };
        Engine::new(
            Objects::create(&self.scratch, &self.borrowed)?,
            memo,
            self.rules.clone(),
        )
    }
}

/// What a child reads from its standard input.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub jail: Option<Jail>,
    bench: Bench,
    name: String,
    task: Value,
}

impl Order {
    /// `None` if the order is for another kind of task.
    pub fn carry_out<T: Task>(&self) -> Option<Result<Value>> {
        (self.name == T::NAME).then(|| {
            let task = T::deserialize(&self.task).map_err(Error::bug)?;
            serde_json::to_value(self.bench.perform(task)?).map_err(Error::bug)
        })
    }
}

impl Site {
    /// Dropping the future stops a child, and all that it started.
    pub async fn perform<T: Task>(&self, rules: &Rules, task: T) -> Result<(T::Reply, Scratch)> {
        let cache = std::path::absolute(&self.cache).doing("find the current folder")?;
        let scratch = new_scratch(&cache.join("scratch"))?;
        let bench = Bench {
            scratch: scratch.0.path().into(),
            borrowed: self.object_dirs(),
            results: cache.join("results"),
            cache_bytes: self.cache_bytes,
            rules: rules.clone(),
        };
        let reply = match self.confinement {
            Confinement::InProcess => tokio::task::spawn_blocking(move || bench.perform(task))
                .await
                .map_err(Error::bug)??,
            Confinement::Jailed(limits) => {
                let jail = jail(&bench, task.writes(), limits)?;
                in_child(bench, Some(jail), task, limits).await?
            }
            Confinement::Unjailed(limits) => in_child(bench, None, task, limits).await?,
        };
        Ok((reply, scratch))
    }

    /// Performs a task that needs no project's rules and makes nothing to keep.
    pub(super) async fn ask<T: Task>(&self, task: T) -> Result<T::Reply> {
        Ok(self.perform(&Rules::default(), task).await?.0)
    }
}

fn new_scratch(parent: &Path) -> Result<Scratch> {
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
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
    let made =
        std::fs::create_dir_all(parent).and_then(|()| TempDir::with_prefix_in("run-", parent));
    made.map(Scratch).doing(format_args!(
        "create a scratch folder in {}",
        parent.display()
    ))
}

fn jail(bench: &Bench, also: Option<&Path>, limits: Limits) -> Result<Jail> {
    std::fs::create_dir_all(&bench.results).doing("create the cache")?;
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    Ok(Jail {
        read: bench.borrowed.clone(),
        write: [&*bench.scratch, &*bench.results]
            .into_iter()
            .chain(also)
            .map(Path::to_owned)
            .collect(),
        memory_bytes: limits.memory_bytes,
        cpu_time: limits.time.saturating_mul(cores),
    })
}

async fn in_child<T: Task>(
    bench: Bench,
    jail: Option<Jail>,
    task: T,
    limits: Limits,
) -> Result<T::Reply> {
    // This link still leads to the running binary after an upgrade has replaced the file.
    let program = match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => std::env::current_exe().doing("find pinset's own binary")?,
    };
    let mut child = tokio::process::Command::new(program);
    child
        .arg0("pinset")
        .arg("confined")
        .current_dir(&bench.scratch);
    child
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let task = serde_json::to_value(task).map_err(Error::bug)?;
    let order = serde_json::to_vec(&Order {
        jail,
        bench,
        name: T::NAME.into(),
        task,
    })
    .map_err(Error::bug)?;

    let output = sandbox::run_child(child, order, limits.time, MOST_REPLY_BYTES).await?;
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
