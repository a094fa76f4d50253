//! The run page.

use std::process::Command;

use serde_json::{Value, json};

use super::{checked, set_on_master};
use crate::support::server::{PUBLIC_URL, Server};
use crate::support::{FORK, Fixture, Pr, node_modules, numbered_lines};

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
fn a_page_tells_nothing_without_its_address_and_gives_no_other_away() {
    let world = Fixture::new();
    world.fork.make_private();
    let first = world.propose("first", &[&world.alpha, &world.gamma]);
    let (server, _) = checked(&world, &first);
    let second = world.propose("second", &[&world.alpha, &world.clashing]);
    server.settle(&world.github);
    let page = page_of(&world, &second);
    let id = page.rsplit('/').next().unwrap();
    assert!(id.len() >= 32, "{id}");

    let unknown = server.get(&format!("/runs/{}", "0".repeat(id.len())));
    assert_eq!(unknown.0, 404);
    assert!(!unknown.1.contains(FORK));
    let near_misses = [&page[..page.len() - 1], "/runs/1", "/runs/%25", "/runs/%00"];
    let past_the_end =
        ["cells/9/0", "cells/0/9", "cells/x/-1", "logs/0"].map(|tail| format!("{page}/{tail}"));
    for link in near_misses
        .into_iter()
        .chain(past_the_end.iter().map(String::as_str))
    {
        assert_eq!(server.get(link), unknown, "{link}");
    }

    let any_id = regex::Regex::new(&format!(r"\b[0-9a-f]{{{}}}\b", id.len())).unwrap();
    for link in [page.clone(), format!("{page}/cells/0/0")] {
        let html = fetch(&server, &link);
        assert!(any_id.find_iter(&html).all(|found| found.as_str() == id));
    }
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

/// 43 pins on 16 tags. Upstream breaks three of the pins along the way, one of them in a file whose
/// name and text are markup.
fn large_world() -> (Fixture, Vec<Pr>) {
    const MARKUP: &str = "<img src=x onerror=alert(1)>";
    let world = Fixture::new();
    let odd_file = format!("src/{MARKUP}.c");
    let start =
        (world.upstream).commit("master", "Add a file (#103)", &[(&odd_file, "int odd;\n")]);
    world.upstream.release("b4", start, 0);
    world.upstream.pass_hours(7);

    world.upstream.next_number(25_700);
    let pins = (0..43).map(|index| {
        let name = format!("model{index}");
        let mut change = (world.upstream.branch_off(&name, start))
            .write(&format!("src/{name}.c"), numbered_lines(&name, 5));
        change = match index {
            3 | 20 => change.replace(
                "src/a.c",
                "int a30;\n",
                &format!("int a30;\nint register_{name};\n"),
            ),
            7 => change.replace("src/b.c", "int b10;", "int b10 = 7;"),
            30 => change.replace("src/b.c", "int b20;", "int b20 = 30;"),
            42 => change.write(
                &odd_file,
                format!("</pre><script>alert(1)</script>{MARKUP}\n"),
            ),
            _ => change,
        };
        change.commit(&format!("Add {name}"));
        world.upstream.open_pull(&name, "master")
    });
    let pins: Vec<_> = pins.collect();

    for build in 11_701..=11_715 {
        let change = world.upstream.on("master");
        let change = match build {
            11_705 => change.write(&odd_file, "long odd;\n"),
            11_709 => change.replace("src/b.c", "int b10;", "long b10;"),
            11_714 => change.replace("src/b.c", "int b20;", "long b20;"),
            _ => change.write("README.md", format!("Build {build}.\n")),
        };
        let commit = change.commit(&format!("Widen {MARKUP} (#{build})"));
        world.upstream.release(&format!("b{build}"), commit, 1);
    }
    (world, pins)
}

#[test]
#[ignore = "needs Chromium and playwright-core"]
fn forty_three_pins_by_sixteen_tags_read_well_in_a_browser() {
    let (world, pins) = large_world();
    let pins: Vec<_> = pins.iter().collect();
    set_on_master(&world, &pins[..42]);
    let server = Server::start(&world.github);
    let pr = world.propose("add", &pins);
    server.settle(&world.github);

    let path = std::env::var_os("PATH").unwrap();
    let mut places = std::env::split_paths(&path).map(|dir| dir.join("chromium"));
    let browser = Command::new("node")
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/pinset/evidence/pages.js"
        ))
        .arg(
            places
                .find(|file| file.exists())
                .expect("chromium is not on PATH"),
        )
        .arg(page_of(&world, &pr).replace(PUBLIC_URL, &server.url))
        .args(std::env::var_os("PINSET_TEST_SCREENSHOTS"))
        .env("NODE_PATH", node_modules())
        .output()
        .unwrap();
    assert!(
        browser.status.success(),
        "{}",
        String::from_utf8_lossy(&browser.stderr)
    );

    let seen: Vec<Value> = serde_json::from_slice(&browser.stdout).unwrap();
    assert_eq!(seen.len(), 4);
    for view in &seen {
        assert_eq!(view["cells"], 43 * 16, "{view}");
        assert_eq!(
            view["signs"],
            json!({"clean": ["✓"], "additive": ["+"], "refused": ["×"]})
        );
        assert_eq!(view["allTagsInSight"], true, "{view}");
        assert_eq!(view["pageScrollsSideways"], json!([false, false]), "{view}");
        assert_eq!(view["pinStaysInSight"], true, "{view}");
        assert_eq!(view["darkBackground"], view["scheme"] == "dark", "{view}");
        assert!(view["lowestContrast"].as_f64().unwrap() >= 4.5, "{view}");
        assert!(
            view["hunk"]
                .as_str()
                .unwrap()
                .contains("</pre><script>alert(1)</script>")
        );
        assert_eq!(view["foreignElements"], json!([0, 0]), "{view}");
        assert_eq!(view["download"], "pinset-report.json");
        assert_eq!(view["complaints"], json!([]), "{view}");
    }
}
