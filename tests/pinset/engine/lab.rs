//! One clone that holds upstream and every pin, simulated offline.

use serde_json::{Value, json};

use crate::support::repo::Change;
use crate::support::{Oid, Pinset, Repo, Run};

pub struct Lab {
    pub repo: Repo,
    pub pinset: Pinset,
}

/// Lines long enough to be owed: `int NAME_number_1;` and so on.
pub fn lines(name: &str, count: usize) -> String {
    (1..=count)
        .map(|line| format!("int {name}_number_{line};\n"))
        .collect()
}

impl Lab {
    /// Upstream is `master`, and `b1` has `files`.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let repo = Repo::new();
        repo.tag("b1", repo.commit("master", "Start", files));
        Self {
            repo,
            pinset: Pinset::new(),
        }
    }

    /// `b1` has `a.c` and `b.c`, of 30 lines each.
    pub fn new() -> Self {
        Self::with(&[("a.c", &lines("a", 30)), ("b.c", &lines("b", 30))])
    }

    pub fn pin(&self, from: impl std::fmt::Display, edit: impl FnOnce(Change) -> Change) -> Oid {
        edit(self.repo.branch_off("pin", from)).commit("A pin")
    }

    /// Commits to upstream and tags it.
    pub fn release(&self, tag: &str, subject: &str, edit: impl FnOnce(Change) -> Change) -> Oid {
        self.repo
            .tag(tag, edit(self.repo.on("master")).commit(subject))
    }

    /// Writes a pin file outside the clone, whose pins are `ggml-org#1`, `#2` and so on.
    pub fn pin_file(&self, name: &str, pins: &[Oid]) -> String {
        let url = |(number, pin)| {
            format!("https://github.com/ggml-org/llama.cpp/pull/{number}/commits/{pin}")
        };
        let urls: Vec<_> = (1..).zip(pins).map(url).collect();
        let path = self.pinset.home().join(name);
        std::fs::write(&path, format!("{:#}", json!({ "prs": urls }))).unwrap();
        path.to_str().unwrap().into()
    }

    pub fn run(&self, command: &str, pins: &[Oid], flags: &[&str]) -> Run {
        let set = self.pin_file("set.json", pins);
        let common = [
            command,
            "-C",
            self.repo.dir(),
            "--set",
            &set,
            "--preset",
            "llama.cpp",
            "--offline",
        ];
        self.pinset.run(&[&common, flags].concat())
    }

    /// The report, which must be the same with and without shortcuts.
    #[track_caller]
    pub fn report(&self, pins: &[Oid], flags: &[&str]) -> Value {
        let [quick, plain] =
            [&[][..], &["--no-shortcuts"]].map(|mode| self.timeless(pins, &[flags, mode].concat()));
        assert_eq!(quick, plain, "the shortcuts changed the report");
        quick
    }

    /// The report without the time that it took.
    #[track_caller]
    pub fn timeless(&self, pins: &[Oid], flags: &[&str]) -> Value {
        without_time(self.run("sim", pins, &[flags, &["--format", "json"]].concat()))
    }

    #[track_caller]
    pub fn on(&self, tag: &str, pins: &[Oid]) -> Value {
        self.report(pins, &["--tags", tag])["tags"][0].take()
    }
}

#[track_caller]
pub fn without_time(run: Run) -> Value {
    let mut report = run.json();
    let title = report["verdict"]["title"].as_str().unwrap();
    run.expect(match &report["ok"] {
        Value::Bool(true) => 0,
        _ if title.starts_with("pinset cannot tell") => 2,
        _ => 1,
    });
    report["about"]["seconds"].take();
    report
}

/// One field of each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}
