//! Settings, health and metrics.

use super::World;
use crate::support::server::{Postgres, Server};
use crate::support::{Fixture, GitHub, wait_for};

#[test]
fn serve_does_not_start_without_the_apps_identity() {
    let github = GitHub::start();
    for name in [
        "PINSET_APP_ID",
        "PINSET_PRIVATE_KEY_FILE",
        "PINSET_WEBHOOK_SECRET",
    ] {
        let unset = Server::settings(&github).without(name);
        unset
            .run(&["serve"])
            .expect(2)
            .says(&format!("{name} is not set"));
        unset.env(name, "").run(&["serve"]).expect(2).says(name);
    }
}

#[test]
fn a_bad_setting_is_named_and_a_secret_is_not_repeated() {
    let github = GitHub::start();
    let key = std::fs::read_to_string(github.key_file()).unwrap();
    for (name, value) in [
        ("PINSET_LISTEN", "3000"),
        ("PINSET_APP_ID", "my-app"),
        ("PINSET_LEASE", "30"),
        ("PINSET_SIMULATIONS", "0"),
        ("PINSET_PUBLIC_URL", "pinset.example"),
        ("PINSET_UNCONFINED", "true"),
        ("PINSET_LOG_FORMAT", "xml"),
        ("PINSET_DATABASE_URL", "mysql://user:hunter2@127.0.0.1:0/db"),
        ("PINSET_WEBHOOK_SECRET_FILE", "hunter2"),
        ("PINSET_PRIVATE_KEY_FILE", &key),
    ] {
        let run = Server::settings(&github).env(name, value).run(&["serve"]);
        let said = run.expect(2).says(name).says("hint:").stderr;
        assert!(
            !said.contains("hunter2") && !said.contains("BEGIN"),
            "{said}"
        );
    }
}

#[test]
fn the_webhook_secret_can_come_from_a_file() {
    let fixture = Fixture::new();
    let pinset = Server::settings(&fixture.github).without("PINSET_WEBHOOK_SECRET");
    let file = pinset.home().join("secret");
    std::fs::write(
        &file,
        format!("{}\n", crate::support::github::WEBHOOK_SECRET),
    )
    .unwrap();
    let pinset = pinset.env("PINSET_WEBHOOK_SECRET_FILE", file);
    let server = Server::spawn(pinset, &["serve", "--no-workers"]);
    fixture.propose("topic", &[]);
    let event = fixture.github.take_events().remove(0);
    assert_eq!(event.send_to(&server.webhook()), 202);
}

#[test]
fn health_and_metrics_are_served_and_name_no_repository() {
    let world = World::new();
    world.failing("topic");
    world.settle();

    let server = &world.server;
    assert_eq!(
        (server.get("/healthz").0, server.get("/readyz").0),
        (200, 200)
    );
    assert_eq!(
        server.metric(r#"pinset_checks_total{conclusion="failure"}"#),
        1.0
    );
    assert_eq!(
        server.metric(r#"pinset_webhooks_total{outcome="stored"}"#),
        2.0
    );
    assert!(!server.get("/metrics").1.contains("downstream"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_outage_refuses_webhooks_and_passes() {
    let database = Postgres::create();
    let world = World::with(|pinset| pinset.env("PINSET_DATABASE_URL", &database.url));
    let pr = world.unrelated("notes");
    let event = world.github.take_events().pop().unwrap();
    database.set_reachable(false);
    assert_eq!(world.github.send(&event), 503);
    assert_eq!(world.server.get("/readyz").0, 503);
    assert_eq!(world.server.get("/healthz").0, 200);

    database.set_reachable(true);
    wait_for("readiness", || {
        (world.server.get("/readyz").0 == 200).then_some(())
    });
    assert_eq!(world.github.send(&event), 202);
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
}
