//! A seeded storm of events and failures, after which every head must have the right conclusion.
//!
//! `PINSET_FAULT_EVENTS` and `PINSET_FAULT_SEED` choose its length and its course. The seed fixes
//! what people do; how that meets the server's work is up to timing.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::support::server::{EVIDENCE, Postgres, Server};
use crate::support::{Event, Fault, Fixture, Oid, Pinset, SET, pin_file};

const FAULTS: [Fault; 10] = [
    Fault::Status(500),
    Fault::Status(502),
    Fault::Status(403),
    Fault::RateLimit(403, Some(1)),
    Fault::RateLimit(429, Some(1)),
    Fault::DoneBut504,
    Fault::DoneButHang,
    Fault::Late504,
    Fault::LateHang,
    Fault::Garbage,
];
const MAX_OPEN: usize = 5;
const PATIENCE: Duration = Duration::from_secs(400);

#[test]
fn on_sqlite() {
    let world = Fixture::new();
    let serve = Server::spawn(settings(&world), &["serve"]);
    Storm::new(world, vec![serve]).run();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_with_three_workers() {
    let (world, database) = (Fixture::new(), Postgres::create());
    // Each has a disk of its own, as on four machines.
    let spawn = |args: &[&str]| {
        Server::spawn(
            settings(&world).env("PINSET_DATABASE_URL", &database.url),
            args,
        )
    };
    let mut processes = vec![spawn(&["serve", "--no-workers"])];
    processes.extend((0..3).map(|_| spawn(&["worker"])));
    Storm::new(world, processes).run();
}

fn settings(world: &Fixture) -> Pinset {
    Server::settings(&world.github)
        .env("PINSET_LEASE", "2s")
        .env("PINSET_RECONCILE_INTERVAL", "3s")
        .env("PINSET_GITHUB_TIMEOUT", "1s")
        .env("PINSET_COMMANDS_PER_HOUR", "60000")
}

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |value| value.parse().unwrap())
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Passing,
    Failing,
    Unrelated,
}

struct Storm {
    /// The first takes the webhooks.
    processes: Vec<Server>,
    world: Fixture,
    rng: Rng,
    pulls: Vec<u32>,
    kinds: HashMap<Oid, Kind>,
    help_wanted: Vec<(u32, u64)>,
    delayed: Vec<Event>,
    kills: usize,
    late_writes: usize,
    lags: usize,
}

impl Storm {
    fn new(world: Fixture, processes: Vec<Server>) -> Self {
        Self {
            processes,
            world,
            rng: Rng::with_seed(number("PINSET_FAULT_SEED", 1)),
            pulls: Vec::new(),
            kinds: HashMap::new(),
            help_wanted: Vec::new(),
            delayed: Vec::new(),
            kills: 0,
            late_writes: 0,
            lags: 0,
        }
    }

    fn run(mut self) {
        let events = number("PINSET_FAULT_EVENTS", 20);
        self.world
            .github
            .fail_randomly(self.rng.u64(..), 0.04, &FAULTS);
        for step in 0..events {
            self.upset_the_api();
            self.act(step);
            self.deliver_badly();
            std::thread::sleep(Duration::from_millis(self.rng.u64(..600)));
            if step % 9 == 8 {
                let victim = self.rng.usize(..self.processes.len());
                self.processes[victim].restart();
                self.kills += 1;
            }
        }
        self.world.github.heal();

        self.late_writes += self.world.github.land_late_writes();

        self.await_all_right();
        self.assert_never_wrong();
        let (checks, requests) = (self.world.fork.checks(), self.world.github.requests());
        let failed = requests
            .iter()
            .filter(|r| !(200..400).contains(&r.status) && r.status != 404);
        eprintln!(
            "{events} events, {} pull requests, {} heads, {} kills, {} late writes, {} lags, \
             {} check runs, {} requests, {} failed",
            self.pulls.len(),
            self.kinds.len(),
            self.kills,
            self.late_writes,
            self.lags,
            checks.len(),
            requests.len(),
            failed.count(),
        );
    }

    /// Writes are few among all requests, so some more are made late here.
    fn upset_the_api(&mut self) {
        let Fixture { github, fork, .. } = &self.world;
        match self.rng.usize(..10) {
            0 => {
                fork.lag();
                self.lags += 1;
            }
            1..=3 => fork.catch_up(),
            4 | 5 => self.late_writes += github.land_late_writes(),
            6 | 7 => {
                let writes = [
                    "POST /check-runs",
                    "PATCH /check-runs",
                    "POST /comments$",
                    "PATCH /comments",
                ];
                github.fail(self.rng.choice(writes).unwrap(), 1, Fault::Late504);
            }
            _ => {}
        }
    }

    /// Gives up once the same thing has been wrong for longer than any pause between two tries.
    fn await_all_right(&self) {
        let (mut shown, mut since) = (String::new(), Instant::now());
        let deadline = since + 4 * PATIENCE;
        while let Err(wrong) = self.first_wrong() {
            if wrong != shown {
                eprintln!("still wrong: {wrong}");
                (shown, since) = (wrong, Instant::now());
            }
            let is_stuck = since.elapsed() > PATIENCE || Instant::now() > deadline;
            assert!(!is_stuck, "it never came right: {shown}");
            std::thread::sleep(Duration::from_millis(250));
        }
    }

    fn act(&mut self, step: u64) {
        let fork = self.world.fork.clone();
        let is_open = |number: &u32| fork.pull(*number).open;
        let (open, closed): (Vec<u32>, Vec<u32>) = self.pulls.iter().copied().partition(is_open);
        let room = open.len() < MAX_OPEN;
        match (
            self.rng.usize(..20),
            self.rng.choice(open),
            self.rng.choice(closed),
        ) {
            (0, _, Some(number)) if room => fork.reopen_pull(number),
            (1, Some(_), _) => {
                fork.commit("master", "Add news", &[("NEWS", &step.to_string())]);
            }
            (2 | 3, Some(number), _) => fork.close_pull(number),
            (4, Some(number), _) => {
                fork.comment(number, "maintainer", "/pinset sim");
            }
            (5, Some(number), _) => {
                let comment = fork.comment(number, "maintainer", "/pinset help");
                self.help_wanted.push((number, comment));
            }
            (6, Some(number), _) => fork.rerun_suite(fork.pull(number).head),
            (choice, Some(number), _) if choice < 15 || !room => {
                self.force_push(&fork.pull(number).branch, step);
            }
            _ => {
                let branch = format!("topic{step}");
                self.force_push(&branch, step);
                self.pulls.push(fork.open_pull(&branch, "master").number);
            }
        }
    }

    fn force_push(&mut self, branch: &str, step: u64) {
        let world = &self.world;
        let kinds = [Kind::Passing, Kind::Failing, Kind::Unrelated];
        let kind = self.rng.choice(kinds).unwrap();
        let with = |pin| pin_file(&[&world.alpha, &world.beta, pin]);
        let (path, content) = match kind {
            Kind::Passing => (SET, with(&world.gamma)),
            Kind::Failing => (SET, with(&world.clashing)),
            Kind::Unrelated => ("NOTES.md", step.to_string()),
        };
        let change = world.fork.branch_off(branch, "master").write(path, content);
        self.kinds
            .insert(change.commit(&format!("Step {step}")), kind);
    }

    fn deliver_badly(&mut self) {
        self.delayed.extend(self.world.github.take_events());
        // How many events there are depends on timing, and must not change what people do next.
        let mut rng = self.rng.fork();
        rng.shuffle(&mut self.delayed);
        for event in std::mem::take(&mut self.delayed) {
            let fate = rng.usize(..10);
            // 0 and 1 are lost, 2 and 3 come late, 4 and 5 come now and later again.
            if fate >= 4 {
                assert!((200..300).contains(&event.send_to(&self.processes[0].webhook())));
            }
            if (2..6).contains(&fate) {
                self.delayed.push(event);
            }
        }
    }

    /// What must hold in the end.
    fn first_wrong(&self) -> Result<(), String> {
        let fork = &self.world.fork;
        let require = |holds: bool, what: String| if holds { Ok(()) } else { Err(what) };
        for run in fork.checks() {
            require(
                run.conclusion.is_some(),
                format!("{} on {} is running", run.name, run.head),
            )?;
        }
        let master = fork
            .check(fork.rev("master"), "pinset")
            .and_then(|run| run.conclusion);
        require(
            master.as_deref() == Some("success"),
            format!("master is {master:?}"),
        )?;
        for pull in self.pulls.iter().map(|number| fork.pull(*number)) {
            let (number, kind) = (pull.number, self.kinds[&pull.head]);
            let mut evidence = fork.bot_comments(number);
            evidence.retain(|comment| comment.body.starts_with(EVIDENCE));
            require(evidence.len() <= 1, format!("#{number} has {evidence:#?}"))?;
            if !pull.open {
                continue;
            }
            let run = fork.check(pull.head, "pinset").unwrap_or_default();
            let concluded = match kind {
                Kind::Failing => {
                    run.summary.contains("src/c.c") && run.conclusion.as_deref() == Some("failure")
                }
                _ => run.conclusion.as_deref() == Some("success"),
            };
            require(
                concluded,
                format!(
                    "#{number}, {kind:?}, has {:?}: {}",
                    run.conclusion, run.title
                ),
            )?;
            let current = match (kind, evidence.first()) {
                (Kind::Unrelated, None) => true,
                (Kind::Unrelated, Some(comment)) => comment.body.contains("no longer touches"),
                (_, comment) => {
                    comment.is_some_and(|c| c.body.contains(&pull.head.to_string()[..7]))
                }
            };
            require(
                current,
                format!("#{number}, {kind:?}, has the comment {evidence:?}"),
            )?;
        }
        for (number, comment) in &self.help_wanted {
            let marker = format!("<!-- pinset reply {comment}/");
            let replies = fork.bot_comments(*number).into_iter();
            let replies = replies
                .filter(|reply| reply.body.starts_with(&marker))
                .count();
            require(
                replies == 1,
                format!("comment {comment} has {replies} replies"),
            )?;
        }
        Ok(())
    }

    /// What must have held all along, on replaced heads too.
    fn assert_never_wrong(&self) {
        for run in self.world.fork.checks() {
            let kind = self.kinds.get(&Oid::from_str(&run.head).unwrap());
            let own_trouble = run.title.contains("no verdict");
            let right = match run.conclusion.as_deref() {
                _ if run.name != "pinset" => true,
                Some("success") => kind != Some(&Kind::Failing),
                Some("failure") => kind == Some(&Kind::Failing) || own_trouble,
                Some("timed_out") => own_trouble,
                other => matches!(other, Some("cancelled") | None),
            };
            assert!(right, "{kind:?} got {run:#?}");
        }
    }
}
