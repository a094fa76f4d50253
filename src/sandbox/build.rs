//! Runs strangers' code in bubblewrap's namespaces.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::{find_program, usage};
use crate::error::{Error, ErrorKind, IoContext, Result};

/// What a toolchain needs of the machine. The rest of `/etc` stays hidden.
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/group",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/nsswitch.conf",
    "/etc/passwd",
];
/// The places under `/usr` where a server's own files are often kept.
const MASKED: &[&str] = &["/usr/local/etc", "/usr/src"];
const GPU_FILES: &[&str] = &["/sys", "/etc/OpenCL", "/etc/vulkan"];
/// How the names of GPU devices begin.
const GPU_DEVICES: &[&str] = &["nvidia", "dri", "kfd", "dxg"];

const ENVIRONMENT: &[(&str, &str)] = &[
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("HOME", "/tmp"),
    ("LANG", "C.UTF-8"),
];

const MAX_PROCESSES: usize = 4096;
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// All that a command in the sandbox can reach.
#[derive(Debug, Clone)]
pub struct BuildSandbox {
    /// Writable, and the current folder.
    pub checkout: PathBuf,
    /// Writable, and named by `PINSET_BUILD_CACHE`.
    pub cache: Option<PathBuf>,
    /// Each real path, and where it is shown read-only.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    pub gpu: bool,
    pub env: BTreeMap<String, String>,
    pub memory_bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// As in a shell, death by a signal is 128 plus its number.
    Exited(i32),
    TimedOut,
    TooMuchMemory,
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
    pub const MAX_OUTPUT: usize = 64 << 20;

    /// Runs nothing in the cell, so that a broken sandbox is not taken for a failed step.
    pub fn check(&self) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(60);
        let ran = self.run(&["/bin/sh", "-c", ":"], deadline, &CancellationToken::new())?;
        match ran.end {
            End::Exited(0) => Ok(()),
            _ => Err(unavailable(String::from_utf8_lossy(&ran.stderr).trim())),
        }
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
        let mut command = self.bubblewrap()?;
        command.arg("--").args(words.iter().map(AsRef::as_ref));
        // bubblewrap dies with the thread that starts it, which is why this function blocks.
        let mut running = Running(command.spawn().doing("start bubblewrap")?);
        let (sender, chunks) = mpsc::sync_channel(16);
        forward(running.0.stdout.take(), Chunk::Out, sender.clone())?;
        forward(running.0.stderr.take(), Chunk::Err, sender)?;
        self.watch(&mut running.0, &chunks, deadline, stop)
    }

    fn watch(
        &self,
        child: &mut Child,
        chunks: &Receiver<Chunk>,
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
                    match child.try_wait().doing("wait for bubblewrap")? {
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
            let usage = usage::of_tree(child.id());
            looked = Instant::now();
            if looked >= deadline {
                break End::TimedOut;
            } else if usage.bytes > self.memory_bytes {
                break End::TooMuchMemory;
            } else if usage.processes > MAX_PROCESSES {
                break End::TooManyProcesses;
            }
        };
        Ok(Ran {
            end,
            stdout,
            stderr,
        })
    }

    fn bubblewrap(&self) -> Result<Command> {
        let program = find_program("bwrap").ok_or_else(|| unavailable("bwrap is not on PATH"))?;
        let mut command = Command::new(program);
        // The sandbox can read bubblewrap's own environment in /proc, so `--clearenv` is too little.
        command
            .env_clear()
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.args([
            "--unshare-all",
            "--unshare-user",
            "--disable-userns",
            "--cap-drop",
            "ALL",
        ]);
        command.args(["--die-with-parent", "--new-session", "--hostname", "pinset"]);
        for path in SYSTEM {
            command.args(["--ro-bind-try", path, path]);
        }
        for path in MASKED.iter().filter(|path| Path::new(path).is_dir()) {
            command.args(["--tmpfs", path]);
        }
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        let scratch_bytes = (self.memory_bytes / 4).to_string();
        for path in ["/tmp", "/dev/shm"] {
            command.args(["--size", &scratch_bytes, "--tmpfs", path]);
        }
        if self.gpu {
            show_gpus(&mut command)?;
        }
        for (real, shown) in &self.mounts {
            command.arg("--ro-bind").arg(real).arg(shown);
        }
        command
            .arg("--bind")
            .arg(&self.checkout)
            .arg(Self::CHECKOUT);
        if let Some(cache) = &self.cache {
            command.arg("--bind").arg(cache).arg(Self::CACHE);
            command.args(["--setenv", "PINSET_BUILD_CACHE", Self::CACHE]);
        }
        for path in MASKED
            .iter()
            .filter(|path| Path::new(path).is_dir())
            .chain(&["/dev", "/"])
        {
            command.args(["--remount-ro", path]);
        }
        let configured = self
            .env
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        for (name, value) in ENVIRONMENT.iter().copied().chain(configured) {
            command.args(["--setenv", name, value]);
        }
        command.args(["--chdir", Self::CHECKOUT]);
        Ok(command)
    }
}

/// Whether this machine can run gates.
pub fn check_builds() -> Result<()> {
    let folder = tempfile::tempdir().doing("make a temporary folder")?;
    let sandbox = BuildSandbox {
        checkout: folder.path().into(),
        cache: None,
        mounts: Vec::new(),
        gpu: false,
        env: BTreeMap::new(),
        memory_bytes: 64 << 20,
    };
    sandbox.check()
}

fn show_gpus(command: &mut Command) -> Result<()> {
    for path in GPU_FILES {
        command.args(["--ro-bind-try", path, path]);
    }
    for device in std::fs::read_dir("/dev").doing("list /dev")?.flatten() {
        let name = device.file_name();
        if GPU_DEVICES
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            command
                .arg("--dev-bind")
                .arg(device.path())
                .arg(device.path());
        }
    }
    Ok(())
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

fn unavailable(why: &str) -> Error {
    Error::new(
        ErrorKind::Denied,
        format!("builds cannot be confined on this machine: {why}"),
        "on Linux, install bubblewrap 0.8 or later and allow it to make user namespaces",
    )
}
