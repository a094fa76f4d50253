//! Starting git so that nothing outside pinset changes what it does.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::process;
use crate::shortage::Shortage;

/// `merge-tree --write-tree` came in 2.38, and 2.39 is the oldest that pinset is tested with.
const OLDEST_SUPPORTED: (u32, u32) = (2, 39);

/// git with an empty environment and no configuration, attributes or hooks from outside.
pub(super) fn isolated() -> Command {
    // Given a bare name and a new environment, std forks this whole process to search for it.
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    let program = PROGRAM.get_or_init(|| process::find_program("git").unwrap_or("git".into()));
    let mut git = Command::new(program);
    git.env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .env("LC_ALL", "C")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_ATTR_NOSYSTEM", "1")
        .env("GIT_NO_REPLACE_OBJECTS", "1")
        .env("GIT_TERMINAL_PROMPT", "0");
    git
}

/// The file of certificates that git was installed with, if it has its own.
pub(super) fn configured_certificates() -> Option<&'static String> {
    static FILE: OnceLock<Option<String>> = OnceLock::new();
    let read = || {
        let mut git = isolated();
        git.env_remove("GIT_CONFIG_NOSYSTEM").args([
            "config",
            "--system",
            "--get",
            "http.sslCAInfo",
        ]);
        let printed = stdout(&mut git, &[], "read git's configuration").ok()?;
        Some(String::from_utf8(printed).ok()?.trim().to_owned())
    };
    FILE.get_or_init(read).as_ref()
}

/// Runs `git` to its end, whatever its exit status.
pub(super) fn output(git: &mut Command, input: &[u8]) -> Result<Output> {
    let stdin = if input.is_empty() {
        Stdio::null()
    } else {
        Stdio::piped()
    };
    git.stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = git.spawn().map_err(|error| cannot_start(&error))?;
    std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // If git stops reading, its exit status says why.
            std::thread::Builder::new()
                .spawn_scoped(scope, move || stdin.write_all(input))
                .doing("start a thread")?;
        }
        child.wait_with_output().doing("wait for git")
    })
}

/// Runs `git` and gives what it printed; `action` completes "cannot …".
pub(super) fn stdout(git: &mut Command, input: &[u8], action: &str) -> Result<Vec<u8>> {
    let output = output(git, input)?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(failure(action, &output))
    }
}

pub(super) fn cannot_start(error: &std::io::Error) -> Error {
    let cause = format!("cannot start git: {error}");
    let hint = Shortage::named_in(&cause).map_or(
        "install git 2.39 or later and put it on PATH",
        Shortage::hint,
    );
    Error::trouble(cause, hint)
}

/// git's own words for a failure. They don't tell whether a mirror is damaged: a cut connection
/// makes git speak of corruption too.
pub(super) fn failure(action: &str, output: &Output) -> Error {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let said: Vec<_> = stderr
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .take(4)
        .collect();
    let said = if said.is_empty() {
        output.status.to_string()
    } else {
        said.join("; ")
    };
    let cause = format!("cannot {action}: git says: {}", without_own_folders(&said));
    let hint = shortage(output).map_or(
        "try again; if it persists, git's message names what to mend",
        Shortage::hint,
    );
    Error::trouble(cause, hint)
}

/// The failure of a command that only reads and writes local objects.
pub(super) fn local_failure(action: &str, output: &Output) -> Error {
    let error = failure(action, output);
    if output.status.code().is_none() || shortage(output).is_some() {
        return error;
    }
    damaged(error.cause)
}

/// Like `stdout`, for a command that only reads and writes local objects.
pub(super) fn local_stdout(git: &mut Command, input: &[u8], action: &str) -> Result<Vec<u8>> {
    let output = output(git, input)?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(local_failure(action, &output))
    }
}

pub(super) fn shortage(output: &Output) -> Option<Shortage> {
    Shortage::named_in(&String::from_utf8_lossy(&output.stderr))
}

/// Errors are shown on public check runs, which need not tell how the server is laid out.
pub(super) fn without_own_folders(message: &str) -> String {
    let words = message
        .split(' ')
        .map(|word| match word.rfind("/objects/") {
            Some(start) => word.get(start + 1..).unwrap_or(word),
            None => word,
        });
    words.collect::<Vec<_>>().join(" ")
}

/// Objects could not be read. That is put down to them unless the machine ran out of something.
pub(super) fn damaged(cause: String) -> Error {
    if let Some(shortage) = Shortage::named_in(&cause).or_else(Shortage::of_descriptors) {
        return Error::trouble(cause, shortage.hint());
    }
    Error::new(
        ErrorKind::Damaged,
        cause,
        "run it again: a damaged mirror is fetched anew",
    )
}

/// The version of the git on PATH, or an error if it is too old.
pub fn version() -> Result<&'static str> {
    static VERSION: OnceLock<String> = OnceLock::new();
    if let Some(version) = VERSION.get() {
        return Ok(version);
    }
    let printed = stdout(isolated().arg("version"), b"", "ask git for its version")?;
    let printed = String::from_utf8_lossy(&printed);
    let version = printed.trim().trim_start_matches("git version ");
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    if (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < OLDEST_SUPPORTED {
        return Err(Error::input(
            format!("git {version} is too old"),
            "install git 2.39 or later",
        ));
    }
    Ok(VERSION.get_or_init(|| version.to_owned()))
}

/// Lays out an empty bare repository. `git init` would cost a process on every run.
pub(super) fn lay_out_bare(dir: &Path, config: &str, borrowed: &[PathBuf]) -> Result<()> {
    let mut alternates = Vec::new();
    for objects in borrowed {
        let objects = std::path::absolute(objects).doing("find the current folder")?;
        alternates.extend(objects.as_os_str().as_encoded_bytes());
        alternates.push(b'\n');
    }
    let write = || {
        for folder in ["objects/info", "objects/pack", "refs"] {
            std::fs::create_dir_all(dir.join(folder))?;
        }
        std::fs::write(dir.join("objects/info/alternates"), alternates)?;
        let core =
            "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\thooksPath = /dev/null\n";
        std::fs::write(dir.join("config"), format!("{core}{config}"))?;
        std::fs::write(dir.join("HEAD"), "ref: refs/heads/main\n")
    };
    write().doing(format_args!("create a git directory in {}", dir.display()))
}
