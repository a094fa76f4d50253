//! A small C project with tags and pins, and the commands that run on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

pub type Files<'a> = &'a [(&'a str, &'a str)];

pub const SOURCES: Files = &[
    ("src/scale.h", "int scale(int value);\n"),
    (
        "src/scale.c",
        "#include \"scale.h\"\nint scale(int value) { return value * 2; }\n",
    ),
    (
        "src/main.c",
        "#include <stdio.h>\n#include \"scale.h\"\n\
         int main(void) { printf(\"%d/1 tests passed\\n\", scale(2) == 4); return 0; }\n",
    ),
];

pub const BUILD: &str = "mkdir -p build/bin; cc -o build/bin/unit src/*.c";

/// A gate whose steps are `(name, script)`. `keys` are more lines of the gate's table.
pub fn gate(name: &str, keys: &str, steps: &[(&str, &str)]) -> String {
    let step =
        |(name, run): &(&str, &str)| format!("[[gate.step]]\nname = '{name}'\nrun = '''{run}'''\n");
    format!(
        "[[gate]]\nname = '{name}'\n{keys}\n{}",
        steps.iter().map(step).collect::<String>()
    )
}

/// Follows a gate, to give its last step a count.
pub const COUNTED: &str = "count = '(\\d+)/(\\d+) tests passed'\n";

pub struct Project {
    dir: TempDir,
}

pub struct Answer {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self, code: i32) -> Value {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}", self.stderr))
    }

    #[track_caller]
    pub fn gates(&self, code: i32) -> Value {
        self.json(code)["verify"]["gates"].take()
    }

    #[track_caller]
    pub fn refuses(&self, words: &str) {
        assert_eq!(
            (self.code, self.stdout.as_str()),
            (2, ""),
            "{}",
            self.stderr
        );
        assert!(self.stderr.contains(words), "{}", self.stderr);
    }
}

impl From<Output> for Answer {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Project {
    /// Upstream is at `v1`, and the set is empty.
    pub fn new() -> Self {
        let project = Self {
            dir: tempfile::tempdir().unwrap(),
        };
        fs::create_dir(project.path("clone")).unwrap();
        project.git(&["init", "-qb", "master"]);
        project.commit("Begin", SOURCES);
        project.git(&["tag", "v1"]);
        project.set("pr-set.json", &[]);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn isolated(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(self.dir.path());
        command
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = self.isolated("git");
        git.args([
            "-C",
            "clone",
            "-c",
            "user.name=author",
            "-c",
            "user.email=author@example.com",
        ]);
        let answer = Answer::from(git.args(args).output().unwrap());
        assert_eq!(answer.code, 0, "{}", answer.stderr);
        answer.stdout.trim().into()
    }

    /// Commits on upstream's branch.
    pub fn commit(&self, subject: &str, files: Files) -> String {
        for (name, content) in files {
            self.write(&format!("clone/{name}"), content);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", subject, "--allow-empty"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// The pin file's entry for a new pull request on top of `base`.
    pub fn pin(&self, number: u32, base: &str, files: Files) -> String {
        self.git(&["checkout", "-q", "--detach", base]);
        let commit = self.commit("Change", files);
        self.git(&["checkout", "-q", "master"]);
        format!("https://github.com/upstream/tool/pull/{number}/commits/{commit}")
    }

    pub fn set(&self, name: &str, pins: &[&str]) {
        self.write(name, &json!({ "prs": pins }).to_string());
    }

    pub fn manifest(&self, features: Value) {
        let unchecked = json!({"upstream#9": "needs another machine"});
        self.write(
            "feature-checks.json",
            &json!({"features": features, "unchecked": unchecked}).to_string(),
        );
    }

    pub fn configure(&self, tables: &[&str]) {
        let base = "[base]\nsource = 'tags'\ntag_pattern = '^v\\d+$'\nmin_age = '0s'\n";
        self.write("pinset.toml", &format!("{}\n{base}", tables.concat()));
    }

    /// `line` is the subcommand and its own flags. The tags default to `v1`, the format to JSON.
    pub fn command(&self, line: &str) -> Command {
        let mut pinset = self.isolated(env!("CARGO_BIN_EXE_pinset"));
        pinset
            .env("PINSET_CACHE_DIR", self.path("cache"))
            .args(line.split_whitespace());
        pinset.args([
            "-C",
            "clone",
            "--offline",
            "--set",
            "pr-set.json",
            "--config",
            "pinset.toml",
        ]);
        for (flag, default) in [("--tags", "v1"), ("--format", "json")] {
            if !line.contains(flag) {
                pinset.args([flag, default]);
            }
        }
        pinset
    }

    pub fn run(&self, line: &str) -> Answer {
        self.command(line).output().unwrap().into()
    }
}
