//! Takes a released binary through the story, and keeps what it wrote.

use std::fs;
use std::process::Command;

use base64::prelude::*;
use chrono::Utc;

use super::{RecordedStage, Recording, Stage, Write, fixture_file, settings, settle, story};
use crate::server::recovery::files;
use crate::support::server::{Postgres, Server};
use crate::support::{Fixture, wait_for};

pub fn record(binary: &str, name: &str, postgres: Option<&Postgres>) {
    let world = Fixture::new();
    let (github, pinset) = (&world.github, settings(&world, postgres));
    github.keep_answers();
    let start = |args: &[&str]| {
        let server = Server::spawn_line(pinset.clone(), &[&[binary], args].concat());
        github.set_webhook(&server.webhook());
        server
    };
    let (mut recording, mut running) = (Recording::default(), None);
    story(&world, |stage, ids| {
        match stage {
            Stage::Works => settle(running.get_or_insert_with(|| start(&["serve"])), &world),
            Stage::Dies => {
                let _stall = github.hold("GET /releases");
                github.deliver();
                wait_for("a check to be queued and both commands read", || {
                    let is_queued = world.fork.checks().iter().any(|it| it.conclusion.is_none());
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
        let writes = requests.filter(|it| it.is_write()).map(|it| Write {
            id: it.answer["id"].as_u64(),
            method: it.method,
            path: it.path,
            body: it.body,
        });
        let writes = writes.collect();
        recording.stages.push(RecordedStage { ids, writes });
    });

    recording.at = Utc::now();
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
        None => (Command::new("sqlite3")
            .arg(data.join("pinset.db"))
            .arg(".dump"))
        .output(),
    };
    let dump = String::from_utf8(dump.unwrap().stdout).unwrap();
    assert!(dump.contains("CREATE TABLE"));
    // pg_dump adds commands for psql, and settings that only its own version knows.
    let is_portable = |line: &&str| !line.starts_with('\\') && !line.starts_with("SET ");
    let dump: String = dump.split_inclusive('\n').filter(is_portable).collect();
    fs::create_dir_all(fixture_file("")).unwrap();
    fs::write(fixture_file(&format!("{name}.sql")), dump).unwrap();
    let json = serde_json::to_string_pretty(&recording).unwrap();
    fs::write(fixture_file(&format!("{name}.json")), json + "\n").unwrap();
}
