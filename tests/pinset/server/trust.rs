//! Whose code is run: which head an approval is for, and which accounts are served.

use super::World;
use crate::support::{Oid, Pr};

const SCRIPT: &str = "release/checks.sh";

/// A stranger's pull request whose script fails the set, once it is run.
fn strangers_edit(world: &World) -> Pr {
    let rules = "[nightly]\nmerge_checks = ['sh', '{scripts}/checks.sh']\n";
    let files = [(".github/pinset.toml", rules), (SCRIPT, "")];
    let master = world.fork.commit("master", "Add a check", &files);
    world.contributor.copy_objects_from(&world.fork);
    let edit = world.contributor.branch_off("edit", master);
    edit.write(SCRIPT, "exit 1").commit("Edit the check");
    let pr = world
        .fork
        .open_pull_from(&world.contributor, "edit", "master");
    world.settle();
    assert_eq!(world.verdict(pr.head), "action_required");
    pr
}

fn say(world: &World, pr: &Pr, command: &str) {
    world.fork.comment(pr.number, "maintainer", command);
    world.settle();
}

#[test]
fn an_approval_is_for_the_commit_that_it_names() {
    let world = World::new();
    let pr = strangers_edit(&world);
    assert!(
        world
            .check(pr.head)
            .summary
            .contains(&format!("/pinset sim {}", pr.head))
    );
    let unseen: Oid = world
        .contributor
        .commit("edit", "More", &[(SCRIPT, "exit 2")]);
    world.settle();
    let short = &unseen.to_string()[..7];
    for words in [
        format!("sim {}", pr.head),
        format!("sim {short}"),
        "sim".into(),
        "verify".into(),
    ] {
        say(&world, &pr, &format!("/pinset {words}"));
        assert_eq!(world.verdict(unseen), "action_required", "{words}");
    }
    let replies = world.replies(&pr);
    assert_eq!(replies.len(), 4);
    assert!(
        replies
            .iter()
            .all(|reply| reply.contains(&unseen.to_string()))
    );
    say(&world, &pr, &format!("/pinset sim {unseen}"));
    assert_eq!(world.verdict(unseen), "failure");
}

#[test]
fn a_bare_approval_counts_after_time_to_read_by_githubs_clock() {
    for lead in [-3600, 0, 3600] {
        let world = World::new();
        world.github.set_clock_lead(lead);
        let pr = strangers_edit(&world);
        say(&world, &pr, "/pinset sim");
        assert_eq!(world.verdict(pr.head), "action_required", "{lead}");
        world
            .fork
            .comment_in(60, pr.number, "maintainer", "/pinset sim");
        world.settle();
        assert_eq!(world.verdict(pr.head), "failure", "{lead}");
    }
}

#[test]
fn another_account_is_served_only_if_the_operator_names_it() {
    for (accounts, is_served) in [("", false), ("downstream, Contributor", true), ("*", true)] {
        let world = World::with(|pinset| pinset.env("PINSET_ACCOUNTS", accounts));
        world.contributor.install();
        world.settle();
        let pr = world.contributor.open_pull("gamma", "master");
        world.settle();
        assert_eq!(
            world.contributor.check(pr.head, "pinset").is_some(),
            is_served,
            "{accounts}"
        );
        assert_eq!(world.verdict(world.fork.rev("master")), "success");
    }
}

#[test]
fn a_repository_without_pull_requests_or_a_list_of_refs_is_still_watched() {
    let mut world = World::new();
    world.fork.disable_pulls();
    world
        .github
        .fail("GET /matching-refs", 99, crate::support::Fault::Status(409));
    world.tick();
    assert_eq!(
        world.server.logged("cannot list"),
        Vec::<serde_json::Value>::new()
    );
    assert!(world.github.count("GET /matching-refs") > 0);
}
