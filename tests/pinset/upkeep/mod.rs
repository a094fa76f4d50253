//! Watching, repinning, retiring and mirroring.

mod ahead;
mod carrying;
mod compiling;
mod fix;
mod fix_checks;
mod fix_in_the_app;
mod fix_recovery;
mod push_rules;
mod random_days;
mod repairing;
mod repin;
mod watch;
mod week;

use crate::support::github::Pull;
use crate::support::{Fixture, Hosted, Oid, Pr, SET, pin_file};

const CONFIG: &str = ".github/pinset.toml";
const ROLLING: &str = "pinset/repin";

impl Fixture {
    fn pin(&self, pins: &[&Pr]) {
        self.fork
            .commit("master", "Change the set", &[(SET, &pin_file(pins))]);
    }

    fn configure(&self, text: &str) {
        self.fork.commit("master", "Configure", &[(CONFIG, text)]);
    }

    /// A pull request from `branch` of `source` that adds a line after `int b15;`.
    fn inserting(&self, source: &Hosted, branch: &str) -> Pr {
        let line = format!("int b15;\nint inserted_by_{branch};\n");
        source
            .branch_off(branch, self.upstream.rev("b1"))
            .replace("src/b.c", "int b15;\n", &line)
            .commit("Insert a line");
        self.upstream.open_pull_from(source, branch, "master")
    }

    /// Publishes a tag that replaces `old` with `new` in `src/b.c`, after all earlier ones.
    fn publish(&self, tag: &str, old: &str, new: &str) -> Oid {
        self.upstream.pass_hours(2);
        let commit = self
            .upstream
            .on("master")
            .replace("src/b.c", old, new)
            .commit(&format!("Prepare {tag}"));
        self.upstream.release(tag, commit, 0)
    }

    /// `b4` adds a line where `inserting` does, which the resolver settles. `b5` edits the next
    /// line, which it cannot, unless the pin has `b4` merged in. `b3` is then the aged tag.
    fn publish_the_breaking_pair(&self) {
        self.upstream.pass_hours(24);
        self.publish("b4", "int b15;\n", "int b15;\nint inserted_by_upstream;\n");
        self.publish("b5", "int b16;", "long b16;");
    }

    /// After `publish_the_breaking_pair`, makes `b4` the aged tag.
    fn let_b4_age(&self) {
        self.upstream.pass_hours(5);
    }

    fn rolling_pulls(&self) -> Vec<Pull> {
        let pulls = self.fork.pulls().into_iter();
        pulls.filter(|pull| pull.branch == ROLLING).collect()
    }

    /// Every ref that pinset could push to.
    fn refs(&self) -> [String; 3] {
        [&self.fork, &self.contributor, &self.upstream].map(|repo| repo.git(&["for-each-ref"]))
    }
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    // Escapes and invisible joiners keep outside text inert; a reader sees neither.
    let seen = text.replace(['\\', '`', '\u{200b}', '\u{2060}'], "");
    for phrase in phrases {
        assert!(seen.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}
