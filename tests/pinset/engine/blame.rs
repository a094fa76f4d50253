//! What broke a pin, and what to do about it.

use serde_json::json;

use super::lab::{Lab, each, lines};
use crate::support::Oid;

fn edit(lab: &Lab, from: impl std::fmt::Display, file: &str, line: &str, text: &str) -> Oid {
    lab.pin(from, |change| change.replace(file, line, text))
}

#[test]
fn names_the_start_of_the_unbroken_run_for_each_file() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |change| {
        change
            .replace("a.c", "a_number_5;", "pin;")
            .replace("b.c", "b_number_5;", "pin;")
    });
    lab.release("b2", "Break (#20)", |change| {
        change.replace("a.c", "a_number_5;", "first;")
    });
    lab.release("b3", "Revert (#30)", |change| {
        change.replace("a.c", "first;", "a_number_5;")
    });
    let again = lab
        .repo
        .on("master")
        .replace("a.c", "a_number_5;", "again;")
        .commit("Break (#2) again (#40)");
    lab.release("b4", "Elsewhere (#41)", |change| {
        change.replace("a.c", "a_number_25;", "x;")
    });
    let other = lab.release("b5", "The other file", |change| {
        change.replace("b.c", "b_number_5;", "x;")
    });

    let report = lab.report(&[pin], &[]);
    let cause = &report["tags"][0]["pins"][0]["cause"];
    assert_eq!(cause["kind"], "base");
    assert_eq!(
        each(&cause["commits"], "sha"),
        json!([again.to_string(), other.to_string()])
    );
    assert_eq!(each(&cause["commits"], "files"), json!([["a.c"], ["b.c"]]));
    assert_eq!(each(&cause["commits"], "pr"), json!([40, null]));
    assert_eq!(each(&cause["commits"], "first_tag"), json!(["b4", "b5"]));
    assert_eq!(
        cause["next_step"],
        json!({ "action": "repin", "onto": "b5" })
    );
    assert_eq!(report["fallback_tag"], "b3");
}

#[test]
fn a_pin_broken_by_its_own_squash_is_to_be_dropped() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |change| change.write("new.c", lines("new", 4)));
    lab.release("b2", "Add new (#1)", |change| {
        change.write("new.c", lines("new", 1) + "reworked();\n")
    });
    let cause = &lab.on("b2", &[pin])["pins"][0]["cause"];
    assert_eq!(
        (
            &cause["commits"][0]["own_squash"],
            &cause["next_step"]["action"]
        ),
        (&json!(true), &json!("drop"))
    );
}

#[test]
fn names_the_pair_that_merges_alone_but_not_together() {
    let lab = Lab::new();
    let pins = [
        ("b.c", "b_number_5;", "bystander;"),
        ("a.c", "a_number_5;", "one;"),
        ("a.c", "a_number_5;", "two;"),
    ];
    let pins = pins.map(|(file, line, text)| edit(&lab, "b1", file, line, text));
    let cause = &lab.on("b1", &pins)["pins"][2]["cause"];
    assert_eq!(
        (&cause["kind"], &cause["pins"]),
        (&json!("pins"), &json!(["ggml-org#2"]))
    );
    assert_eq!(
        cause["next_step"],
        json!({ "action": "stack", "on": ["ggml-org#2"] })
    );
}

#[test]
fn names_a_minimal_group_and_an_order_that_merges() {
    let lab = Lab::new();
    let pins = [
        edit(&lab, "b1", "a.c", "a_number_2;", "top;"),
        edit(&lab, "b1", "b.c", "b_number_2;", "bystander;"),
        lab.pin("b1", |change| {
            change.write(".gitattributes", "a.c -merge\n")
        }),
        edit(&lab, "b1", "a.c", "a_number_29;", "bottom;"),
    ];
    let cause = &lab.on("b1", &pins)["pins"][3]["cause"];
    assert_eq!(
        (&cause["pins"], &cause["as_group"]),
        (&json!(["ggml-org#1", "ggml-org#3"]), &json!(true))
    );
    assert_eq!(
        cause["next_step"],
        json!({ "action": "reorder", "before": "ggml-org#1" })
    );
}

#[test]
fn files_refused_only_in_the_mix_are_traced_to_pins() {
    let lab = Lab::new();
    let earlier = edit(&lab, "b1", "b.c", "b_number_5;", "one;");
    let pin = lab.pin("b1", |change| {
        change
            .replace("a.c", "a_number_5;", "pin;")
            .replace("b.c", "b_number_5;", "two;")
    });
    lab.release("b2", "Break", |change| {
        change.replace("a.c", "a_number_5;", "x;")
    });
    let cause = &lab.on("b2", &[earlier, pin])["pins"][1]["cause"];
    assert_eq!(
        (&cause["kind"], &cause["pins"]),
        (&json!("base"), &json!(["ggml-org#1"]))
    );
    assert_eq!(each(&cause["commits"], "files"), json!([["a.c"]]));
}

#[test]
fn a_stacked_pin_follows_from_its_refused_parent() {
    let lab = Lab::new();
    let parent = edit(&lab, "b1", "a.c", "a_number_5;", "pin;");
    let child = edit(&lab, parent, "b.c", "b_number_5;", "child;");
    lab.release("b2", "Break", |change| {
        change.replace("a.c", "a_number_5;", "x;")
    });
    let cause = &lab.on("b2", &[parent, child])["pins"][1]["cause"];
    assert_eq!(
        (&cause["follows"], &cause["next_step"]["action"]),
        (&json!(["ggml-org#1"]), &json!("mend-first"))
    );
}

#[test]
fn the_verdict_stands_when_the_budget_runs_out() {
    let lab = Lab::new();
    let pin = edit(&lab, "b1", "a.c", "a_number_5;", "pin;");
    lab.release("b2", "Break", |change| {
        change.replace("a.c", "a_number_5;", "x;")
    });
    assert!(lab.report(&[pin], &["--no-blame"])["tags"][0]["pins"][0]["cause"].is_null());

    lab.repo
        .write(".github/pinset.toml", "[blame]\nbudget = \"0s\"\n");
    let report = lab.report(&[pin], &[]);
    assert_eq!(
        (
            &report["ok"],
            &report["tags"][0]["pins"][0]["cause"]["untraced"]
        ),
        (&json!(false), &json!(["a.c"]))
    );
    assert!(
        report["not_covered"]
            .to_string()
            .contains("ran out of time")
    );
}

#[test]
fn a_new_pin_cannot_hide_a_collision_behind_a_refused_one() {
    let lab = Lab::new();
    let broken = lab.pin("b1", |change| {
        change
            .replace("a.c", "a_number_5;", "pin;")
            .replace("b.c", "b_number_5;", "old;")
    });
    let breaking = lab.release("b2", "Break", |change| {
        change.replace("a.c", "a_number_5;", "x;")
    });
    let against = lab.pin_file("before.json", &[broken]);
    let with = |pin| lab.report(&[broken, pin], &["--against", &against]);

    let harmless = with(edit(&lab, "b1", "b.c", "b_number_25;", "new;"));
    assert_eq!(harmless["verdict"]["conclusion"], "neutral");
    for fork_point in [lab.repo.rev("b1"), breaking] {
        let report = with(edit(&lab, fork_point, "b.c", "b_number_5;", "new;"));
        assert_eq!(report["verdict"]["conclusion"], "failure");
        let collision = json!({ "pin": "ggml-org#2", "with": "ggml-org#1", "tag": "b1", "files": ["b.c"], "standing": "new" });
        assert_eq!(report["hidden_collisions"], json!([collision]));
    }
    let untried = with(edit(&lab, breaking, "a.c", "a_number_25;", "new;"));
    assert!(
        untried["not_covered"]
            .to_string()
            .contains("ggml-org#2 with the refused ggml-org#1")
    );
}

#[test]
fn hidden_collisions_are_found_however_little_time_blame_has() {
    let lab = Lab::new();
    let broken = lab.pin("b1", |change| {
        change
            .replace("a.c", "a_number_5;", "pin;")
            .replace("b.c", "b_number_5;", "old;")
    });
    lab.release("b2", "Break", |change| {
        change.replace("a.c", "a_number_5;", "x;")
    });
    lab.repo
        .write(".github/pinset.toml", "[blame]\nbudget = \"0s\"\n");
    let against = lab.pin_file("before.json", &[broken]);
    let report = lab.report(
        &[broken, edit(&lab, "b1", "b.c", "b_number_5;", "new;")],
        &["--against", &against],
    );
    assert_eq!(report["verdict"]["conclusion"], "failure");
}

#[test]
fn a_stacked_pin_inherits_its_parents_collision() {
    let lab = Lab::new();
    let [parent, refused] =
        ["one;", "two;"].map(|text| edit(&lab, "b1", "a.c", "a_number_5;", text));
    let child = lab.pin(parent, |change| change.write("new.c", "x\n"));
    let against = lab.pin_file("before.json", &[parent, refused]);
    let report = lab.report(&[parent, refused, child], &["--against", &against]);
    assert_eq!(report["verdict"]["conclusion"], "neutral");
}
