//! Confines the calling process: Landlock for files, seccomp for the rest, and resource limits.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, make_bitflags, path_beneath_rules,
};

use super::programs::{Program, SYSTEM};
use super::{EngineSandbox, find_program, syscalls, unavailable};
use crate::error::{Error, IoContext, Result};

const LARGEST_FILE: u64 = 2 << 30;

/// Confines this process and all that it starts, for good. Call it before starting any thread.
///
/// Afterwards `chmod` succeeds without doing anything, and setting a file's times fails.
pub fn confine_self(sandbox: &EngineSandbox) -> Result<()> {
    // Landlock binds only the calling thread and its descendants.
    if std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() > 1) {
        return Err(Error::bug("a process with threads cannot confine itself"));
    }
    limit_resources(sandbox)?;
    confine_thread(sandbox)
}

/// Confines a thread that is then thrown away, and sees that it holds.
pub fn check_simulation() -> Result<()> {
    let trial = || {
        confine_thread(&EngineSandbox {
            read: Vec::new(),
            write: Vec::new(),
            memory_bytes: 0,
            cpu_time: Duration::ZERO,
        })?;
        if std::fs::read_dir("/").is_ok() || std::os::unix::net::UnixDatagram::unbound().is_ok() {
            return Err(unavailable("the kernel does not enforce the rules"));
        }
        Ok(())
    };
    let thread = std::thread::Builder::new()
        .spawn(trial)
        .doing("start a thread")?;
    thread
        .join()
        .unwrap_or_else(|_| Err(unavailable("the trial crashed")))
}

pub(super) fn confine_thread(sandbox: &EngineSandbox) -> Result<()> {
    // The first git on PATH may be a script that wraps the real one.
    let mut programs = Vec::from_iter(find_program("git"));
    programs.extend(Program::find("git").iter().flat_map(Program::files));
    file_rules(&programs, &sandbox.read, &sandbox.write)
        .and_then(RulesetCreated::restrict_self)
        .map_err(unavailable)?;
    let filters = syscalls::for_engine(signals_are_scoped()).map_err(unavailable)?;
    filters
        .iter()
        .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(unavailable))
}

/// Whether Landlock keeps signals among the confined processes.
pub(super) fn signals_are_scoped() -> bool {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .scope(Scope::Signal)
        .is_ok()
}

/// The rules hold the folders themselves, so a link that later takes one's name gains nothing.
pub(super) fn file_rules(
    programs: &[PathBuf],
    readable: &[PathBuf],
    writable: &[PathBuf],
) -> Result<RulesetCreated, RulesetError> {
    let read = make_bitflags!(AccessFs::{ReadFile | ReadDir});
    let write = read
        | make_bitflags!(AccessFs::{
            WriteFile | Truncate | MakeReg | MakeDir | MakeSym | RemoveFile | RemoveDir | Refer
        });
    let programs = SYSTEM
        .iter()
        .map(PathBuf::from)
        .chain(programs.iter().cloned());
    Ruleset::default()
        // Before version 2 no file could move between folders, as a new git object does.
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V2))?
        // The system call filter covers what later versions add.
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(ABI::V6))?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(programs, read | AccessFs::Execute))?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules(writable, write))?
        .add_rules(path_beneath_rules(["/dev/null"], write))
}

pub(super) fn limit_resources(sandbox: &EngineSandbox) -> Result<()> {
    set_limits(sandbox.memory_bytes, sandbox.cpu_time).map_err(unavailable)
}

/// Makes only system calls, so it can run between `fork` and `exec`.
pub(super) fn set_limits(memory_bytes: u64, cpu_time: Duration) -> io::Result<()> {
    let limits = [
        // Not RLIMIT_AS, which would count the mirror's mapped packs.
        (libc::RLIMIT_DATA, memory_bytes),
        (libc::RLIMIT_CPU, cpu_time.as_secs().max(1)),
        (libc::RLIMIT_FSIZE, LARGEST_FILE),
        (libc::RLIMIT_CORE, 0),
    ];
    for (resource, most) in limits {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: both calls use only `limit`, which outlives them.
        let failed = unsafe {
            libc::getrlimit(resource, &mut limit) != 0 || {
                limit.rlim_max = limit.rlim_max.min(most);
                limit.rlim_cur = limit.rlim_max;
                libc::setrlimit(resource, &limit) != 0
            }
        };
        if failed {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
