//! What a poll costs, and what is not polled at all.

use super::World;
use crate::support::server::Server;
use crate::support::{Fixture, Pr, SET, pin_file};

fn reads_of_a_poll(world: &mut World) -> usize {
    world.github.take_requests();
    world.tick();
    let requests = world.github.take_requests();
    requests
        .iter()
        .filter(|request| !request.is_write())
        .count()
}

#[test]
fn upstream_is_read_once_for_all_targets() {
    let fixture = Fixture::new();
    let pin = |n: usize| {
        let (branch, path) = (format!("pin{n}"), format!("src/pin{n}.c"));
        fixture
            .contributor
            .commit(&branch, &branch, &[(&path, &format!("int pin{n};\n"))]);
        fixture
            .upstream
            .open_pull_from(&fixture.contributor, &branch, "master")
    };
    let pins: Vec<Pr> = (0..44).map(pin).collect();
    let pins: Vec<_> = pins.iter().collect();
    fixture
        .fork
        .commit("master", "Pin 43", &[(SET, &pin_file(&pins[..43]))]);
    let pulls = ["one", "two", "three"].map(|branch| fixture.propose(branch, &pins));
    fixture.upstream.make_popular();
    fixture.github.take_events();
    let server = Server::start(&fixture.github);
    let mut world = World { server, fixture };

    for pr in &pulls {
        assert_eq!(world.verdict(pr.head), "success");
    }
    let first = world.github.count("GET /");
    assert!(first <= 250, "{first}");
    let idle = reads_of_a_poll(&mut world);
    assert!((44..=70).contains(&idle), "{idle}");

    world.propose("four", &pins);
    world.settle();
    let with_a_fifth = reads_of_a_poll(&mut world);
    assert!(with_a_fifth < idle + 10, "{with_a_fifth}");
}

/// The fixture's fork, with its set removed before pinset first sees it.
fn without_a_set() -> World {
    let fixture = Fixture::new();
    let change = fixture.fork.on("master").remove(SET);
    change.commit("Remove the set");
    fixture.github.take_events();
    let server = Server::start(&fixture.github);
    World { server, fixture }
}

fn has_fetched(world: &World) -> bool {
    let files = super::recovery::files(&world.server.data_dir().join("repos"));
    files
        .iter()
        .any(|path| path.to_str().unwrap().contains("/objects/"))
}

#[test]
fn a_repository_without_a_set_is_neither_cloned_nor_polled() {
    let mut world = without_a_set();
    let notes = world.unrelated("notes");
    world.settle();
    assert_eq!(world.verdict(notes.head), "success");
    world.tick();
    world.github.take_requests();
    world.tick();
    assert_eq!(world.github.count("GET /repos/"), 0);
    assert!(!has_fetched(&world));

    // Its webhook is lost, and the push shows in the listing of repositories.
    let first = world.failing("first-set");
    world.github.take_events();
    world.tick();
    assert!(world.evidence(&first).body.contains("src/c.c"));
    assert!(has_fetched(&world));
}

#[test]
fn a_tree_too_large_to_list_may_hold_a_set() {
    let world = without_a_set();
    world.fork.truncate_trees();
    let first = world.failing("first-set");
    world.settle();
    assert_eq!(world.verdict(first.head), "failure");
}
