//! What `pinset fix` must not let through, though git or the nightly's resolver would.

use super::fix::Morning;
use crate::support::{Fixture, numbered_lines};

/// The aged tag refuses a pin in `src/b.c`, and each side also puts a line into `src/kinds.h`.
fn with_kinds(upstream: [&str; 2], pin: [&str; 2]) -> (Fixture, Morning) {
    const KINDS: &str = "src/kinds.h";
    let world = Fixture::new();
    let lines = numbered_lines("kind", 20);
    let start = world
        .upstream
        .commit("master", "Add kinds", &[(KINDS, &lines)]);
    let with = |[after, line]: [&str; 2]| lines.replace(after, &format!("{after}\n{line}"));
    world
        .fork
        .branch_off("kinds", start)
        .write(KINDS, with(pin))
        .replace("src/b.c", "int b5;", "int b5 = 2;")
        .commit("Add a kind");
    world.pin(&[&world.fork.open_pull("kinds", "master")]);
    world
        .upstream
        .commit("master", "Add it too", &[(KINDS, &with(upstream))]);
    world.publish("b4", "int b5;", "long b5;");
    world.upstream.pass_hours(24);
    let morning = Morning::of(&world);
    (world, morning)
}

#[test]
fn a_file_that_the_proposer_would_leave_is_settled_as_the_nightly_does_and_checked() {
    let (_world, morning) = with_kinds(
        ["int kind5;", "int extra; // theirs"],
        ["int kind5;", "int extra; // ours"],
    );
    morning
        .open(&[])
        .expect(1)
        .says("src/kinds.h: it defines extra twice");
    let settled = "int extra; // ours\nint extra; // theirs\n";
    assert!(morning.file("src/kinds.h").contains(settled));
    morning
        .fix(&["--continue"])
        .expect(1)
        .says("Nothing was committed");
}

#[test]
fn a_definition_that_git_merges_twice_stops_the_commit() {
    let (_world, morning) = with_kinds(["int kind5;", "int extra;"], ["int kind15;", "int extra;"]);
    morning
        .open(&[])
        .expect(1)
        .says("src/kinds.h: it defines extra twice");
    morning.fix(&["--continue"]).expect(1);

    let once = morning.file("src/kinds.h").replacen("int extra;\n", "", 1);
    std::fs::write(morning.work_tree.join("src/kinds.h"), once).unwrap();
    morning
        .fix(&["--continue"])
        .expect(0)
        .says("The set merges on b4");
}
