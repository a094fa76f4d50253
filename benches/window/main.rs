//! A whole `pinset sim` beside a bare `git merge-tree` loop, on a generated repository; how it
//! scales; and a repin on a warm server, from the webhook to the concluded check.
//!
//!     cargo bench --bench window
//!
//! `PINSET_BENCH_BINARY` measures another build.

mod history;
#[path = "../../tests/pinset/support/mod.rs"]
mod support;

use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use support::server::Server;
use support::{GitHub, Hosted, Oid, Pr, SET, pin_file};
use tempfile::TempDir;

const RUNS: usize = 3;
const CONFIG: &str = "preset = 'llama.cpp'\n[base]\nrepo = 'upstream/engine'\n";
/// Keeps both sides of a file that both added.
const RESOLVER: &str = "for file in $(git diff --name-only --diff-filter=U); do
    { git show :3:$file; git show :2:$file; } >$file && git add $file
done";

struct Bench {
    binary: String,
    github: GitHub,
    upstream: Hosted,
    pins: Vec<Oid>,
}

fn main() {
    let github = GitHub::start();
    let upstream = github.repo("upstream/engine");
    let pins = history::generate(&upstream, 400, 100);
    let binary =
        std::env::var("PINSET_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_pinset").into());
    let bench = Bench {
        binary,
        github,
        upstream,
        pins,
    };

    let [bare, cold, next_tag, warm, more_pins, more_tags] = medians(|| {
        let caches = [(); 4].map(|()| TempDir::new().unwrap());
        let [cold, kept, for_pins, for_tags] = caches.each_ref().map(TempDir::path);
        let (bare, trees) = bench.bare_loop(40, 1..=10);
        let (cold, predicted) = bench.sim(40, 1..=10, cold);
        assert_eq!(
            predicted, trees,
            "pinset and the loop built different trees"
        );
        bench.sim(40, 1..=9, kept);
        let (next_tag, warm) = (bench.sim(40, 2..=10, kept).0, bench.sim(40, 2..=10, kept).0);
        [
            bare,
            cold,
            next_tag,
            warm,
            bench.sim(400, 1..=10, for_pins).0,
            bench.sim(40, 1..=100, for_tags).0,
        ]
    });
    println!("40 pins on 10 tags: the bare loop takes {bare:.2} s");
    let show = |times: [f64; 3]| {
        for (name, seconds) in ["cold", "next tag", "warm"].into_iter().zip(times) {
            let share = seconds / bare;
            println!("  {name:<9} {seconds:.3} s, {share:.3} of the loop");
        }
    };
    show([cold, next_tag, warm]);
    println!("with a resolver script that settles one conflict on each tag:");
    show(bench.with_resolver());
    for (name, seconds) in [
        ("400 pins on 10 tags", more_pins),
        ("40 pins on 100 tags", more_tags),
    ] {
        println!(
            "{name}, cold: {seconds:.2} s, {:.1} times 40 on 10",
            seconds / cold
        );
    }
    println!(
        "a repin among 40 pins, from the webhook to the concluded check: {:.2} s",
        bench.repin()
    );
}

fn medians<const N: usize>(mut measure: impl FnMut() -> [f64; N]) -> [f64; N] {
    let runs = [(); RUNS].map(|()| measure());
    std::array::from_fn(|figure| {
        let mut values = runs.map(|run| run[figure]);
        values.sort_by(f64::total_cmp);
        values[RUNS / 2]
    })
}

impl Bench {
    /// Only merges: no resolver, contract or checks. Gives the time and each tag's tree.
    fn bare_loop(&self, pins: usize, tags: RangeInclusive<usize>) -> (f64, Vec<String>) {
        let scratch = TempDir::new().unwrap();
        let git = |arguments: &[&str]| {
            let mut git = self.upstream.git_command();
            git.env("GIT_OBJECT_DIRECTORY", scratch.path());
            git.env(
                "GIT_ALTERNATE_OBJECT_DIRECTORIES",
                self.upstream.path().join("objects"),
            );
            String::from_utf8(git.args(arguments).output().unwrap().stdout)
                .unwrap()
                .trim()
                .to_owned()
        };
        let start = Instant::now();
        let trees = tags.map(|tag| {
            let (mut head, mut tree) = (format!("b{tag}"), String::new());
            for pin in self.pins[..pins].iter().map(Oid::to_string) {
                tree = git(&["merge-tree", "--write-tree", &head, &pin]);
                head = git(&["commit-tree", &tree, "-p", &head, "-p", &pin, "-m", "merge"]);
            }
            tree
        });
        let trees = trees.collect();
        (start.elapsed().as_secs_f64(), trees)
    }

    fn sim(&self, pins: usize, tags: RangeInclusive<usize>, cache: &Path) -> (f64, Vec<String>) {
        self.sim_with(CONFIG, &self.pins[..pins], tags, cache)
    }

    /// Cold, next tag and warm, for forty pins of which the last two conflict on every tag.
    fn with_resolver(&self) -> [f64; 3] {
        let mut pins = self.pins[..38].to_vec();
        pins.extend(["pin-399", "pin-400"].map(|branch| {
            self.upstream
                .commit(branch, "Add the news", &[("NEWS", &format!("{branch}\n"))])
        }));
        let config = format!("{CONFIG}[nightly]\nresolver = ['sh', '{{scripts}}/resolver.sh']\n");
        medians(|| {
            let caches = [(); 2].map(|()| TempDir::new().unwrap());
            let [cold, kept] = caches.each_ref().map(TempDir::path);
            let sim = |tags, cache: &Path| {
                std::fs::write(cache.join("resolver.sh"), RESOLVER).unwrap();
                self.sim_with(&config, &pins, tags, cache).0
            };
            sim(1..=9, kept);
            [sim(1..=10, cold), sim(2..=10, kept), sim(2..=10, kept)]
        })
    }

    fn sim_with(
        &self,
        config: &str,
        pins: &[Oid],
        tags: RangeInclusive<usize>,
        cache: &Path,
    ) -> (f64, Vec<String>) {
        let url = |(number, pin)| {
            format!("https://github.com/upstream/engine/pull/{number}/commits/{pin}")
        };
        let urls: Vec<_> = (1..).zip(pins).map(url).collect();
        let set = cache.join("pr-set.json");
        std::fs::write(&set, serde_json::json!({ "prs": urls }).to_string()).unwrap();
        std::fs::write(cache.join("pinset.toml"), config).unwrap();
        let mut sim = Command::new(&self.binary);
        sim.args([
            "sim",
            "--offline",
            "--format",
            "json",
            "-C",
            self.upstream.dir(),
        ]);
        sim.args(["--tags", &format!("b{}..b{}", tags.start(), tags.end())])
            .arg("--set")
            .arg(set)
            .arg("--config")
            .arg(cache.join("pinset.toml"));

        let start = Instant::now();
        let output = sim.env("PINSET_CACHE_DIR", cache).output().unwrap();
        let seconds = start.elapsed().as_secs_f64();
        let report = support::Run::from_output(output).expect(0).json();
        let trees = report["tags"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tag| tag["tree"].as_str().unwrap().into());
        (seconds, trees.collect())
    }

    fn repin(&self) -> f64 {
        let Self {
            github, upstream, ..
        } = self;
        for tag in 1..=10 {
            upstream.release(
                &format!("b{tag}"),
                format!("b{tag}"),
                if tag == 1 { 7 } else { 1 },
            );
        }
        let mut pins: Vec<Pr> = (1..=40)
            .map(|pin| upstream.open_pull(&format!("pin-{pin}"), "master"))
            .collect();
        let fork = upstream.fork("downstream/engine");
        let files = [
            (SET, &*pin_file(&pins.iter().collect::<Vec<_>>())),
            (".github/pinset.toml", CONFIG),
        ];
        fork.commit("master", "Pin forty", &files);
        fork.install();
        let server = Server::spawn_line(Server::settings(github), &[&self.binary, "serve"]);
        github.set_webhook(&server.webhook());
        server.settle(github);

        // The first pin is the dearest to change: every merge after it has a new side.
        let mut round = 0;
        let [seconds] = medians(|| {
            round += 1;
            let edit =
                upstream
                    .on("pin-1")
                    .replace("src/group0/part0.cpp", "static int", "static long");
            pins[0] = pins[0].at(edit.commit("Mend the pin"));
            server.settle(github);
            let branch = format!("repin-{round}");
            let head = fork.commit(
                &branch,
                "Repin",
                &[(SET, &pin_file(&pins.iter().collect::<Vec<_>>()))],
            );
            let pr = fork.open_pull(&branch, "master");

            let start = Instant::now();
            github.deliver();
            let check = fork.concluded(head, "pinset");
            let seconds = start.elapsed().as_secs_f64();
            assert_eq!(check.conclusion.as_deref(), Some("success"), "{check:?}");
            fork.close_pull(pr.number);
            server.settle(github);
            [seconds]
        });
        seconds
    }
}
