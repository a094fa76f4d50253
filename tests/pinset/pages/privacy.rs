//! A private repository's page.

use super::{PAGE, assert_has, fetch, read, run_page, set_on_master, start};
use crate::support::server::Server;
use crate::support::{FORK, Fixture};

/// The link to the repository's page in the default branch's check.
fn link(world: &Fixture) -> String {
    let check = world.fork.concluded(world.fork.rev("master"), "pinset");
    let (_, link) = check.summary.trim_end().rsplit_once('(').unwrap();
    link.trim_end_matches(')').into()
}

#[track_caller]
fn assert_hidden(server: &Server, query: &str) {
    for tail in ["", "/", "/status.json", "/badge.svg"] {
        let unknown = server.get(&format!("/repos/nobody/nothing{tail}{query}"));
        assert_eq!(unknown.0, 404);
        assert_eq!(
            server.get(&format!("{PAGE}{tail}{query}")),
            unknown,
            "{tail}"
        );
    }
    assert!(!fetch(server, "/").contains(FORK));
}

#[test]
fn once_it_turns_private_only_the_link_in_the_check_opens_it() {
    let world = Fixture::new();
    let mut server = start(&world);
    assert!(link(&world).ends_with(PAGE));
    let public_run = run_page(&world, world.fork.rev("master"));

    world.fork.set_private(true);
    server.settle(&world.github);
    let secret = link(&world);
    let (_, key) = secret.split_once("?key=").unwrap();
    assert!(key.len() >= 32 && !server.log().contains(key));
    for query in ["", "?key=", "?key=0", &format!("?key={}", &key[1..])] {
        assert_hidden(&server, query);
    }
    assert_has(&read(&server, &secret), &["merges on b2"]);
    assert_has(
        &fetch(&server, &secret),
        &[&format!("status.json?key={key}")],
    );
    fetch(&server, &format!("{PAGE}/badge.svg?key={key}"));

    // Anyone may have kept this address, so it must not lead to what came after.
    let head = set_on_master(&world, &[&world.alpha]);
    server.settle(&world.github);
    let (old, private_run) = (fetch(&server, &public_run), run_page(&world, head));
    assert_has(&old, &["Superseded"]);
    let private_id = private_run.rsplit('/').next().unwrap();
    for secret in [key, private_id, &head.to_string()[..7]] {
        assert!(!old.contains(secret), "{secret}");
    }

    world.fork.set_private(false);
    server.settle(&world.github);
    fetch(&server, PAGE);

    // Now the old key has been public. No webhook tells of this change, and a push finds it.
    world.fork.make_private();
    set_on_master(&world, &[&world.beta]);
    server.settle(&world.github);
    assert_hidden(&server, "");
    assert_hidden(&server, &format!("?key={key}"));
    let secret = link(&world);
    server.tick(&world.github);
    fetch(&server, &secret);
}
