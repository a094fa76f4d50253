//! Each test runs on SQLite and on PostgreSQL. They live here because the library exports
//! nothing that an integration test could call.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use sqlx::{Connection, Executor, PgConnection};

use super::*;

macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                let dir = tempfile::Builder::new().prefix("odd %20 name?").tempdir().unwrap();
                super::$test(&super::Location::Sqlite(dir.path().join("pinset.db"))).await;
            })*
        }
        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn $test() {
                super::in_new_database(super::$test).await;
            })*
        }
    };
}

on_both_databases!(
    repeated_requests_merge_and_the_latest_wins,
    a_request_during_a_run_is_not_lost,
    a_new_version_supersedes_only_its_own_key,
    an_expired_lease_passes_to_another_worker,
    only_a_fresh_request_cuts_a_back_off_short,
    a_forced_request_survives_until_it_is_served,
    queues_are_separate_and_a_job_can_move,
    repositories_take_turns,
    racing_workers_each_get_other_jobs,
    a_held_name_has_one_holder,
    scopes_are_separate_and_can_be_forgotten,
    pruning_drops_the_oldest_bulk_first,
    a_newer_schema_is_refused,
);

/// As it does when its disk is full.
#[tokio::test]
async fn sqlite_commits_again_after_rolling_back_by_itself() {
    let dir = tempfile::tempdir().unwrap();
    let store = open_with(&Location::Sqlite(dir.path().join("db")), vec![]).await;
    let refuse = "CREATE TRIGGER refuse BEFORE INSERT ON jobs BEGIN SELECT CASE NEW.version
        WHEN 'all' THEN RAISE(ROLLBACK, 'no') WHEN 'one' THEN RAISE(ABORT, 'no') END; END";
    store.db.writer.execute(refuse).await.unwrap();
    for undone in ["all", "one"] {
        store.request(vec![job("x", undone)]).await.unwrap_err();
    }
    store.request(vec![job("a", "1")]).await.unwrap();
    assert_eq!(store.backlog().await.unwrap(), [("quick".into(), 1)]);
}

async fn in_new_database(test: impl AsyncFn(&Location)) {
    let admin = std::env::var("PINSET_TEST_DATABASE_URL").expect("set PINSET_TEST_DATABASE_URL");
    let name = format!("pinset_{}", random_id().unwrap());
    let mut url = url::Url::parse(&admin).unwrap();
    url.set_path(&name);
    let mut admin = PgConnection::connect(&admin).await.unwrap();
    let create = format!("CREATE DATABASE {name}");
    admin.execute(create.as_str()).await.unwrap();
    test(&Location::Postgres(url.to_string().into())).await;
    let drop = format!("DROP DATABASE {name} WITH (FORCE)");
    admin.execute(drop.as_str()).await.unwrap();
}

const HOUR: Duration = Duration::from_secs(3600);
const ONE: Scope = Scope {
    installation: 1,
    repo: 10,
};
/// The same repository under another installation.
const OTHER: Scope = Scope {
    installation: 2,
    repo: 10,
};

fn job(key: &str, version: &str) -> Request {
    Request {
        scope: ONE,
        key: key.into(),
        queue: "quick".into(),
        payload: format!("{key} {version}"),
        delivery: String::new(),
        version: version.into(),
        forced: false,
        background: false,
    }
}

async fn open_with(at: &Location, requests: Vec<Request>) -> Store {
    let store = Store::open(at).await.unwrap();
    store.request(requests).await.unwrap();
    store
}

async fn next(store: &Store) -> Option<Lease> {
    store.claim(&["quick".into()], &[], HOUR).await.unwrap()
}

/// Lets the database's clock move on.
async fn tick() {
    tokio::time::sleep(Duration::from_millis(5)).await;
}

async fn repeated_requests_merge_and_the_latest_wins(at: &Location) {
    drop(open_with(at, vec![job("a", "1"), job("a", "2")]).await);
    let store = open_with(at, vec![]).await;
    assert_eq!(store.backlog().await.unwrap(), [("quick".into(), 1)]);
    let lease = next(&store).await.unwrap();
    assert_eq!((lease.payload.as_str(), lease.tries), ("a 2", 1));
    lease.end(Ending::Done).await.unwrap();
    assert!(next(&store).await.is_none());

    store.request(vec![job("a", "2")]).await.unwrap();
    assert!(next(&store).await.is_some(), "a done key can be used again");
}

async fn a_request_during_a_run_is_not_lost(at: &Location) {
    let store = open_with(at, vec![job("a", "1")]).await;
    for ending in [Ending::Done, Ending::Repeat(HOUR)] {
        let lease = next(&store).await.unwrap();
        let repeats = vec![job("a", "1"), job("a", "")];
        store.request(repeats).await.unwrap();
        assert!(lease.is_current().await.unwrap());
        assert!(next(&store).await.is_none(), "one worker for each key");
        lease.end(ending).await.unwrap();
    }
    assert_eq!(next(&store).await.unwrap().tries, 1);
}

async fn a_new_version_supersedes_only_its_own_key(at: &Location) {
    let store = open_with(at, vec![job("a", "1")]).await;
    let old = next(&store).await.unwrap();
    store.request(vec![job("b", "1")]).await.unwrap();
    let bystander = next(&store).await.unwrap();
    store.request(vec![job("a", "2")]).await.unwrap();
    assert!(!old.is_current().await.unwrap());
    assert!(bystander.is_current().await.unwrap());

    old.end(Ending::Retry(HOUR)).await.unwrap();
    let new = next(&store).await.unwrap();
    assert_eq!(new.payload, "a 2");
    assert!(new.is_current().await.unwrap());
}

async fn an_expired_lease_passes_to_another_worker(at: &Location) {
    let store = open_with(at, vec![job("a", "1")]).await;
    let dead = next(&store).await.unwrap();
    assert!(dead.try_lock("head").await.unwrap());
    dead.renew(Duration::ZERO).await.unwrap();
    tick().await;
    dead.renew(HOUR).await.unwrap();
    assert!(!dead.is_current().await.unwrap());

    store.request(vec![job("b", "1")]).await.unwrap();
    let heir = next(&store).await.unwrap();
    assert_eq!((heir.payload.as_str(), heir.tries), ("a 1", 2));
    assert!(next(&store).await.unwrap().try_lock("head").await.unwrap());
    dead.end(Ending::Done).await.unwrap();
    assert!(heir.is_current().await.unwrap());
}

async fn only_a_fresh_request_cuts_a_back_off_short(at: &Location) {
    let store = open_with(at, vec![job("a", "1")]).await;
    let lease = next(&store).await.unwrap();
    lease.end(Ending::Postpone(Duration::ZERO)).await.unwrap();
    let lease = next(&store).await.unwrap();
    assert_eq!(lease.tries, 1, "a postponed try doesn't count");
    lease.end(Ending::Retry(HOUR)).await.unwrap();
    store.request(vec![job("a", "1")]).await.unwrap();
    assert!(next(&store).await.is_none());
    store.request(vec![job("a", "2")]).await.unwrap();
    assert_eq!(next(&store).await.unwrap().tries, 1);
}

async fn a_forced_request_survives_until_it_is_served(at: &Location) {
    let forced = Request {
        forced: true,
        ..job("a", "")
    };
    let store = open_with(at, vec![forced, job("a", "1")]).await;
    let lease = next(&store).await.unwrap();
    lease.end(Ending::Retry(Duration::ZERO)).await.unwrap();
    let lease = next(&store).await.unwrap();
    assert!(lease.forced);
    store.request(vec![job("a", "1")]).await.unwrap();
    lease.end(Ending::Done).await.unwrap();
    assert!(!next(&store).await.unwrap().forced);
}

async fn queues_are_separate_and_a_job_can_move(at: &Location) {
    let store = open_with(at, vec![job("a", "1")]).await;
    let others = ["sim".to_owned(), "build".to_owned()];
    assert!(store.claim(&others, &[], HOUR).await.unwrap().is_none());
    let lease = next(&store).await.unwrap();
    lease.end(Ending::Move("build".into())).await.unwrap();
    store.request(vec![job("a", "1")]).await.unwrap();
    assert!(next(&store).await.is_none());
    let moved = store.claim(&others, &[], HOUR).await.unwrap().unwrap();
    assert_eq!((moved.queue.as_str(), moved.tries), ("build", 1));
}

async fn repositories_take_turns(at: &Location) {
    let chores = (0..6).map(|n| Request {
        background: true,
        ..job(&n.to_string(), "chore")
    });
    let store = open_with(at, chores.collect()).await;
    next(&store).await.unwrap();
    let passed_over = store.claim(&["quick".into()], &[ONE], HOUR).await;
    assert!(passed_over.unwrap().is_none());
    tick().await;
    let quiet = |key| Request {
        scope: OTHER,
        ..job(key, "quiet")
    };
    let later = vec![quiet("x"), quiet("y"), job("z", "awaited")];
    store.request(later).await.unwrap();
    let mut order = Vec::new();
    for _ in 0..4 {
        order.push(next(&store).await.unwrap().payload.split_off(2));
    }
    assert_eq!(order, ["quiet", "awaited", "quiet", "chore"]);
}

async fn racing_workers_each_get_other_jobs(at: &Location) {
    let jobs = (0..60).map(|n| job(&n.to_string(), "1"));
    open_with(at, jobs.collect()).await;
    let worker = || async {
        let (store, mut keys) = (open_with(at, vec![]).await, Vec::new());
        while let Some(lease) = next(&store).await {
            keys.push(lease.key);
        }
        keys
    };
    let (a, b, c) = tokio::join!(worker(), worker(), worker());
    let keys = [a, b, c].concat();
    assert_eq!(keys.len(), 60);
    assert_eq!(keys.iter().collect::<HashSet<_>>().len(), 60);
}

async fn a_held_name_has_one_holder(at: &Location) {
    let store = open_with(at, vec![job("a", "1"), job("b", "1")]).await;
    let (first, second) = (next(&store).await.unwrap(), next(&store).await.unwrap());
    assert!(first.try_lock("head").await.unwrap());
    assert!(!second.try_lock("head").await.unwrap());
    assert!(second.try_lock("another").await.unwrap());
    first.end(Ending::Retry(HOUR)).await.unwrap();
    assert!(second.try_lock("head").await.unwrap());
}

async fn scopes_are_separate_and_can_be_forgotten(at: &Location) {
    let store = open_with(at, vec![job("a", "1")]).await;
    let lease = next(&store).await.unwrap();
    let mut ids = Vec::new();
    for (scope, value) in [(ONE, 1), (OTHER, 2)] {
        store.remember(scope).await.unwrap();
        store.records(scope).put("k", "x", &value).await.unwrap();
        ids.push(store.add_run(scope, "branch", &value).await.unwrap());
    }
    let listed = store.records(ONE).list::<u8>("k").await.unwrap();
    assert_eq!(listed, [("x".into(), 1)]);
    assert_eq!(
        store
            .recent_runs::<u8>(ONE, ["branch"; 2], Timestamp::now(), 9)
            .await
            .unwrap()
            .len(),
        1
    );
    assert!(store.run::<u8>("\0").await.unwrap().is_none());

    store.forget(ONE).await.unwrap();
    assert_eq!(store.scopes().await.unwrap(), [OTHER]);
    assert!(!lease.is_current().await.unwrap());
    assert_eq!(store.records(ONE).get::<u8>("k", "x").await, Ok(None));
    assert!(store.run::<u8>(&ids[0]).await.unwrap().is_none());
    assert_eq!(store.records(OTHER).get("k", "x").await, Ok(Some(2)));
    assert_eq!(store.run::<u8>(&ids[1]).await.unwrap().unwrap().report, 2);

    // What cannot be read is not absent.
    let records = store.records(OTHER);
    let error = records.get::<String>("k", "x").await.unwrap_err();
    assert!(error.cause.contains("record k x"), "{error}");
    assert!(records.list::<String>("k").await.is_err());
    assert!(store.run::<String>(&ids[1]).await.is_err());
}

async fn pruning_drops_the_oldest_bulk_first(at: &Location) {
    let store = open_with(at, vec![]).await;
    let (records, text) = (store.records(ONE), "x".repeat(1000));
    records.put("state", "old", &text).await.unwrap();
    records.put_bulky("log", "old", &text).await.unwrap();
    let mut ids = Vec::new();
    for _ in 0..3 {
        tick().await;
        ids.push(store.add_run(ONE, "branch", &text).await.unwrap());
    }
    store.prune(2500, HOUR).await.unwrap();
    let runs = store
        .recent_runs::<String>(ONE, ["branch"; 2], Timestamp::now(), 9)
        .await
        .unwrap();
    let kept: Vec<_> = runs.iter().map(|run| &run.id).collect();
    assert_eq!(kept, [&ids[2], &ids[1]]);
    assert_eq!(records.get::<String>("log", "old").await, Ok(None));
    assert_eq!(records.get("state", "old").await, Ok(Some(text)));

    store.prune(u64::MAX, Duration::ZERO).await.unwrap();
    assert_eq!(records.get::<String>("state", "old").await, Ok(None));
}

async fn a_newer_schema_is_refused(at: &Location) {
    let store = open_with(at, vec![]).await;
    let bump = sqlx::query("UPDATE _sqlx_migrations SET version = version + 900");
    store.db.write(bump).await.unwrap();
    let error = Store::open(at).await.err().unwrap();
    assert!(error.hint.contains("newer pinset"), "{error}");
}
