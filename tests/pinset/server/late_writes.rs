//! A write that pinset gave up on can land later. Each is healed with no timer and no webhook.

use super::World;
use crate::support::server::{EVIDENCE, Postgres};
use crate::support::{Fault, Pr, wait_for};

#[track_caller]
fn land_and_await(world: &World, what: &str, is_healed: impl Fn() -> bool) {
    assert!(world.github.land_late_writes() > 0);
    assert!(!is_healed(), "the late write did no harm");
    wait_for(what, || is_healed().then_some(()));
}

fn count_comments(world: &World, pr: &Pr, start: &str) -> usize {
    let comments = world.fork.bot_comments(pr.number).into_iter();
    comments
        .filter(|comment| comment.body.starts_with(start))
        .count()
}

#[test]
fn a_check_run_that_is_created_late_is_finished() {
    let world = World::new();
    world.github.fail("POST /check-runs", 1, Fault::Late504);
    let pr = world.passing("topic");
    world.settle();
    land_and_await(&world, "the run", || world.verdict(pr.head) == "success");
    world.assert_nothing_left_running();
}

#[test]
fn a_check_run_that_is_created_late_on_a_closed_pull_request_is_cancelled() {
    let world = World::new();
    world.github.fail("POST /check-runs", 1, Fault::Late504);
    let pr = world.passing("topic");
    world.settle();
    world.fork.close_pull(pr.number);
    world.settle();
    land_and_await(&world, "the run", || world.verdict(pr.head) == "cancelled");
}

#[test]
fn a_pass_that_lands_after_a_failure_is_overruled() {
    let world = World::new();
    let pr = world.unrelated("notes");
    // `pinset verify` is written first.
    world.github.fail("POST /check-runs", 1, Fault::DoneBut504);
    world.github.fail("POST /check-runs", 1, Fault::Late504);
    world.settle();
    world
        .github
        .fail("GET /pulls", usize::MAX, Fault::Status(403));
    world.fork.rerun_suite(pr.head);
    world.settle();
    land_and_await(&world, "the run", || world.verdict(pr.head) == "failure");
}

#[test]
fn a_doubled_comment_and_a_doubled_reply_are_removed() {
    let world = World::new();
    world.github.fail("POST /comments", 1, Fault::Late504);
    let pr = world.passing("topic");
    world.settle();
    let is_single = |start| count_comments(&world, &pr, start) == 1;
    land_and_await(&world, "one comment", || is_single(EVIDENCE));

    world.github.fail("POST /comments$", 1, Fault::Late504);
    world.fork.comment(pr.number, "maintainer", "/pinset help");
    world.settle();
    land_and_await(&world, "one reply", || is_single("<!-- pinset reply"));
}

#[test]
fn a_comment_that_is_doubled_after_a_closing_is_removed() {
    let world = World::new();
    world.github.fail("POST /comments", 1, Fault::Late504);
    let pr = world.passing("topic");
    world.settle();
    world.fork.close_pull(pr.number);
    world.settle();
    land_and_await(&world, "one comment", || {
        count_comments(&world, &pr, EVIDENCE) == 1
    });
}

#[test]
fn an_edit_that_lands_after_its_successor_is_undone() {
    let world = World::new();
    let pr = world.failing("topic");
    world.settle();
    world.github.fail("PATCH /comments", 1, Fault::Late504);
    world.push_set("topic", &[&world.alpha, &world.gamma]);
    world.settle();
    let head = world.push_set("topic", &[&world.alpha]).to_string();
    world.settle();
    let is_current = || world.evidence(&pr).body.contains(&head[..7]);
    land_and_await(&world, "the current evidence", is_current);
}

#[test]
fn a_doubled_alert_is_closed() {
    let world = World::new();
    world.github.fail("POST /issues$", 1, Fault::Late504);
    world.push_set("master", &[&world.alpha, &world.clashing]);
    world.settle();
    let open = || {
        world
            .fork
            .issues()
            .iter()
            .filter(|issue| issue.open)
            .count()
    };
    land_and_await(&world, "one alert", || open() == 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_wakes_after_its_lease_ran_out_leaves_no_stale_write() {
    // A process that is stopped inside a write would keep SQLite locked.
    let database = Postgres::create();
    let world = World::with(|pinset| {
        pinset
            .env("PINSET_LEASE", "2s")
            .env("PINSET_DATABASE_URL", &database.url)
    });
    let pr = world.failing("topic");
    world.settle();
    let stale = world
        .push_set("topic", &[&world.alpha, &world.gamma])
        .to_string();
    let edit = world
        .github
        .hold(&format!("PATCH /comments {}", &stale[..7]));
    world.github.deliver();
    edit.wait_until_reached();
    world.server.signal(libc::SIGSTOP);

    let other = world.server.twin(&["serve"]);
    world.github.set_webhook(&other.webhook());
    let head = world.push_set("topic", &[&world.alpha]).to_string();
    other.settle(&world.github);
    let is_current = || world.evidence(&pr).body.contains(&head[..7]);
    assert!(is_current());
    let edits = world.evidence(&pr).edits;

    drop(edit);
    world.server.signal(libc::SIGCONT);
    wait_for("the stale edit to be undone", || {
        (world.evidence(&pr).edits >= edits + 2 && is_current()).then_some(())
    });
}

#[test]
fn the_timer_restores_a_deleted_comment() {
    let mut world = World::new();
    let pr = world.passing("topic");
    world.settle();
    world.fork.delete_comment(world.evidence(&pr).id);
    world.tick();
    assert!(world.evidence(&pr).body.contains("upstream#2"));
}
