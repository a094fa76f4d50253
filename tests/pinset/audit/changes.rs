//! What a change does to each pin.

use serde_json::{Value, json};

use super::{Audit, open, optional, propose_entries, pull_on};
use crate::support::{Fixture, SET, pin_file};

fn changes(audit: Audit) -> Vec<Value> {
    audit.0["changes"].as_array().unwrap().clone()
}

fn size(files: usize, added: usize, removed: usize) -> Value {
    json!({"files": files, "added": added, "removed": removed})
}

#[test]
fn each_kind_of_edit_is_named() {
    let world = Fixture::new();
    let (alpha, beta, gamma) = (&world.alpha, &world.beta, &world.gamma);
    let set = pin_file(&[alpha, beta, gamma, &world.clashing]);
    world.fork.commit("master", "Pin more", &[(SET, &set)]);
    let delta = pull_on(&world, "delta", "b1");
    let entries = [
        optional(beta),
        gamma.url().into(),
        alpha.url().into(),
        delta.url().into(),
    ];
    let changes = changes(Audit::of_pull(
        &world,
        &propose_entries(&world, "edit", &entries),
    ));
    let kinds: Vec<_> = changes
        .iter()
        .map(|change| json!([change["pin"], change["kinds"]]))
        .collect();
    assert_eq!(
        kinds,
        [
            json!(["downstream#1", ["made-optional"]]),
            json!(["upstream#1", ["moved"]]),
            json!(["upstream#4", ["added"]]),
            json!(["upstream#3", ["dropped"]]),
        ]
    );
    assert_eq!(changes[3]["before"]["size"], size(1, 1, 1));
}

#[test]
fn a_pins_own_size_leaves_out_its_parents_and_upstreams_later_commits() {
    let world = Fixture::new();
    let child = pull_on(&world, "child", world.alpha.head);
    world.contributor.merge("child", world.gamma.head);
    let child = child.at(world.contributor.merge("child", "b3"));
    let stacked = changes(Audit::of_set(&world, &[&world.alpha, &world.gamma, &child]));
    assert_eq!(stacked[1]["after"]["size"], size(1, 1, 0));
    assert_eq!(
        stacked[1]["after"]["stacked_on"],
        json!(["upstream#1", "upstream#2"])
    );

    let alone = changes(Audit::of_set(&world, &[&child]));
    assert_eq!(alone[0]["after"]["size"], size(4, 12, 1));
}

#[test]
fn a_repin_shows_the_files_and_lines_that_it_gained_and_lost() {
    let world = Fixture::new();
    let old = "int stays_in_place;\nint moves_elsewhere;\nint is_realigned = 1;\n\
               int upstream_takes_it;\nint is_forgotten;\n// A comment is not owed.\n";
    let files = [
        ("src/work.c", old),
        ("src/gone.c", "int goes_with_its_file;\n"),
    ];
    world.contributor.commit("work", "Add the work", &files);
    let pin = open(&world, "work");
    world
        .fork
        .commit("master", "Pin it", &[(SET, &pin_file(&[&pin]))]);

    let taken = [("src/work.c", "int upstream_takes_it;\n")];
    world
        .upstream
        .release("b4", world.upstream.commit("master", "Take one", &taken), 0);
    world.upstream.pass_hours(7);
    let redone = world
        .contributor
        .branch_off("work", "b2")
        .write(
            "src/work.c",
            "int stays_in_place;\nint is_realigned   = 1;\n",
        )
        .write("src/new.c", "int moves_elsewhere;\n")
        .commit("Redo the work");

    let [change] = &changes(Audit::of_set(&world, &[&pin.at(redone)]))[..] else {
        panic!("expected one change");
    };
    assert_eq!(change["kinds"], json!(["repinned"]));
    assert_eq!(change["before"]["size"], size(2, 7, 0));
    assert_eq!(change["after"]["size"], size(2, 3, 0));
    assert_eq!(change["files_joined"], json!(["src/new.c"]));
    assert_eq!(change["files_left"], json!(["src/gone.c"]));
    assert_eq!(
        change["lost_lines"],
        json!([
            {"path": "src/gone.c", "lines": ["int goes_with_its_file;"]},
            {"path": "src/work.c", "lines": ["int is_forgotten;"]},
        ])
    );
}

#[test]
fn a_parent_that_conflicts_with_upstream_is_still_left_out_of_the_size() {
    let world = Fixture::new();
    let files = [("src/parent.c", "int parent_is_here;\n")];
    let parent = world
        .clashing
        .at(world.contributor.commit("clashing", "More", &files));
    let child = pull_on(&world, "child", parent.head);
    let settled = world
        .upstream
        .read("b3", "src/c.c")
        .unwrap()
        .replace("c20;", "c20 = 20;");
    let merge = world.contributor.on("child").merge("b3");
    let child = child.at(merge.write("src/c.c", settled).commit("Merge b3"));
    let changes = changes(Audit::of_set(&world, &[&parent, &child]));
    assert_eq!(changes[1]["after"]["size"], size(2, 2, 0));
    assert_eq!(changes[1]["after"]["stacked_on"], json!(["upstream#3"]));
}

#[test]
fn recutting_a_fork_based_pin_does_not_lose_the_forks_own_files() {
    let world = Fixture::new();
    let work = ("src/delta.c", "int delta_is_here;\n");
    world.fork.commit("delta", "Add delta", &[work]);
    let pin = world.fork.open_pull("delta", "master");
    world
        .fork
        .commit("master", "Pin it", &[(SET, &pin_file(&[&pin]))]);
    let recut = world.fork.branch_off("delta", "b1").write(work.0, work.1);
    let changes = changes(Audit::of_set(&world, &[&pin.at(recut.commit("Recut"))]));
    assert_eq!(changes[0]["files_left"], json!([SET]));
    assert_eq!(changes[0]["lost_lines"], json!([]));
}

#[test]
fn a_pin_dropped_in_favour_of_one_stacked_on_it_shows_what_that_one_lacks() {
    let world = Fixture::new();
    let pull = |branch: &str, start: &str, text: &str| {
        let edit = world.contributor.branch_off(branch, start);
        edit.write("src/work.c", text).commit("Work");
        open(&world, branch)
    };
    let parent = pull("parent", "b1", "int stays_in_place;\nint is_forgotten;\n");
    let child = pull("child", "parent", "int stays_in_place;\n");
    let pins = pin_file(&[&parent, &child]);
    world.fork.commit("master", "Pin both", &[(SET, &pins)]);
    let [change] = &changes(Audit::of_set(&world, &[&child]))[..] else {
        panic!("expected one change");
    };
    assert_eq!(change["kinds"], json!(["dropped"]));
    assert_eq!(
        change["lost_lines"],
        json!([{"path": "src/work.c", "lines": ["int is_forgotten;"]}])
    );
}
