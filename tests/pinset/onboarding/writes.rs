//! How the App speaks to GitHub: tokens, conditional requests, and writes that happen once.

use std::time::Duration;

use crate::support::github::{BOT, Caller};
use crate::support::server::{EVIDENCE, Server};
use crate::support::*;

const WRITES: [&str; 3] = [
    r#"POST /check-runs "name":"pinset""#,
    r#"PATCH /check-runs/ "conclusion":"failure""#,
    "POST /comments",
];

#[test]
fn a_write_whose_answer_is_lost_is_looked_for_and_one_that_failed_is_sent_again() {
    let world = Fixture::new();
    // With the server's own retry an hour off, only the client can get these through.
    let settings = Server::settings(&world.github).env("PINSET_RETRY_DELAY", "1h");
    let server = Server::start_with(&world.github, settings);
    for (branch, fault, sends) in [
        ("lost", Fault::DoneBut504, 1),
        ("failed", Fault::Status(502), 2),
    ] {
        let pr = world.propose(branch, &[&world.alpha, &world.beta, &world.clashing]);
        world.github.take_requests();
        for write in WRITES {
            world.github.fail(write, 1, fault);
        }
        server.settle(&world.github);

        let runs: Vec<_> = world
            .fork
            .checks()
            .into_iter()
            .filter(|run| run.head == pr.head.to_string() && run.name == "pinset")
            .collect();
        assert_eq!(runs.len(), 1, "{runs:?}");
        assert_eq!(runs[0].annotations.len(), 1, "{runs:?}");
        assert_eq!(world.fork.bot_comments(pr.number).len(), 1);
        assert_eq!(
            WRITES.map(|write| world.github.count(write)),
            [sends; 3],
            "{fault:?}"
        );
    }
}

#[test]
fn a_token_opens_one_repository_and_is_shared_until_it_is_withdrawn_or_near_its_end() {
    let world = Fixture::new();
    world.github.repo("downstream/other").install();
    let settings = Server::settings(&world.github).env("PINSET_RETRY_DELAY", "1h");
    let server = Server::start_with(
        &world.github,
        settings.env("PINSET_GITHUB_GIT", world.github.site()),
    );
    world.fork.make_private();
    server.settle(&world.github);
    let tokens_for_a_pull_request = |branch: &str| {
        world.github.take_requests();
        world
            .fork
            .commit(branch, "Write a note", &[("NOTES", branch)]);
        let pr = world.fork.open_pull(branch, "master");
        server.settle(&world.github);
        assert_eq!(
            world.fork.concluded(pr.head, "pinset").conclusion.unwrap(),
            "success"
        );
        for request in world
            .github
            .requests()
            .iter()
            .filter(|request| request.is(FORK))
        {
            if let Caller::Installation { repos, .. } = &request.caller {
                assert_eq!(repos, &[FORK]);
            }
        }
        world.github.count("POST /access_tokens")
    };

    assert_eq!(tokens_for_a_pull_request("first"), 0);
    world.github.expire_tokens();
    assert_eq!(tokens_for_a_pull_request("second"), 1);

    world.github.expire_tokens();
    world.github.set_token_lifetime(Duration::from_secs(300));
    tokens_for_a_pull_request("third");
    world.github.set_token_lifetime(Duration::from_secs(3600));
    assert_eq!(tokens_for_a_pull_request("fourth"), 1);
    assert!(
        world
            .github
            .requests()
            .iter()
            .all(|request| request.status != 401)
    );
}

#[test]
fn reading_what_has_not_changed_costs_no_quota() {
    let world = Fixture::new();
    let server = Server::start(&world.github);
    let pr = world.propose("add-gamma", &[&world.alpha, &world.beta, &world.gamma]);
    server.settle(&world.github);
    world.github.take_requests();

    world.fork.rerun_suite(pr.head);
    server.settle(&world.github);

    assert_eq!(
        world.fork.concluded(pr.head, "pinset").conclusion.unwrap(),
        "success"
    );
    let mut upstream = world.github.requests();
    upstream.retain(|request| request.is(UPSTREAM));
    assert!(upstream.iter().any(|request| request.is("/pulls/2")));
    assert!(
        upstream.iter().all(|request| !request.charged),
        "{upstream:#?}"
    );
}

#[test]
fn an_alert_and_a_repin_whose_answers_are_lost_are_made_once() {
    let world = Fixture::new();
    let Fixture {
        github,
        upstream,
        fork,
        alpha,
        beta,
        clashing,
        ..
    } = &world;
    github.grant("contents", "write");
    let set = pin_file(&[alpha, beta, clashing]);
    fork.commit(
        "master",
        "Break the set",
        &[
            (SET, &set),
            (".github/pinset.toml", "[repin]\nauto = true\n"),
        ],
    );
    upstream.release("b4", upstream.squash_pull(alpha.number), 0);
    upstream.pass_hours(7);
    let writes = ["POST /issues$", "POST /pulls$"];
    for write in writes {
        github.fail(write, 1, Fault::DoneBut504);
    }

    let server = Server::start_with(
        github,
        Server::settings(github).env("PINSET_RETRY_DELAY", "1h"),
    );
    wait_for("the repin's pull request", || {
        fork.pulls().pop().filter(|pull| pull.author == BOT)
    });
    server.settle(github);

    assert_eq!(fork.issues().len(), 1);
    assert_eq!(writes.map(|write| github.count(write)), [1, 1]);
}

#[test]
fn a_copy_of_the_comment_that_lands_late_is_removed() {
    let world = Fixture::new();
    let pr = world.propose("add-gamma", &[&world.alpha, &world.beta, &world.gamma]);
    let first = world.fork.comment(pr.number, BOT, EVIDENCE);
    world.fork.comment(pr.number, BOT, EVIDENCE);

    Server::start(&world.github).settle(&world.github);

    let comments = world.fork.bot_comments(pr.number);
    assert_eq!(
        Vec::from_iter(comments.iter().map(|comment| comment.id)),
        [first]
    );
    assert!(comments[0].body.contains("upstream#2"));
}
