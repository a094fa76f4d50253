//! Takes a released binary through the story, and keeps what it wrote.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use base64::prelude::*;
use jiff::Timestamp;

use super::{RecordedStage, Recording, Stage, Story, Write, fixture_file, settings, settle};
use crate::server::recovery::files;
use crate::support::server::{Postgres, Server};
use crate::support::{Fixture, wait_for};

pub fn record<T>(binary: &str, name: &str, story: Story<T>, postgres: Option<&Postgres>) {
    let world = Fixture::new();
    let (github, pinset) = (&world.github, settings(&world, postgres));
    github.keep_answers();
    let start = |args: &[&str]| {
        let server = Server::spawn_line(pinset.clone(), &[&[binary], args].concat());
        github.set_webhook(&server.webhook());
        server
    };
    let (mut recording, mut running) = (Recording::default(), None);
    story(&world, &mut |stage, ids| {
        let before = branches(&world);
        match stage {
            Stage::Works => settle(running.get_or_insert_with(|| start(&["serve"])), &world),
            Stage::Dies => {
                let _stall = github.hold("GET /releases");
                github.deliver();
                wait_for("a check to be queued and both commands read", || {
                    let is_queued = world
                        .fork
                        .checks()
                        .iter()
                        .any(|check| check.conclusion.is_none());
                    let running = running.as_ref().unwrap();
                    let commands = running.metric(r#"pinset_jobs_total{kind="command""#);
                    (is_queued && github.count("POST /reactions") == 2 && commands >= 4.0)
                        .then_some(())
                });
                running = None;
            }
            Stage::OnlyStoresWebhooks => {
                let mut door = start(&["serve", "--no-workers"]);
                github.deliver();
                assert!(door.stop().success());
            }
        }
        let requests = github.take_requests().into_iter();
        let writes = requests
            .filter(|request| request.is_write())
            .map(|request| Write {
                id: request.answer["id"].as_u64(),
                method: request.method,
                path: request.path,
                body: request.body,
            });
        let writes = writes.collect();
        recording.stages.push(RecordedStage {
            ids,
            writes,
            pushes: pushes(&world, &before),
        });
    });

    recording.at = Timestamp::now();
    let data = pinset.home().join("data");
    for path in files(&data.join("repos")) {
        let name = path.strip_prefix(&data).unwrap().to_str().unwrap();
        let content = BASE64_STANDARD.encode(fs::read(&path).unwrap());
        recording.files.insert(name.into(), content);
    }
    let dump = match postgres {
        Some(database) => Command::new("pg_dump")
            .args(["--inserts", "--no-owner", &database.url])
            .output(),
        None => Command::new("sqlite3")
            .arg(data.join("pinset.db"))
            .arg(".dump")
            .output(),
    };
    let dump = String::from_utf8(dump.unwrap().stdout).unwrap();
    assert!(dump.contains("CREATE TABLE"));
    // pg_dump adds commands for psql, and settings that only its own version knows.
    let is_portable = |line: &&str| !line.starts_with('\\') && !line.starts_with("SET ");
    let dump: String = dump.split_inclusive('\n').filter(is_portable).collect();
    fs::create_dir_all(fixture_file(name).parent().unwrap()).unwrap();
    fs::write(fixture_file(&format!("{name}.sql")), dump).unwrap();
    let json = serde_json::to_string_pretty(&recording).unwrap();
    fs::write(fixture_file(&format!("{name}.json")), json + "\n").unwrap();
}

fn branches(world: &Fixture) -> BTreeMap<String, String> {
    let listing = world.fork.git(&[
        "for-each-ref",
        "--format=%(refname) %(objectname)",
        "refs/heads",
    ]);
    let lines = listing.lines().filter_map(|line| line.split_once(' '));
    lines.map(|(name, id)| (name.into(), id.into())).collect()
}

fn pushes(
    world: &Fixture,
    before: &BTreeMap<String, String>,
) -> Option<(BTreeMap<String, String>, String)> {
    let mut moved = branches(world);
    moved.retain(|name, id| before.get(name) != Some(id));
    let git = world.fork.open();
    let (mut walk, mut pack, mut bytes) = (
        git.revwalk().unwrap(),
        git.packbuilder().unwrap(),
        git2::Buf::new(),
    );
    moved
        .values()
        .for_each(|id| walk.push(id.parse().unwrap()).unwrap());
    before
        .values()
        .for_each(|id| walk.hide(id.parse().unwrap()).unwrap());
    pack.insert_walk(&mut walk).unwrap();
    pack.write_buf(&mut bytes).unwrap();
    (!moved.is_empty()).then(|| (moved, BASE64_STANDARD.encode(&*bytes)))
}
