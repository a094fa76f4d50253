//! How the App speaks to GitHub: tokens, conditional requests, and writes that happen once.

use std::time::Duration;

use crate::support::github::Caller;
use crate::support::server::Server;
use crate::support::*;

const WRITES: [&str; 3] = [
    "POST /check-runs",
    "PATCH /check-runs/ conclusion",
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
            .filter(|run| run.head == pr.head.to_string())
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
