//! `pinset sim` beside the real git-aggregator, on a generated file of 16 lists and 100 entries.
//!
//!     PINSET_TEST_GITAGGREGATE=$(command -v gitaggregate) cargo bench --bench lists
//!
//! `PINSET_BENCH_BINARY` measures another build.

#[path = "../tests/pinset/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use support::aggregator::gitaggregate;
use support::{GitHub, Repo, numbered_lines};
use tempfile::TempDir;

const REPOSITORIES: usize = 6;
const LISTS: usize = 16;
const ENTRIES: usize = 100;
const MODULES: usize = 40;
const COMMITS: usize = 100;

struct Cost {
    seconds: f64,
    /// Of the program and all that it started. The stand-in's is not in it.
    cpu_seconds: f64,
    /// Of the largest process.
    megabytes: i64,
    fetches: usize,
}

fn main() {
    let github = GitHub::start();
    let pinset = github.pinset().env("PINSET_GITHUB_GIT", github.site());
    let folder = TempDir::new().unwrap();
    let file = pinset.home().join("repos.yaml");
    std::fs::write(&file, generate(&github)).unwrap();
    let report = pinset.home().join("report.json");
    let sim = || {
        let usual = pinset.command();
        let binary = std::env::var_os("PINSET_BENCH_BINARY").unwrap_or(usual.get_program().into());
        let mut sim = Command::new(binary);
        sim.env_clear().current_dir(pinset.home());
        sim.envs(
            usual
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        sim.args(["sim", "--set", "repos.yaml", "--format", "json"]);
        sim.stdout(std::fs::File::create(&report).unwrap());
        measure(&github, sim)
    };
    let oracle = || {
        let mut oracle = gitaggregate(&github, &file, folder.path());
        oracle.stdout(Stdio::null()).stderr(Stdio::null());
        measure(&github, oracle)
    };
    let compare = |run| {
        let (theirs, ours) = (oracle(), sim());
        assert_same_trees(&report, folder.path());
        let for_each = if run == "first run" { 3 } else { 1 };
        assert_eq!(ours.fetches, for_each * REPOSITORIES);
        for (name, cost) in [("git-aggregator", &theirs), ("pinset", &ours)] {
            println!(
                "{run:<12} {name:<15} {:6.2} s, {:6.2} s of CPU, {:3} MB, {:3} fetches",
                cost.seconds, cost.cpu_seconds, cost.megabytes, cost.fetches
            );
        }
        println!(
            "{run:<12} pinset takes {:.3} of the time",
            ours.seconds / theirs.seconds
        );
    };
    compare("first run");
    compare("second run");
}

/// Makes the repositories and their pull requests, and gives the file.
fn generate(github: &GitHub) -> String {
    let model = |module: usize| format!("module{module}/models/model0.py");
    let repos = Vec::from_iter((0..REPOSITORIES).map(|index| {
        let repo = github.repo(&format!("vendor/addons{index}"));
        let mut start = repo.on("master");
        for (module, part) in (0..MODULES).flat_map(|item| (0..10).map(move |part| (item, part))) {
            let text = numbered_lines(&format!("r{index}m{module}p{part}_"), 200);
            start = start.write(&format!("module{module}/models/model{part}.py"), text);
        }
        start.commit("Start");
        for commit in 0..COMMITS {
            let line = format!("p0_{};", 100 + commit);
            let edit = repo
                .on("master")
                .replace(&model(commit % MODULES), &line, "p0_changed;");
            edit.commit(&format!("Change {commit}"));
        }
        repo
    }));
    let mut text = String::new();
    for list in 0..LISTS {
        let repo = &repos[list % REPOSITORIES];
        text += &format!(
            "./list{list}:\n  remotes:\n    up: https://github.com/{}.git\n  merges:\n    - up master\n",
            repo.name
        );
        for entry in (list..ENTRIES).step_by(LISTS) {
            let branch = format!("topic-{entry}");
            let change = repo.branch_off(&branch, format!("master~{}", entry % 60));
            let added = format!("module{}/tests/test{entry}.py", entry % MODULES);
            let change = change.write(&added, numbered_lines(&branch, 80));
            let line = format!("p0_{};", 2 + entry / 2 * 2 % 90);
            change
                .replace(&model(entry % MODULES), &line, "p0_fixed;")
                .commit(&branch);
            text += &format!(
                "    - up refs/pull/{}/head\n",
                repo.open_pull(&branch, "master").number
            );
        }
    }
    text
}

#[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
fn measure(github: &GitHub, mut command: Command) -> Cost {
    github.take_requests();
    let start = Instant::now();
    let child = command.spawn().unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain data, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Cost {
        seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        megabytes: usage.ru_maxrss / 1024,
        fetches: github.count("GET .git/info/refs"),
    }
}

fn assert_same_trees(report: &Path, folder: &Path) {
    let report: serde_json::Value =
        serde_json::from_slice(&std::fs::read(report).unwrap()).unwrap();
    for index in 0..LISTS {
        let built = Repo::at(&folder.join(format!("list{index}"))).tree("HEAD");
        assert_eq!(report["lists"][index]["tags"][0]["tree"], built.to_string());
    }
}
