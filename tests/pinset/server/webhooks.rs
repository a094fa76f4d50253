//! `POST /webhook`.

use serde_json::{Value, json};

use super::World;
use crate::support::Event;

#[test]
fn only_a_signature_of_the_exact_body_is_accepted() {
    let world = World::new();
    let pr = world.unrelated("notes");
    let event = world.github.take_events().pop().unwrap();
    let url = world.server.webhook();
    let good = event.signature(crate::support::github::WEBHOOK_SECRET);
    let altered = Event {
        body: format!("{} ", event.body),
        ..event.clone()
    };
    assert_eq!(altered.send_signed(&url, &good), 401);
    for bad in [
        &event.signature("another secret"),
        "",
        "sha256=",
        &good[..39],
    ] {
        assert_eq!(event.send_signed(&url, bad), 401, "{bad}");
    }
    world.settle();
    assert!(world.github.requests().is_empty());

    assert_eq!(event.send_signed(&url, &good), 202);
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
    let concluded = world.server.logged("concluded").pop().unwrap();
    assert_eq!(concluded["span"]["delivery"], event.guid);
}

#[test]
fn a_large_payload_is_taken_and_an_unknown_event_ignored() {
    let world = World::new();
    let pr = world.unrelated("notes");
    let event = world.github.take_events().pop().unwrap();
    let mut payload: Value = serde_json::from_str(&event.body).unwrap();
    assert_eq!(world.github.send(&Event::new("sponsorship", &payload)), 200);
    payload["new_field"] = json!("x".repeat(3 << 20));
    assert_eq!(world.github.send(&Event::new(&event.name, &payload)), 202);
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
}

#[test]
fn a_payload_that_does_not_parse_stalls_no_pull_request() {
    let world = World::new();
    let pr = world.unrelated("notes");
    let event = world.github.take_events().pop().unwrap();
    let mut payload: Value = serde_json::from_str(&event.body).unwrap();
    payload["pull_request"]["head"] = json!("a shape that nobody expected");
    assert_eq!(world.github.send(&Event::new(&event.name, &payload)), 400);
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
}

#[test]
fn repeated_and_reordered_deliveries_change_nothing() {
    let world = World::new();
    let pr = world.passing("topic");
    let head = world.push_set("topic", &[&world.alpha, &world.clashing]);
    let events = world.github.take_events();
    for _ in 0..2 {
        for event in events.iter().rev().chain(events.iter().rev()) {
            assert_eq!(world.github.send(event), 202);
        }
        world.settle();
    }
    assert_eq!(world.verdict(head), "failure");
    assert_eq!((world.runs_on(pr.head), world.runs_on(head)), (0, 1));
    assert_eq!(super::edits(&world.evidence(&pr)), 0);
}
