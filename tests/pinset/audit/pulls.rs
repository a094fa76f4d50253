//! A pin against its pull request.

use super::{Audit, optional, propose_entries, short};
use crate::support::{Fixture, Oid, Pr};

#[test]
fn a_force_push_is_noticed_without_any_edit_to_the_set() {
    let world = Fixture::new();
    let rewrite = world.contributor.branch_off("alpha", "b1");
    let head = rewrite.write("src/alpha.c", "int redone;\n").commit("Redo");
    Audit::of_master(&world)
        .finds(&["error not-in-pr upstream#1"])
        .says("not-in-pr", &short(head));
}

#[test]
fn a_commit_that_can_be_fetched_need_not_belong() {
    let world = Fixture::new();
    let of_another_pull = world.alpha.at(world.gamma.head);
    Audit::of_set(&world, &[&of_another_pull]).finds(&["error not-in-pr upstream#1"]);
}

#[test]
fn a_commit_or_pull_request_that_does_not_exist_is_a_finding() {
    let world = Fixture::new();
    let no_commit = world.alpha.at(Oid::from_bytes(&[7; 20]).unwrap());
    let no_pull = Pr {
        number: 99,
        ..world.gamma.clone()
    };
    Audit::of_set(&world, &[&no_commit, &no_pull])
        .finds(&["error not-in-pr upstream#1", "error not-in-pr upstream#99"]);
}

#[test]
fn a_commit_of_the_base_branch_is_not_the_pull_requests_own() {
    let world = Fixture::new();
    let files = [("src/child.c", "int child_is_here;\n")];
    world.fork.branch("child", world.beta.head);
    world.fork.commit("child", "Add child", &files);
    let child = world.fork.open_pull("child", "beta");
    Audit::of_set(&world, &[&child.at(world.beta.head)])
        .finds(&[&format!("error not-in-pr {}", child.name())])
        .says("not-in-pr", "base branch");
}

#[test]
fn membership_holds_past_githubs_listing_of_250_commits() {
    let world = Fixture::new();
    let commit = |n: usize| world.contributor.on("alpha").commit(&format!("Step {n}"));
    let commits: Vec<_> = (1..=270).map(commit).collect();
    Audit::of_set(&world, &[&world.alpha.at(commits[257])])
        .finds(&["warning head-moved upstream#1"])
        .says("head-moved", "12 commits")
        .says("head-moved", "Step 261; and 2 earlier");
}

#[test]
fn a_pin_that_lags_its_fixes_lists_them_without_upstreams_commits() {
    let world = Fixture::new();
    let files = [("src/alpha.c", "int mended;\n")];
    let fix = world
        .contributor
        .commit("alpha", "Mend garbled output", &files);
    world.contributor.merge("alpha", "b3");
    Audit::of_master(&world)
        .finds(&["warning head-moved upstream#1"])
        .says("head-moved", "2 commits")
        .says("head-moved", &format!("{} Mend garbled output", short(fix)));
}

#[test]
fn a_closed_pull_request_is_a_warning_only_while_it_ships() {
    let world = Fixture::new();
    world.upstream.close_pull(world.alpha.number);
    Audit::of_master(&world).finds(&["warning closed upstream#1"]);
    let pull = propose_entries(&world, "optional", &[optional(&world.alpha)]);
    Audit::of_pull(&world, &pull).finds(&[]);
}
