//! Predictions against what the fork then publishes.

use serde_json::Value;

use super::{PAGE, assert_has, read, set_on_master, start, status};
use crate::support::Fixture;
use crate::support::github::Job;
use crate::support::nightly::NIGHTLY;
use crate::support::server::Server;

/// Lets a night pass in which the fork does `what` with the predicted name, and gives its score.
fn night(world: &Fixture, server: &mut Server, what: impl FnOnce(&str)) -> Value {
    let predicted = status(server)["lists"][0]["forecast"]["release"].clone();
    server.pass_night(world);
    what(predicted.as_str().unwrap());
    server.tick(&world.github);
    status(server)["record"]["nights"][0].clone()
}

#[test]
fn each_night_is_scored_and_a_miss_raises_the_alert() {
    let world = Fixture::new();
    world.schedule_nightly(30);
    let server = &mut start(&world);
    let publish = |name: &str| world.fork.list_release(name, Some(22));
    let alert = || world.fork.issues().into_iter().find(|issue| issue.open);

    assert_eq!(night(&world, server, publish)["outcome"], "as-predicted");
    // Tag and set are the same, so nothing new is due, and other releases are no nightly's.
    let unchanged = night(&world, server, |_| publish("installer-2"));
    assert_eq!(unchanged["outcome"], "as-predicted");
    assert_eq!(unchanged["published"], Value::Null);
    assert!(alert().is_none());

    // The workflow has stopped waiting for tags to age.
    set_on_master(&world, &[&world.alpha]);
    server.settle(&world.github);
    let wrong = night(&world, server, |name| publish(&name.replace("b2-", "b3-")));
    assert_eq!(wrong["outcome"], "wrong");
    let issue = alert().unwrap();
    assert_has(&issue.title, &["The nightly of ", "wrong prediction"]);
    assert_has(
        &issue.body,
        &["published `b3-mix-", "had predicted `b2-mix-"],
    );

    let failed = night(&world, server, |_| {
        let jobs = [("Resolve", "success"), ("build (cuda)", "failure")];
        let jobs = jobs.map(|(name, conclusion)| Job::new(name, conclusion, &[]));
        world
            .fork
            .scheduled_run(NIGHTLY, 23, "failure", jobs.into());
    });
    assert_eq!(failed["outcome"], "build-failed");
    assert_has(
        &alert().unwrap().body,
        &["failed after the merges", "build (cuda)"],
    );

    assert_eq!(night(&world, server, |_| ())["outcome"], "no-release");
    assert_has(&alert().unwrap().title, &["no release came"]);

    // Someone starts it again before the next night.
    let predicted = status(server)["lists"][0]["forecast"]["release"].clone();
    world
        .fork
        .list_release(predicted.as_str().unwrap(), Some(1));
    server.tick(&world.github);
    assert!(alert().is_none());
    let summary = "3 of the last 5 nights as predicted; 1 wrong prediction; \
                   1 build failed after the merges";
    assert_eq!(status(server)["record"]["summary"], summary);
    assert_has(&read(server, PAGE), &[summary]);
}

#[test]
fn a_night_that_has_started_stays_on_the_page_until_it_is_scored() {
    let world = Fixture::new();
    world.schedule_nightly(23 * 60);
    let server = &mut start(&world);
    let predicted = status(server)["lists"][0]["forecast"]["release"].clone();
    server.pass_night(&world);
    server.tick(&world.github);
    assert_eq!(
        status(server)["under_way"]["forecast"]["release"],
        predicted
    );
    assert_has(&read(server, PAGE), &["has no result yet"]);

    world
        .fork
        .list_release(predicted.as_str().unwrap(), Some(0));
    server.tick(&world.github);
    assert_eq!(status(server)["under_way"], Value::Null);
}

#[test]
fn a_nightly_that_starts_hours_late_is_scored_by_the_tag_that_had_aged_by_then() {
    let world = Fixture::new();
    world.schedule_nightly(30);
    world.fork.list_release("b1-mix-0000000", Some(40));
    let server = &mut start(&world);
    let score = night(&world, server, |name| {
        world.fork.scheduled_run(NIGHTLY, 18, "success", Vec::new());
        world
            .fork
            .list_release(&name.replace("b2-", "b3-"), Some(17));
    });
    assert_eq!(score["outcome"], "as-predicted");
    assert_has(score["published"].as_str().unwrap(), &["b3-mix-"]);
}

#[test]
fn a_fork_that_names_its_releases_in_its_own_way_is_scored_by_its_run() {
    let world = Fixture::new();
    world.schedule_nightly(30);
    let server = &mut start(&world);
    let score = night(&world, server, |_| {
        world.fork.scheduled_run(NIGHTLY, 23, "success", Vec::new());
        world.fork.list_release("nightly-2", Some(22));
    });
    assert_eq!(score["outcome"], "as-predicted");
    assert!(world.fork.issues().is_empty());
}
