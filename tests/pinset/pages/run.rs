//! What a run's page says once the world has moved on, and of the less usual results.

use serde_json::Value;

use super::{assert_has, fetch, read, run_page, start};
use crate::support::{FORK, Fixture, Oid, SET, numbered_lines, pin_file};

#[test]
fn a_superseded_page_says_so_links_on_and_its_command_still_works() {
    let world = Fixture::new();
    let pr = world.propose("add", &[&world.alpha, &world.clashing]);
    let server = start(&world);
    let old = run_page(&world, pr.head);
    assert!(!read(&server, &old).contains("uperseded"));
    assert_eq!(fetch(&server, &format!("{old}/")), fetch(&server, &old));

    let head = world
        .fork
        .commit("add", "Mend", &[(SET, &pin_file(&[&world.alpha]))]);
    server.settle(&world.github);
    let new = run_page(&world, head);
    for page in [old.clone(), format!("{old}/cells/1/1")] {
        let links = [
            new.rsplit('/').next().unwrap(),
            &format!("{FORK}/pull/{}", pr.number),
        ];
        assert_has(&fetch(&server, &page), &links);
        assert_has(&read(&server, &page), &["Superseded", "has a newer commit"]);
    }

    let page = read(&server, &format!("{old}/cells/1/1")).replace("&#39;", "'");
    let (_, command) = page.split_once("pinset mix").unwrap();
    let (command, _) = command.split_once("../pinset-conflict").unwrap();
    let (pinset, flags) = (world.github.pinset(), shlex::split(command).unwrap());
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    pinset.run(&[&["mix"], &flags[..], &["conflict"]].concat());
    let file = std::fs::read_to_string(pinset.home().join("conflict/src/c.c")).unwrap();
    assert_has(&file, &["<<<<<<<", "int c20 = 20;"]);

    world.fork.close_pull(pr.number);
    server.settle(&world.github);
    assert_has(&read(&server, &new), &["Superseded", "closed or merged"]);
}

#[test]
fn a_cell_is_not_green_for_a_finding_or_a_skipped_pin_and_shows_hunks_whole() {
    let world = Fixture::new();
    let config = "[checks.duplicate_key]\npaths = ['*.py']\n";
    world
        .fork
        .commit("master", "Configure", &[(".github/pinset.toml", config)]);
    let pin = |branch: &str, path: &str, text: &str| {
        let change = world.fork.branch_off(branch, world.upstream.rev("b1"));
        change.write(path, text).commit(branch);
        world.fork.open_pull(branch, "master")
    };
    let doubled = pin("doubled", "names.py", "NAMES = {'a': 1, 'a': 2}\n");
    let long = format!(
        "{}// {} end\n",
        numbered_lines("n", 80),
        "wide ".repeat(400)
    );
    let rewriting = pin("rewriting", "src/c.c", &long);
    world.upstream.close_pull(world.gamma.number);
    let optional = serde_json::json!({"url": world.gamma.url(), "required": false});
    let set = serde_json::json!({"prs": [doubled.url(), optional, rewriting.url()]});
    let head = world
        .fork
        .commit("master", "Change the set", &[(SET, &set.to_string())]);
    let server = start(&world);
    let page = run_page(&world, head);

    let label = format!("#{} on b3: fails a check", doubled.number);
    assert_has(&fetch(&server, &page), &[&label]);
    for (pin, word) in [(0, "Failed"), (1, "Skipped")] {
        let cell = read(&server, &format!("{page}/cells/1/{pin}"));
        assert!(cell.contains(word) && !cell.contains("Passed"), "{cell}");
    }

    let cell = format!("{page}/cells/1/2");
    assert_eq!(read(&server, &cell).matches(long.trim_end()).count(), 2);
    assert_has(&fetch(&server, &cell), &["<mark>long</mark> c20;"]);
    let report = fetch(&server, &format!("{page}/report.json"));
    let report: Value = serde_json::from_str(&report).unwrap();
    let conflict = &report["tags"][1]["pins"][2]["conflicts"][0];
    assert_eq!(conflict["hunks"][0]["theirs"], long);
}

#[test]
fn a_commit_that_cannot_be_fetched_has_a_page() {
    let world = Fixture::new();
    let lost = world.gamma.at("1".repeat(40).parse::<Oid>().unwrap());
    let pr = world.propose("add", &[&world.alpha, &lost]);
    let server = start(&world);

    let page = run_page(&world, pr.head);
    assert_has(&read(&server, &page), &["Failed", "1111111", "Next step"]);
    assert_eq!(server.get(&format!("{page}/cells/0/0")).0, 404);
    assert_eq!(super::status(&server)["pulls"][0]["verdict"], "failure");
}

#[test]
fn a_check_without_a_verdict_has_a_page() {
    let world = Fixture::new();
    let rules = "[nightly]\nextra_checks = [['no-such-linter']]\n";
    world
        .fork
        .commit("master", "Lint", &[(".github/pinset.toml", rules)]);
    let pr = world.propose("add", &[&world.alpha]);
    let server = start(&world);
    let page = read(&server, &run_page(&world, pr.head));
    assert_has(&page, &["No verdict", "no-such-linter", "Next step"]);
    assert_eq!(super::status(&server)["pulls"][0]["verdict"], "trouble");
}
