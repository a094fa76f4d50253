//! Following the plan word for word ends green. On generated histories, a maintainer does each
//! night what the plan says, with real git, while upstream's tags age one by one.
//!
//! The code is a set of *edits*, each one author's term in one slot. Two terms in an even slot
//! share a line, which is a real conflict; in an odd slot each has a line, which the resolver
//! settles. So a conflict has one right resolution, and lost work can be seen.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use crate::engine::lab::Lab;
use crate::engine::properties::seeds;
use crate::support::repo::Change;
use crate::support::{Oid, Pr, pin_file};

const CODE: &str = "code.c";
const SLOTS: usize = 10;
const TAGS: usize = 5;
const DAY: i64 = 86_400;
/// Tag N is dated N days after this, in 2025.
const FIRST_DAY: i64 = 1_740_000_000;

type Edits = BTreeSet<(usize, String)>;

fn render(edits: &Edits) -> String {
    let slot = |slot: usize| {
        // The resolver puts a later pin's lines first, and upstream's last.
        let mut authors: Vec<_> = edits
            .iter()
            .filter(|edit| edit.0 == slot)
            .map(|edit| &edit.1)
            .collect();
        authors.sort_by_key(|name| (name.starts_with("up"), std::cmp::Reverse(*name)));
        let terms = authors.iter().map(|author| format!("slot{slot}_{author}"));
        let body: String = match slot % 2 {
            0 => format!(
                "int sum{slot} = 0{};\n",
                terms.map(|term| format!(" + {term}")).collect::<String>()
            ),
            _ => terms
                .map(|term| format!("int declared_{term};\n"))
                .collect(),
        };
        format!("int above{slot};\nint before{slot};\n{body}int after{slot};\nint below{slot};\n")
    };
    (0..SLOTS).map(slot).collect()
}

fn parse(text: &str) -> Edits {
    let term = Regex::new(r"slot(\d+)_(\w+)").unwrap();
    term.captures_iter(text)
        .map(|item| (item[1].parse().unwrap(), item[2].into()))
        .collect()
}

struct Fork {
    lab: Lab,
    pins: Vec<Pr>,
    /// What the release must hold, whichever pins are left.
    work: Edits,
}

impl Fork {
    fn generate(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let lab = Lab::with(&[(CODE, &render(&Edits::new()))]);
        let edits_at = |commit: Oid| parse(&lab.repo.read(commit, CODE).unwrap());
        let (start, mut pins, mut work) = (lab.repo.rev("b1"), Vec::<Pr>::new(), Edits::new());
        for number in 1..=random.u32(2..=4) {
            let stacked = random.choice(&pins).filter(|_| random.u8(..3) == 0);
            let parent = stacked.map_or(start, |pin| pin.head);
            let mut edits = edits_at(parent);
            for _ in 0..random.u8(1..=2) {
                edits.insert((random.usize(..SLOTS), format!("pin{number}")));
            }
            let head = lab.pin(parent, |change| {
                change.write(CODE, render(&edits)).at(FIRST_DAY)
            });
            let repo = "ggml-org/llama.cpp".into();
            pins.push(Pr { repo, number, head });
            work.extend(edits);
        }
        let (mut upstream, mut squashed) = (Edits::new(), Vec::new());
        for tag in 2..=TAGS {
            let pin = random.choice(&pins).unwrap();
            let subject = if random.u8(..4) == 0 && !squashed.contains(&pin.number) {
                squashed.push(pin.number);
                upstream.extend(edits_at(pin.head));
                format!("Take it (#{})", pin.number)
            } else {
                let (near_a_pin, _) = random.choice(&work).unwrap();
                let slot = if random.bool() {
                    *near_a_pin
                } else {
                    random.usize(..SLOTS)
                };
                upstream.insert((slot, format!("up{tag}")));
                format!("Edit (#{})", 100 + tag)
            };
            let edit = |change: Change| change.write(CODE, render(&upstream));
            let time = FIRST_DAY + DAY * tag as i64;
            lab.release(&format!("b{tag}"), &subject, |change| edit(change).at(time));
        }
        Self { lab, pins, work }
    }

    /// Runs a command on the day on which `aged` is the aged tag.
    fn run(&self, aged: usize, args: &[&str]) -> crate::support::Run {
        let age = jiff::Timestamp::now().as_second() - (FIRST_DAY + DAY * aged as i64 + DAY / 2);
        let home = self.lab.pinset.home();
        let config = format!("preset = 'llama.cpp'\n[base]\nmin_age = '{age}s'\n");
        std::fs::write(home.join("pinset.toml"), config).unwrap();
        std::fs::write(
            home.join("set.json"),
            pin_file(&self.pins.iter().collect::<Vec<_>>()),
        )
        .unwrap();
        let place = ["-C", self.lab.repo.dir(), "--offline"];
        let files = ["--set", "set.json", "--config", "pinset.toml"];
        self.lab.pinset.run(&[args, &place, &files].concat())
    }

    fn place(&self, name: &Value) -> usize {
        self.pins
            .iter()
            .position(|pin| pin.name() == *name)
            .unwrap_or_else(|| panic!("the plan names {name}, which is not in the set"))
    }

    /// Gives whether a line of one pin had to be joined with another's, or with upstream's.
    fn follow(&mut self, step: &Value) -> Resolved {
        let mut resolved = Resolved::default();
        match step["action"].as_str().unwrap() {
            "drop" => drop(self.pins.remove(self.place(&step["pin"]))),
            "move" => {
                let pin = self.pins.remove(self.place(&step["pin"]));
                self.pins.insert(self.place(&step["before"]), pin);
            }
            "merge" | "restore" => {
                let place = self.place(&step["pin"]);
                for other in step["pins"].as_array().into_iter().flatten() {
                    resolved.with_a_pin |= self.merge(place, self.pins[self.place(other)].head);
                }
                if let Some(tag) = step["tag"].as_str() {
                    resolved.with_upstream |= self.merge(place, self.lab.repo.rev(tag));
                }
            }
            "recut" => {
                let (place, repo) = (self.place(&step["pin"]), self.lab.repo.clone());
                let [tag, without] = ["onto", "without"].map(|key| step[key].as_str().unwrap());
                let commit = |of: &str, parents: &[&str]| {
                    let tree = format!("{of}^{{tree}}");
                    let words = [
                        "-c",
                        "user.name=a",
                        "-c",
                        "user.email=a@example.com",
                        "commit-tree",
                        "-m",
                        "Cut",
                        &tree,
                    ];
                    repo.git(&[&words, parents].concat())
                        .trim()
                        .parse()
                        .unwrap()
                };
                resolved.with_upstream |=
                    self.merge(place, commit(tag, &["-p", tag, "-p", without]));
                self.pins[place].head = commit(&self.pins[place].head.to_string(), &["-p", tag]);
            }
            _ => panic!("nothing here calls for {step}"),
        }
        resolved
    }

    /// Merges `other` into a pin's branch and repins. True if a line needed a person.
    fn merge(&mut self, place: usize, other: Oid) -> bool {
        let (repo, head) = (&self.lab.repo, self.pins[place].head);
        let edits_at = |commit| parse(&repo.read(commit, CODE).unwrap());
        let (ours, theirs) = (edits_at(head), edits_at(other));
        if !repo.contains(head, other) {
            let merge = repo.branch_off("pin", head).merge(other);
            self.pins[place].head = merge
                .write(CODE, render(&(&ours | &theirs)))
                .at(FIRST_DAY + DAY * (TAGS as i64 + 1))
                .commit("Merge");
        }
        let lines = |edits: Edits| -> BTreeSet<_> {
            edits
                .into_iter()
                .map(|edit| edit.0)
                .filter(|slot| slot % 2 == 0)
                .collect()
        };
        !lines(&ours - &theirs).is_disjoint(&lines(&theirs - &ours))
    }
}

#[derive(Default)]
struct Resolved {
    with_a_pin: bool,
    with_upstream: bool,
}

#[test]
fn following_the_plan_ends_green_with_all_work_and_no_unaged_commit() {
    let mut seen = BTreeSet::new();
    for seed in seeds(0..20) {
        let mut fork = Fork::generate(seed);
        let mut story = format!("seed {seed}");
        for aged in 2..=TAGS {
            story += &format!("\nb{aged}");
            let mut plans_allowed = 1;
            for round in 1.. {
                let report = fork.run(aged, &["sim", "--format", "json"]).json();
                assert_eq!(report["plan"]["tag"], format!("b{aged}"));
                let steps = report["plan"]["steps"].as_array().unwrap();
                let now: Vec<_> = steps
                    .iter()
                    .take_while(|step| step["due"] != "once-aged")
                    .collect();
                story += &format!("\n{:?}", super::steps(&report));
                if report["tags"][0]["ok"] == true {
                    assert!(steps.iter().all(|step| step["due"] != "tonight"), "{story}");
                    if now.is_empty() {
                        break;
                    }
                } else {
                    assert!(plans_allowed > 0, "the plan did not end green: {story}");
                    assert!(
                        now.first().is_some_and(|item| item["due"] == "tonight"),
                        "{story}"
                    );
                    plans_allowed -= 1;
                }
                assert!(round < 9, "the plan never ends: {story}");
                for step in now {
                    seen.insert(step["action"].as_str().unwrap().to_owned());
                    // What a person writes for a real conflict cannot be foreseen.
                    let resolved = fork.follow(step);
                    if resolved.with_a_pin || resolved.with_upstream {
                        plans_allowed = 1;
                    }
                }
            }
            let (repo, young) = (&fork.lab.repo, format!("b{}", aged + 1));
            let is_early = |pin: &Pr| aged < TAGS && repo.contains(pin.head, &young);
            assert!(
                !fork.pins.iter().any(is_early),
                "{young} ships early: {story}"
            );
            fork.run(aged, &["mix", "--ref", "refs/heads/mix"])
                .expect(0);
            let released = parse(&repo.read("mix", CODE).unwrap());
            let lost = &fork.work - &released;
            assert!(lost.is_empty(), "{lost:?} is lost: {story}");
        }
    }
    assert!(seen.contains("merge") && seen.contains("drop"), "{seen:?}");
}
