//! What a released pinset stored opens and carries on.
//!
//! `tests/fixtures/format-1` holds what the build of commit 0cc4544 wrote during `story`: a dump of
//! each database, the rest of its data folder, and its writes to GitHub. To record a release, run
//! these tests with `PINSET_RECORD_WITH` set to its binary; that needs `sqlite3` and `pg_dump`.

mod record;
mod replay;

use std::collections::BTreeMap;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::World;
use crate::support::server::{Postgres, Server};
use crate::support::{Fixture, Pinset, Pr, SET, pin_file, wait_for};

const CONFIG: &str = "[mirror]\nenabled = true
[[gate]]\nname = 'cpu'\n[[gate.step]]\nname = 'list'\nrun = 'ls src'
[[gate]]\nname = 'large'\nneeds = ['big']\n[[gate.step]]\nname = 'count'\nrun = 'ls src | wc -l'\n";

#[derive(Default, Serialize, Deserialize)]
struct Recording {
    at: DateTime<Utc>,
    stages: Vec<RecordedStage>,
    /// The data folder's files but for the database, in base64.
    files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct RecordedStage {
    /// What the stand-in had numbered before it.
    ids: Vec<u64>,
    writes: Vec<Write>,
}

#[derive(Serialize, Deserialize)]
struct Write {
    method: String,
    path: String,
    body: Value,
    id: Option<u64>,
}

/// What the released server does at a point of the story.
enum Stage {
    Works,
    /// It starts on its jobs, and is killed before any has a result.
    Dies,
    OnlyStoresWebhooks,
}

struct Pulls {
    /// Drops the pin that breaks the default branch.
    repair: Pr,
    unreadable: Pr,
    notes: Pr,
    /// Its check was running when the server died.
    interrupted: Pr,
    /// Its check was queued after that.
    waiting: Pr,
}

fn story(world: &Fixture, mut released: impl FnMut(Stage, Vec<u64>)) -> Pulls {
    let Fixture {
        fork,
        alpha,
        beta,
        gamma,
        clashing,
        ..
    } = world;
    world.github.grant("contents", "write");
    let set = pin_file(&[alpha, beta, clashing]);
    let files = [(SET, set.as_str()), (".github/pinset.toml", CONFIG)];
    fork.commit("master", "Configure", &files);
    let open = |branch, path, content| {
        fork.commit(branch, "Change a file", &[(path, content)]);
        fork.open_pull(branch, "master")
    };
    let repair = world.propose("repair", &[alpha, beta, gamma]);
    let unreadable = open("unreadable", SET, "{\"prs\": [");
    let notes = open("notes", "NOTES.md", "Notes\n");
    released(Stage::Works, vec![world.installation, fork.id()]);

    let say = |pr: &Pr, commands: &[&str]| {
        let comment =
            |command| fork.comment(pr.number, "maintainer", &format!("/pinset {command}"));
        commands.iter().map(comment).collect()
    };
    released(Stage::Works, say(&repair, &["verify", "repin"]));

    let interrupted = world.propose("interrupted", &[alpha, gamma]);
    released(Stage::Dies, say(&notes, &["audit", "repin"]));

    let waiting = world.propose("waiting", &[beta, gamma]);
    fork.commit("side", "Add news", &[("NEWS", "News\n")]);
    fork.rerun_suite(unreadable.head);
    released(Stage::OnlyStoresWebhooks, say(&notes, &["help"]));
    Pulls {
        repair,
        unreadable,
        notes,
        interrupted,
        waiting,
    }
}

fn fixture_file(name: &str) -> PathBuf {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
    PathBuf::from(fixtures).join(name)
}

fn settings(world: &Fixture, postgres: Option<&Postgres>) -> Pinset {
    let url = postgres.map_or("", |database| &database.url);
    Server::settings(&world.github).env("PINSET_DATABASE_URL", url)
}

/// Waits for every job but the build that needs a worker with the label `big`.
fn settle(server: &Server, world: &Fixture) {
    wait_for("the queues to empty", || {
        world.github.deliver();
        std::thread::sleep(std::time::Duration::from_millis(200));
        let (_, metrics) = server.get("/metrics");
        let is_busy = |line: &str| {
            line.starts_with("pinset_backlog{") && !line.contains("+big") && !line.ends_with(" 0")
        };
        (!metrics.lines().any(is_busy)).then_some(())
    });
}

fn carry_on(name: &str, create: fn() -> Option<Postgres>) -> (World, Pulls, Option<Postgres>) {
    if let Ok(binary) = std::env::var("PINSET_RECORD_WITH") {
        record::record(&binary, name, create().as_ref());
    }
    let (fixture, postgres) = (Fixture::new(), create());
    let pinset = settings(&fixture, postgres.as_ref());
    let pulls = replay::replay(&fixture, name, &pinset, postgres.as_ref());
    let old_checks = fixture.fork.checks();
    assert!(old_checks.iter().any(|run| run.conclusion.is_none()));
    let server = Server::spawn(pinset, &["serve"]);
    fixture.github.set_webhook(&server.webhook());
    settle(&server, &fixture);
    let world = World { server, fixture };

    let log = world.server.log();
    assert!(
        !log.contains("cannot read") && !log.contains("damaged"),
        "{log}"
    );
    for (pr, verdict) in [
        (&pulls.repair, "success"),
        (&pulls.unreadable, "failure"),
        (&pulls.interrupted, "success"),
        (&pulls.waiting, "success"),
    ] {
        assert_eq!(world.verdict(pr.head), verdict, "#{}", pr.number);
        assert!(world.evidence(pr).body.contains(&pr.head.to_string()[..7]));
    }
    assert_eq!(world.verdict(pulls.notes.head), "success");
    world.assert_nothing_left_running();
    // No command is lost, and none is obeyed twice.
    assert_eq!(world.replies(&pulls.notes).len(), 3);
    assert_eq!(world.replies(&pulls.repair).len(), 1);
    let alerts = world.fork.issues();
    assert!(alerts.len() == 1 && alerts[0].open, "{alerts:#?}");
    assert!(world.fork.bot_comments(alerts[0].number).is_empty());

    let pages: Vec<_> = old_checks.iter().flat_map(|run| &run.details_url).collect();
    assert!(pages.len() >= 3);
    for page in pages {
        assert_eq!(world.server.get(page).0, 200, "{page}");
    }
    assert!(world.evidence(&pulls.repair).body.contains("cpu"));
    let built = world
        .fork
        .check(pulls.repair.head, "pinset verify")
        .unwrap();
    assert!(
        built.summary.contains("| b2 (aged) | cpu | ok |"),
        "{}",
        built.summary
    );
    (world, pulls, postgres)
}

#[test]
fn format_1_carries_on_with_sqlite() {
    carry_on("sqlite", || None);
}

#[test]
#[ignore = "needs PostgreSQL and bubblewrap"]
fn format_1_carries_on_with_postgres_and_its_queued_build_runs() {
    let (world, pulls, _database) = carry_on("postgres", || Some(Postgres::create()));
    let worker = world.server.twin(&["worker", "--have", "big"]);
    worker.wait_until_idle();
    let built = world
        .fork
        .check(pulls.repair.head, "pinset verify")
        .unwrap();
    assert_eq!(built.conclusion.unwrap(), "success", "{}", built.summary);
    drop((worker, world));
}
