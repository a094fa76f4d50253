//! A small world that passes as it stands: an upstream with releases, a fork with a pin file, and
//! some pull requests to pin.

use super::github::{GitHub, Hosted, Pr};

pub const UPSTREAM: &str = "upstream/engine";
pub const FORK: &str = "downstream/engine";
pub const SET: &str = "release/pr-set.json";

/// Upstream has `src/{a,b,c}.c`, each of 30 lines like `int a7;`, and three releases: `b1`, on
/// which every PR stands; `b2`, the aged one; and `b3`, an hour old. The fork has no configuration.
pub struct Fixture {
    pub upstream: Hosted,
    /// Pins `alpha` and `beta`. The App is installed, and `maintainer` has write access.
    pub fork: Hosted,
    /// A stranger's fork, which holds the branches of `alpha`, `gamma` and `clashing`.
    pub contributor: Hosted,
    /// upstream#1: adds `src/alpha.c` and changes `int a5;`.
    pub alpha: Pr,
    /// downstream#1, from the fork's own branch `beta`: adds `src/beta.c` and changes `int b5;`.
    pub beta: Pr,
    /// upstream#2, not pinned: adds `src/gamma.c`.
    pub gamma: Pr,
    /// upstream#3, not pinned: changes `int c20;`, as `b3` does, so it merges on `b2` only.
    pub clashing: Pr,
    pub installation: u64,
    pub github: GitHub,
}

impl Fixture {
    pub fn new() -> Self {
        let github = GitHub::start();
        let upstream = github.repo(UPSTREAM);
        let sources = ["a", "b", "c"]
            .iter()
            .fold(upstream.on("master"), |change, name| {
                change.write(&format!("src/{name}.c"), numbered_lines(name, 30))
            });
        sources
            .write("README.md", "An engine.\n")
            .commit("Start the engine");
        upstream.release("b1", "master", 48);
        let fork = upstream.fork(FORK);
        let contributor = upstream.fork("contributor/engine");

        let edit = |file, old, new, message| {
            upstream
                .on("master")
                .replace(file, old, new)
                .commit(message)
        };
        upstream.release(
            "b2",
            edit("src/a.c", "int a25;", "long a25;", "Widen a25 (#101)"),
            7,
        );
        upstream.release(
            "b3",
            edit("src/c.c", "int c20;", "long c20;", "Widen c20 (#102)"),
            1,
        );

        contributor
            .on("alpha")
            .write("src/alpha.c", numbered_lines("alpha", 5))
            .replace("src/a.c", "int a5;", "int a5 = 1;")
            .commit("Add alpha");
        fork.on("beta")
            .write("src/beta.c", numbered_lines("beta", 5))
            .replace("src/b.c", "int b5;", "int b5 = 2;")
            .commit("Add beta");
        contributor.commit(
            "gamma",
            "Add gamma",
            &[("src/gamma.c", &numbered_lines("gamma", 5))],
        );
        contributor
            .on("clashing")
            .replace("src/c.c", "int c20;", "int c20 = 20;")
            .commit("Give c20 a default");
        let [alpha, gamma, clashing] = ["alpha", "gamma", "clashing"]
            .map(|branch| upstream.open_pull_from(&contributor, branch, "master"));
        let beta = fork.open_pull("beta", "master");

        fork.commit(
            "master",
            "Pin alpha and beta",
            &[(SET, &pin_file(&[&alpha, &beta]))],
        );
        let installation = fork.install();
        github.take_events();
        Self {
            upstream,
            fork,
            contributor,
            alpha,
            beta,
            gamma,
            clashing,
            installation,
            github,
        }
    }

    /// Opens a pull request in the fork that makes `pins` the set.
    pub fn propose(&self, branch: &str, pins: &[&Pr]) -> Pr {
        self.fork.commit(
            branch,
            &format!("Change the set: {branch}"),
            &[(SET, &pin_file(pins))],
        );
        self.fork.open_pull(branch, "master")
    }
}

/// A pin file with one entry on each line, the first on line 3.
pub fn pin_file(pins: &[&Pr]) -> String {
    let urls: Vec<_> = pins.iter().map(|pin| pin.url()).collect();
    format!("{:#}\n", serde_json::json!({ "prs": urls }))
}

/// `int NAME1;` to `int NAME{count};`, one on each line.
pub fn numbered_lines(name: &str, count: usize) -> String {
    (1..=count)
        .map(|line| format!("int {name}{line};\n"))
        .collect()
}
