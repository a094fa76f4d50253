//! The audit, what a change does to each pin, and the merge checks, through the command line.

mod changes;
mod entries;
mod merge_checks;
mod pulls;
mod stacks;
mod upstream;

use serde_json::{Value, json};

use crate::support::{FORK, Fixture, Pr, SET};

const CONFIG: &str = ".github/pinset.toml";

/// The JSON report of `pinset audit`, whose exit status has been checked against its rows.
struct Audit(Value);

impl Audit {
    fn of_master(world: &Fixture) -> Self {
        Self::with(world, &["--repo", FORK])
    }

    /// Of a pull request that makes `pins` the set.
    fn of_set(world: &Fixture, pins: &[&Pr]) -> Self {
        let branch = format!("set-{}", world.fork.pulls().len());
        Self::of_pull(world, &world.propose(&branch, pins))
    }

    fn of_pull(world: &Fixture, pull: &Pr) -> Self {
        Self::with(world, &["--repo", FORK, "--pr", &pull.number.to_string()])
    }

    fn with(world: &Fixture, source: &[&str]) -> Self {
        let args = [&["audit", "--format", "json"], source].concat();
        let run = world.github.pinset().run(&args);
        let audit = Self(run.json());
        let failed = audit.rows().iter().any(|row| row["level"] == "error");
        run.expect(failed.into());
        audit
    }

    fn rows(&self) -> &[Value] {
        self.0["audit"].as_array().unwrap()
    }

    /// Asserts that the rows are exactly these, each written `LEVEL RULE PIN`.
    #[track_caller]
    fn finds(self, expected: &[&str]) -> Self {
        let brief = |row: &Value| {
            let words = ["level", "rule", "pin"].map(|key| row[key].as_str());
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        let found: Vec<_> = self.rows().iter().map(brief).collect();
        assert_eq!(found, expected, "{:#}", self.0["audit"]);
        self
    }

    #[track_caller]
    fn row(&self, rule: &str) -> &Value {
        self.rows().iter().find(|row| row["rule"] == rule).unwrap()
    }

    /// Asserts that the rule's first row has `text` in its message or its fix.
    #[track_caller]
    fn says(self, rule: &str, text: &str) -> Self {
        let row = self.row(rule);
        let has = |key: &str| row[key].as_str().unwrap().contains(text);
        assert!(has("message") || has("fix"), "{text:?} is not in {row:#}");
        self
    }
}

/// Opens an upstream pull request of one commit on `parent`, which adds `src/BRANCH.c`.
fn pull_on(world: &Fixture, branch: &str, parent: impl std::fmt::Display) -> Pr {
    world
        .contributor
        .branch_off(branch, parent)
        .write(
            &format!("src/{branch}.c"),
            format!("int {branch}_is_here;\n"),
        )
        .commit(&format!("Add {branch}"));
    open(world, branch)
}

fn open(world: &Fixture, branch: &str) -> Pr {
    world
        .upstream
        .open_pull_from(&world.contributor, branch, "master")
}

/// Opens a pull request in the fork whose pin file lists `entries` as they are.
fn propose_entries(world: &Fixture, branch: &str, entries: &[Value]) -> Pr {
    let file = format!("{:#}\n", json!({ "prs": entries }));
    world.fork.commit(branch, "Edit the set", &[(SET, &file)]);
    world.fork.open_pull(branch, "master")
}

fn optional(pin: &Pr) -> Value {
    json!({"url": pin.url(), "required": false})
}

fn short(commit: impl std::fmt::Display) -> String {
    commit.to_string()[..7].into()
}
