//! Pins that contain other pins.

use super::{Audit, open, pull_on, short};
use crate::support::{Fixture, Pr, SET, pin_file};

/// `upstream#4`, built on `alpha` and pinned after it on master.
fn with_child() -> (Fixture, Pr) {
    let world = Fixture::new();
    let child = pull_on(&world, "child", world.alpha.head);
    let set = pin_file(&[&world.alpha, &child]);
    world.fork.commit("master", "Pin a child", &[(SET, &set)]);
    (world, child)
}

fn advance_alpha(world: &Fixture) -> Pr {
    let files = [("src/more.c", "int more_of_alpha;\n")];
    world
        .alpha
        .at(world.contributor.commit("alpha", "More", &files))
}

#[test]
fn a_stack_is_a_notice_in_order_and_a_warning_out_of_it() {
    let (world, child) = with_child();
    Audit::of_master(&world)
        .finds(&["notice stacked upstream#4"])
        .says("stacked", "upstream#1");
    Audit::of_set(&world, &[&child, &world.alpha])
        .finds(&["warning stack-order upstream#4"])
        .says("stack-order", "below upstream#1");
}

#[test]
fn repinning_a_parent_leaves_its_child_stale_until_it_follows() {
    let (world, child) = with_child();
    let parent = advance_alpha(&world);
    let (old, new) = (short(world.alpha.head), short(parent.head));
    Audit::of_set(&world, &[&parent, &child])
        .finds(&["warning stack-stale upstream#4"])
        .says(
            "stack-stale",
            &format!("upstream#1 at {old}, which is pinned at {new}"),
        );
    let child = child.at(world.contributor.merge("child", "alpha"));
    Audit::of_set(&world, &[&parent, &child]).finds(&["notice stacked upstream#4"]);
}

#[test]
fn a_parent_rewritten_by_a_force_push_is_known_by_its_old_pin() {
    let (world, child) = with_child();
    let rewrite = world.contributor.branch_off("alpha", "b2");
    let parent = world
        .alpha
        .at(rewrite.write("src/alpha.c", "int redone;\n").commit("Redo"));
    Audit::of_set(&world, &[&parent, &child]).finds(&["warning stack-stale upstream#4"]);
}

#[test]
fn a_child_ahead_of_its_parents_pin_ships_commits_that_nobody_pinned() {
    let (world, child) = with_child();
    advance_alpha(&world);
    let child = child.at(world.contributor.merge("child", "alpha"));
    Audit::of_set(&world, &[&world.alpha, &child])
        .finds(&[
            "warning head-moved upstream#1",
            "warning stack-stale upstream#4",
            "notice stacked upstream#4",
        ])
        .says("stack-stale", "ship already");
}

#[test]
fn a_dropped_parent_still_ships_inside_its_child() {
    let (world, child) = with_child();
    Audit::of_set(&world, &[&child])
        .finds(&["warning stack-stale upstream#4"])
        .says("stack-stale", "dropped pin upstream#1");
}

#[test]
fn two_children_of_one_parent_are_not_stacked_on_each_other() {
    let (world, child) = with_child();
    let sibling = pull_on(&world, "sibling", world.alpha.head);
    Audit::of_set(&world, &[&world.alpha, &child, &sibling])
        .finds(&["notice stacked upstream#4", "notice stacked upstream#5"]);
}

#[test]
fn another_pull_request_at_the_same_commit_is_no_fault() {
    let world = Fixture::new();
    world.contributor.branch("twin", world.alpha.head);
    let twin = open(&world, "twin");
    Audit::of_set(&world, &[&twin]).finds(&[]);
    Audit::of_set(&world, &[&world.alpha, &twin]).finds(&["notice stacked upstream#4"]);
}
