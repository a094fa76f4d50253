//! How long a pass stands, and for whom.

use super::http_worker::{ON_GPU, PlayedWorker, settings};
use super::in_the_app::{CHECK, COMPILE, CONFIG, add_gamma, check, say, world};
use super::project::gate;
use crate::support::server::Server;
use crate::support::{Fixture, Pr, SET, pin_file, wait_for};

fn with_gate(keys: &str) -> (Fixture, Server, Pr) {
    let world = world(&gate("cuda", &format!("{ON_GPU}{keys}"), &[COMPILE]));
    let server = Server::start_with(&world.github, settings(&world));
    let pr = add_gamma(&world, &server);
    (world, server, pr)
}

/// Has `pr` verified, with this result on both tags.
fn verify(world: &Fixture, server: &Server, pr: &Pr, status: &str) {
    say(world, pr, "/pinset verify");
    let worker = PlayedWorker::of(server);
    worker.finish(worker.claim_both(), status);
    server.settle(&world.github);
}

fn release(world: &Fixture, tag: &str) {
    let next = world
        .upstream
        .commit("master", "Go on", &[(&format!("src/{tag}.c"), "")]);
    world.upstream.release(tag, next, 0);
}

#[track_caller]
fn await_words(world: &Fixture, pr: &Pr, name: &str, words: &str) {
    wait_for(words, || {
        world.github.deliver();
        let run = world.fork.check(pr.head, name)?;
        (run.conclusion.is_some() && run.summary.contains(words)).then_some(())
    });
}

#[test]
fn a_build_and_its_pass_outlive_new_tags_and_other_files_but_not_the_gate() {
    let (world, mut server, pr) = with_gate("");
    say(&world, &pr, "/pinset verify");
    let worker = PlayedWorker::of(&server);
    let started = worker.claim_both();
    release(&world, "b4");
    let pr = pr.at(world
        .fork
        .commit("add-gamma", "Explain", &[("NOTES", "gamma\n")]));
    await_words(&world, &pr, "pinset", "b4");
    await_words(&world, &pr, CHECK, "queued or building");
    worker.finish(started, "passed");
    server.settle(&world.github);
    let summary = check(&world, &pr, "success").summary;
    for words in ["| b2 (aged) |", "| b3 |", "not built on b4", "stands until"] {
        assert!(summary.contains(words), "{words}: {summary}");
    }

    release(&world, "b5");
    world.upstream.pass_hours(7);
    let group = world.fork.enqueue(pr.number, None);
    server.tick(&world.github);
    assert!(!check(&world, &pr, "success").summary.contains("(aged)"));
    check(&world, &pr.at(group.head), "success");

    let stricter = gate("cuda", ON_GPU, &[COMPILE, ("test", "true")]);
    world.fork.dequeue(&group);
    world.fork.commit("master", "Test", &[(CONFIG, &stricter)]);
    server.settle(&world.github);
    check(&world, &pr, "action_required");
}

#[test]
fn other_pins_or_other_files_that_the_gate_reads_need_a_new_command() {
    let (world, server, pr) = with_gate("fork_files = ['ci']");
    verify(&world, &server, &pr, "passed");
    let pr = pr.at(world
        .fork
        .commit("add-gamma", "Loosen", &[("ci/test.sh", "true")]));
    server.settle(&world.github);
    check(&world, &pr, "action_required");

    say(&world, &pr, "/pinset verify");
    let worker = PlayedWorker::of(&server);
    let [first, second] = worker.claim_both();
    let reordered = pin_file(&[&world.gamma, &world.alpha, &world.beta]);
    let pr = pr.at(world
        .fork
        .commit("add-gamma", "Reorder", &[(SET, &reordered)]));
    world.github.deliver();
    for build in [first, second] {
        wait_for("a withdrawal", || {
            (worker.renew(&build) == 410).then_some(())
        });
        assert_eq!(worker.report(&build, "passed"), 410);
    }
    server.settle(&world.github);
    check(&world, &pr, "action_required");
}

#[test]
fn a_pass_ends_by_itself_when_its_time_is_up() {
    let (world, server, pr) = with_gate("pass_lasts = '3s'");
    verify(&world, &server, &pr, "passed");
    await_words(&world, &pr, CHECK, "its pass on b2 and b3 ended");
    check(&world, &pr, "action_required");
    let group = world.fork.enqueue(pr.number, None);
    server.settle(&world.github);
    check(&world, &pr.at(group.head), "action_required");
}

#[test]
fn a_pull_request_can_lean_on_anothers_pass_but_never_spoil_it() {
    let (world, server, first) = with_gate("");
    verify(&world, &server, &first, "passed");
    let second = world.propose("same", &[&world.alpha, &world.beta, &world.gamma]);
    server.settle(&world.github);
    check(&world, &second, "success");

    say(&world, &second, "/pinset verify");
    let worker = PlayedWorker::of(&server);
    let builds = worker.claim_both();
    await_words(&world, &second, CHECK, "asked for again");
    check(&world, &second, "success");
    worker.finish(builds, "failed");
    server.settle(&world.github);
    check(&world, &second, "failure");

    // Asking again hides a failure, but must not bring an older pass back.
    say(&world, &second, "/pinset verify");
    let builds = worker.claim_both();
    await_words(&world, &second, CHECK, "queued or building");
    check(&world, &second, "action_required");
    worker.finish(builds, "failed");
    world.fork.close_pull(second.number);
    server.settle(&world.github);
    let mut history = world.fork.checks();
    history.retain(|run| run.name == CHECK && run.head == first.head.to_string());
    let since_pass = history
        .iter()
        .skip_while(|run| run.title != "2 gate runs passed");
    assert_eq!(since_pass.count(), 1);
}

#[test]
fn a_second_command_builds_only_what_is_not_under_way() {
    let (world, server, pr) = with_gate("");
    say(&world, &pr, "/pinset verify");
    let worker = PlayedWorker::of(&server);
    let started = worker.claim_both();
    release(&world, "b4");
    say(&world, &pr, "/pinset verify");
    let added = worker.claim();
    assert_eq!(added["request"]["plan"]["bases"][0]["tag"], "b4");

    worker.finish(started, "passed");
    await_words(&world, &pr, CHECK, "asked for again on b4");
    check(&world, &pr, "success");
    assert_eq!(worker.report(&added, "failed"), 200);
    server.settle(&world.github);
    assert_eq!(check(&world, &pr, "failure").title, "Gate cuda fails on b4");
}
