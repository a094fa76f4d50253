//! Random days in a fork's life. Things happen upstream and to the pins, and after each, someone
//! mends with `repin`, in the App or with `pinset fix`. Whatever pinset then did must obey the rules
//! of `docs/fixing.md`, which `rules.rs` checks from git alone.

mod events;
mod routes;
mod rules;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::fix::Morning;
use super::fix_in_the_app::start;
use crate::engine::properties::seeds;
use crate::support::server::Server;
use crate::support::{Fixture, Oid, Pr};

const CODE: &str = "src/b.c";
const TURNS: usize = 5;

struct Release {
    tag: String,
    commit: Oid,
    hours: i64,
}

/// A pull request from a branch of the fork. It adds the file `src/BRANCH.c`.
struct Work {
    pr: Pr,
    branch: String,
    /// Its own place in `works` or, for a carry, that of the first original.
    origin: usize,
}

struct Days {
    random: fastrand::Rng,
    server: Server,
    morning: Morning,
    world: Fixture,
    /// Oldest first, without those that were withdrawn.
    releases: Vec<Release>,
    works: Vec<Work>,
    /// The commits that a person pinned, or that pinset pushed within the rules.
    reviewed: HashSet<Oid>,
    /// Those of pinset's that a person approved.
    accepted: HashSet<Oid>,
    /// All that commands and comments have shown so far.
    shown: String,
    /// The ids of the App's offers, latest last.
    offers: Vec<String>,
    /// The tree that a route made of two parents, and that route.
    trees: HashMap<[Oid; 2], (Oid, &'static str)>,
    names: usize,
    story: String,
    tally: BTreeMap<&'static str, usize>,
}

impl Days {
    fn begin(seed: u64) -> Self {
        let (world, mut random) = (Fixture::new(), fastrand::Rng::with_seed(seed));
        let mut config = format!("[repin]\nauto = {}\n", random.bool());
        if seed % 2 == 1 {
            config += "[nightly]\nresolver = ['sh', '-c', 'git checkout --ours . && git add -A']\n";
        }
        world.configure(&config);
        world.pin(&[]);
        let release = |(tag, hours): (&str, i64)| Release {
            tag: tag.into(),
            commit: world.upstream.rev(tag),
            hours,
        };
        let mut days = Self {
            releases: [("b1", 48), ("b2", 7), ("b3", 1)].map(release).into(),
            server: start(&world),
            morning: Morning::of(&world),
            story: format!("seed {seed}\n{config}"),
            random,
            world,
            works: Vec::new(),
            reviewed: HashSet::new(),
            accepted: HashSet::new(),
            shown: String::new(),
            offers: Vec::new(),
            trees: HashMap::new(),
            names: 3,
            tally: BTreeMap::new(),
        };
        for _ in 0..days.random.usize(2..=3) {
            days.add_pin();
        }
        days.release();
        days.pass_hours(7);
        days
    }

    fn tell(&mut self, line: impl AsRef<str>) {
        self.story += &format!("\n{}", line.as_ref());
    }

    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }
}

#[test]
fn no_route_breaks_a_rule_whatever_happens() {
    let mut tally = BTreeMap::<_, usize>::new();
    for seed in seeds(0..10) {
        let mut days = Days::begin(seed);
        for turn in 0..TURNS {
            let lags = turn > 0 && days.random.u8(..5) == 0;
            if lags {
                days.tell("the API lags");
                days.world.fork.lag();
            }
            for _ in 0..days.random.usize(..=turn.min(2)) {
                days.something_happens();
            }
            days.someone_mends(lags);
            days.world.fork.catch_up();
        }
        for (what, count) in &days.tally {
            *tally.entry(*what).or_default() += count;
        }
    }
    println!("{tally:#?}");
    for what in [
        "pushed by repin",
        "pushed by the App",
        "pushed by fix",
        "trees compared",
        "carried",
        "cut again",
        "approved early",
    ] {
        assert!(tally.contains_key(what), "nothing was {what}: {tally:?}");
    }
}
