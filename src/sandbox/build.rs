//! Runs strangers' code in bubblewrap's namespaces.

mod bubblewrap;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;
use std::process::Child;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use self::bubblewrap::unavailable;
use super::usage::Usage;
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
pub enum End {
    /// As in a shell, death by a signal is 128 plus its number.
    Exited(i32),
    TimedOut,
    TooMuchMemory,
    TooMuchDisk,
    TooMuchOutput,
    TooManyProcesses,
}

#[derive(Debug)]
pub struct Ran {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

enum Chunk {
    Out(Vec<u8>),
    Err(Vec<u8>),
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
            if matches!(ran.end, End::Exited(0) | End::TooMuchDisk) {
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
    ) -> Result<Ran> {
        if Instant::now() >= deadline {
            return Ok(Ran {
                end: End::TimedOut,
                stdout: Vec::new(),
                stderr: Vec::new(),
            });
        }
        let mut command = self.command()?;
        command.arg("--").args(words.iter().map(AsRef::as_ref));
        // bubblewrap dies with the thread that starts it, which is why this function blocks.
        let mut running = Running(command.spawn().doing("start bubblewrap")?);
        let (sender, chunks) = mpsc::sync_channel(16);
        forward(running.0.stdout.take(), Chunk::Out, sender.clone())?;
        forward(running.0.stderr.take(), Chunk::Err, sender)?;
        let on_disk = AtomicU64::new(0);
        let mut ran = std::thread::scope(|scope| {
            let (_is_running, has_ended) = mpsc::channel();
            scope.spawn(|| self.measure_disk(&on_disk, has_ended));
            self.watch(running, &chunks, &on_disk, deadline, stop)
        })?;
        if let End::Exited(code) = ran.end
            && (code == 128 + libc::SIGXFSZ || self.disk_use()? > self.disk_bytes)
        {
            ran.end = End::TooMuchDisk;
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

    fn watch(
        &self,
        mut running: Running,
        chunks: &Receiver<Chunk>,
        on_disk: &AtomicU64,
        deadline: Instant,
        stop: &CancellationToken,
    ) -> Result<Ran> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let mut looked = Instant::now();
        let end = loop {
            match chunks.recv_timeout(LOOK_EVERY) {
                Ok(Chunk::Out(bytes)) => stdout.extend(bytes),
                Ok(Chunk::Err(bytes)) => stderr.extend(bytes),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    match running.0.try_wait().doing("wait for bubblewrap")? {
                        Some(status) => break End::Exited(status.code().ok_or_else(killed)?),
                        None => std::thread::sleep(Duration::from_millis(1)),
                    }
                }
            }
            if stdout.len() + stderr.len() > Self::MAX_OUTPUT {
                break End::TooMuchOutput;
            }
            if looked.elapsed() < LOOK_EVERY {
                continue;
            }
            if stop.is_cancelled() {
                return Err(killed());
            }
            let usage = Usage::of_tree(running.0.id(), Self::ROOT);
            looked = Instant::now();
            if looked >= deadline {
                break End::TimedOut;
            } else if usage.exceeds_memory(self.memory_bytes) {
                break End::TooMuchMemory;
            } else if on_disk.load(Relaxed) + usage.deleted_file_bytes() > self.disk_bytes {
                break End::TooMuchDisk;
            } else if usage.processes() > MAX_PROCESSES {
                break End::TooManyProcesses;
            }
        };
        Ok(Ran {
            end,
            stdout,
            stderr,
        })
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

fn forward(
    stream: Option<impl Read + Send + 'static>,
    wrap: fn(Vec<u8>) -> Chunk,
    sender: SyncSender<Chunk>,
) -> Result<()> {
    let mut stream = stream.ok_or_else(|| Error::bug("bubblewrap's output is not piped"))?;
    let pump = move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = stream.read(&mut buffer) {
            if sender.send(wrap(buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    };
    std::thread::Builder::new()
        .spawn(pump)
        .map(drop)
        .doing("start a thread")
}

/// Killing bubblewrap kills the first process of its namespace, and with that all of the others.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has already ended.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn killed() -> Error {
    Error::trouble("the build was stopped from outside", "run it again")
}
