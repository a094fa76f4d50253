//! A pin against upstream's history.

use super::{Audit, optional, propose_entries, pull_on};
use crate::support::{Fixture, numbered_lines};

#[test]
fn a_pin_cut_from_the_forks_own_branch_is_an_error() {
    let world = Fixture::new();
    let files = [("src/delta.c", "int delta_is_here;\n")];
    world.fork.commit("delta", "Add delta", &files);
    let delta = world.fork.open_pull("delta", "master");
    Audit::of_set(&world, &[&world.alpha, &delta])
        .finds(&["error fork-based downstream#2"])
        .says("fork-based", "onto b2");
}

#[test]
fn a_pin_that_brings_upstream_commits_past_the_aged_tag_is_a_warning() {
    let world = Fixture::new();
    let (level, ahead) = (
        pull_on(&world, "level", "b2"),
        pull_on(&world, "ahead", "b3"),
    );
    let files = [("src/untagged.c", "int untagged;\n")];
    let tip = world.upstream.commit("master", "Not yet tagged", &files);
    let further = pull_on(&world, "further", tip);
    let audit = Audit::of_set(&world, &[&level, &ahead, &further])
        .finds(&[
            "warning unaged-commits upstream#5",
            "warning unaged-commits upstream#6",
        ])
        .says("unaged-commits", "1 commit from upstream that b2 lacks");
    assert!(audit.rows()[1]["message"].to_string().contains("2 commits"));
}

#[test]
fn a_squashed_pin_can_go_only_once_a_tag_with_its_work_has_aged() {
    let world = Fixture::new();
    let squash = world.upstream.squash_pull(world.alpha.number);
    let drop = world.propose("drop", &[&world.beta]);
    let (retire, early) = (
        ["notice retire upstream#1"],
        ["error dropped-early upstream#1"],
    );
    Audit::of_master(&world)
        .finds(&retire)
        .says("retire", "no tag has the work yet");
    Audit::of_pull(&world, &drop).finds(&early);

    world.upstream.release("b4", squash, 0);
    Audit::of_master(&world)
        .finds(&retire)
        .says("retire", "once b4 has aged");
    Audit::of_pull(&world, &drop)
        .finds(&early)
        .says("dropped-early", "until b4 has aged");

    world.upstream.pass_hours(7);
    let later = world.upstream.on("master").commit("Go on");
    world.upstream.release("b5", later, 0);
    Audit::of_master(&world)
        .finds(&retire)
        .says("retire", "b4 has the work")
        .says(
            "retire",
            "`pinset drop 'upstream#1'`; keep its feature check",
        );
    Audit::of_pull(&world, &drop).finds(&[]);
}

#[test]
fn making_a_merged_pin_optional_drops_it_too() {
    let world = Fixture::new();
    world.upstream.merge_pull(world.alpha.number);
    Audit::of_master(&world).finds(&["notice retire upstream#1"]);
    let pull = propose_entries(&world, "optional", &[optional(&world.alpha)]);
    let audit = Audit::of_pull(&world, &pull)
        .finds(&["error dropped-early upstream#1", "notice retire upstream#1"]);
    assert!(audit.row("dropped-early")["line"].is_number());
}

#[test]
fn a_pin_that_upstream_has_not_merged_may_be_dropped() {
    let world = Fixture::new();
    world.fork.squash_pull(world.beta.number);
    Audit::of_master(&world).finds(&[]);
    Audit::of_set(&world, &[]).finds(&[]);
}

#[test]
fn work_taken_through_another_pull_request_is_known_by_its_lines() {
    let world = Fixture::new();
    let work = |lines| numbered_lines("feature_part", lines);
    world
        .contributor
        .commit("work", "Add it", &[("src/work.c", &work(20))]);
    let pull = world.propose("add", &[&super::open(&world, "work")]);
    let take = |tag, lines| {
        let files = [("src/work.c", &*work(lines))];
        world
            .upstream
            .release(tag, world.upstream.commit("master", "Take", &files), 0);
    };
    take("b4", 18);
    Audit::of_pull(&world, &pull).finds(&[]);
    take("b5", 19);
    take("b6", 20);
    Audit::of_pull(&world, &pull)
        .finds(&["notice retire upstream#4"])
        .says("retire", "b5 has it");
}
