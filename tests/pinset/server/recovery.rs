//! Nothing is lost: not to a crash, a missed webhook, a restart or a damaged disk.

use std::fs;
use std::path::{Path, PathBuf};

use sqlx::{Connection, Executor, SqliteConnection};

use super::World;
use crate::support::server::Server;
use crate::support::{Fault, Fixture, wait_for};

#[test]
fn an_answered_webhook_survives_kill_9() {
    let fixture = Fixture::new();
    let (github, pinset) = (&fixture.github, Server::settings(&fixture.github));
    let mut door = Server::spawn(pinset.clone(), &["serve", "--no-workers"]);
    github.set_webhook(&door.webhook());
    let pr = fixture.propose("topic", &[&fixture.alpha]);
    github.deliver();
    door.kill();
    assert!(fixture.fork.checks().is_empty());

    // Without this the reconciler would find the pull request too.
    github.fail("GET /app/installations$", usize::MAX, Fault::Status(403));
    let _worker = Server::spawn(pinset, &["worker"]);
    let check = fixture.fork.concluded(pr.head, "pinset");
    assert_eq!(check.conclusion.unwrap(), "success");
}

#[test]
fn a_job_killed_at_any_write_is_finished_by_the_next_process() {
    let mut world = World::with(|pinset| pinset.env("PINSET_LEASE", "2s"));
    let writes = ["POST /check-runs", "PATCH /check-runs", "POST /comments"];
    for (n, write) in writes.into_iter().enumerate() {
        world.github.take_requests();
        world.github.fail(write, 1, Fault::DoneButHang);
        let pr = world.failing(&format!("topic{n}"));
        world.github.deliver();
        wait_for(write, || (world.github.count(write) > 0).then_some(()));
        world.crash_and_restart();
        world.settle();

        assert_eq!(world.verdict(pr.head), "failure", "{write}");
        assert!(world.evidence(&pr).body.contains("src/c.c"), "{write}");
        world.assert_nothing_left_running();
        world.fork.close_pull(pr.number);
        world.settle();
    }
}

#[test]
fn a_job_that_keeps_killing_its_process_ends_as_pinsets_trouble() {
    let mut world = World::with(|pinset| pinset.env("PINSET_LEASE", "2s"));
    let pr = world.passing("topic");
    let stall = world.stall_before_publishing();
    world.server.kill();
    drop(stall);
    // As if it had died like this seven times before.
    let url = format!("sqlite://{}/pinset.db", world.server.data_dir().display());
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut database = SqliteConnection::connect(&url).await.unwrap();
        let age = "UPDATE jobs SET tries = 8 WHERE key LIKE '%/check/pull/%'";
        assert_eq!(database.execute(age).await.unwrap().rows_affected(), 1);
    });
    world.crash_and_restart();
    world.settle();
    let runs = world.fork.checks();
    let gave_up = runs.iter().find(|run| run.summary.contains("interrupted"));
    assert_eq!(gave_up.unwrap().conclusion.as_deref(), Some("failure"));

    world.tick();
    assert_eq!(world.verdict(pr.head), "success");
}

#[test]
fn the_reconciler_finds_all_that_webhooks_missed() {
    let mut world = World::with(|pinset| pinset.env("PINSET_DRAIN_TIMEOUT", "10ms"));
    let closed = world.passing("closed");
    let stall = world.stall_before_publishing();
    // The stalled job is given back at once; its lease would last half a minute.
    assert!(world.server.stop().success());
    drop(stall);
    world.fork.close_pull(closed.number);
    let master = world.fork.commit("master", "Add news", &[("NEWS", "x")]);
    let (bad, notes) = (world.failing("bad"), world.unrelated("notes"));
    let group = world.fork.enqueue(notes.number, None);
    world
        .fork
        .comment(notes.number, "maintainer", "/pinset help");
    world.github.take_events();
    world.crash_and_restart();
    world.settle();

    let verdicts =
        [closed.head, master, bad.head, notes.head, group.head].map(|h| world.verdict(h));
    assert_eq!(
        verdicts,
        ["cancelled", "success", "failure", "success", "success"]
    );
    assert_eq!(world.replies(&notes).len(), 1);
}

#[test]
fn sigterm_lets_a_running_job_finish() {
    let mut world = World::new();
    let pr = world.passing("topic");
    let stall = world.stall_before_publishing();
    world.server.send_sigterm();
    wait_for("the drain", || world.server.logged("draining").pop());
    drop(stall);

    assert!(world.server.wait_for_exit().success());
    assert_eq!(world.verdict(pr.head), "success");
    assert!(world.evidence(&pr).body.contains("upstream#2"));
}

#[test]
fn a_lost_database_doubles_no_comment() {
    let mut world = World::new();
    let pr = world.failing("topic");
    world.settle();
    world.server.kill();
    fs::remove_dir_all(world.server.data_dir()).unwrap();
    world.crash_and_restart();
    world.settle();

    assert_eq!(world.verdict(pr.head), "failure");
    assert!(world.evidence(&pr).body.contains("src/c.c"));
}

/// Has the table of records start at a page of another kind, in a way that a running server sees.
fn spoil_records(data_dir: &Path) {
    let path = data_dir.join("pinset.db");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let url = format!("sqlite://{}", path.display());
        let mut database = SqliteConnection::connect(&url).await.unwrap();
        let spoil = "PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET rootpage = (SELECT rootpage FROM sqlite_master
                WHERE name = 'jobs_due') WHERE name = 'records';
            PRAGMA schema_version = 1000";
        database.execute(spoil).await.unwrap();
        database.close().await.unwrap();
    });
}

#[test]
fn a_damaged_database_is_named_and_the_hint_mends_it() {
    let fixture = Fixture::new();
    let pinset = Server::settings(&fixture.github);
    let server = Server::start_with(&fixture.github, pinset.clone());
    let mut world = World { server, fixture };
    spoil_records(&world.server.data_dir());
    let pr = world.passing("topic");
    world.github.deliver();
    wait_for("/readyz to fail", || {
        (world.server.get("/readyz").0 == 503).then_some(())
    });
    let said = world.server.logged("not ready").pop().unwrap();
    assert!(said["cause"].as_str().unwrap().contains("is damaged"));

    world.server.kill();
    for (command, code) in [("serve", 2), ("doctor", 1)] {
        let run = pinset.run(&[command]).expect(code);
        run.says("the database is damaged").says("move pinset.db");
    }
    for name in ["pinset.db", "pinset.db-wal", "pinset.db-shm"] {
        let _absent_or_removed = fs::remove_file(world.server.data_dir().join(name));
    }
    world.crash_and_restart();
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
}

#[test]
fn a_damaged_mirror_is_rebuilt() {
    let world = World::new();
    type Damage = fn(&Path);
    let damages: [(&str, Damage); 4] = [
        (".pack", |path| replace(path, b"PACK")),
        (".pack", |path| {
            let mut bytes = fs::read(path).unwrap();
            let end = bytes.len() - 20;
            bytes[12..end].fill(7);
            replace(path, &bytes);
        }),
        (".idx", |path| replace(path, b"")),
        ("mirror.git/HEAD", |path| fs::remove_file(path).unwrap()),
    ];
    for (n, (suffix, damage)) in damages.into_iter().enumerate() {
        let mut victims = files(&world.server.data_dir().join("repos"));
        victims.retain(|path| path.to_str().unwrap().ends_with(suffix));
        assert!(!victims.is_empty(), "no {suffix} to damage");
        victims.iter().for_each(|path| damage(path));

        let pr = world.passing(&format!("topic{n}"));
        world.settle();
        let check = world.check(pr.head);
        assert_eq!(
            check.conclusion.as_deref(),
            Some("success"),
            "{n}: {check:#?}"
        );
    }
}

/// git's files are read-only.
fn replace(path: &Path, content: &[u8]) {
    let _ = fs::remove_file(path);
    let _ = fs::write(path, content);
}

/// Every file under `dir`.
pub fn files(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).into_iter().flatten().flatten();
    let expand = |path: PathBuf| {
        if path.is_dir() {
            files(&path)
        } else {
            vec![path]
        }
    };
    paths.flat_map(|entry| expand(entry.path())).collect()
}
