//! git-aggregator's files, in the commands and the App.

mod app;
mod building;
mod checking;
mod editing;
mod oracle;

use serde_json::Value;

use crate::support::{GitHub, Hosted, Pinset, Pr, Repo, numbered_lines};

const PATH: &str = "odoo/custom/src/repos.yaml";
const FILE: &str = "\
./web:
  remotes:
    up: https://github.com/vendor/web.git
    us: git@github.com:acme/web.git
  merges:
    - up $VERSION
    - up refs/pull/1/head # The fix
    - us button
./src/tools:
  remotes: {up: https://github.com/vendor/tools}
  merges: [up 16.0, up refs/pull/1/head]
./plain:
  remotes: {up: https://github.com/vendor/plain}
  merges: [up 16.0]
";
const CONFIG: &str = "[lists.variables]\nVERSION = \"16.0\"\n";

/// A deployment whose three lists pass. Each vendor's `16.0` has `a.py`, with lines like `int a7;`.
struct Deployment {
    /// Its #2 is in no list, and changes `int a5;` as #1 does.
    web: Hosted,
    /// Its branch `button` adds `button.py`.
    our_web: Hosted,
    tools: Hosted,
    plain: Hosted,
    /// vendor/web#1, from the branch `fix`.
    fix: Pr,
    repo: Hosted,
    github: GitHub,
}

impl Deployment {
    fn new() -> Self {
        let github = GitHub::start();
        let [web, tools, plain] = ["web", "tools", "plain"].map(|name| {
            let repo = github.repo(&format!("vendor/{name}"));
            let start = repo.commit("master", name, &[("a.py", &numbered_lines("a", 30))]);
            repo.branch("16.0", start);
            repo
        });
        let propose = |repo: &Hosted, branch, new| {
            repo.on(branch)
                .replace("a.py", "int a5;", new)
                .commit(branch);
            repo.open_pull(branch, "16.0")
        };
        let fix = propose(&web, "fix", "int a5 = fixed;");
        propose(&web, "rival", "int a5 = rival;");
        propose(&tools, "fix", "int a5 = tooled;");
        let our_web = web.fork("acme/web");
        our_web.commit(
            "button",
            "Add a button",
            &[("button.py", "print(button)\n")],
        );
        let repo = github.repo("acme/deploy");
        repo.commit(
            "master",
            "Deploy",
            &[(PATH, FILE), (".github/pinset.toml", CONFIG)],
        );
        Self {
            web,
            our_web,
            tools,
            plain,
            fix,
            repo,
            github,
        }
    }

    fn checkout(&self) -> (Repo, Pinset) {
        let clone = self.repo.clone_out();
        let pinset = self.github.pinset().in_dir(clone.path());
        (clone, pinset)
    }

    /// Upstream changes the line that `fix` changes, between two commits that do no harm.
    fn break_fix(&self) -> String {
        let edit = |old, new, message| {
            self.web
                .on("16.0")
                .replace("a.py", old, new)
                .commit(message)
        };
        edit("int a20;", "long a20;", "Widen a20");
        let culprit = edit("int a5;", "long a5;", "Merge PR #77 into 16.0");
        edit("int a25;", "long a25;", "Widen a25");
        culprit.to_string()
    }
}

/// Each entry of a list's report, like `vendor#1 clean`.
fn merges(list: &Value) -> Vec<String> {
    let pins = list["tags"][0]["pins"].as_array().unwrap().iter();
    let word = |pin: &Value, key: &str| pin[key].as_str().unwrap().to_owned();
    pins.map(|pin| format!("{} {}", word(pin, "pin"), word(pin, "merge")))
        .collect()
}
