//! The process that starts each script confined, watches its limits, and kills what it leaves.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Child;
use std::time::{Duration, Instant};

use landlock::RulesetCreated;

use super::engine::{file_rules, set_limits, signals_are_scoped};
use super::script::{
    Finished, Invocation, MAX_MEMORY, MAX_PROCESSES, ScriptSandbox, receive, send,
};
use super::syscalls::{self, Filters};
use super::unavailable;
use super::usage::Usage;
use super::watch::{Limit, Watch, signal_group};
use crate::error::{Error, IoContext, Result};
use crate::folder;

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
        let child = self.spawn(invocation).map_err(|error| {
            Error::input(
                format!("{} cannot start: {error}", invocation.name),
                "name its interpreter first in its command under [nightly], and install that",
            )
        })?;
        let watch = Watch {
            time: invocation.time,
            max_output: invocation.max_output,
            look_every: TICK,
        };
        // The system call filter lets no process leave the group.
        let group = child.id();
        let (mut sampled, mut tasks, mut first_size) = (Instant::now(), machine_tasks(), None);
        let watched = watch.run(child, invocation.input.clone(), || {
            if caller_has_gone() {
                return Err(Error::trouble("the run was stopped", "run it again"));
            }
            let new_tasks = machine_tasks().wrapping_sub(tasks).cast_signed();
            if sampled.elapsed() > SAMPLE_EVERY || new_tasks > SAMPLE_AFTER_TASKS.cast_signed() {
                // Paused, the group can neither grow nor starve the sample of CPU time.
                signal_group(group, libc::SIGSTOP);
                if let Some(limit) = self.sample(invocation, &mut first_size) {
                    return Ok(Some(limit));
                }
                (sampled, tasks) = (Instant::now(), machine_tasks());
                signal_group(group, libc::SIGCONT);
            }
            Ok(None)
        });
        reap_orphans();
        invocation.finished(watched?)
    }

    fn spawn(&self, invocation: &Invocation) -> io::Result<Child> {
        let (mut files, filters) = (Some(self.files.try_clone()?), self.filters.clone());
        // These two only back up `sample` and the time limit, whose errors are clearer.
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
        let mut command = invocation.command();
        // SAFETY: `confine` only makes system calls, with what was prepared before the fork.
        unsafe { command.pre_exec(confine) }.spawn()
    }

    fn sample(&self, invocation: &Invocation, first_size: &mut Option<u64>) -> Option<Limit> {
        let usage = Usage::of_tree(std::process::id(), "/");
        if usage.processes() > MAX_PROCESSES {
            return Some(Limit::Processes);
        }
        if usage.exceeds_memory(MAX_MEMORY) {
            return Some(Limit::Memory);
        }
        let most = invocation.max_written?;
        let sizes = self.writable.iter().map(|dir| folder::size(dir).bytes);
        let size = sizes.fold(usage.deleted_file_bytes(), u64::saturating_add);
        (size.saturating_sub(*first_size.get_or_insert(size)) > most).then_some(Limit::Disk)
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
