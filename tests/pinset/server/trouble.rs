//! When GitHub, git or the machine fails: never a pass, never a conflict, and never for good.

use std::fs;

use super::World;
use crate::support::server::Server;
use crate::support::{Fault, Fixture, Oid, Pr, binary};

#[track_caller]
fn assert_own_trouble(world: &World, pr: &Pr, conclusion: &str) {
    let check = world.check(pr.head);
    assert_eq!(check.conclusion.as_deref(), Some(conclusion), "{check:#?}");
    assert!(check.title.contains("no verdict"), "{check:#?}");
    assert!(!check.summary.contains("conflict"), "{check:#?}");
    assert_eq!(check.actions[0]["identifier"], "rerun");
}

#[test]
fn an_api_failure_is_not_read_as_absence_and_mends_itself() {
    let mut world = World::new();
    let pr = world.passing("topic");
    // A pinned pull request that is absent would be the audit's `not-in-pr`.
    let pinned = "GET /repos/upstream/engine/pulls/2$";
    world.github.fail(pinned, usize::MAX, Fault::Status(500));
    world.settle();
    assert_own_trouble(&world, &pr, "failure");

    world.github.heal();
    world.tick();
    assert_eq!(world.verdict(pr.head), "success");
}

#[test]
fn a_failed_fetch_is_pinsets_trouble_and_no_conflict() {
    let world = World::new();
    let hidden = world.upstream.path().with_extension("away");
    let pr = world.passing("topic");
    let change = world.upstream.on("master").write("NEWS", "x");
    world
        .upstream
        .release("b4", change.commit("Add news (#103)"), 0);
    fs::rename(world.upstream.path().join("HEAD"), &hidden).unwrap();
    world.settle();
    assert_own_trouble(&world, &pr, "failure");

    fs::rename(&hidden, world.upstream.path().join("HEAD")).unwrap();
    world.fork.rerun(&world.check(pr.head), Some("rerun"));
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
}

#[test]
fn a_commit_that_does_not_exist_fails_without_a_conflict() {
    let world = World::new();
    let missing = world.gamma.at(Oid::from_str(&"ab".repeat(20)).unwrap());
    let pr = world.propose("topic", &[&world.alpha, &missing]);
    world.settle();

    let check = world.check(pr.head);
    assert_eq!(check.conclusion.unwrap(), "failure");
    assert!(check.summary.contains("abababa"), "{}", check.summary);
    assert!(!check.summary.contains("refused"), "{}", check.summary);
}

#[test]
fn a_simulation_that_runs_out_of_time_is_timed_out() {
    let world = World::with(|pinset| pinset.env("PINSET_SIMULATION_TIMEOUT", "10ms"));
    let mut pins = vec![world.alpha.clone()];
    for name in (0..12).map(|n| format!("more{n}")) {
        // Each needs git to merge one file's contents.
        let line = format!("int b{};", 2 * pins.len() + 5);
        let change = world.contributor.on(&name);
        change.replace("src/b.c", &line, "// gone").commit(&name);
        pins.push(
            world
                .upstream
                .open_pull_from(&world.contributor, &name, "master"),
        );
    }
    let pr = world.propose("topic", &pins.iter().collect::<Vec<_>>());
    world.settle();
    assert_own_trouble(&world, &pr, "timed_out");
}

#[test]
fn one_504_loses_no_release_and_one_lost_answer_doubles_nothing() {
    let world = World::new();
    world.github.fail("GET /releases", 1, Fault::Status(504));
    for write in ["POST /check-runs", "PATCH /check-runs", "POST /comments"] {
        world.github.fail(write, 1, Fault::DoneBut504);
    }
    let pr = world.failing("topic");
    world.settle();

    // Only b3 refuses it.
    let check = world.check(pr.head);
    assert!(check.summary.contains("src/c.c"), "{check:#?}");
    assert_eq!((world.runs_on(pr.head), check.annotations.len()), (1, 1));
    assert_eq!(super::edits(&world.evidence(&pr)), 0);
}

#[test]
fn a_pin_past_the_first_page_of_commits_is_accepted() {
    let world = World::new();
    for n in 0..105 {
        world
            .contributor
            .commit("gamma", "Count on", &[("COUNT", &n.to_string())]);
    }
    let late = world.gamma.at(world.contributor.rev("gamma~1"));
    let pr = world.propose("topic", &[&world.alpha, &late]);
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
}

#[test]
fn a_rate_limit_and_an_expired_token_only_delay_the_comment() {
    let world = World::new();
    let pr = world.passing("topic");
    let stall = world.stall_before_publishing();
    world.github.expire_tokens();
    world
        .github
        .fail("POST /comments", 2, Fault::RateLimit(403, Some(1)));
    drop(stall);
    world.settle();

    assert_eq!(world.verdict(pr.head), "success");
    assert_eq!(world.runs_on(pr.head), 1);
    assert_eq!(super::edits(&world.evidence(&pr)), 0);
    assert_eq!(world.github.count("POST /comments"), 3);
}

#[test]
fn a_disk_that_takes_no_writes_is_an_error() {
    let world = World::new();
    let repos = world.server.data_dir().join("repos");
    fs::remove_dir_all(&repos).unwrap();
    fs::write(&repos, "in the way").unwrap();
    let pr = world.passing("topic");
    world.settle();
    assert_own_trouble(&world, &pr, "failure");
    assert!(world.check(pr.head).summary.contains("PINSET"));
}

#[test]
fn a_report_that_github_refuses_still_concludes_the_check() {
    let world = World::new();
    let pr = world.passing("topic");
    let stall = world.stall_before_publishing();
    world
        .github
        .fail("PATCH /check-runs", 1, Fault::Status(422));
    drop(stall);
    world.settle();
    assert_own_trouble(&world, &pr, "failure");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_full_disk_is_an_error_and_the_server_carries_on() {
    let fixture = Fixture::new();
    let pinset = Server::settings(&fixture.github);
    let (data, program) = (pinset.home().join("data"), binary::program());
    let small_disk = ["--size", "8000000", "--tmpfs", data.to_str().unwrap()];
    let bwrap = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/"];
    let line = [
        &bwrap[..],
        &small_disk,
        &[program.to_str().unwrap(), "serve"],
    ]
    .concat();
    let server = Server::spawn_line(pinset, &line);
    fixture.github.set_webhook(&server.webhook());
    let world = World { server, fixture };
    world.settle();

    let mut noise = vec![0; 9_000_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    world
        .fork
        .on("big")
        .write("noise", noise)
        .commit("Add noise");
    let big = world.fork.open_pull("big", "master");
    world.settle();
    assert_own_trouble(&world, &big, "failure");
    assert!(world.check(big.head).summary.contains("disk"));

    let pr = world.passing("topic");
    world.settle();
    assert_eq!(world.verdict(pr.head), "success");
}

#[test]
fn the_check_is_not_green_until_pinset_verify_is_written_and_needs_no_comment() {
    let world = World::new();
    let pr = world.passing("topic");
    world
        .github
        .fail("POST /check-runs verify", usize::MAX, Fault::Status(422));
    world.github.deliver();
    let check = world.fork.concluded(pr.head, "pinset");
    assert_eq!(check.conclusion.unwrap(), "failure");

    let stall = world.github.hold("POST /comments");
    world.github.heal();
    world.fork.rerun_suite(pr.head);
    world.github.deliver();
    stall.wait_until_reached();
    assert_eq!(world.verdict(pr.head), "success");
    assert!(world.fork.check(pr.head, "pinset verify").is_some());
}
