//! `pinset mix` writes what `sim` reported.

use super::lab::Lab;
use crate::support::{FORK, Fixture, Repo};

#[test]
fn writes_the_reported_tree_to_a_ref_and_spares_other_work() {
    let lab = Lab::new();
    let pins = ["one();\n", "two();\n"].map(|text| {
        lab.pin("b1", |change| {
            change.replace("a.c", "int a_number_9;", &format!("{text}int a_number_9;"))
        })
    });
    for _ in 0..2 {
        lab.run("mix", &pins, &["--ref", "nightly"]).expect(0);
    }
    assert_eq!(
        lab.on("b1", &pins)["tree"],
        lab.repo.tree("nightly").to_string()
    );
    assert!(pins.iter().all(|pin| lab.repo.contains("nightly", pin)));
    lab.repo.git(&["fsck", "--strict"]);

    lab.run("mix", &pins, &["--ref", "pin"])
        .expect(2)
        .says("--force");
    assert_eq!(lab.repo.rev("pin"), pins[1]);
}

#[test]
fn stops_at_a_pin_with_only_its_real_conflict_left() {
    let lab = Lab::with(&[("add.c", "HERE\n"), ("edit.c", "old\n")]);
    let pins = ["one\n", "two\n"].map(|text| {
        lab.pin("b1", |change| {
            change
                .write("add.c", format!("{text}HERE\n"))
                .write("edit.c", text)
        })
    });
    lab.run(
        "mix",
        &pins,
        &["--stop-at", "ggml-org#2", "--worktree", "here"],
    )
    .expect(1)
    .says("edit.c");
    let work = Repo::at(&lab.pinset.home().join("here"));
    assert_eq!(work.git(&["status", "--short"]), "M  add.c\nUU edit.c");
    assert_eq!(
        (work.file("add.c").as_str(), work.rev("MERGE_HEAD")),
        ("two\none\nHERE\n", pins[1])
    );

    lab.run("mix", &pins, &["--worktree", "here"])
        .expect(2)
        .says("not empty");
    lab.run(
        "mix",
        &pins,
        &["--stop-at", "ggml-org#3", "--worktree", "other"],
    )
    .expect(2)
    .says("ggml-org#1, ggml-org#2");
}

#[test]
fn works_on_a_pull_request_with_no_clone() {
    let world = Fixture::new();
    let pr = world
        .propose("clash", &[&world.alpha, &world.clashing])
        .number
        .to_string();
    let pinset = world.github.pinset();
    pinset
        .run(&[
            "mix",
            "--repo",
            FORK,
            "--pr",
            &pr,
            "--tags",
            "b3",
            "--stop-at",
            "upstream#3",
            "--worktree",
            "fix",
        ])
        .expect(1);
    std::fs::remove_dir_all(pinset.cache()).unwrap();
    let work = Repo::at(&pinset.home().join("fix"));
    assert_eq!(work.git(&["status", "--short"]), "UU src/c.c");
    assert!(work.contains("HEAD", world.alpha.head));
}
