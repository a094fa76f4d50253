//! The run page.

use serde_json::Value;

use super::{checked, set_on_master};
use crate::support::server::{PUBLIC_URL, Server};
use crate::support::{FORK, Fixture, Pr};

/// The link from a pull request's check.
fn page_of(world: &Fixture, pr: &Pr) -> String {
    world.fork.concluded(pr.head, "pinset").details_url.unwrap()
}

#[track_caller]
fn fetch(server: &Server, link: &str) -> String {
    let (status, body) = server.get(link);
    assert_eq!(status, 200, "{link}: {body}");
    body
}

#[test]
fn the_check_links_to_a_grid_its_cells_and_the_json() {
    let world = Fixture::new();
    let pr = world.propose("add", &[&world.alpha, &world.beta, &world.clashing]);
    let (server, _) = checked(&world, &pr);
    let page = page_of(&world, &pr);

    let html = fetch(&server, &page);
    assert_eq!(html.matches("/cells/").count(), 6);
    assert!(
        html.contains(r#"/cells/1/2" title="upstream#3 on b3: refused""#),
        "{html}"
    );

    let cell = fetch(&server, &format!("{page}/cells/1/2"));
    for proof in [
        "long c20;",
        "int c20 = 20;",
        "Widen c20",
        "once b3 has aged",
    ] {
        assert!(cell.contains(proof), "{proof} is not in {cell}");
    }
    assert!(fetch(&server, &format!("{page}/cells/0/0")).contains("Intact: "));

    let report: Value =
        serde_json::from_str(&fetch(&server, &format!("{page}/report.json"))).unwrap();
    assert_eq!(report["tags"][1]["pins"][2]["standing"], "new");
}

#[test]
fn a_private_page_tells_nothing_without_its_whole_address() {
    let world = Fixture::new();
    world.fork.make_private();
    let first = world.propose("first", &[&world.alpha, &world.gamma]);
    let (server, _) = checked(&world, &first);
    let second = world.propose("second", &[&world.alpha, &world.clashing]);
    server.settle(&world.github);
    let page = page_of(&world, &second);
    let (path, query) = page.split_at(page.find('?').unwrap());
    let id = path.rsplit('/').next().unwrap();
    assert!(id.len() >= 32, "{id}");

    let unknown = server.get(&format!("/runs/{}", "0".repeat(id.len())));
    assert_eq!(unknown.0, 404);
    assert!(!unknown.1.contains(FORK));
    let near_misses = [
        &page[..page.len() - 1],
        path,
        "/runs/1",
        "/runs/%25",
        "/runs/%00",
    ];
    let past_the_end = ["cells/9/0", "cells/0/9", "cells/x/-1", "logs/0"]
        .map(|tail| format!("{path}/{tail}{query}"));
    for link in near_misses
        .into_iter()
        .chain(past_the_end.iter().map(String::as_str))
    {
        assert_eq!(server.get(link), unknown, "{link}");
    }

    fetch(&server, &format!("{path}/cells/0/0{query}"));
    assert!(!server.log().contains(id));

    let agent = ureq::Agent::config_builder()
        .proxy(None)
        .build()
        .new_agent();
    let answer = agent
        .get(page.replace(PUBLIC_URL, &server.url))
        .call()
        .unwrap();
    let header = |name| answer.headers()[name].to_str().unwrap();
    assert_eq!(header("referrer-policy"), "no-referrer");
    assert_eq!(header("cache-control"), "no-store");
    let policy = header("content-security-policy");
    assert!(
        policy.starts_with("default-src 'none';") && !policy.contains("unsafe"),
        "{policy}"
    );
}

#[test]
fn a_pins_history_holds_the_branchs_runs_and_not_other_prs() {
    let world = Fixture::new();
    set_on_master(&world, &[&world.clashing]);
    let other = world.propose("other", &[&world.clashing, &world.gamma]);
    let (server, _) = checked(&world, &other);
    let pr = world.propose("add", &[&world.clashing, &world.alpha]);
    server.settle(&world.github);

    let cell = fetch(&server, &format!("{}/cells/0/0", page_of(&world, &pr)));
    let (_, history) = cell.split_once("Earlier runs").unwrap();
    assert!(history.contains(&format!("{FORK} master")) && history.contains("refused on b3"));
    assert!(
        !history.contains(&format!("{FORK} #{}", other.number)),
        "{history}"
    );
}
