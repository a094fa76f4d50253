//! One plan, with tonight's build first.

use super::{assert_has, assert_lacks, online, plain, set_on_master, short, steps, young};
use crate::engine::lab::{Lab, lines};
use crate::support::Fixture;

#[test]
fn a_pin_refused_tonight_gets_the_aged_tag_now_whatever_breaks_it_later() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |change| {
        change
            .replace("a.c", "a_number_5;", "pin;")
            .replace("b.c", "b_number_5;", "pin;")
    });
    lab.release("b2", "Break (#20)", |item| {
        item.replace("a.c", "a_number_5;", "x;")
    });
    young(&lab, "b3", "Go on (#30)", |item| {
        item.write("c.c", "int c;\n")
    });
    assert_eq!(
        steps(&lab.report(&[pin], &[])),
        ["tonight ggml-org#1 merge b2"]
    );

    young(&lab, "b4", "Break more (#40)", |item| {
        item.replace("b.c", "b_number_5;", "x;")
    });
    young(&lab, "b5", "Go on (#50)", |item| {
        item.write("d.c", "int d;\n")
    });
    assert_eq!(
        steps(&lab.report(&[pin], &[])),
        ["tonight ggml-org#1 merge b2", "b4 ggml-org#1 merge b4"]
    );
    let said = lab.run("sim", &[pin], &["--format", "markdown"]).stdout;
    assert_has(&said, "| merge b2 into its branch and repin |\n");
    assert_has(&said, "--tags b2 --stop-at");
    assert_eq!(said.matches("--stop-at").count(), 1, "{said}");
}

#[test]
fn a_child_merges_its_repinned_parent_and_a_sound_pin_is_left_alone() {
    let lab = Lab::new();
    let parent = lab.pin("b1", |item| item.replace("a.c", "a_number_5;", "pin;"));
    let child = lab.pin(parent, |item| item.write("child.c", lines("child", 3)));
    let sound = lab.pin("b1", |line| line.write("sound.c", lines("sound", 3)));
    lab.release("b2", "Break", |line| {
        line.replace("a.c", "a_number_5;", "x;")
    });
    assert_eq!(
        steps(&lab.report(&[sound, parent, child], &[])),
        [
            "tonight ggml-org#2 merge b2",
            "tonight ggml-org#3 merge ggml-org#2"
        ]
    );
}

#[test]
fn sim_and_the_audit_agree_on_when_a_squashed_pin_can_go() {
    let world = Fixture::new();
    let squash = world
        .upstream
        .on("master")
        .squash(world.alpha.head)
        .replace("src/a.c", "int a5 = 1;", "int a5 = ONE;")
        .commit("Add alpha (#1)");
    world.upstream.mark_merged(world.alpha.number, squash);
    world.upstream.release("b4", squash, 0);
    let drop = world.propose("drop", &[&world.beta]).number.to_string();
    let plan_of = |command| steps(&online(&world, &[command, "--format", "json"]).json());

    assert_eq!(plan_of("sim"), ["b4 upstream#1 drop"]);
    assert_eq!(plan_of("audit"), ["b4 upstream#1 drop"]);
    online(&world, &["audit", "--pr", &drop])
        .expect(1)
        .says("dropped-early");

    world.upstream.pass_hours(7);
    assert_eq!(plan_of("sim"), ["tonight upstream#1 drop"]);
    assert_eq!(plan_of("audit"), ["anytime upstream#1 drop"]);
    online(&world, &["sim", "--pr", &drop]).expect(0);
}

#[test]
fn a_pin_that_broke_before_its_squash_is_merged_tonight_and_dropped_later() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |change| {
        change
            .replace("a.c", "a_number_5;", "pin;")
            .write("new.c", lines("new", 30))
    });
    lab.release("b2", "Break (#20)", |line| {
        line.replace("a.c", "a_number_5;", "x;")
    });
    let squash = young(&lab, "b3", "Add new (#1)", |change| {
        change.write("new.c", lines("new", 29) + "reworked();\n")
    });
    assert_eq!(
        steps(&lab.report(&[pin], &[])),
        ["tonight ggml-org#1 merge b2", "b3 ggml-org#1 drop"]
    );
    let said = lab.run("sim", &[pin], &["--tags", "b3", "--format", "markdown"]);
    let blame = format!(
        "| b2 | ggml-org#20, then its own squash {} in b3 |",
        short(squash)
    );
    assert_has(&plain(&said.stdout), &blame);
}

#[test]
fn work_that_upstream_backed_out_is_kept_after_a_squash_or_a_merge() {
    for take in [
        crate::support::Hosted::squash_pull,
        crate::support::Hosted::merge_pull,
    ] {
        let world = Fixture::new();
        set_on_master(&world, &[&world.alpha]);
        let upstream = &world.upstream;
        upstream.release("b4", take(upstream, world.alpha.number), 0);
        upstream.pass_hours(7);
        let plan = || steps(&online(&world, &["audit", "--format", "json"]).json());
        assert_eq!(plan(), ["anytime upstream#1 drop"]);

        let reverted = upstream
            .on("master")
            .remove("src/alpha.c")
            .replace("src/a.c", "int a5 = 1;", "int a5;")
            .commit("Back alpha out (#110)");
        upstream.release("b5", reverted, 0);
        assert_eq!(plan(), [""; 0], "b4 has the work, but not for long");
        upstream.pass_hours(7);
        assert_eq!(plan(), [""; 0]);
        let said = online(&world, &["audit", "--format", "markdown"]).stdout;
        assert_has(&said, "backed out");
        assert_lacks(&said, "pinset drop");
        assert_lacks(&online(&world, &["repin"]).stdout, "has its work");
        let drop = world.propose("drop", &[]).number.to_string();
        online(&world, &["audit", "--pr", &drop])
            .expect(1)
            .says("dropped-early");
    }
}

#[test]
fn a_pin_that_fails_on_a_squash_since_backed_out_goes_only_for_that_long() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |item| item.write("new.c", lines("new", 4)));
    lab.release("b2", "Add new (#1)", |line| {
        line.write("new.c", lines("new", 2) + "reworked();\n")
    });
    young(&lab, "b3", "Back it out (#30)", |line| line.remove("new.c"));
    assert_eq!(
        steps(&lab.report(&[pin], &[])),
        ["tonight ggml-org#1 drop", "b3 ggml-org#1 pin-again"]
    );
}

#[test]
fn a_child_catches_up_with_a_parent_that_was_repinned_without_it() {
    let lab = Lab::new();
    let parent = lab.pin("b1", |item| {
        item.replace("a.c", "a_number_5;", "the_parents_own;")
    });
    let child = lab.pin(parent, |item| item.write("child.c", lines("child", 3)));
    lab.release("b2", "Go on", |line| line.write("c.c", "int c;\n"));
    let parent = lab.pin(parent, |item| item.merge("b2"));
    for command in ["sim", "audit"] {
        let report = lab
            .run(command, &[parent, child], &["--format", "json"])
            .expect(0);
        assert_eq!(
            steps(&report.json()),
            ["anytime ggml-org#2 merge ggml-org#1"]
        );
    }

    lab.release("b3", "Break", |item| {
        item.replace("a.c", "a_number_5;", "x;")
    });
    let resolved = lines("a", 30).replace("a_number_5;", "the_parents_own_x;");
    let parent = lab.pin(parent, |item| item.merge("b3").write("a.c", resolved));
    assert_eq!(
        steps(&lab.report(&[parent, child], &[])),
        ["tonight ggml-org#2 merge ggml-org#1 b3"]
    );
}
