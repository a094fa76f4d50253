//! `pinset resolve` on real repositories.

mod command;
mod dropping;
mod files;
mod history;
mod lines;
mod moved;
mod properties;
mod review;
mod sureness;
mod tokens;

use crate::support::repo::Change;
use crate::support::{Pinset, Repo, Run};

/// The branches `master` and `pin`, which parted at their first commit.
struct Sides {
    repo: Repo,
    pinset: Pinset,
}

impl Sides {
    fn parting_at(base: impl FnOnce(Change) -> Change) -> Self {
        let repo = Repo::new();
        repo.branch("pin", base(repo.orphan("master")).commit("Start"));
        Self {
            repo,
            pinset: Pinset::new(),
        }
    }

    /// One file's base, upstream's version and the pin's.
    fn of(path: &str, [base, upstream, pin]: [impl AsRef<[u8]>; 3]) -> Self {
        Self::parting_at(|item| item.write(path, base))
            .upstream(|item| item.write(path, upstream))
            .pin(|item| item.write(path, pin))
    }

    fn upstream(self, edit: impl FnOnce(Change) -> Change) -> Self {
        edit(self.repo.on("master")).commit("Upstream's change");
        self
    }

    fn pin(self, edit: impl FnOnce(Change) -> Change) -> Self {
        edit(self.repo.on("pin")).commit("The pin's change");
        self
    }

    fn arguments<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        [&["resolve", "-C", self.repo.dir(), "master", "pin"], flags].concat()
    }

    #[track_caller]
    fn resolve(&self, flags: &[&str]) -> Run {
        self.pinset.run(&self.arguments(flags))
    }

    /// `label` is the rule and whether it is sure, as the listing has them.
    #[track_caller]
    fn proposes(&self, label: &str, path: &str, expected: &str) {
        self.resolve(&[]).expect(0).says(&format!(": {label}: "));
        assert_eq!(self.resolve(&["--path", path]).expect(0).stdout, expected);
    }

    #[track_caller]
    fn leaves(&self, reason: &str) {
        self.resolve(&[]).expect(1).says("left: ").says(reason);
    }
}

const NO_RULE: &str = "no rule fits";

/// C statements as the body of a function.
fn body(statements: &str) -> String {
    format!("void run(void) {{\n    begin_the_work();\n{statements}    finish_the_work();\n}}\n")
}

fn in_function(versions: [&str; 3]) -> Sides {
    Sides::of("a.c", versions.map(body))
}
