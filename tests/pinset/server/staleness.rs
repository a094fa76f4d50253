//! A verdict belongs to its inputs.

use super::World;
use crate::support::Fixture;
use crate::support::server::{EVIDENCE, Server};

/// Gives upstream a tag on which `gamma` is refused.
fn break_gamma(world: &World) {
    let other = [("src/gamma.c", "int gamma1;\nint other;\n")];
    let commit = world
        .upstream
        .commit("master", "Add another gamma (#103)", &other);
    world.upstream.release("b4", commit, 0);
}

#[test]
fn a_new_push_gets_its_own_check_and_edits_the_comment() {
    let world = World::new();
    let pr = world.failing("topic");
    world.settle();
    let first = world.evidence(&pr);
    let mended = world.push_set("topic", &[&world.alpha, &world.beta, &world.gamma]);
    world.settle();

    assert_eq!(world.verdict(pr.head), "failure");
    assert_eq!(world.verdict(mended), "success");
    let second = world.evidence(&pr);
    assert_eq!((second.id, super::edits(&second)), (first.id, 1));
    assert!(second.body.contains(&mended.to_string()[..7]));

    // It no longer changes the set at all.
    let reverted = world.push_set("topic", &[&world.alpha, &world.beta]);
    world.settle();
    assert_eq!(world.verdict(reverted), "success");
    assert!(world.evidence(&pr).body.contains("no longer touches"));
}

#[test]
fn evidence_from_before_a_closing_is_not_left_to_mislead() {
    let world = World::new();
    let pr = world.failing("topic");
    world.settle();
    world.fork.close_pull(pr.number);
    world.settle();
    world.push_set("topic", &[&world.alpha, &world.beta]);
    world.fork.reopen_pull(pr.number);
    world.settle();
    assert!(world.evidence(&pr).body.contains("no longer touches"));
}

#[test]
fn a_force_push_stops_the_older_run_and_no_other() {
    let world = World::new();
    let other = world.passing("other");
    let _stall = world.stall_before_publishing();
    let pr = world.failing("topic");
    world.github.deliver();
    let queued = || world.fork.check(pr.head, "pinset");
    crate::support::wait_for("the check to be queued", queued);

    let change = world.fork.branch_off("topic", "master");
    let head = change.write("NOTES.md", "x").commit("Only notes after all");
    world.github.deliver();
    world.fork.concluded(head, "pinset");
    world.fork.concluded(pr.head, "pinset");
    assert_eq!(world.verdict(pr.head), "cancelled");
    assert_eq!(world.verdict(other.head), "in_progress");

    drop(_stall);
    world.settle();
    assert_eq!(world.verdict(other.head), "success");
    assert_eq!(world.runs_on(other.head), 1);
    assert!(world.fork.bot_comments(pr.number).is_empty());
}

#[test]
fn a_result_is_discarded_if_the_head_moved_unannounced() {
    let world = World::new();
    let pr = world.passing("topic");
    let stall = world.stall_before_publishing();
    let head = world.push_set("topic", &[&world.alpha, &world.clashing]);
    world.github.take_events();
    drop(stall);
    world.settle();

    assert_eq!(world.verdict(pr.head), "cancelled");
    assert_eq!(world.verdict(head), "failure");
    assert_eq!(super::edits(&world.evidence(&pr)), 0);
}

#[test]
fn a_pass_is_never_published_if_a_tag_broke_it_meanwhile() {
    let world = World::new();
    let pr = world.passing("topic");
    let stall = world.stall_before_publishing();
    break_gamma(&world);
    drop(stall);
    world.settle();

    assert_eq!(world.verdict(pr.head), "failure");
    assert_eq!(world.runs_on(pr.head), 1);
}

#[test]
fn the_timer_notices_a_new_tag_with_nobody_looking() {
    let fixture = Fixture::new();
    let pinset = Server::settings(&fixture.github).env("PINSET_RECONCILE_INTERVAL", "1s");
    // On a busy machine this server is never idle, so nothing waits for that.
    let server = Server::spawn(pinset, &["serve"]);
    fixture.github.set_webhook(&server.webhook());
    let world = World { server, fixture };
    let pr = world.passing("topic");
    world.github.deliver();
    world.fork.concluded(pr.head, "pinset");
    assert_eq!(world.verdict(pr.head), "success");

    break_gamma(&world);
    let failed = || (world.verdict(pr.head) == "failure").then_some(());
    crate::support::wait_for("the check to fail", failed);
}

#[test]
fn a_change_to_the_targets_set_rechecks_open_pull_requests() {
    let world = World::new();
    let (pr, notes) = (world.passing("topic"), world.unrelated("notes"));
    world.settle();
    // Both now edit the end of the list.
    world.push_set("master", &[&world.alpha, &world.clashing]);
    world.settle();

    assert_eq!(world.verdict(pr.head), "failure");
    assert_eq!(world.runs_on(notes.head), 1);
}

#[test]
fn a_force_push_to_a_pinned_pull_request_rechecks_the_sets_that_pin_it() {
    let world = World::new();
    let pr = world.passing("topic");
    world.settle();
    let change = world.fork.branch_off("beta", "b1");
    change
        .write("src/beta.c", "int rewritten;\n")
        .commit("Rewrite beta");
    world.settle();

    assert!(world.evidence(&pr).body.contains("not-in-pr"));
    assert_eq!(world.verdict(world.fork.rev("master")), "failure");
}

#[test]
fn nothing_is_written_while_nothing_changes() {
    let mut world = World::new();
    let pr = world.failing("topic");
    world.unrelated("notes");
    world.settle();
    world.github.take_requests();
    world.tick();
    let requests = world.github.take_requests();
    let writes: Vec<_> = requests.iter().filter(|r| r.is_write()).collect();
    assert!(writes.is_empty(), "{writes:#?}");

    // A re-run makes a new check, and at most its link and time in the comment differ.
    world.fork.rerun(&world.check(pr.head), None);
    world.settle();
    assert_eq!(world.runs_on(pr.head), 2);
    assert_eq!(super::edits(&world.evidence(&pr)), 0);
}

#[test]
fn the_comment_is_found_past_the_first_page_and_among_imitations() {
    let world = World::new();
    let pr = world.failing("topic");
    let fake = format!("{EVIDENCE}\nAll is well.");
    for _ in 0..120 {
        world.fork.comment(pr.number, "stranger", &fake);
    }
    world.settle();
    world.push_set("topic", &[&world.alpha]);
    world.settle();

    assert_eq!(super::edits(&world.evidence(&pr)), 1);
    let comments = world.fork.comments(pr.number);
    assert_eq!(comments.iter().filter(|c| c.body == fake).count(), 120);
}

#[test]
fn a_deleted_comment_comes_back_on_a_rerun() {
    let world = World::new();
    let pr = world.passing("topic");
    world.settle();
    world.fork.delete_comment(world.evidence(&pr).id);
    world.fork.rerun_suite(pr.head);
    world.settle();
    assert!(world.evidence(&pr).body.contains("upstream#2"));
}
