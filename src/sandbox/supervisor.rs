//! The process that starts each script confined, watches its limits, and kills what it leaves.

use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use landlock::RulesetCreated;

use super::engine::{file_rules, set_limits, signals_are_scoped};
use super::script::{Ending, Finished, Invocation, ScriptSandbox, receive, send};
use super::syscalls::{self, Filters};
use super::unavailable;
use super::usage::Usage;
use crate::error::{Error, ErrorKind, IoContext, Result};

/// For all of a script's processes together.
const MAX_MEMORY: u64 = 1 << 30;
const MAX_PROCESSES: usize = 128;

const TICK: Duration = Duration::from_millis(10);
const SAMPLE_EVERY: Duration = Duration::from_millis(400);
/// A fork bomb would outgrow the timed samples, so this many new tasks on the machine prompt one.
const SAMPLE_AFTER_TASKS: u16 = 32;

/// Interpreters keep modules, locales and time zones there.
const SHARED_DATA: &str = "/usr/share";

/// Answers `Supervisor` on standard input and output until the input closes.
pub fn supervise() -> Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let sandbox = receive(&mut input).doing("read the scripts' sandbox")?;
    let confinement = Confinement::new(sandbox);
    send(&mut output, &confinement.as_ref().map(drop)).doing("write the reply")?;
    let confinement = confinement?;
    while let Ok(invocation) = receive(&mut input) {
        send(&mut output, &confinement.run(&invocation)).doing("write the reply")?;
    }
    Ok(())
}

struct Confinement {
    files: RulesetCreated,
    filters: Filters,
    writable: Vec<PathBuf>,
}

impl Confinement {
    fn new(sandbox: ScriptSandbox) -> Result<Self> {
        // SAFETY: neither call takes a pointer. Orphans become this process's children, so that
        // it can count and await them, and no descriptor that it inherited reaches a script.
        let failed = unsafe {
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) != 0
                || libc::syscall(
                    libc::SYS_close_range,
                    3,
                    u32::MAX,
                    libc::CLOSE_RANGE_CLOEXEC,
                ) != 0
        };
        if failed {
            return Err(unavailable(io::Error::last_os_error()));
        }
        let runnable = [&sandbox.read[..], &sandbox.write].concat();
        Ok(Self {
            files: file_rules(&runnable, &[SHARED_DATA.into()], &sandbox.write)
                .map_err(unavailable)?,
            filters: syscalls::for_scripts(signals_are_scoped()).map_err(unavailable)?,
            writable: sandbox.write,
        })
    }

    fn run(&self, invocation: &Invocation) -> Result<Finished> {
        let mut child = self.spawn(invocation).map_err(|error| {
            Error::input(
                format!("{} cannot start: {error}", invocation.name),
                "name its interpreter first in its command under [nightly], and install that",
            )
        })?;
        let group = child.id().cast_signed();
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (flooded, (exit, exited)) = (AtomicBool::new(false), mpsc::channel());
        std::thread::scope(|scope| {
            // A program that stops reading says why through its status.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(&invocation.input)));
            let stdout = scope.spawn(|| read_at_most(stdout, invocation.max_output, &flooded));
            let stderr = scope.spawn(|| read_at_most(stderr, invocation.max_output, &flooded));
            let waiter = scope.spawn(move || {
                await_exit(group);
                drop(exit);
            });
            let watched = self.watch(invocation, group, &exited, &flooded);
            // The leader is not reaped yet, so the group's id is still its own.
            signal(group, libc::SIGKILL);
            let _ = waiter.join();
            let status = child.wait().doing("wait for a script");
            reap_orphans();
            let [stdout, stderr] = [stdout, stderr].map(|reader| reader.join().unwrap_or_default());
            watched.and_then(|()| check_output(invocation, &flooded))?;
            let status = status?;
            let ending = status
                .code()
                .map(Ending::Exit)
                .unwrap_or(Ending::Signal(status.signal().unwrap_or_default()));
            Ok(Finished {
                ending,
                stdout,
                stderr,
            })
        })
    }

    fn spawn(&self, invocation: &Invocation) -> io::Result<Child> {
        let (mut files, filters) = (Some(self.files.try_clone()?), self.filters.clone());
        // These two only back up `watch`, whose errors are clearer.
        let (memory, cpu_time) = (2 * MAX_MEMORY, invocation.time.saturating_mul(64));
        let confine = move || {
            let denied = || io::Error::from_raw_os_error(libc::EPERM);
            // SAFETY: it takes no pointer.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            set_limits(memory, cpu_time)?;
            let files = files.take().ok_or_else(denied)?;
            files.restrict_self().map_err(|_| denied())?;
            filters
                .iter()
                .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| denied()))
        };
        let mut command = Command::new(&invocation.program);
        command
            .args(&invocation.arguments)
            .current_dir(&invocation.dir)
            .env_clear()
            .envs(invocation.environment.iter().cloned())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // SAFETY: `confine` only makes system calls, with what was prepared before the fork.
        unsafe { command.pre_exec(confine) }.spawn()
    }

    /// Returns when the group's leader has exited, or with the limit that the group went over.
    fn watch(
        &self,
        invocation: &Invocation,
        group: i32,
        exited: &Receiver<()>,
        flooded: &AtomicBool,
    ) -> Result<()> {
        let started = Instant::now();
        let (mut sampled, mut tasks, mut first_size) = (started, machine_tasks(), None);
        while exited.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            check_output(invocation, flooded)?;
            if caller_has_gone() {
                return Err(Error::trouble("the run was stopped", "run it again"));
            }
            if started.elapsed() > invocation.time {
                let time = humantime::format_duration(invocation.time);
                return Err(Error::new(
                    ErrorKind::TimedOut,
                    format!("{} was stopped after {time}", invocation.name),
                    "if it needs longer, raise `resolver_timeout` or `check_timeout` under [nightly]",
                ));
            }
            let new_tasks = machine_tasks().wrapping_sub(tasks).cast_signed();
            if sampled.elapsed() > SAMPLE_EVERY || new_tasks > SAMPLE_AFTER_TASKS.cast_signed() {
                // Paused, the group can neither grow nor starve the sample of CPU time.
                signal(group, libc::SIGSTOP);
                self.sample(invocation, &mut first_size)?;
                (sampled, tasks) = (Instant::now(), machine_tasks());
                signal(group, libc::SIGCONT);
            }
        }
        Ok(())
    }

    fn sample(&self, invocation: &Invocation, first_size: &mut Option<u64>) -> Result<()> {
        let usage = Usage::of_tree(std::process::id(), "/");
        if usage.processes() > MAX_PROCESSES {
            let what = format!("had more than {MAX_PROCESSES} processes");
            return Err(over_limit(invocation, &what));
        }
        if usage.exceeds_memory(MAX_MEMORY) {
            let what = format!("used more than {} MiB of memory", MAX_MEMORY >> 20);
            return Err(over_limit(invocation, &what));
        }
        if let Some(most) = invocation.max_written {
            let size = size_of_folders(&self.writable) + usage.deleted_file_bytes();
            if size.saturating_sub(*first_size.get_or_insert(size)) > most {
                let what = format!("wrote more than {} MiB of files", most >> 20);
                return Err(over_limit(invocation, &what));
            }
        }
        Ok(())
    }
}

fn check_output(invocation: &Invocation, flooded: &AtomicBool) -> Result<()> {
    if flooded.load(Ordering::Relaxed) {
        let what = format!("printed more than {} MiB", invocation.max_output >> 20);
        return Err(over_limit(invocation, &what));
    }
    Ok(())
}

fn over_limit(invocation: &Invocation, what: &str) -> Error {
    Error::input(
        format!("{} {what}, and was stopped", invocation.name),
        "mend the script, or set its rule to \"built-in\" under [nightly]",
    )
}

fn read_at_most(stream: Option<impl Read>, most: usize, flooded: &AtomicBool) -> Vec<u8> {
    let mut bytes = Vec::new();
    let read = stream.map(|stream| stream.take(most as u64 + 1).read_to_end(&mut bytes));
    if matches!(read, Some(Ok(length)) if length > most) {
        flooded.store(true, Ordering::Relaxed);
    }
    bytes
}

/// Each entry counts as a block at least, so that empty files add up too.
fn size_of_folders(roots: &[PathBuf]) -> u64 {
    let entries = roots.iter().flat_map(walkdir::WalkDir::new).flatten();
    let sizes = entries.filter_map(|entry| Some(entry.metadata().ok()?.len().max(4096)));
    sizes.fold(0, u64::saturating_add)
}

/// The system call filter lets no process leave the group.
fn signal(group: i32, signal: i32) {
    // SAFETY: it takes no pointer. It fails only for a group that has ended.
    unsafe { libc::killpg(group, signal) };
}

/// Waits for a child to exit, and leaves it to be reaped.
fn await_exit(child: i32) {
    // SAFETY: a zeroed `siginfo_t` is valid, and outlives the call.
    unsafe {
        let (mut info, flags) = (std::mem::zeroed(), libc::WEXITED | libc::WNOWAIT);
        libc::waitid(libc::P_PID, child.cast_unsigned(), &mut info, flags);
    }
}

fn reap_orphans() {
    // SAFETY: a null status is allowed.
    while unsafe { libc::waitpid(-1, std::ptr::null_mut(), libc::__WALL) } > 0 {}
}

/// The caller sends nothing while it waits, so any event on the input is its end.
fn caller_has_gone() -> bool {
    let mut input = libc::pollfd {
        fd: io::stdin().as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: `input` outlives the call.
    unsafe { libc::poll(&mut input, 1, 0) > 0 }
}

fn machine_tasks() -> u16 {
    // SAFETY: a zeroed `sysinfo` is valid, and outlives the call.
    unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        libc::sysinfo(&mut info);
        info.procs
    }
}
