//! A private repository's page.

use sha2::{Digest, Sha256};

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

    assert_eq!(server.get(&public_run).0, 404);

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

/// Every route of the pages but the home page, as the source lists them, for the run at `link`.
fn every_address(link: &str) -> Vec<String> {
    let source = include_str!("../../../src/server/pages/mod.rs");
    let id = link.rsplit('/').next().unwrap();
    let routes = regex::Regex::new(r#"\.route\("(/[^"]+)""#).unwrap();
    let index = regex::Regex::new(r"\{\w+\}").unwrap();
    let fill = |route: regex::Captures| {
        let path = route[1].replace("{owner}/{repo}", FORK).replace("{id}", id);
        index.replace_all(&path, "0").into_owned()
    };
    routes.captures_iter(source).map(fill).collect()
}

#[test]
fn every_route_closes_and_every_check_gets_the_key() {
    let world = Fixture::new();
    let server = start(&world);
    let pr = world.propose("add", &[&world.alpha, &world.gamma]);
    server.settle(&world.github);
    let earlier = world.fork.rev("master");
    set_on_master(&world, &[&world.beta]);
    server.settle(&world.github);
    let mut addresses = every_address(&run_page(&world, earlier));
    // Nothing was built, so there is no log. The tests of builds look at that route.
    addresses.retain(|address| !address.contains("/logs/"));
    assert!(addresses.len() >= 6);
    addresses
        .iter()
        .for_each(|address| drop(fetch(&server, address)));

    world.fork.set_private(true);
    server.settle(&world.github);
    let secret = link(&world);
    let query = &secret[secret.find('?').unwrap()..];
    let own_link =
        regex::Regex::new(r#"href="([^":]*(?:runs/|repos/|/cells/|\.json|\.svg)[^"]*)""#).unwrap();
    for address in addresses {
        assert_eq!(server.get(&address), server.get("/runs/0"), "{address}");
        let page = fetch(&server, &format!("{address}{query}"));
        for link in own_link.captures_iter(&page) {
            assert!(link[1].ends_with(query), "{} in {address}", &link[1]);
        }
    }
    for check in world
        .fork
        .checks()
        .into_iter()
        .filter_map(|check| check.details_url)
    {
        fetch(&server, &check);
    }
    assert!(
        world
            .fork
            .concluded(pr.head, "pinset verify")
            .details_url
            .is_some()
    );
    assert_has(&world.fork.bot_comments(pr.number)[0].body, &[query]);
    assert_has(
        &fetch(&server, &run_page(&world, earlier)),
        &["Next nightly", "See the current run"],
    );
}

#[test]
fn a_renamed_repositorys_old_address_leads_to_its_page_only_for_those_who_may_see_it() {
    let world = Fixture::new();
    let server = start(&world);
    world.fork.set_private(true);
    server.settle(&world.github);
    let secret = link(&world);
    // What the server stores when GitHub answers with another name.
    let renamed = "downstream/motor";
    let rename = "UPDATE records SET value = replace(value, $1, $2) WHERE kind = 'listing'";
    server.sql(rename, &[FORK, renamed]);
    let address = "INSERT INTO records SELECT installation, repo, kind, $1, updated_at, bulk, value \
                   FROM records WHERE kind = 'address'";
    server.sql(address, &[&hex::encode(Sha256::digest(renamed))]);

    assert_has(&read(&server, &secret), &[renamed]);
    assert_has(
        &fetch(&server, &secret.replace('?', "/badge.svg?")),
        &["merges"],
    );
    assert_hidden(&server, "");
}
