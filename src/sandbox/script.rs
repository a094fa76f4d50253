//! Runs a fork's scripts confined, through a supervisor process.
//!
//! The engine may be confined itself, and then can neither watch a script's processes nor kill
//! them. So the supervisor starts first and stays outside. What it grants is fixed when it starts,
//! and the engine can only choose what runs within that.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::watch::{Limit, Watch, Watched};
use crate::build_id::own_binary;
use crate::error::{Error, ErrorKind, IoContext, Result};

/// For all of a confined script's processes together.
pub(super) const MAX_MEMORY: u64 = 1 << 30;
pub(super) const MAX_PROCESSES: usize = 128;

/// All that a script may read and run, besides the system's programs and libraries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScriptSandbox {
    pub read: Vec<PathBuf>,
    /// These must exist. A script can change what they hold, but cannot replace them.
    pub write: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Invocation {
    /// What errors call it.
    pub name: String,
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    pub dir: PathBuf,
    /// The whole environment.
    pub environment: Vec<(String, OsString)>,
    pub input: Vec<u8>,
    pub time: Duration,
    /// For both streams together.
    pub max_output: usize,
    /// How much the writable folders may grow. `None` for pinset's own commands.
    pub max_written: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScriptEnd {
    Exit(i32),
    Signal(i32),
}

/// A program that ended within its limits. Nothing that it started is left.
#[derive(Debug, Serialize, Deserialize)]
pub struct Finished {
    pub ending: ScriptEnd,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Invocation {
    /// With limits only on its time and its output, for a user who asks for that by name.
    pub fn run_unconfined(&self) -> Result<Finished> {
        let child = self.command().spawn();
        let child = child.doing(format_args!("run {}", self.name))?;
        let watch = Watch::only(self.time, self.max_output);
        self.finished(watch.run(child, self.input.clone(), || Ok(None))?)
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .current_dir(&self.dir)
            .env_clear()
            .envs(self.environment.iter().cloned())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub(super) fn finished(&self, watched: Watched) -> Result<Finished> {
        let status = watched.end.map_err(|limit| self.over(limit))?;
        let signal = ScriptEnd::Signal(status.signal().unwrap_or_default());
        Ok(Finished {
            ending: status.code().map_or(signal, ScriptEnd::Exit),
            stdout: watched.stdout,
            stderr: watched.stderr,
        })
    }

    fn over(&self, limit: Limit) -> Error {
        let what = match limit {
            Limit::Time => {
                let time = humantime::format_duration(self.time);
                return Error::new(
                    ErrorKind::TimedOut,
                    format!("{} was stopped after {time}", self.name),
                    "if it needs longer, raise `resolver_timeout` or `check_timeout` under [nightly]",
                );
            }
            Limit::Output => format!("printed more than {} MiB", self.max_output >> 20),
            Limit::Memory => format!("used more than {} MiB of memory", MAX_MEMORY >> 20),
            Limit::Processes => format!("had more than {MAX_PROCESSES} processes"),
            Limit::Disk => {
                let mib = self.max_written.unwrap_or_default() >> 20;
                format!("wrote more than {mib} MiB of files")
            }
        };
        Error::input(
            format!("{} {what}, and was stopped", self.name),
            "mend the script, or set its rule to \"built-in\" under [nightly]",
        )
    }
}

/// The supervisor kills the running script and exits when its input closes, as it does however
/// this process ends.
pub struct Supervisor(Child);

impl Supervisor {
    /// Returns once the supervisor has taken hold of the folders.
    pub fn start(sandbox: &ScriptSandbox) -> Result<Self> {
        let child = Command::new(own_binary()?)
            .arg0("pinset")
            .args(["confined", "--scripts"])
            .env_clear()
            // A signal to this process's group must leave it alive to clean up.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .doing("start the scripts' supervisor")?;
        let mut supervisor = Self(child);
        supervisor.ask::<()>(sandbox)?;
        Ok(supervisor)
    }

    /// Going over a limit is an error: it says nothing about what the nightly would do.
    pub fn run(&mut self, invocation: &Invocation) -> Result<Finished> {
        self.ask(invocation)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T> {
        let (Some(input), Some(output)) = (&mut self.0.stdin, &mut self.0.stdout) else {
            return Err(Error::bug("the supervisor has no pipes"));
        };
        let reply = send(input, request).and_then(|()| receive::<Result<T>>(output));
        reply.map_err(|error| {
            Error::trouble(
                format!("the scripts' supervisor stopped without an answer: {error}"),
                "run it again",
            )
        })?
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // This closes its input first. It fails only if the process was reaped already.
        let _ = self.0.wait();
    }
}

pub(super) fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    pipe.write_all(&(bytes.len() as u64).to_le_bytes())?;
    pipe.write_all(&bytes)?;
    pipe.flush()
}

pub(super) fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    pipe.read_exact(&mut length)?;
    pipe.take(u64::from_le_bytes(length))
        .read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
