//! The merge loop gives what the nightly's `git merge` and resolver give.

use serde_json::json;

use super::lab::{Lab, each, lines};
use crate::support::{Oid, Repo};

/// Two pins that each put their text where `file` has `HERE`.
fn both_insert(lab: &Lab, file: &str, texts: [&str; 2]) -> [Oid; 2] {
    texts.map(|text| {
        lab.pin("b1", |change| {
            change.replace(file, "HERE", &format!("{text}HERE"))
        })
    })
}

#[test]
fn an_empty_set_is_a_plain_upstream_build() {
    let lab = Lab::new();
    let tag = lab.on("b1", &[]);
    assert_eq!((&tag["ok"], &tag["mix_tag"]), (&json!(true), &json!("b1")));
    assert_eq!(tag["tree"], lab.repo.tree("b1").to_string());
}

#[test]
fn the_mix_tag_hashes_each_pin_in_order() {
    use sha2::{Digest, Sha256};
    let lab = Lab::new();
    let [one, two] =
        ["one.c", "two.c"].map(|file| lab.pin("b1", |change| change.write(file, "x\n")));
    let hash = hex::encode(Sha256::digest(format!(
        "ggml-org/llama.cpp#1:{one}\nggml-org/llama.cpp#2:{two}\n"
    )));
    assert_eq!(
        lab.on("b1", &[one, two])["mix_tag"],
        format!("b1-mix-{}", &hash[..7])
    );
}

#[test]
fn the_first_refusal_hides_no_others() {
    let lab = Lab::new();
    let edit = |file: &'static str, line: &'static str| {
        lab.pin("b1", |change| change.replace(file, line, "pinned;"))
    };
    let pins = [
        edit("a.c", "a_number_5;"),
        edit("a.c", "a_number_20;"),
        edit("b.c", "b_number_5;"),
    ];
    lab.release("b2", "Edit both", |change| {
        change
            .replace("a.c", "a_number_5;", "x;")
            .replace("b.c", "b_number_5;", "y;")
    });
    let tag = lab.on("b2", &pins);
    assert_eq!(
        each(&tag["pins"], "merge"),
        json!(["refused", "clean", "refused"])
    );
    assert_eq!(tag["tree"], lab.on("b2", &pins[1..2])["tree"]);
}

#[test]
fn a_pin_that_the_mix_holds_is_a_noop() {
    let lab = Lab::new();
    let parent = lab.pin("b1", |change| change.write("one.c", "x\n"));
    let child = lab.pin(parent, |change| change.write("two.c", "y\n"));
    assert_eq!(
        each(&lab.on("b1", &[child, parent])["pins"], "noop"),
        json!([false, true])
    );
}

#[test]
fn two_switch_arms_that_share_a_brace_and_a_line_are_both_kept() {
    let lab = Lab::with(&[("s.c", "switch (x) {\nHERE\n")]);
    let arms = [
        "case A: {\n  load();\n} break;\n",
        "case B: {\n  load();\n} break;\n",
    ];
    let tag = lab.on("b1", &both_insert(&lab, "s.c", arms));
    assert_eq!(each(&tag["pins"], "merge"), json!(["clean", "additive"]));
    let expected = lab.pin("b1", |change| {
        change.replace("s.c", "HERE", &format!("{}{}HERE", arms[1], arms[0]))
    });
    assert_eq!(tag["tree"], lab.repo.tree(expected).to_string());
}

#[test]
fn a_file_that_could_be_resolved_is_reported_so_beside_one_that_could_not() {
    let lab = Lab::with(&[("add.c", "HERE\n"), ("edit.c", "old\n")]);
    let pins = ["one\n", "two\n"].map(|text| {
        lab.pin("b1", |change| {
            change
                .write("add.c", format!("{text}HERE\n"))
                .write("edit.c", text)
        })
    });
    let pin = &lab.on("b1", &pins)["pins"][1];
    assert_eq!(pin["merge"], "refused");
    assert_eq!(each(&pin["conflicts"], "resolved"), json!([true, false]));
}

#[test]
fn contents_are_merged_with_the_histogram_diff() {
    let text = |letters: &str| {
        letters
            .chars()
            .map(|letter| format!("{letter}\n"))
            .collect::<String>()
    };
    let lab = Lab::with(&[("f", &text("bcbcbc"))]);
    let pins = ["cbccbcbc", "cbcbxcbc"]
        .map(|letters| lab.pin("b1", |change| change.write("f", text(letters))));
    let git = lab.repo.open();
    let [one, two] = pins.map(|pin| git.find_commit(pin).unwrap());
    assert!(
        !git.merge_commits(&one, &two, None).unwrap().has_conflicts(),
        "Myers calls this clean"
    );
    assert_eq!(lab.on("b1", &pins)["pins"][1]["merge"], "refused");
}

#[test]
fn a_file_added_to_a_folder_that_upstream_moved_is_refused() {
    let lab = Lab::with(&[("old/a.c", &lines("a", 9)), ("old/b.c", &lines("b", 9))]);
    let pin = lab.pin("b1", |change| change.write("old/new.c", lines("n", 3)));
    let moved = lab.release("b2", "Move", |change| {
        change
            .rename("old/a.c", "new/a.c")
            .rename("old/b.c", "new/b.c")
    });
    lab.release("b3", "Later", |change| change.write("other", "x"));
    let pin = &lab.on("b3", &[pin])["pins"][0];
    assert_eq!(each(&pin["conflicts"], "path"), json!(["new/new.c"]));
    assert_eq!(
        each(&pin["cause"]["commits"], "sha"),
        json!([moved.to_string()])
    );
}

#[test]
fn a_conflict_in_no_one_file_is_refused() {
    let lab = Lab::with(&[("old/a.c", &lines("a", 9)), ("old/b.c", &lines("b", 9))]);
    let pin = lab.pin("b1", |change| change.write("old/new.c", lines("n", 3)));
    lab.release("b2", "Split", |change| {
        change.rename("old/a.c", "x/a.c").rename("old/b.c", "y/b.c")
    });
    let pin = &lab.on("b2", &[pin])["pins"][0];
    assert_eq!(
        (&pin["merge"], &pin["conflicts"]),
        (&json!("refused"), &json!([]))
    );
}

#[test]
fn attributes_of_the_mix_so_far_apply() {
    let lab = Lab::with(&[("docs/list", "old\n"), ("a.c", &lines("a", 30))]);
    let attributes = lab.pin("b1", |change| {
        change
            .write("docs/.gitattributes", "list merge=union\n")
            .write(".gitattributes", "a.c binary\n")
    });
    let [one, two] =
        ["one\n", "two\n"].map(|text| lab.pin("b1", |change| change.write("docs/list", text)));
    assert_eq!(
        lab.on("b1", &[one, two, attributes])["pins"][1]["merge"],
        "refused"
    );
    assert_eq!(
        lab.on("b1", &[attributes, one, two])["pins"][2]["merge"],
        "clean"
    );

    let [top, bottom] = ["a_number_2;", "a_number_29;"]
        .map(|line| lab.pin("b1", |change| change.replace("a.c", line, "x;")));
    assert_eq!(lab.on("b1", &[top, bottom])["pins"][1]["merge"], "clean");
    assert_eq!(
        lab.on("b1", &[attributes, top, bottom])["pins"][2]["merge"],
        "refused"
    );
}

#[test]
fn a_resolved_file_is_stored_as_git_add_would_store_it() {
    for (attribute, stored) in [
        ("text", "two\none\nHERE\n"),
        ("text=auto", "two\r\none\r\nHERE\r\n"),
    ] {
        let lab = Lab::with(&[("f", "HERE\r\n")]);
        let [one, two] = both_insert(&lab, "f", ["one\r\n", "two\r\n"]);
        let attributes = lab.pin("b1", |change| {
            change.write(".gitattributes", format!("f {attribute}\n"))
        });
        let expected = lab.pin(attributes, |change| change.write("f", stored));
        assert_eq!(
            lab.on("b1", &[attributes, one, two])["tree"],
            lab.repo.tree(expected).to_string(),
            "{attribute}"
        );
    }
}

#[test]
fn no_configuration_of_the_user_or_the_clone_has_any_effect() {
    let lab = Lab::with(&[("f", "old\n"), (".gitattributes", "f merge=mine\n")]);
    let pins = ["one\n", "two\n"].map(|text| lab.pin("b1", |change| change.write("f", text)));
    let driver = "[merge \"mine\"]\n\tdriver = true\n";
    std::fs::write(lab.pinset.home().join(".gitconfig"), driver).unwrap();
    lab.repo.git(&["config", "merge.mine.driver", "true"]);
    lab.repo.write(".git/info/attributes", "f merge=union\n");
    lab.repo
        .git(&["replace", &pins[1].to_string(), &pins[0].to_string()]);
    assert_eq!(lab.on("b1", &pins)["pins"][1]["merge"], "refused");
}

#[test]
fn unrelated_histories_are_refused_but_a_shallow_one_is_an_error() {
    let mut lab = Lab::new();
    let stranger = lab
        .repo
        .orphan("stranger")
        .write("x", "x\n")
        .commit("Elsewhere");
    let pin = &lab.on("b1", &[stranger])["pins"][0];
    assert_eq!(
        (&pin["merge"], &pin["cause"]["next_step"]["action"]),
        (&json!("refused"), &json!("recut"))
    );

    let pin = lab.pin("b1", |change| change.write("one.c", "x\n"));
    lab.release("b2", "More", |change| change.write("two.c", "y\n"));
    let shallow = Repo::new();
    shallow.git(&[
        "fetch",
        "--depth=1",
        lab.repo.dir(),
        "refs/tags/b2:refs/tags/b2",
        "pin",
    ]);
    lab.repo = shallow;
    lab.run("sim", &[pin], &["--tags", "b2"])
        .expect(2)
        .says("shallow");
}

#[test]
fn a_commit_that_is_not_at_hand_is_an_error_and_not_a_conflict() {
    let lab = Lab::new();
    let run = lab
        .run(
            "sim",
            &[Oid::from_bytes(&[7; 20]).unwrap()],
            &["--tags", "b1"],
        )
        .expect(2);
    assert_eq!(
        run.says("set.json:3")
            .says("ggml-org#1")
            .says("--offline")
            .stdout,
        ""
    );
}

#[test]
fn absurdly_deep_folders_are_an_error() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |change| {
        change.write(&format!("{}f", "d/".repeat(300)), "x\n")
    });
    lab.run("sim", &[pin], &["--tags", "b1"])
        .expect(2)
        .says("nested more than 256 deep");
}

#[test]
fn a_folder_that_became_a_file_inside_a_moved_folder_is_refused() {
    let lab = Lab::with(&[
        ("x/a", &lines("a", 9)),
        ("x/c", &lines("c", 9)),
        ("x/z/inner", "x\n"),
    ]);
    let pin = lab.pin("b1", |change| {
        change
            .rename("x/a", "w/a")
            .rename("x/c", "w/c")
            .remove("x/z/inner")
    });
    lab.release("b2", "Flatten", |change| {
        change.remove("x/z/inner").write("x/z", "a file\n")
    });
    assert_eq!(lab.on("b2", &[pin])["pins"][0]["merge"], "refused");
}
