//! Runs strangers' code in bubblewrap's namespaces.

mod bubblewrap;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use self::bubblewrap::unavailable;
use super::usage::Usage;
use super::watch::{Limit, Watch};
use crate::error::{Error, IoContext, Result};

const MAX_PROCESSES: usize = 4096;
const LOOK_EVERY: Duration = Duration::from_millis(100);
const MEASURE_DISK_EVERY: Duration = Duration::from_secs(1);

/// All that a command in the sandbox can reach.
#[derive(Debug, Clone, Default)]
pub struct BuildSandbox {
    /// Writable, and the current folder.
    pub checkout: PathBuf,
    /// The checkout cannot be written to, and its size is then not watched.
    pub is_read_only: bool,
    /// It is shown at its own path, so that a tree which is configured there works outside too.
    pub keeps_its_path: bool,
    /// Each is shown read-only at its own path, and has its `bin` first on `PATH`.
    pub toolchains: Vec<PathBuf>,
    /// Writable, and named by `PINSET_BUILD_CACHE`.
    pub cache: Option<PathBuf>,
    /// Each real path, and where it is shown read-only.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    /// An empty folder, if mounts are shown through overlays. `checked` sets it.
    pub empty_layer: Option<PathBuf>,
    /// Folders that pinset has filled, and where each is shown read-only.
    pub inputs: Vec<(PathBuf, &'static str)>,
    pub gpu: bool,
    pub env: BTreeMap<String, String>,
    pub memory_bytes: u64,
    /// For the checkout and the cache together.
    pub disk_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuildEnd {
    /// As in a shell, death by a signal is 128 plus its number.
    Exited(i32),
    Over(Limit),
}

#[derive(Debug)]
pub struct BuildOutput {
    pub end: BuildEnd,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl BuildSandbox {
    /// Every tree is built at one path, so that paths in output and in compiler caches agree.
    pub const CHECKOUT: &str = "/pinset/checkout";
    const CACHE: &str = "/pinset/cache";
    const ROOT: &str = "/pinset";
    pub const MAX_OUTPUT: usize = 64 << 20;

    /// Runs an empty command, so that a broken sandbox is not taken for a failed step.
    ///
    /// Overlays need bubblewrap 0.11, and a mount with no other file system under it.
    pub fn checked(mut self, empty_folder: PathBuf) -> Result<Self> {
        let mut said = Vec::new();
        for empty_layer in [Some(empty_folder), None] {
            self.empty_layer = empty_layer;
            let deadline = Instant::now() + Duration::from_secs(60);
            let ran = self.run(&["/bin/sh", "-c", ":"], deadline, &CancellationToken::new())?;
            if matches!(ran.end, BuildEnd::Exited(0) | BuildEnd::Over(Limit::Disk)) {
                return Ok(self);
            }
            said = ran.stderr;
        }
        Err(unavailable(String::from_utf8_lossy(&said).trim()))
    }

    /// Blocks until the command has ended or been stopped. Nothing that it started lives on.
    pub fn run(
        &self,
        words: &[impl AsRef<str>],
        deadline: Instant,
        stop: &CancellationToken,
    ) -> Result<BuildOutput> {
        if Instant::now() >= deadline {
            return Ok(BuildOutput {
                end: BuildEnd::Over(Limit::Time),
                stdout: Vec::new(),
                stderr: Vec::new(),
            });
        }
        let mut command = self.command()?;
        command.arg("--").args(words.iter().map(AsRef::as_ref));
        // bubblewrap dies with the thread that starts it, which is why this function blocks.
        let child = command.spawn().doing("start bubblewrap")?;
        let watch = Watch {
            time: deadline.saturating_duration_since(Instant::now()),
            max_output: Self::MAX_OUTPUT,
            look_every: LOOK_EVERY,
        };
        let (id, on_disk) = (child.id(), AtomicU64::new(0));
        // Killing bubblewrap kills the first process of its namespace, and with that all the others.
        let watched = std::thread::scope(|scope| {
            let (_is_running, has_ended) = mpsc::channel();
            scope.spawn(|| self.measure_disk(&on_disk, has_ended));
            watch.run(child, Vec::new(), || {
                if stop.is_cancelled() {
                    return Err(killed());
                }
                Ok(self.limit_met(id, on_disk.load(Relaxed)))
            })
        })?;
        let mut ran = BuildOutput {
            end: match watched.end {
                Ok(status) => BuildEnd::Exited(status.code().ok_or_else(killed)?),
                Err(limit) => BuildEnd::Over(limit),
            },
            stdout: watched.stdout,
            stderr: watched.stderr,
        };
        if let BuildEnd::Exited(code) = ran.end
            && (code == 128 + libc::SIGXFSZ || self.disk_use()? > self.disk_bytes)
        {
            ran.end = BuildEnd::Over(Limit::Disk);
        }
        Ok(ran)
    }

    /// On a thread of its own, since a large tree takes longer than the other limits can wait.
    fn measure_disk(&self, on_disk: &AtomicU64, has_ended: Receiver<()>) {
        let mut pause = MEASURE_DISK_EVERY;
        while has_ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let started = Instant::now();
            // A failure here recurs, and is reported, when the command has ended.
            on_disk.store(self.disk_use().unwrap_or(0), Relaxed);
            pause = (started.elapsed() * 10).clamp(MEASURE_DISK_EVERY, 10 * MEASURE_DISK_EVERY);
        }
    }

    fn limit_met(&self, bubblewrap: u32, on_disk: u64) -> Option<Limit> {
        let usage = Usage::of_tree(bubblewrap, Self::ROOT);
        if usage.exceeds_memory(self.memory_bytes) {
            Some(Limit::Memory)
        } else if on_disk + usage.deleted_file_bytes() > self.disk_bytes {
            Some(Limit::Disk)
        } else {
            (usage.processes() > MAX_PROCESSES).then_some(Limit::Processes)
        }
    }
}

/// Whether this machine can run gates.
pub fn check_builds() -> Result<()> {
    let folder = tempfile::tempdir().doing("make a temporary folder")?;
    let sandbox = BuildSandbox {
        checkout: folder.path().into(),
        memory_bytes: 64 << 20,
        disk_bytes: 64 << 20,
        ..BuildSandbox::default()
    };
    sandbox.checked(folder.path().into()).map(drop)
}

fn killed() -> Error {
    Error::trouble("the build was stopped from outside", "run it again")
}
