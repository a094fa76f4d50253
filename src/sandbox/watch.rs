//! Waits for a child process, collects its output, and stops it at a limit.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use super::usage::descendants;
use crate::error::{IoContext, Result};

/// How long a pipe may stay open after the child has gone, as it does while a filter finishes.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Time,
    Output,
    Memory,
    Disk,
    Processes,
}

pub struct Watch {
    pub time: Duration,
    /// For both streams together.
    pub max_output: usize,
    /// How often `run` calls `look`.
    pub look_every: Duration,
}

pub struct Watched {
    /// The child's own status, or the limit at which it was stopped.
    pub end: Result<ExitStatus, Limit>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Watch {
    /// For a child that has no limits but on its time and its output.
    pub fn only(time: Duration, max_output: usize) -> Self {
        Self {
            time,
            max_output,
            look_every: Duration::from_millis(20),
        }
    }

    /// Gives `input` to `child` and reads its output, as far as those streams are pipes. `look`
    /// measures what else is limited. At a limit, all that it started is killed. If it ends by
    /// itself, the rest of its process group is, unless that writes straight to the user.
    pub fn run(
        &self,
        mut child: Child,
        input: Vec<u8>,
        look: impl FnMut() -> Result<Option<Limit>>,
    ) -> Result<Watched> {
        let mut streams = Streams {
            pipes: [
                child.stdout.take().map(|pipe| OwnedFd::from(pipe).into()),
                child.stderr.take().map(|pipe| OwnedFd::from(pipe).into()),
            ],
            bytes: Default::default(),
        };
        let is_captured = streams.is_open();
        let limit = feed(&mut child, input).and_then(|()| self.wait(&child, &mut streams, look));
        // The child is not reaped yet, so no other process can have its id.
        if limit != Ok(None) {
            for (id, _) in descendants(child.id()) {
                // SAFETY: it takes no pointer.
                unsafe { libc::kill(id, libc::SIGKILL) };
            }
        }
        if is_captured || limit != Ok(None) {
            signal_group(child.id(), libc::SIGKILL);
            let _ = child.kill();
        }
        let status = child.wait().doing("wait for a child process")?;
        let limit = limit?;
        let ended = Instant::now();
        while streams.is_open()
            && streams.len() <= self.max_output
            && streams.read(GRACE.saturating_sub(ended.elapsed()))?
        {}
        let limit = limit.or((streams.len() > self.max_output).then_some(Limit::Output));
        let [stdout, stderr] = streams.bytes;
        Ok(Watched {
            end: limit.map_or(Ok(status), Err),
            stdout,
            stderr,
        })
    }

    fn wait(
        &self,
        child: &Child,
        streams: &mut Streams,
        mut look: impl FnMut() -> Result<Option<Limit>>,
    ) -> Result<Option<Limit>> {
        let started = Instant::now();
        let (mut looked, mut pause) = (started, Duration::from_micros(50));
        let mut exited: Option<Instant> = None;
        loop {
            exited = exited.or_else(|| has_exited(child).then(Instant::now));
            if exited.is_some_and(|at| !streams.is_open() || at.elapsed() > GRACE) {
                return Ok(None);
            }
            if streams.is_open() {
                streams.read(self.look_every)?;
            } else {
                // A child that has closed its streams is most often about to exit.
                std::thread::sleep(pause);
                pause = self.look_every.min(pause * 2);
            }
            if streams.len() > self.max_output {
                return Ok(Some(Limit::Output));
            }
            if exited.is_none() && started.elapsed() > self.time {
                return Ok(Some(Limit::Time));
            }
            if looked.elapsed() >= self.look_every {
                if let Some(limit) = look()? {
                    return Ok(Some(limit));
                }
                looked = Instant::now();
            }
        }
    }
}

/// It fails only for a group that has ended.
pub(super) fn signal_group(leader: u32, signal: i32) {
    // SAFETY: it takes no pointer.
    unsafe { libc::killpg(leader.cast_signed(), signal) };
}

fn feed(child: &mut Child, input: Vec<u8>) -> Result<()> {
    let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) else {
        return Ok(());
    };
    // A child that stops reading says why through its status.
    let writer = std::thread::Builder::new().spawn(move || stdin.write_all(&input));
    writer.map(drop).doing("start a thread")
}

/// Leaves the child to be reaped.
fn has_exited(child: &Child) -> bool {
    let flags = libc::WEXITED | libc::WNOWAIT | libc::WNOHANG;
    // SAFETY: a zeroed `siginfo_t` is valid, and outlives the call.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_PID, child.id(), &mut info, flags) != 0 || info.si_pid() != 0
    }
}

/// Standard output and standard error.
struct Streams {
    pipes: [Option<File>; 2],
    bytes: [Vec<u8>; 2],
}

impl Streams {
    fn is_open(&self) -> bool {
        self.pipes.iter().any(Option::is_some)
    }

    fn len(&self) -> usize {
        self.bytes.iter().map(Vec::len).sum()
    }

    /// False if neither had anything to say within `patience`.
    fn read(&mut self, patience: Duration) -> Result<bool> {
        let mut polled = self.pipes.each_ref().map(|pipe| libc::pollfd {
            fd: pipe.as_ref().map_or(-1, AsRawFd::as_raw_fd),
            events: libc::POLLIN,
            revents: 0,
        });
        let millis = i32::try_from(patience.as_millis()).unwrap_or(i32::MAX);
        // SAFETY: `polled` has two items, and outlives the call.
        let ready = unsafe { libc::poll(polled.as_mut_ptr(), 2, millis) };
        let error = io::Error::last_os_error();
        if ready < 0 && error.kind() != io::ErrorKind::Interrupted {
            return Err(error).doing("wait for a child's output");
        }
        let mut buffer = [0; 64 << 10];
        for ((pipe, bytes), polled) in self.pipes.iter_mut().zip(&mut self.bytes).zip(polled) {
            if let Some(open) = pipe.as_mut().filter(|_| polled.revents != 0) {
                match open.read(&mut buffer).doing("read a child's output")? {
                    0 => *pipe = None,
                    length => bytes.extend_from_slice(&buffer[..length]),
                }
            }
        }
        Ok(ready != 0)
    }
}
