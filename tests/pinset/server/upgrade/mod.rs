//! What a released pinset stored opens and carries on.
//!
//! Each `tests/fixtures/format-N` holds what that release wrote during a story: a dump of each
//! database, the rest of its data folder, and its writes and pushes to GitHub. To record a release,
//! run its tests with `PINSET_RECORD_WITH` set to its binary; that needs `sqlite3` and `pg_dump`.

mod format_1;
mod format_2;
mod record;
mod replay;

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::World;
use crate::support::server::{Postgres, Server};
use crate::support::{Fixture, Pinset, wait_for};

/// What people do. It calls the release at each stage, with what the stand-in has numbered since.
type Story<T> = fn(&Fixture, &mut dyn FnMut(Stage, Vec<u64>)) -> T;

#[derive(Default, Serialize, Deserialize)]
struct Recording {
    at: Timestamp,
    stages: Vec<RecordedStage>,
    /// The data folder's files but for the database, in base64.
    files: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct RecordedStage {
    /// What the stand-in had numbered before it.
    ids: Vec<u64>,
    writes: Vec<Write>,
    /// The fork's branches that it moved, and a pack of their new objects, in base64.
    #[serde(default)]
    pushes: Option<(BTreeMap<String, String>, String)>,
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

fn fixture_file(name: &str) -> PathBuf {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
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

/// Puts everything as the release left it after `story`.
fn restore<T>(
    name: &str,
    story: Story<T>,
    create: fn() -> Option<Postgres>,
) -> (Fixture, Pinset, T, Option<Postgres>) {
    if let Ok(binary) = std::env::var("PINSET_RECORD_WITH") {
        record::record(&binary, name, story, create().as_ref());
    }
    let (fixture, postgres) = (Fixture::new(), create());
    let pinset = settings(&fixture, postgres.as_ref());
    let told = replay::replay(&fixture, name, story, &pinset, postgres.as_ref());
    (fixture, pinset, told, postgres)
}

fn start(fixture: Fixture, pinset: Pinset) -> World {
    let server = Server::spawn(pinset, &["serve"]);
    fixture.github.set_webhook(&server.webhook());
    settle(&server, &fixture);
    let log = server.log();
    assert!(
        !log.contains("cannot read") && !log.contains("damaged"),
        "{log}"
    );
    World { server, fixture }
}
