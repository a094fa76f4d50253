//! The system calls that a simulation or a script may make. A list of what is allowed stays safe
//! when the kernel gains another way to reach the network or to change a file's metadata.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch,
};

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// A mask that compares every bit.
const ALL: c_int = -1;

#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    // Files, where Landlock decides which.
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_close_range, SYS_dup, SYS_dup3, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs,
    SYS_fstatfs, SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getdents64, SYS_getcwd,
    SYS_chdir, SYS_fchdir, SYS_mkdirat, SYS_unlinkat, SYS_renameat2, SYS_linkat, SYS_symlinkat,
    SYS_ftruncate, SYS_fsync, SYS_fdatasync, SYS_flock, SYS_umask, SYS_copy_file_range,
    // Memory.
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
    // Threads and children. Without `setsid` and `setpgid`, none can leave the process group.
    SYS_execve, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_futex, SYS_set_robust_list,
    SYS_set_tid_address, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_sigaltstack,
    SYS_restart_syscall,
    // Pipes, and pairs of sockets that are joined only to each other.
    SYS_pipe2, SYS_ppoll, SYS_pselect6, SYS_recvfrom, SYS_recvmsg, SYS_sendto,
    // Facts about itself.
    SYS_getpid, SYS_gettid, SYS_getppid, SYS_getpgid, SYS_getuid, SYS_geteuid, SYS_getgid,
    SYS_getegid, SYS_getrusage, SYS_uname, SYS_sysinfo, SYS_getrandom, SYS_clock_gettime,
    SYS_clock_getres, SYS_gettimeofday, SYS_clock_nanosleep, SYS_nanosleep, SYS_setitimer,
    // Installing the second filter, which can only take more away.
    SYS_seccomp,
];

/// Older forms of the same calls.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const ALLOWED_HERE: &[c_long] = &[
    SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename,
    SYS_renameat, SYS_link, SYS_symlink, SYS_dup2, SYS_pipe, SYS_poll, SYS_fork, SYS_vfork,
    SYS_arch_prctl, SYS_getpgrp, SYS_time, SYS_alarm,
];
/// `renameat`, which the `libc` crate does not name on every target.
#[cfg(not(target_arch = "x86_64"))]
const ALLOWED_HERE: &[c_long] = &[38];

/// A filter cannot tell the mirror from the scratch folder, and git gives up if it cannot set the
/// mode of a file that it has just made. So these do nothing, and say that they worked.
///
/// Setting times must fail instead: libgit2 takes success to mean that an object is already stored.
const IGNORED: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
];

/// What interpreters and shells use besides.
#[rustfmt::skip]
const ALLOWED_FOR_SCRIPTS: &[c_long] = &[
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2, SYS_getgroups, SYS_getresuid,
    SYS_getresgid, SYS_getsid, SYS_times, SYS_rt_sigtimedwait, SYS_getsockname, SYS_listxattr,
    #[cfg(target_arch = "x86_64")]
    SYS_select,
    #[cfg(target_arch = "x86_64")]
    SYS_epoll_wait,
    #[cfg(target_arch = "x86_64")]
    SYS_pause,
];

/// Ordinary scripts copy a file's times and start process groups, and would crash on a refusal.
const IGNORED_FOR_SCRIPTS: &[c_long] = &[SYS_utimensat, SYS_setsid, SYS_setpgid];

/// To be applied in this order.
pub type Filters = [BpfProgram; 2];

/// With `signals_are_scoped`, Landlock already keeps signals among the confined processes.
pub fn for_engine(signals_are_scoped: bool) -> Result<Filters, BackendError> {
    let mut rules = allowed(signals_are_scoped)?;
    if !signals_are_scoped {
        let own_threads = when(0, ALL, &[std::process::id().cast_signed()])?;
        rules.insert(SYS_tgkill, own_threads);
    }
    compile(rules, IGNORED)
}

pub fn for_scripts(signals_are_scoped: bool) -> Result<Filters, BackendError> {
    let mut rules = allowed(signals_are_scoped)?;
    rules.extend(always(ALLOWED_FOR_SCRIPTS));
    // A folder that its owner cannot enter could not be cleared away.
    let owner = S_IRWXU.cast_signed();
    rules.insert(SYS_mkdirat, when(2, owner, &[owner])?);
    #[cfg(target_arch = "x86_64")]
    rules.insert(SYS_mkdir, when(1, owner, &[owner])?);
    rules.insert(SYS_umask, when(0, owner, &[0])?);
    compile(rules, &[IGNORED, IGNORED_FOR_SCRIPTS].concat())
}

fn compile(mut allowed: Rules, ignored: &[c_long]) -> Result<Filters, BackendError> {
    use SeccompAction::{Allow, Errno};
    let arch = TargetArch::try_from(std::env::consts::ARCH)?;
    allowed.extend(always(ignored));
    Ok([
        // ENOSYS makes the C library fall back to an older call, as from `clone3` to `clone`.
        SeccompFilter::new(allowed, Errno(ENOSYS as u32), Allow, arch)?.try_into()?,
        SeccompFilter::new(always(ignored), Allow, Errno(0), arch)?.try_into()?,
    ])
}

fn always(calls: &[c_long]) -> Rules {
    calls.iter().map(|call| (*call, Vec::new())).collect()
}

/// Matches a call whose argument, under `mask`, is one of `values`.
fn when(argument: u8, mask: c_int, values: &[c_int]) -> Result<Vec<SeccompRule>, BackendError> {
    let bits = |value: c_int| u64::from(value.cast_unsigned());
    let rule = |value: &c_int| {
        let masked = SeccompCmpOp::MaskedEq(bits(mask));
        let condition =
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, masked, bits(*value))?;
        SeccompRule::new(vec![condition])
    };
    values.iter().map(rule).collect()
}

fn allowed(signals_are_scoped: bool) -> Result<Rules, BackendError> {
    let mut rules = always(&[ALLOWED, ALLOWED_HERE].concat());

    // Before Linux 6.2, Landlock lets a file that is opened only to read be truncated.
    let opening = |flags: u8| {
        let modes = [
            O_RDONLY,
            O_WRONLY,
            O_RDWR,
            O_WRONLY | O_TRUNC,
            O_RDWR | O_TRUNC,
        ];
        when(flags, O_ACCMODE | O_TRUNC, &modes)
    };
    rules.insert(SYS_openat, opening(2)?);
    #[cfg(target_arch = "x86_64")]
    rules.insert(SYS_open, opening(1)?);

    // The limit on memory counts neither shared anonymous mappings nor ones that grow down.
    let counted = [0, MAP_SHARED, MAP_ANONYMOUS];
    rules.insert(
        SYS_mmap,
        when(3, MAP_SHARED | MAP_ANONYMOUS | MAP_GROWSDOWN, &counted)?,
    );

    let namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID;
    rules.insert(SYS_clone, when(0, namespaces | CLONE_PARENT, &[0])?);

    // One of a datagram pair could still send to any named socket.
    let joined = [SOCK_STREAM, SOCK_SEQPACKET];
    rules.insert(
        SYS_socketpair,
        when(1, !(SOCK_CLOEXEC | SOCK_NONBLOCK), &joined)?,
    );

    // Other requests change a file's flags, or have a signal sent to another process.
    let requests = [FIONBIO, FIONREAD, FIOCLEX, TCGETS].map(|request| request as c_int);
    rules.insert(SYS_ioctl, when(1, ALL, &requests)?);
    let commands = [F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL];
    rules.insert(SYS_fcntl, when(1, ALL, &commands)?);
    // With `/proc` closed, Rust's coreutils have no other way to read their auxiliary vector.
    const PR_GET_AUXV: c_int = 0x4155_5856;
    let options = [PR_SET_NAME, PR_GET_NAME, PR_SET_NO_NEW_PRIVS, PR_GET_AUXV];
    rules.insert(SYS_prctl, when(0, ALL, &options)?);

    // Reading its own limits only: root could raise them again.
    let is_zero =
        |argument| SeccompCondition::new(argument, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, 0);
    rules.insert(
        SYS_prlimit64,
        vec![SeccompRule::new(vec![is_zero(0)?, is_zero(2)?])?],
    );

    if signals_are_scoped {
        rules.extend(always(&[SYS_kill, SYS_tgkill]));
    }
    Ok(rules)
}
