//! Running `pinset` as a user would, cut off from this machine's settings and from GitHub.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use tempfile::TempDir;

/// One user's machine. Runs share a home and a cache, and so do clones of it.
#[derive(Clone)]
pub struct Pinset {
    home: Arc<TempDir>,
    dir: PathBuf,
    env: BTreeMap<String, OsString>,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// An example has no binary built for it, and plays that part itself.
pub fn program() -> PathBuf {
    let chosen = std::env::var_os("PINSET_TEST_BINARY");
    let built = option_env!("CARGO_BIN_EXE_pinset").map(Into::into);
    chosen
        .or(built)
        .map_or_else(|| std::env::current_exe().unwrap(), Into::into)
}

impl Pinset {
    /// With no GitHub at all; see `GitHub::pinset` for one.
    pub fn new() -> Self {
        let home = Arc::new(TempDir::new().unwrap());
        let path = home.path().to_owned();
        Self {
            home,
            dir: path.clone(),
            env: BTreeMap::new(),
        }
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", &path)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("PINSET_CACHE_DIR", path.join("cache"))
        // Nothing can listen on port 0.
        .env("PINSET_GITHUB_API", "http://127.0.0.1:0")
        .env(
            "PINSET_GITHUB_GIT",
            format!("file://{}/nowhere", path.display()),
        )
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.into(), value.as_ref().into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    pub fn in_dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = dir.as_ref().into();
        self
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn cache(&self) -> PathBuf {
        self.home().join("cache")
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(program());
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.dir)
            .stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Run {
        Run::from_output(self.command().args(args).output().unwrap())
    }
}

impl Run {
    /// Fails on a panic or a signal, which no input may cause.
    #[track_caller]
    pub fn from_output(output: Output) -> Self {
        let run = Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        };
        assert!(
            (0..=2).contains(&run.code),
            "pinset crashed: {}\n{run}",
            output.status
        );
        run
    }

    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "unexpected exit status\n{self}");
        self
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(found, "{text:?} is not in\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}
