//! What pinset sends and the stand-in answers, against GitHub's own OpenAPI description.

use std::collections::BTreeSet;
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};

use super::setup::Setup;
use crate::support::github::{APP_ID, BOT, Job};
use crate::support::server::{EVIDENCE, Server};
use crate::support::*;

/// Every operation that pinset uses. The scenario must reach each.
const OPERATIONS: &str = "
    actions/cancel-workflow-run actions/create-workflow-dispatch actions/get-workflow-run
    actions/list-jobs-for-workflow-run actions/list-workflow-runs checks/list-annotations
    apps/create-from-manifest apps/create-installation-access-token apps/get-authenticated
    apps/get-repo-installation apps/list-installations apps/list-repos-accessible-to-installation
    apps/list-webhook-deliveries checks/create checks/get checks/list-for-ref checks/update
    git/get-tree git/list-matching-refs issues/create issues/create-comment issues/delete-comment
    issues/get-comment issues/list-comments issues/list-comments-for-repo issues/list-for-repo
    issues/update issues/update-comment pulls/create pulls/get pulls/list pulls/update
    reactions/create-for-issue-comment repos/get repos/get-branch repos/get-branch-rules
    repos/get-collaborator-permission-level repos/get-commit repos/get-content repos/list-releases";

#[derive(Debug, Deserialize)]
struct Verdict {
    operation: Option<String>,
    problems: Vec<String>,
}

fn validate(exchanges: &[Value]) -> Vec<Verdict> {
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, json!(exchanges).to_string()).unwrap();
    let node = Command::new("node")
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/pinset/onboarding/openapi.js"
        ))
        .arg(log.path())
        .env("NODE_PATH", node_modules())
        .output()
        .unwrap();
    assert!(
        node.status.success(),
        "{}",
        String::from_utf8_lossy(&node.stderr)
    );
    serde_json::from_slice(&node.stdout).unwrap()
}

fn register(github: &GitHub) {
    let pinset = github.pinset();
    let mut setup = Setup::start(&pinset, &["--allow-push"]);
    setup.follow(&setup.register(github));
    setup.finish();
}

fn check_pull_requests(world: &Fixture, server: &Server) {
    let Fixture {
        github,
        fork,
        alpha,
        beta,
        gamma,
        clashing,
        ..
    } = world;
    let pr = world.propose("add", &[alpha, beta, clashing]);
    server.settle(github);

    fork.comment(pr.number, BOT, EVIDENCE);
    fork.commit(
        "add",
        "Pin another",
        &[(SET, &pin_file(&[alpha, beta, gamma]))],
    );
    fork.comment(pr.number, "maintainer", "/pinset help");
    fork.comment(pr.number, "stranger", "/pinset help");
    github.fail("PATCH /check-runs/ conclusion", 1, Fault::DoneBut504);
    server.settle(github);
    fork.enqueue(pr.number, None);
    server.settle(github);
    fork.close_pull(pr.number);
}

/// One dispatch loses its answer, one run ends, and the other is cancelled.
fn verify_on_actions(world: &Fixture, server: &Server) {
    let Fixture { github, fork, .. } = world;
    let files = [
        (
            ".github/pinset.toml",
            "[[gate]]\nname = 'runners'\nworkflow = 'verify.yml'\n",
        ),
        (
            ".github/workflows/verify.yml",
            include_str!("../../../deploy/verify-workflow.yml"),
        ),
    ];
    fork.commit("master", "Add a gate", &files);
    let pr = world.propose("build", &[&world.alpha]);
    server.settle(github);
    github.fail("POST /dispatches", 1, Fault::DoneBut504);
    fork.comment(pr.number, "maintainer", "/pinset verify");
    server.settle(github);
    let mut job = Job::new("build", "success", &[("pinset count", "1/1")]);
    job.steps.push(("Build".into(), "success".into()));
    fork.end_workflow_run(fork.workflow_runs()[0].id, "success", vec![job]);
    server.settle(github);
    fork.close_pull(pr.number);
    server.settle(github);
}

/// Upstream takes one pin's work and then another's, with a breakage in between.
fn keep_the_set_up(world: &Fixture, server: &mut Server) {
    let Fixture {
        github,
        upstream,
        fork,
        alpha,
        beta,
        gamma,
        clashing,
        ..
    } = world;
    let set = |pins: &[&Pr]| {
        let files = [
            (SET, &*pin_file(pins)),
            (".github/pinset.toml", "[repin]\nauto = true\n"),
        ];
        fork.commit("master", "Change the set", &files);
    };
    set(&[alpha, beta, gamma, clashing]);
    upstream.release("b4", upstream.squash_pull(gamma.number), 0);
    upstream.pass_hours(7);
    server.tick(github);

    set(&[alpha, beta, gamma]);
    upstream.release("b5", upstream.squash_pull(alpha.number), 0);
    upstream.pass_hours(7);
    server.tick(github);
}

fn use_the_command_line(world: &Fixture) {
    let Fixture {
        github,
        fork,
        clashing,
        ..
    } = world;
    // A short id is looked up only if it is not the head's.
    world
        .contributor
        .commit("clashing", "Move on", &[("NOTES", "")]);
    let (clone, url) = (fork.clone_out(), clashing.url());
    let with_short_id = &url[..url.len() - 30];
    github
        .pinset()
        .in_dir(clone.path())
        .run(&["add", with_short_id])
        .expect(0);

    fork.require_check("pinset", Some(APP_ID), true);
    fork.require_check_by_classic_protection("build", None);
    fork.require_merge_queue();
    Server::settings(github)
        .run(&["doctor", "--repo", FORK])
        .expect(0);
}

#[test]
#[ignore = "needs @octokit/openapi and ajv"]
fn every_operation_is_used_as_github_describes_it() {
    let world = Fixture::new();
    world.github.keep_answers();
    register(&world.github);
    world.github.grant("contents", "write");
    world.github.grant("actions", "write");
    world.github.subscribe("workflow_run");
    let mut server = Server::start(&world.github);
    check_pull_requests(&world, &server);
    verify_on_actions(&world, &server);
    keep_the_set_up(&world, &mut server);
    drop(server);
    use_the_command_line(&world);

    let mut requests = world.github.requests();
    requests.retain(|request| !request.is("/settings/apps/"));
    let exchange = |request: &github::Logged| {
        assert_eq!(request.headers["x-github-api-version"], "2022-11-28");
        assert!(
            request.headers["user-agent"]
                .to_str()
                .unwrap()
                .starts_with("pinset/")
        );
        assert_ne!(request.status, 422, "{request:?}");
        json!({
            "method": request.method, "path": request.path, "body": request.body,
            "status": request.status, "answer": request.answer,
        })
    };
    let verdicts = validate(&requests.iter().map(exchange).collect::<Vec<_>>());

    let problems: BTreeSet<_> = requests
        .iter()
        .zip(&verdicts)
        .filter(|(_, verdict)| !verdict.problems.is_empty())
        .map(|(request, verdict)| {
            format!(
                "{} {}: {:?}",
                request.method, request.path, verdict.problems
            )
        })
        .collect();
    assert!(problems.is_empty(), "{problems:#?}");
    let used: BTreeSet<_> = verdicts
        .iter()
        .filter_map(|verdict| verdict.operation.as_deref())
        .collect();
    let listed: BTreeSet<_> = OPERATIONS.split_whitespace().collect();
    assert_eq!(&used ^ &listed, BTreeSet::new());
}

#[test]
#[ignore = "needs @octokit/openapi and ajv"]
fn the_validator_finds_each_kind_of_mistake() {
    let comment = "/repos/o/r/issues/comments/1";
    let cases = [
        (
            "POST",
            comment,
            json!({"body": ""}),
            304,
            "no such operation",
        ),
        ("PATCH", comment, json!({}), 304, "required property 'body'"),
        (
            "PATCH",
            comment,
            json!({"body": "", "text": ""}),
            304,
            "body/text is not a field",
        ),
        (
            "GET",
            "/repos/o/r/pulls?state=merged",
            Value::Null,
            304,
            "allowed values",
        ),
        (
            "GET",
            "/repos/o/r/pulls?branch=b",
            Value::Null,
            304,
            "branch is not a parameter",
        ),
        (
            "GET",
            comment,
            Value::Null,
            201,
            "201 is not one of its statuses",
        ),
        (
            "GET",
            comment,
            Value::Null,
            200,
            "answer must have required property",
        ),
    ];
    let exchanges = cases.clone().map(|(method, path, body, status, _)| {
        json!({"method": method, "path": path, "body": body, "status": status, "answer": {}})
    });
    for (verdict, (.., problem)) in validate(&exchanges).iter().zip(cases) {
        assert!(
            verdict.problems.concat().contains(problem),
            "{problem}: {verdict:?}"
        );
    }
}
