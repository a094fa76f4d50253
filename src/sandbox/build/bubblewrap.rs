//! The bubblewrap command line: what a build is shown of the machine.

use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::BuildSandbox;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::sandbox::find_program;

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

const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const ENVIRONMENT: &[(&str, &str)] = &[("HOME", "/tmp"), ("LANG", "C.UTF-8")];

impl BuildSandbox {
    /// The folders on its `PATH`.
    pub fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        let path = self.env.get("PATH").map_or(USUAL_PATH, String::as_str);
        let own = self.toolchains.iter().map(|dir| dir.join("bin"));
        own.chain(path.split(':').map(PathBuf::from))
    }

    /// All but the program to run.
    pub(super) fn command(&self) -> Result<Command> {
        let mut command = with_system_files()?;
        limit_inheritance(&mut command, self.disk_bytes);
        command.args(["--disable-userns", "--cap-drop", "ALL"]);
        command.args(["--new-session", "--hostname", "pinset"]);
        let masked = || MASKED.iter().filter(|path| Path::new(path).is_dir());
        for path in masked() {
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
            self.show_mount(&mut command, real, shown);
        }
        for (real, shown) in &self.inputs {
            command.arg("--ro-bind").arg(real).arg(shown);
        }
        for dir in &self.toolchains {
            command.arg("--ro-bind").arg(dir).arg(dir);
        }
        let place = if self.keeps_its_path {
            &self.checkout
        } else {
            Path::new(Self::CHECKOUT)
        };
        let bind = if self.is_read_only {
            "--ro-bind"
        } else {
            "--bind"
        };
        command.arg(bind).arg(&self.checkout).arg(place);
        if let Some(cache) = &self.cache {
            command.arg("--bind").arg(cache).arg(Self::CACHE);
            command.args(["--setenv", "PINSET_BUILD_CACHE", Self::CACHE]);
        }
        for path in masked().chain(&["/dev", "/"]) {
            command.args(["--remount-ro", path]);
        }
        let configured = self
            .env
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()));
        for (name, value) in ENVIRONMENT.iter().copied().chain(configured) {
            command.args(["--setenv", name, value]);
        }
        let path = std::env::join_paths(self.search_path()).unwrap_or_default();
        command
            .args(["--setenv", "PATH"])
            .arg(path)
            .arg("--chdir")
            .arg(place);
        Ok(command)
    }

    /// A read-only bind still lets a process connect to a socket or write to a pipe. Seen through
    /// an overlay they are other inodes, which nothing listens on.
    fn show_mount(&self, command: &mut Command, real: &Path, shown: &Path) {
        if let Some(empty) = self.empty_layer.as_ref().filter(|_| real.is_dir()) {
            command.arg("--overlay-src").arg(empty);
            command.arg("--overlay-src").arg(real);
            command.arg("--ro-overlay").arg(shown);
            return;
        }
        command.arg("--ro-bind").arg(real).arg(shown);
        for endpoint in sockets_and_pipes(real, shown) {
            command.args(["--ro-bind", "/dev/null"]).arg(endpoint);
        }
    }

    /// The bytes on disk under the checkout and the cache.
    ///
    /// `du` runs as root of a user namespace, so that a folder's mode hides nothing from it.
    pub(super) fn disk_use(&self) -> Result<u64> {
        if self.is_read_only {
            return Ok(0);
        }
        let mut command = with_system_files()?;
        command.args(["--uid", "0", "--cap-add", "CAP_DAC_READ_SEARCH"]);
        command
            .arg("--ro-bind")
            .arg(&self.checkout)
            .arg(Self::CHECKOUT);
        if let Some(cache) = &self.cache {
            command.arg("--ro-bind").arg(cache).arg(Self::CACHE);
        }
        command.args(["--", "du", "-sk", Self::ROOT]);
        // It fails when a file goes while it counts, and still prints the sum.
        let output = command.output().doing("start bubblewrap")?;
        let printed = String::from_utf8_lossy(&output.stdout);
        match printed.split_whitespace().next().map(str::parse::<u64>) {
            Some(Ok(kib)) => Ok(kib.saturating_mul(1024)),
            _ => Err(unavailable(String::from_utf8_lossy(&output.stderr).trim())),
        }
    }
}

fn with_system_files() -> Result<Command> {
    let program = find_program("bwrap").ok_or_else(|| unavailable("bwrap is not on PATH"))?;
    let mut command = Command::new(program);
    // The sandbox can read bubblewrap's own environment in /proc, so `--clearenv` is too little.
    command
        .env_clear()
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command.args(["--unshare-all", "--unshare-user", "--die-with-parent"]);
    for path in SYSTEM {
        command.args(["--ro-bind-try", path, path]);
    }
    Ok(command)
}

/// Closes every descriptor that pinset was started with, and keeps each file within `file_bytes`.
fn limit_inheritance(command: &mut Command, file_bytes: u64) {
    let limit = move || {
        let mut size = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: these calls read and write only `size`.
        let failed = unsafe {
            libc::getrlimit(libc::RLIMIT_FSIZE, &mut size);
            size.rlim_cur = size.rlim_cur.min(file_bytes);
            size.rlim_max = size.rlim_cur;
            libc::setrlimit(libc::RLIMIT_FSIZE, &size) != 0
        };
        // SAFETY: it only sets a flag, so the descriptors stay valid until the program starts.
        #[cfg(target_os = "linux")]
        let failed = failed
            || unsafe {
                libc::syscall(
                    libc::SYS_close_range,
                    3,
                    u32::MAX,
                    libc::CLOSE_RANGE_CLOEXEC,
                ) != 0
            };
        if failed {
            return Err(std::io::Error::last_os_error());
        }
        Ok(())
    };
    // SAFETY: `limit` makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(limit) };
}

/// Those at or under `real`, each by its path under `shown`.
fn sockets_and_pipes(real: &Path, shown: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let kind = real.metadata().map(|about| about.file_type());
    let mut pending = vec![(real.to_owned(), shown.to_owned(), kind)];
    while let Some((real, shown, kind)) = pending.pop() {
        match kind {
            Ok(kind) if kind.is_socket() || kind.is_fifo() => found.push(shown),
            Ok(kind) if kind.is_dir() => {
                let entries = real.read_dir().into_iter().flatten().flatten();
                pending.extend(entries.map(|entry| {
                    (
                        entry.path(),
                        shown.join(entry.file_name()),
                        entry.file_type(),
                    )
                }));
            }
            _ => {}
        }
    }
    found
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

pub(super) fn unavailable(why: &str) -> Error {
    Error::new(
        ErrorKind::Denied,
        format!("builds cannot be confined on this machine: {why}"),
        "on Linux, install bubblewrap 0.8 or later and allow it to make user namespaces; on \
         Ubuntu, load deploy/apparmor-profile or set the sysctl \
         kernel.apparmor_restrict_unprivileged_userns=0",
    )
}
