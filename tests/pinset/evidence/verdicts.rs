//! Each row of the table of conclusions in `docs/verdict.md`.

use super::{CONFIG, checked, comment, pin_editing, set_on_master};
use crate::support::github::CheckRun;
use crate::support::{Fixture, Pr, SET, UPSTREAM, pin_file};

#[track_caller]
fn concludes(world: &Fixture, pr: &Pr, conclusion: &str, title: &str) -> CheckRun {
    let (_server, check) = checked(world, pr);
    let got = (check.conclusion.as_deref(), &*check.title);
    assert_eq!(got, (Some(conclusion), title), "{}", check.summary);
    check
}

/// The file, line and level of each annotation.
fn annotated(check: &CheckRun) -> Vec<String> {
    let place = |note: &serde_json::Value| {
        let [path, level] = ["path", "annotation_level"].map(|key| note[key].as_str().unwrap());
        format!("{path}:{} {level}", note["start_line"])
    };
    check.annotations.iter().map(place).collect()
}

/// Master pins two pull requests that upstream has broken. Returns them, and the first mended.
fn two_broken_pins(world: &Fixture) -> [Pr; 3] {
    let early = pin_editing(
        world,
        "early",
        "b1",
        ["src/a.c", "int a25;", "int a25 = 25;"],
    );
    set_on_master(world, &[&early, &world.clashing]);
    let merged = world.fork.on("early").merge(world.upstream.rev("b2"));
    let text = world.upstream.read("b2", "src/a.c").unwrap();
    let mended = merged
        .write("src/a.c", text.replace("long a25;", "long a25 = 25;"))
        .commit("Merge b2");
    [early.clone(), world.clashing.clone(), early.at(mended)]
}

#[test]
fn a_pr_that_leaves_the_set_alone_passes_without_a_comment() {
    let world = Fixture::new();
    world
        .fork
        .commit("master", "Break the set", &[(SET, "not JSON")]);
    world
        .fork
        .commit("docs", "Reword", &[("README.md", "A fork.\n")]);
    let pr = world.fork.open_pull("docs", "master");
    concludes(&world, &pr, "success", "The pin set is not touched");
    assert!(world.fork.bot_comments(pr.number).is_empty());
}

#[test]
fn a_set_that_merges_on_every_tag_passes() {
    let world = Fixture::new();
    let pr = world.propose("add", &[&world.alpha, &world.beta, &world.gamma]);
    let check = concludes(
        &world,
        &pr,
        "success",
        "All 3 pins merge intact on b2 and b3",
    );
    assert!(check.annotations.is_empty());
}

#[test]
fn mending_one_of_two_broken_pins_is_neutral() {
    let world = Fixture::new();
    let [_, clashing, mended] = two_broken_pins(&world);
    let pr = world.propose("mend", &[&mended, &clashing]);
    let (_server, check) = checked(&world, &pr);
    assert_eq!(check.conclusion.as_deref(), Some("neutral"));
    assert_eq!(
        check.title,
        "Only inherited failures: upstream#3 is refused on b3"
    );
    assert_eq!(annotated(&check), [format!("{SET}:4 warning")]);
    assert!(comment(&world, &pr).contains("Fixed: `#2` (refused)."));
}

#[test]
fn the_targets_policy_can_block_on_inherited_failures() {
    let world = Fixture::new();
    let block = "[policy]\ninherited = \"block\"\n";
    world.fork.commit("master", "Block", &[(CONFIG, block)]);
    let [_, clashing, mended] = two_broken_pins(&world);
    let pr = world.propose("mend", &[&mended, &clashing]);
    let title = "Mends the aged tag, and fails only after it: upstream#3 is refused on b3";
    concludes(&world, &pr, "neutral", title);

    set_on_master(&world, &[&mended, &clashing]);
    let pr = world.propose("add", &[&mended, &clashing, &world.gamma]);
    let title = "Inherited, and blocked by policy: upstream#3 is refused on b3";
    concludes(&world, &pr, "failure", title);
}

#[test]
fn a_failure_after_the_aged_tag_is_neutral_only_by_the_targets_policy() {
    let aged = "[policy]\ntags = \"aged\"\n";
    for (branch, conclusion, title) in [
        (
            "master",
            "neutral",
            "Fails only after the aged tag: upstream#3 is refused on b3",
        ),
        ("add", "failure", "upstream#3 is refused on b3"),
    ] {
        let world = Fixture::new();
        world.fork.commit(branch, "Only warn", &[(CONFIG, aged)]);
        let pr = world.propose("add", &[&world.alpha, &world.clashing]);
        concludes(&world, &pr, conclusion, title);
    }
}

#[test]
fn a_new_failure_cannot_hide_behind_an_old_one() {
    let world = Fixture::new();
    set_on_master(&world, &[&world.clashing]);
    let early = pin_editing(
        &world,
        "early",
        "b1",
        ["src/a.c", "int a25;", "int a25 = 25;"],
    );
    let pr = world.propose("add", &[&world.clashing, &early]);
    let check = concludes(&world, &pr, "failure", "#2 is refused on b2 and b3");
    let expected = [format!("{SET}:4 failure"), format!("{SET}:3 warning")];
    assert_eq!(annotated(&check), expected);
}

#[test]
fn a_collision_with_a_pin_that_is_left_out_fails() {
    let world = Fixture::new();
    world
        .fork
        .branch_off("old", world.upstream.rev("b1"))
        .replace("src/a.c", "int a25;", "int a25 = 25;")
        .replace("src/b.c", "int b15;", "int b15 = 1;")
        .commit("Add old");
    let old = world.fork.open_pull("old", "master");
    set_on_master(&world, &[&old]);
    let new = pin_editing(&world, "new", "b1", ["src/b.c", "int b15;", "int b15 = 2;"]);
    let pr = world.propose("add", &[&old, &new]);
    concludes(&world, &pr, "failure", "#3 collides with #2 on b1");
}

#[test]
fn a_new_audit_error_fails_on_its_line() {
    let world = Fixture::new();
    let stranger = world.gamma.at(world.alpha.head);
    let pr = world.propose("add", &[&world.beta, &stranger]);
    let check = concludes(
        &world,
        &pr,
        "failure",
        "Audit error not-in-pr on upstream#2",
    );
    assert_eq!(annotated(&check), [format!("{SET}:4 failure")]);
}

#[test]
fn a_set_that_is_gone_doubled_linked_or_in_conflict_fails() {
    let edits: [fn(&Fixture); 4] = [
        |world| _ = world.fork.on("edit").remove(SET).commit("Remove the set"),
        |world| {
            _ = world
                .fork
                .commit("edit", "Add a set", &[("pr-set.json", &pin_file(&[]))])
        },
        |world| {
            _ = world
                .fork
                .on("edit")
                .symlink(SET, "../README.md")
                .commit("Link the set")
        },
        |world| {
            world
                .fork
                .commit("edit", "Swap", &[(SET, &pin_file(&[&world.gamma]))]);
            set_on_master(world, &[&world.clashing]);
        },
    ];
    for edit in edits {
        let world = Fixture::new();
        edit(&world);
        let (_server, check) = checked(&world, &world.fork.open_pull("edit", "master"));
        assert_eq!(
            check.conclusion.as_deref(),
            Some("failure"),
            "{}",
            check.summary
        );
        assert!(check.title.starts_with("Cannot use "), "{}", check.title);
    }
}

#[test]
fn an_unreadable_pin_file_or_configuration_fails_on_its_line() {
    for (path, text) in [
        (SET, "{\n  \"prs\": [oops]\n}\n"),
        (CONFIG, "[policy]\ninheritd = \"allow\"\n"),
    ] {
        let world = Fixture::new();
        world.fork.commit("edit", "Slip", &[(path, text)]);
        let pr = world.fork.open_pull("edit", "master");
        let check = concludes(&world, &pr, "failure", &format!("Cannot use {path}"));
        assert_eq!(annotated(&check), [format!("{path}:2 failure")]);
    }
}

#[test]
fn a_broken_target_does_not_block_its_own_repair() {
    let world = Fixture::new();
    world
        .fork
        .commit("master", "Break the set", &[(SET, "not JSON")]);
    let pr = world.propose("repair", &[&world.alpha]);
    concludes(
        &world,
        &pr,
        "success",
        "The one pin merges intact on b2 and b3",
    );
}

#[test]
fn pinsets_own_trouble_fails_and_says_so() {
    let world = Fixture::new();
    let releases = format!("GET /repos/{UPSTREAM}/releases");
    world
        .github
        .fail(&releases, usize::MAX, crate::support::Fault::Status(502));
    let pr = world.propose("add", &[&world.alpha, &world.gamma]);
    let title = "pinset could not finish; this is no verdict on the change";
    let check = concludes(&world, &pr, "failure", title);
    assert!(!check.actions.is_empty(), "no button to run it again");
}
