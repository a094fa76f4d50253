//! Once a webhook says that something moved, the old verdict stops counting, whatever the API
//! says. Without such a reason, an outage leaves a verdict alone for a while.

use super::World;
use crate::support::{Fault, wait_for};

#[test]
fn a_new_pull_request_and_a_new_head_are_checked_while_the_api_lags() {
    let world = World::new();
    let pushed_to = world.passing("topic");
    world.settle();
    world.fork.lag();
    let head = world.push_set("topic", &[&world.alpha, &world.clashing]);
    let new = world.failing("other");
    world.settle();

    assert_eq!(world.verdict(pushed_to.head), "success");
    assert_eq!(world.verdict(head), "failure");
    assert_eq!(world.verdict(new.head), "failure");
    assert!(world.evidence(&new).body.contains("src/c.c"));
}

#[test]
fn a_moved_target_is_followed_while_the_api_lags() {
    let world = World::new();
    let pr = world.passing("topic");
    world.settle();
    world.fork.lag();
    let master = world.push_set("master", &[&world.alpha, &world.clashing]);
    world.settle();

    assert_eq!(world.verdict(master), "failure");
    assert!(
        world
            .evidence(&pr)
            .body
            .contains("conflicts with the target")
    );
}

#[test]
fn a_reopening_is_followed_once_the_api_catches_up() {
    let world = World::new();
    let pr = world.passing("topic");
    world.fork.close_pull(pr.number);
    world.settle();
    world.fork.lag();
    world.fork.reopen_pull(pr.number);
    world.settle();
    world.fork.catch_up();

    let check = world.fork.concluded(pr.head, "pinset");
    assert_eq!(check.conclusion.unwrap(), "success");
}

#[test]
fn a_command_is_not_used_up_while_the_api_lags() {
    let mut world = World::new();
    world.fork.lag();
    let pr = world.unrelated("notes");
    world.fork.comment(pr.number, "maintainer", "/pinset help");
    world.github.deliver();
    wait_for("a try", || world.server.logged("the job failed").pop());
    world.fork.catch_up();
    world.settle();
    assert_eq!(world.replies(&pr).len(), 1);

    world
        .github
        .fail("GET /issues/comments/", usize::MAX, Fault::Status(404));
    world.fork.comment(pr.number, "maintainer", "/pinset help");
    world.settle();
    world.github.heal();
    world.tick();
    assert_eq!(world.replies(&pr).len(), 2);
}

#[test]
fn a_new_token_that_is_refused_at_first_is_not_replaced() {
    let mut world = World::new();
    world.github.fail("GET /repos/", 1, Fault::Status(401));
    world.tick();
    let requests = world.github.take_requests();
    let refused = requests
        .iter()
        .position(|request| request.status == 401)
        .unwrap();
    let again = &requests[refused + 1];
    assert_eq!((&again.path, again.status), (&requests[refused].path, 200));
    let token = |at: usize| &requests[at].headers["authorization"];
    assert_eq!(token(refused), token(refused + 1));
}

#[test]
fn a_green_check_stops_counting_when_its_target_moves_and_the_api_fails() {
    for route in ["GET /branches/master", "GET /repos/downstream/engine$"] {
        let world = World::new();
        let green = world.passing("topic");
        world.settle();
        world.github.fail(route, usize::MAX, Fault::Status(403));
        let master = world.push_set("master", &[&world.alpha, &world.clashing]);
        let new = world.unrelated("notes");
        world.settle();

        for head in [green.head, master, new.head] {
            let check = world.check(head);
            assert!(check.title.contains("no verdict"), "{route}: {check:#?}");
            assert_eq!(check.conclusion.unwrap(), "failure");
        }
    }
}

#[test]
fn a_timer_that_cannot_read_leaves_a_verdict_alone() {
    let mut world = World::new();
    let (pr, notes) = (world.passing("topic"), world.unrelated("notes"));
    world.settle();
    for route in ["GET /releases", "GET /pulls", "GET /branches"] {
        world.github.fail(route, usize::MAX, Fault::Status(403));
        world.tick();
        world.github.heal();
        assert!(!world.server.logged("keeping the verdict").is_empty());
        for head in [pr.head, notes.head] {
            assert_eq!((&*world.verdict(head), world.runs_on(head)), ("success", 1));
        }
    }
}

#[test]
fn a_verdict_that_cannot_be_confirmed_expires() {
    for route in ["GET /releases", "GET /repos/downstream/engine$"] {
        let mut world = World::with(|pinset| pinset.env("PINSET_VERDICT_MAX_AGE", "10ms"));
        let (pr, notes) = (world.passing("topic"), world.unrelated("notes"));
        world.settle();
        world.github.fail(route, usize::MAX, Fault::Status(403));
        world.tick();
        assert!(world.check(pr.head).title.contains("no verdict"), "{route}");
        assert_eq!(world.verdict(notes.head), "success");

        world.github.heal();
        world.tick();
        assert_eq!(world.verdict(pr.head), "success");
    }
}

#[test]
fn a_page_of_releases_that_is_not_needed_is_not_read() {
    let world = World::new();
    for n in 0..150 {
        world
            .upstream
            .list_release(&format!("old{n}"), Some(100 + n));
    }
    world.upstream.release("b4", "master", 7);
    let pr = world.passing("topic");
    world.settle();

    assert_eq!(world.verdict(pr.head), "success");
    assert!(world.github.count("GET /releases") > 0);
    assert_eq!(world.github.count("GET &page=2"), 0);
}

#[test]
fn an_evaluation_that_is_overtaken_again_and_again_says_so() {
    let world = World::new();
    let pr = world.passing("topic");
    let mut stall = world.stall_before_publishing();
    for n in 4..9 {
        let commit = world
            .upstream
            .commit("master", "Add news", &[("NEWS", &n.to_string())]);
        world.upstream.release(&format!("b{n}"), commit, 0);
        let next = world.github.hold("GET /releases");
        drop(stall);
        if n < 8 {
            next.wait_until_reached();
        }
        stall = next;
    }
    let check = world.fork.concluded(pr.head, "pinset");
    assert_eq!(check.conclusion.unwrap(), "failure");
    assert!(check.summary.contains("5 evaluations"), "{}", check.summary);
}

#[test]
fn every_pull_request_of_a_native_stack_gets_the_required_check() {
    let mut world = World::new();
    let lower = world.failing("lower");
    let change = world.fork.branch_off("upper", lower.head);
    let head = change.write("NOTES.md", "x").commit("Add notes");
    let upper = world.fork.open_pull("upper", "lower");
    world.settle();
    assert!(world.fork.check(head, "pinset").is_none());

    // Merging it lands the lower one too, so it is judged against the stack's base.
    world.fork.stack(&[lower.number, upper.number]);
    world.settle();
    assert_eq!(world.verdict(head), "failure");

    world.fork.unstack(upper.number);
    world.tick();
    let unstacked = || {
        let comment = world.evidence(&upper).body;
        comment.contains("no longer touches").then_some(())
    };
    wait_for("the check against its own base", unstacked);
}
