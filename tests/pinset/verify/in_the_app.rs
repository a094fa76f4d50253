//! `/pinset verify` and `/pinset compare`, through the server and its workers.

use super::confinement::{await_process, marked_seconds};
use super::http_worker;
use super::project::gate;
use crate::support::fixture::{SET, pin_file};
use crate::support::github::CheckRun;
use crate::support::server::{EVIDENCE, Postgres, Server};
use crate::support::{Fault, Fixture, Pinset, Pr, wait_for};

pub const CHECK: &str = "pinset verify";
pub const CONFIG: &str = ".github/pinset.toml";
const STEP_ROW: &str = "| compile";
pub const COMPILE: (&str, &str) = ("compile", "echo compiling $(ls src); cc -c src/*.c");

pub fn world(config: &str) -> Fixture {
    let world = Fixture::new();
    world
        .fork
        .commit("master", "Add gates", &[(CONFIG, config)]);
    world.github.take_events();
    world
}

/// Opens a pull request that adds `gamma`, and lets its check finish.
pub fn add_gamma(world: &Fixture, server: &Server) -> Pr {
    let pr = world.propose("add-gamma", &[&world.alpha, &world.beta, &world.gamma]);
    server.settle(&world.github);
    pr
}

pub fn say(world: &Fixture, pr: &Pr, command: &str) {
    world.fork.comment(pr.number, "maintainer", command);
    world.github.deliver();
}

#[track_caller]
pub fn check(world: &Fixture, pr: &Pr, conclusion: &str) -> CheckRun {
    let run = world.fork.concluded(pr.head, CHECK);
    assert_eq!(
        run.conclusion.as_deref(),
        Some(conclusion),
        "{}",
        run.summary
    );
    run
}

pub fn evidence(world: &Fixture, pr: &Pr) -> String {
    let mut comments = world.fork.bot_comments(pr.number);
    comments.retain(|comment| comment.body.starts_with(EVIDENCE));
    assert_eq!(comments.len(), 1);
    comments.remove(0).body
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_check_passes_only_for_pins_that_a_maintainer_had_built() {
    let world = world(&gate("cpu", "", &[COMPILE]));
    let mut server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    assert!(
        check(&world, &pr, "action_required")
            .summary
            .contains("awaits")
    );
    assert!(!evidence(&world, &pr).contains(STEP_ROW));

    world.fork.comment(pr.number, "stranger", "/pinset verify");
    server.settle(&world.github);
    check(&world, &pr, "action_required");

    say(&world, &pr, "/pinset verify");
    server.settle(&world.github);
    let passed = check(&world, &pr, "success");
    let comment = evidence(&world, &pr);
    assert!(
        comment.contains(STEP_ROW) && comment.contains("b2 (aged)"),
        "{comment}"
    );
    let page = world.fork.concluded(pr.head, "pinset").details_url.unwrap();
    let (_, log) = server.get(&format!("{page}/logs/0"));
    assert!(log.contains("gamma.c"), "{log}");

    let group = world.fork.enqueue(pr.number, None);
    server.tick(&world.github);
    assert_eq!(check(&world, &pr, "success").id, passed.id);
    check(&world, &pr.at(group.head), "success");

    let next = world
        .upstream
        .commit("master", "Add d (#103)", &[("src/d.c", "int d;\n")]);
    world.upstream.release("b4", next, 0);
    server.tick(&world.github);
    let summary = check(&world, &pr, "success").summary;
    assert!(summary.contains("not built on b4"), "{summary}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn gates_come_from_the_target_and_the_manifest_from_the_pull_request() {
    let probe = "[probe.file]\ncommand = ['grep', '-c', 'int', '{path}']\ncount = '^(\\d+)$'\n";
    let world = world(&(gate("cpu", "", &[COMPILE]) + probe));
    let server = Server::start(&world.github);
    let manifest = r#"{"features": {
        "gamma": {"owner": "upstream#2", "checks": [{"kind": "file", "path": "src/gamma.c"}]},
        "delta": {"owner": null, "checks": [{"kind": "file", "path": "src/delta.c"}]}}}"#;
    world.fork.commit(
        "loosen",
        "Add gamma and loosen the gate",
        &[
            (SET, &pin_file(&[&world.alpha, &world.beta, &world.gamma])),
            ("release/feature-checks.json", manifest),
            (
                CONFIG,
                &gate("lenient", "features = false", &[("nothing", "true")]),
            ),
        ],
    );
    let pr = world.fork.open_pull("loosen", "master");
    server.settle(&world.github);
    say(&world, &pr, "/pinset verify");
    server.settle(&world.github);
    let (_, status) = server.get("/repos/downstream/engine/status.json");
    let status: serde_json::Value = serde_json::from_str(&status).unwrap();
    assert_eq!(status["pulls"][0]["verdict"], "failure");
    let summary = check(&world, &pr, "failure").summary;
    assert!(
        summary.contains("5/5 passed") && summary.contains("src/delta.c"),
        "{summary}"
    );
    assert!(!summary.contains("lenient"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_pull_request_brings_a_new_probe_with_its_script_but_replaces_none() {
    let probe = |name: &str, script: &str| {
        format!("[probe.{name}]\ncommand = ['sh', '{{fork}}/ci/{script}']\ncount = '(\\d+) ok'\n")
    };
    let strict = gate("cpu", "", &[COMPILE]) + &probe("old", "strict.sh");
    let world = world(&strict);
    let manifest = r#"{"features": {
        "brought": {"owner": "upstream#2", "checks": [{"kind": "new"}]},
        "kept": {"owner": null, "checks": [{"kind": "old"}]}}}"#;
    let config = strict.replace("strict.sh", "new.sh") + &probe("new", "new.sh");
    let files = [
        (SET, &*pin_file(&[&world.alpha, &world.beta, &world.gamma])),
        ("release/feature-checks.json", manifest),
        ("ci/new.sh", "echo 7 ok"),
        (CONFIG, &config),
    ];
    world.fork.commit("probe", "Add gamma", &files);
    let pr = world.fork.open_pull("probe", "master");
    // Only the merge has both scripts.
    world
        .fork
        .commit("master", "Add", &[("ci/strict.sh", "echo 3 ok")]);
    let server = Server::start(&world.github);
    server.settle(&world.github);
    say(&world, &pr, "/pinset verify");
    server.settle(&world.github);
    let summary = check(&world, &pr, "success").summary;
    for words in ["`new` 7/7 passed", "`old` 3/3 passed"] {
        assert!(summary.contains(words), "{words}: {summary}");
    }
    assert!(evidence(&world, &pr).contains("only once it is merged"));
}

#[test]
fn a_pull_request_with_nothing_to_build_is_answered_at_once() {
    let world = Fixture::new();
    let server = Server::start(&world.github);
    world
        .fork
        .commit("docs", "Reword", &[("README.md", "An engine, forked.\n")]);
    let unrelated = world.fork.open_pull("docs", "master");
    let ungated = add_gamma(&world, &server);
    check(&world, &unrelated, "success");
    check(&world, &ungated, "neutral");

    for (pr, words) in [(&unrelated, "no set to build"), (&ungated, "configures no")] {
        say(&world, pr, "/pinset verify");
        server.settle(&world.github);
        let reply = world.fork.bot_comments(pr.number).pop().unwrap().body;
        assert!(reply.contains(words), "{reply}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_long_build_delays_no_simulation_and_a_push_stops_it() {
    let seconds = marked_seconds(3);
    let world = world(&gate("cpu", "", &[("slow", &format!("sleep {seconds}"))]));
    let settings = Server::settings(&world.github).env("PINSET_SIMULATIONS", "1");
    let server = Server::start_with(&world.github, settings);
    let pr = add_gamma(&world, &server);
    say(&world, &pr, "/pinset verify");
    await_process(&seconds, true);

    let pushed = world.fork.commit(
        "add-gamma",
        "Drop beta",
        &[(SET, &pin_file(&[&world.alpha, &world.gamma]))],
    );
    server.settle(&world.github);
    await_process(&seconds, false);
    assert_eq!(
        world.fork.concluded(pushed, "pinset").conclusion.unwrap(),
        "success"
    );
    assert!(
        check(&world, &pr.at(pushed), "action_required")
            .summary
            .contains("awaits")
    );
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn a_gpu_job_waits_for_a_worker_that_has_one_and_no_key() {
    let postgres = Postgres::create();
    let database = |pinset: Pinset| pinset.env("PINSET_DATABASE_URL", &postgres.url);
    let world =
        world(&(gate("cpu", "", &[COMPILE]) + &gate("cuda", "needs = ['gpu']", &[COMPILE])));
    let server = Server::start_with(&world.github, database(http_worker::settings(&world)));
    let keyless = |label| http_worker::with_label(&world, &server, label);
    let _wrong_worker = keyless("rocm");
    let pr = add_gamma(&world, &server);
    say(&world, &pr, "/pinset verify");
    let for_gpu = || server.metric("pinset_backlog{queue=\"build+gpu\"");
    wait_for("all but the gpu jobs", || {
        (for_gpu() == 2.0 && server.metric("pinset_backlog{") == 2.0).then_some(())
    });
    let summary = check(&world, &pr, "action_required").summary;
    assert!(summary.contains("needs a worker that has gpu"), "{summary}");

    let worker = keyless("gpu");
    server.settle(&world.github);
    assert_eq!(check(&world, &pr, "success").title, "4 gate runs passed");
    assert_eq!(worker.logged("started")[0]["queues"], "build build+gpu");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_comparison_joins_the_evidence_with_its_cause() {
    let compare = "[[compare]]\nname = 'widths'\ngate = 'cpu'\narms = ['pr', 'tip']\nrun = 'grep c20 src/c.c'\n";
    let world = world(&(gate("cpu", "", &[("build", "true")]) + compare));
    let server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    say(&world, &pr, "/pinset compare");
    server.settle(&world.github);
    let comment = evidence(&world, &pr);
    let row = comment
        .lines()
        .find(|line| line.contains("each repeats exactly"))
        .expect(&comment);
    assert!(row.contains("102") && row.contains("b3"), "{row}");
    check(&world, &pr, "action_required");
}

#[test]
fn closing_a_pull_request_withdraws_its_builds_and_leaves_no_result() {
    let world = world(&gate("cuda", "needs = ['gpu']", &[COMPILE]));
    let server = Server::start(&world.github);
    let pr = add_gamma(&world, &server);
    say(&world, &pr, "/pinset verify");
    let for_gpu = || server.metric("pinset_backlog{queue=\"build+gpu\"");
    wait_for("the gpu jobs", || (for_gpu() == 2.0).then_some(()));

    world.fork.close_pull(pr.number);
    server.settle(&world.github);
    world.fork.reopen_pull(pr.number);
    server.settle(&world.github);
    assert!(
        check(&world, &pr, "action_required")
            .summary
            .contains("awaits")
    );
}

#[test]
fn a_set_with_a_pin_off_the_allow_list_is_not_built_without_it() {
    let world = world(&gate("cpu", "", &[COMPILE]));
    let server = Server::start(&world.github);
    let foreign = world.contributor.open_pull("gamma", "master");
    let pr = world.propose("add-foreign", &[&world.alpha, &foreign]);
    server.settle(&world.github);
    say(&world, &pr, "/pinset verify");
    server.settle(&world.github);
    assert!(check(&world, &pr, "failure").summary.contains("allow list"));
    let number = pr.number.to_string();
    let args = ["verify", "--repo", &world.fork.name, "--pr", &number];
    world
        .github
        .pinset()
        .run(&args)
        .expect(2)
        .says("allow list");
}

#[test]
fn a_command_outlasts_passing_trouble() {
    let world = world(&gate("cuda", "needs = ['gpu']", &[COMPILE]));
    let server = Server::start(&world.github);
    let pr = world.propose("add-gamma", &[&world.alpha, &world.beta, &world.gamma]);
    world
        .github
        .fail("GET /releases", usize::MAX, Fault::Status(403));
    server.settle(&world.github);
    say(&world, &pr, "/pinset verify");
    server.settle(&world.github);
    assert!(world.fork.bot_comments(pr.number).is_empty());

    world.github.heal();
    world.fork.rerun_suite(pr.head);
    world.github.deliver();
    let for_gpu = || server.metric("pinset_backlog{queue=\"build+gpu\"");
    wait_for("the gpu jobs", || (for_gpu() == 2.0).then_some(()));
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn a_finished_build_is_published_with_no_git_and_no_word_to_upstream() {
    let (database, world) = (
        Postgres::create(),
        world(&gate("cuda", "needs = ['gpu']", &[COMPILE])),
    );
    let settings = http_worker::settings(&world).env("PINSET_DATABASE_URL", &database.url);
    let server = Server::start_with(&world.github, settings);
    let pr = add_gamma(&world, &server);
    say(&world, &pr, "/pinset verify");
    let for_gpu = || server.metric("pinset_backlog{queue=\"build+gpu\"");
    wait_for("only the gpu jobs", || {
        (for_gpu() == 2.0 && server.metric("pinset_backlog{") == 2.0).then_some(())
    });

    // Any use of git by the server would make its mirror again.
    let repos = server.data_dir().join("repos");
    std::fs::remove_dir_all(&repos).unwrap();
    world.github.take_requests();
    let _worker = http_worker::with_label(&world, &server, "gpu");
    server.settle(&world.github);

    check(&world, &pr, "success");
    assert!(evidence(&world, &pr).contains(STEP_ROW));
    assert_eq!(world.github.count("/repos/upstream/"), 0);
    assert!(!repos.exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_build_that_is_asked_for_on_the_alert_is_shown_there() {
    let world = world(&gate("cpu", "", &[COMPILE]));
    let set = pin_file(&[&world.alpha, &world.clashing]);
    world
        .fork
        .commit("master", "Pin what b3 breaks", &[(SET, &set)]);
    let server = Server::start(&world.github);
    server.settle(&world.github);
    let alert = || world.fork.issues().remove(0);
    assert!(!alert().body.contains(STEP_ROW));

    world
        .fork
        .comment(alert().number, "maintainer", "/pinset verify");
    server.settle(&world.github);
    let body = alert().body;
    assert!(
        body.contains(STEP_ROW) && !body.contains("queued"),
        "{body}"
    );
}
