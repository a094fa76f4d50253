//! How the command line reads GitHub: retries, limits, paging and refusals.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::Duration;

use crate::support::github::Caller;
use crate::support::*;

fn sim(pinset: &Pinset) -> Run {
    pinset.run(&["sim", "--repo", FORK, "--format", "json"])
}

fn tags(run: &Run) -> Vec<String> {
    let report = run.json();
    let tags = report["tags"].as_array().unwrap().iter();
    tags.map(|tag| tag["tag"].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_read_outlasts_a_server_error_a_silence_and_a_short_rate_limit() {
    let world = Fixture::new();
    for fault in [
        Fault::Status(502),
        Fault::Hang,
        Fault::RateLimit(403, Some(1)),
    ] {
        world.github.fail("/releases", 1, fault);
    }

    let run = sim(&world.github.pinset().env("PINSET_GITHUB_TIMEOUT", "3s")).expect(0);

    assert_eq!(tags(&run), ["b2", "b3"]);
    let tries = world
        .github
        .requests()
        .into_iter()
        .filter(|request| request.is("/releases"));
    assert_eq!(
        tries.map(|request| request.status).collect::<Vec<_>>(),
        [502, 0, 403, 200]
    );
}

#[test]
fn each_lasting_failure_is_named_and_tried_no_more_than_makes_sense() {
    let world = Fixture::new();
    for (fault, tries, message) in [
        (
            Fault::Status(503),
            4,
            "503 to GET /repos/downstream/engine: The stand-in was told to fail",
        ),
        (
            Fault::Status(403),
            1,
            "403 to GET /repos/downstream/engine: The stand-in was told to fail",
        ),
        (Fault::Status(404), 1, "a private repository needs a token"),
        (Fault::RateLimit(429, Some(600)), 1, "try again in 10m"),
        (Fault::RateLimit(403, None), 1, "try again in 1m"),
        (Fault::Garbage, 1, "check that PINSET_GITHUB_API"),
    ] {
        world.github.fail("/repos/", usize::MAX, fault);
        sim(&world.github.pinset()).expect(2).says(message);
        assert_eq!(world.github.take_requests().len(), tries, "{fault:?}");
        world.github.heal();
    }
}

#[test]
fn a_spent_quota_stops_requests_before_github_has_to() {
    let world = Fixture::new();
    world.github.set_rate_limit(2, Duration::from_secs(1800));

    sim(&world.github.pinset().without("GH_TOKEN"))
        .expect(2)
        .says("or set GH_TOKEN");

    let statuses: Vec<_> = world
        .github
        .requests()
        .iter()
        .map(|request| request.status)
        .collect();
    assert_eq!(statuses, [200, 200]);
}

#[test]
fn a_wrong_token_is_named_but_not_shown() {
    let world = Fixture::new();
    for (token, message) in [
        ("ghp_not-a-real-one", "Bad credentials"),
        ("ghp_not\na-real-one", "a character"),
    ] {
        let run = sim(&world.github.pinset().env("GH_TOKEN", token))
            .expect(2)
            .says(message);
        assert!(!run.stderr.contains("real-one"), "{run}");
    }
}

#[test]
fn tls_is_set_up_and_its_failure_is_an_error() {
    let world = Fixture::new();
    // The stand-in speaks no TLS, so the handshake itself fails.
    let api = world.github.api().replace("http:", "https:");
    let pinset = world.github.pinset().env("PINSET_GITHUB_API", api);
    sim(&pinset).expect(2).says("no answer from https://");

    let empty = pinset.home().join("empty.pem");
    std::fs::write(&empty, "").unwrap();
    sim(&pinset.env("SSL_CERT_FILE", empty))
        .expect(2)
        .says("CA certificates");
}

#[test]
fn answers_come_compressed_and_every_request_carries_the_token() {
    let world = Fixture::new();
    let pinset = world
        .github
        .pinset()
        .env("PINSET_GITHUB_GIT", world.github.site());
    sim(&pinset).expect(0);

    assert!(world.github.count("POST /git-upload-pack") > 0);
    for request in world.github.requests() {
        assert!(request.accepts_gzip(), "{}", request.path);
        assert_eq!(request.caller.login(), "maintainer", "{}", request.path);
    }
}

#[test]
fn the_api_is_reached_through_https_proxy_unless_no_proxy_names_it() {
    let world = Fixture::new();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = proxy.local_addr().unwrap();
    let (tell, heard) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            tell.send(head.join("\n")).unwrap();
            client.write_all(b"HTTP/1.1 403 No\r\n\r\n").unwrap();
        }
    });
    let api = world.github.api().replace("http:", "https:");
    let pinset = world
        .github
        .pinset()
        .env("PINSET_GITHUB_API", api)
        .env("HTTPS_PROXY", format!("http://me:hunter2@{address}"));

    sim(&pinset.clone().env("NO_PROXY", "127.0.0.1")).expect(2);
    assert!(heard.try_recv().is_err());

    let run = sim(&pinset).expect(2).says("HTTPS_PROXY");
    let head = heard.try_recv().unwrap();
    let host = world.github.site().replace("http://", "");
    assert!(head.starts_with(&format!("CONNECT {host} ")), "{head}");
    assert!(head.contains("Basic bWU6aHVudGVyMg=="), "{head}");
    assert!(!head.contains("ghp_") && !run.stderr.contains("hunter2"));
}

#[test]
fn a_variable_is_no_required_flag_and_an_empty_one_is_unset() {
    let world = Fixture::new();
    let pinset = world.github.pinset();
    for line in [&["add"][..], &["serve", "--no-workers", "--have", "gpu"]] {
        let run = pinset.run(line).expect(2).says("Usage: pinset");
        assert!(!run.stderr.contains("--github"), "{run}");
    }
    let blank = pinset
        .env("PINSET_GITHUB_TIMEOUT", "")
        .env("PINSET_CACHE_MIB", " ");
    sim(&blank).expect(0);
}

#[test]
fn releases_are_found_past_the_first_page_and_drafts_are_passed_over() {
    let world = Fixture::new();
    world.upstream.tag("b4", "master");
    world.upstream.list_release("b4", None);
    for number in 0..150 {
        world
            .upstream
            .list_release(&format!("untagged-{number}"), Some(100));
    }

    assert_eq!(tags(&sim(&world.github.pinset()).expect(0)), ["b2", "b3"]);
    assert_eq!(world.github.count("/releases"), 2);
}

#[test]
fn an_upstream_that_refuses_tokens_is_read_without_one_unless_it_is_private() {
    let world = Fixture::new();
    world.upstream.refuse_tokens();
    let pinset = world
        .github
        .pinset()
        .env("PINSET_GITHUB_GIT", world.github.site());

    assert_eq!(tags(&sim(&pinset).expect(0)), ["b2", "b3"]);
    let requests = world.github.requests();
    let anonymous = requests
        .iter()
        .filter(|request| request.caller == Caller::Anonymous);
    assert!(anonymous.clone().any(|request| request.is("/releases")));
    assert!(anonymous.clone().all(|request| request.is(UPSTREAM)));

    // A stranger's 404 must not pass for "there is no such thing".
    world.upstream.make_private();
    sim(&pinset).expect(2).says("IP allow list");
}

#[test]
fn a_pull_request_from_a_deleted_or_oddly_named_fork_is_still_read() {
    let world = Fixture::new();
    world.upstream.orphan_pull(world.alpha.number);
    let odd = world.upstream.fork("-odd/engine");
    odd.branch_off("delta", "b1")
        .write("src/delta.c", "int delta;\n")
        .commit("Add delta");
    let delta = world.upstream.open_pull_from(&odd, "delta", "master");
    world.fork.commit(
        "master",
        "Pin delta",
        &[(SET, &pin_file(&[&world.alpha, &delta]))],
    );

    let report = world
        .github
        .pinset()
        .run(&["audit", "--repo", FORK, "--format", "json"]);

    assert_eq!(report.expect(0).json()["audit"], serde_json::json!([]));
    assert_eq!(world.github.count("GET /upstream/engine/pulls/"), 2);
}
