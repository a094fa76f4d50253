//! Gates that are workflows, from the command to the check.

use super::in_the_app::{CHECK, add_gamma, check, evidence, say, world};
use super::workflow_files::{EXAMPLE, FILE, GATE};
use crate::support::github::{Job, WorkflowRun};
use crate::support::server::Server;
use crate::support::{Fault, Fixture, Pinset, Pr, SET, pin_file, wait_for};

const DISPATCH: &str = "POST /dispatches";

fn with_workflow(keys: &str) -> Fixture {
    let world = world(&format!("{GATE}{keys}"));
    world.fork.commit("master", "Add", &[(FILE, EXAMPLE)]);
    world.github.grant("actions", "write");
    world.github.subscribe("workflow_run");
    world.github.take_events();
    world
}

/// Gives the runs that are still queued after the command, by their tags.
fn verify(world: &Fixture, server: &Server, pr: &Pr) -> Vec<WorkflowRun> {
    say(world, pr, "/pinset verify");
    server.settle(&world.github);
    let mut runs = world.fork.workflow_runs();
    runs.retain(|run| run.conclusion.is_none());
    runs.sort_by_key(|run| run.inputs["tag"].clone());
    runs
}

fn source_of(run: &WorkflowRun) -> Job {
    Job::new("source", "success", &[("pinset tree", &run.inputs["tree"])])
}

fn pass(world: &Fixture, run: &WorkflowRun) {
    let jobs = vec![source_of(run), Job::new("build", "success", &[])];
    world.fork.end_workflow_run(run.id, "success", jobs);
}

fn often(world: &Fixture) -> Pinset {
    Server::settings(&world.github).env("PINSET_RECONCILE_INTERVAL", "1s")
}

#[track_caller]
fn await_check(world: &Fixture, pr: &Pr, words: &str) {
    let says = || Some(world.fork.check(pr.head, CHECK)?.summary.contains(words));
    wait_for(words, || says().filter(|says| *says));
}

#[test]
#[ignore = "needs CMake"]
fn the_examples_own_steps_make_the_tree_and_report_their_counts() {
    let world = with_workflow("");
    let project = "cmake_minimum_required(VERSION 3.10)\nproject(engine NONE)\nenable_testing()\n\
                   add_test(NAME alpha COMMAND test -f ${CMAKE_SOURCE_DIR}/src/alpha.c)\n";
    world
        .contributor
        .commit("cmake", "Add", &[("CMakeLists.txt", project)]);
    let pin = world
        .upstream
        .open_pull_from(&world.contributor, "cmake", "master");
    let server = Server::start(&world.github);
    let pr = world.propose("add", &[&world.alpha, &pin]);
    server.settle(&world.github);

    let runs = verify(&world, &server, &pr);
    assert_eq!(runs.len(), 2);
    for run in &runs {
        assert_eq!(run.branch, "master");
        assert_eq!(run.inputs["commit"], pr.head.to_string());
        for job in world.github.run_workflow(&world.fork, run) {
            assert_eq!(job.conclusion, "success", "{}", job.output);
        }
    }
    server.settle(&world.github);
    check(&world, &pr, "success");
    let comment = evidence(&world, &pr);
    let row = comment.lines().find(|line| line.contains("macos"));
    let row = row.expect(&comment);
    for words in ["passed", "ctest 1/1", "Linux X64", "/actions/runs/"] {
        assert!(row.contains(words), "{words}: {row}");
    }
    assert!(comment.contains(&runs[0].inputs["tree"][..7]), "{comment}");

    let mut runs = verify(&world, &server, &pr);
    let other_tree = runs[1].inputs["tree"].clone();
    runs[0].inputs.insert("tree".into(), other_tree);
    let jobs = world.github.run_workflow(&world.fork, &runs[0]);
    assert!(jobs[0].output.contains("makes the tree"), "{jobs:?}");
    assert_eq!(jobs[1].conclusion, "skipped");
    server.settle(&world.github);
    check(&world, &pr, "failure");
}

#[test]
fn nothing_but_a_whole_success_on_the_right_tree_is_a_pass() {
    let world = with_workflow("");
    let server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    let build = |conclusion, notices| Some(Job::new("build", conclusion, notices));
    let (waits, fails) = ("action_required", "failure");
    for (conclusion, job, expected, words) in [
        ("success", build("skipped", &[]), waits, "skipped"),
        ("cancelled", build("cancelled", &[]), waits, "as cancelled"),
        ("startup_failure", None, waits, "startup failure"),
        ("success", None, waits, "did not report making"),
        (
            "success",
            build("success", &[("pinset tree", "1234")]),
            waits,
            "did not report making",
        ),
        ("success", build("failure", &[]), fails, "failure"),
        ("failure", build("timed_out", &[]), fails, "timed out"),
        (
            "success",
            build("success", &[("pinset count ops", "0/0")]),
            fails,
            "ran no cases",
        ),
    ] {
        let runs = verify(&world, &server, &pr);
        pass(&world, &runs[0]);
        let jobs = job.into_iter().flat_map(|job| [source_of(&runs[1]), job]);
        world
            .fork
            .end_workflow_run(runs[1].id, conclusion, jobs.collect());
        server.settle(&world.github);
        let summary = check(&world, &pr, expected).summary;
        assert!(summary.contains(words), "{words}: {summary}");
    }
}

#[test]
fn a_dispatch_whose_answer_is_lost_is_found_and_no_other_run_counts() {
    let world = with_workflow("");
    let mut server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    world.github.fail(DISPATCH, 1, Fault::DoneBut504);
    let runs = verify(&world, &server, &pr);
    say(&world, &pr, "/pinset verify");
    server.tick(&world.github);
    assert_eq!(world.github.count(DISPATCH), 2);

    for run in &runs {
        let id = world.fork.dispatch("maintainer", &run.file, &run.inputs);
        pass(&world, &WorkflowRun { id, ..run.clone() });
    }
    server.settle(&world.github);
    let summary = check(&world, &pr, "action_required").summary;
    assert!(summary.contains(&runs[0].id.to_string()), "{summary}");

    runs.iter().for_each(|run| pass(&world, run));
    server.settle(&world.github);
    check(&world, &pr, "success");
    assert_eq!(world.github.count("POST /cancel"), 0);
}

#[test]
fn a_run_is_followed_without_webhooks_and_through_an_outage() {
    let world = with_workflow("");
    let server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    let runs = verify(&world, &server, &pr);
    let data = server.data_dir();
    server.signal(libc::SIGTERM);

    let _later = Server::spawn(often(&world).env("PINSET_DATA_DIR", data), &["serve"]);
    world
        .github
        .fail("GET /actions/runs/", 40, Fault::Status(502));
    runs.iter().for_each(|run| pass(&world, run));
    await_check(&world, &pr, "2 gate runs passed");
    assert_eq!(world.github.count(DISPATCH), 2);
}

#[test]
fn other_pins_another_workflow_or_closing_cancel_a_run_and_a_new_tag_does_not() {
    let world = with_workflow("");
    let mut server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    let cancelled = || {
        let runs = world.fork.workflow_runs().into_iter();
        runs.filter(|run| run.conclusion.as_deref() == Some("cancelled"))
            .count()
    };
    verify(&world, &server, &pr);
    let next = world.upstream.commit("master", "Go on", &[("NEWS", "")]);
    world.upstream.release("b4", next, 0);
    server.tick(&world.github);
    assert_eq!(cancelled(), 0);

    let fewer = pin_file(&[&world.alpha, &world.gamma]);
    let pr = pr.at(world.fork.commit("add-gamma", "Drop", &[(SET, &fewer)]));
    server.settle(&world.github);
    assert_eq!(cancelled(), 2);

    verify(&world, &server, &pr);
    let edited = EXAMPLE.replace("macos-15", "macos-26");
    world.fork.commit("master", "Edit", &[(FILE, &edited)]);
    server.settle(&world.github);
    assert_eq!(cancelled(), 4);

    verify(&world, &server, &pr);
    world.fork.close_pull(pr.number);
    server.settle(&world.github);
    assert_eq!(cancelled(), 6);
}

#[test]
fn a_run_that_never_starts_or_never_ends_is_given_up() {
    let world = with_workflow("timeout = '2s'");
    let server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    world.github.fail(DISPATCH, 1, Fault::Status(502));
    say(&world, &pr, "/pinset verify");
    await_check(&world, &pr, "started no run");
    await_check(&world, &pr, "did not end within");
    server.settle(&world.github);
    check(&world, &pr, "action_required");
    let runs = world.fork.workflow_runs();
    assert_eq!((runs.len(), world.github.count(DISPATCH)), (1, 2));
    assert_eq!(runs[0].conclusion.as_deref(), Some("cancelled"));
}

#[test]
fn nothing_is_dispatched_without_the_permission_or_to_a_workflow_with_a_secret() {
    let world = world(GATE);
    world.fork.commit("master", "Add", &[(FILE, EXAMPLE)]);
    let server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    assert!(verify(&world, &server, &pr).is_empty());
    let summary = check(&world, &pr, "action_required").summary;
    assert!(summary.contains("actions=write"), "{summary}");

    let leaky = EXAMPLE.replace("\njobs:", "\nenv:\n  KEY: ${{ secrets.KEY }}\njobs:");
    world.fork.commit("master", "Leak", &[(FILE, &leaky)]);
    world.github.take_requests();
    assert!(verify(&world, &server, &pr).is_empty());
    assert!(
        check(&world, &pr, "action_required")
            .summary
            .contains("secrets")
    );
    assert_eq!(world.github.count(DISPATCH), 0);
}

#[test]
fn a_job_that_times_out_fails_and_one_that_github_did_not_start_is_deferred() {
    let timed_out = [(
        "",
        "The job has exceeded the maximum execution time of 2h0m0s",
    )];
    for (conclusion, notices, expected) in [
        ("cancelled", &timed_out[..], "failure"),
        ("cancelled", &[], "action_required"),
        ("failure", &[], "action_required"),
    ] {
        let world = with_workflow("");
        let server = Server::start(&world.github);
        let pr = add_gamma(&world, &server);
        for run in verify(&world, &server, &pr) {
            let job = Job {
                steps: Vec::new(),
                ..Job::new("build", conclusion, notices)
            };
            world
                .fork
                .end_workflow_run(run.id, conclusion, vec![source_of(&run), job]);
        }
        server.settle(&world.github);
        check(&world, &pr, expected);
    }
}

#[test]
fn a_server_that_gives_no_run_details_or_declines_a_cancel_is_asked_again() {
    let world = with_workflow("");
    let server = Server::start_with(&world.github, often(&world));
    let pr = add_gamma(&world, &server);
    let refusal = Fault::Says(422, "\"return_run_details\" is not a permitted key.");
    world.github.fail(DISPATCH, 1, refusal);
    assert_eq!(verify(&world, &server, &pr).len(), 2);

    world.github.fail("POST /cancel", 2, Fault::Status(409));
    world.fork.close_pull(pr.number);
    world.github.deliver();
    wait_for("both runs to be cancelled", || {
        let runs = world.fork.workflow_runs();
        runs.iter()
            .all(|run| run.conclusion.is_some())
            .then_some(())
    });
}
