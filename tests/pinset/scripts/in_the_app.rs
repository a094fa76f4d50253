//! The scripts in the server, and in `doctor`.

use super::{TAKES_THE_PIN, shell_rule};
use crate::support::server::Server;
use crate::support::{Fixture, Oid, SET, pin_file};

const CONFIG: &str = ".github/pinset.toml";
const RESOLVER: &str = "release/resolver.sh";
const WORKFLOW: &str = ".github/workflows/nightly.yml";

/// Its set passes only by the fork's resolver.
fn world() -> Fixture {
    let world = Fixture::new();
    let files = [
        (SET, &*pin_file(&[&world.clashing])),
        (CONFIG, &format!("[nightly]\n{}", shell_rule("resolver"))),
        (RESOLVER, TAKES_THE_PIN),
        (WORKFLOW, &format!("run: ./merge-all {SET}\n")),
    ];
    world.fork.commit("master", "Add a nightly", &files);
    world
}

/// The required check's conclusion, if it says all of `phrases`.
#[track_caller]
fn conclusion(world: &Fixture, head: Oid, phrases: &[&str]) -> String {
    let check = world.fork.check(head, "pinset").unwrap();
    let said = format!("{check:?}").replace(['\\', '`'], "");
    for phrase in phrases {
        assert!(said.contains(phrase), "{phrase:?} is not in {said}");
    }
    check.conclusion.unwrap()
}

#[test]
fn a_pull_request_is_judged_by_the_scripts_that_it_leaves_but_cannot_loosen_the_rules() {
    let world = world();
    let Fixture { fork, github, .. } = &world;
    let server = Server::start(github);
    assert_eq!(conclusion(&world, fork.rev("master"), &[]), "success");

    let files = [
        (RESOLVER, "exit 1"),
        (CONFIG, "[nightly]\nresolver = ['git', 'add', '-A']"),
    ];
    let head = fork.commit("break", "Break the resolver", &files);
    fork.open_pull("break", "master");
    server.settle(github);
    assert_eq!(
        conclusion(&world, head, &["goes from merged to refused"]),
        "failure"
    );
}

#[test]
fn a_strangers_script_runs_only_after_a_maintainers_command_for_that_head() {
    let world = world();
    let Fixture {
        fork,
        github,
        contributor,
        ..
    } = &world;
    let server = Server::start(github);
    contributor.copy_objects_from(fork);
    let head = contributor
        .branch_off("edit", fork.rev("master"))
        .write("release/sibling.sh", "")
        .commit("Add a sibling");
    let pr = fork.open_pull_from(contributor, "edit", "master");
    server.settle(github);
    fork.comment(pr.number, "contributor", "/pinset sim");
    fork.comment(pr.number, "maintainer", "/pinset sim --tags b3");
    server.settle(github);
    assert_eq!(
        conclusion(&world, head, &["release/sibling.sh"]),
        "action_required"
    );
    assert!(
        fork.bot_comments(pr.number)[0]
            .body
            .contains("nobody has let them run")
    );

    fork.comment(pr.number, "maintainer", &format!("/pinset sim {head}"));
    server.settle(github);
    assert_eq!(conclusion(&world, head, &["changes no result"]), "success");

    let pushed = contributor.commit("edit", "Edit again", &[(RESOLVER, "exit 1")]);
    server.settle(github);
    assert_eq!(conclusion(&world, pushed, &[]), "action_required");
}

#[test]
fn the_app_never_falls_back_to_the_model_and_lets_the_way_out_through() {
    for (rule, trouble, said) in [
        (
            "['python0', '{scripts}/resolver.sh']",
            "failure",
            "install Python",
        ),
        (
            "['sleep', '100']\nresolver_timeout = '1s'",
            "timed_out",
            "stopped after 1s",
        ),
    ] {
        let world = world();
        let Fixture { fork, github, .. } = &world;
        let config = format!("[nightly]\nresolver = {rule}");
        let master = fork.commit("master", "Configure", &[(CONFIG, &config)]);
        let mended = format!("[nightly]\n{}", shell_rule("resolver"));
        let head = fork.commit("mend", "Mend", &[(CONFIG, &mended)]);
        fork.open_pull("mend", "master");
        Server::start(github).settle(github);
        assert_eq!(conclusion(&world, master, &[said]), trouble);
        assert_eq!(conclusion(&world, head, &["own judged it"]), "success");
    }
}

#[test]
fn an_edit_of_the_workflow_is_reported_on_its_pull_request_or_else_by_an_alert() {
    let world = world();
    let Fixture { fork, github, .. } = &world;
    let server = Server::start(github);
    let head = fork.commit("edit", "Edit", &[(WORKFLOW, "run: ./merge-some\n")]);
    let pr = fork.open_pull("edit", "master");
    server.settle(github);
    assert_eq!(
        conclusion(&world, head, &["scripts-changed", WORKFLOW]),
        "success"
    );
    fork.merge_pull(pr.number);
    fork.commit(
        "master",
        "Lint",
        &[(".github/workflows/lint.yml", "run: lint")],
    );
    server.settle(github);
    assert!(fork.issues().is_empty());

    let pushed = fork.commit(
        "master",
        "Edit",
        &[(WORKFLOW, &format!("run: ./other {SET}\n"))],
    );
    server.settle(github);
    assert_eq!(conclusion(&world, pushed, &["scripts-changed"]), "success");
    assert!(fork.issues()[0].body.contains(WORKFLOW));
}

#[test]
fn doctor_tries_the_scripts_in_the_sandbox() {
    let world = world();
    let doctor = || Server::settings(&world.github).run(&["doctor"]);
    doctor().says("ok    downstream/engine, scripts: ran in the sandbox: resolver.sh");
    world
        .fork
        .commit("master", "Break", &[(RESOLVER, "kill -SEGV $$")]);
    doctor()
        .expect(1)
        .says("FAIL  downstream/engine, scripts")
        .says("resolver.sh crashed");
}

#[test]
fn the_models_answer_is_shown_as_provisional_while_a_slow_script_runs() {
    let world = Fixture::new();
    let server = Server::start(&world.github);
    let rules = format!("[nightly]\n{}", shell_rule("merge_checks"));
    let files = [
        (CONFIG, &*rules),
        ("release/merge_checks.sh", "sleep 7; exit 1"),
    ];
    let head = world.fork.commit("master", "Add a slow check", &files);
    world.github.deliver();
    let shown = crate::support::wait_for("a title", || {
        world
            .fork
            .check(head, "pinset")
            .filter(|check| !check.title.is_empty())
    });
    assert!(
        shown
            .title
            .starts_with("Provisional: Both pins merge intact")
    );
    assert_eq!(shown.conclusion, None);
    server.settle(&world.github);
    assert_eq!(conclusion(&world, head, &[]), "failure");
}
