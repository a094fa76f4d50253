//! A week in a fork's life, with the server watching.

use super::{ROLLING, assert_says};
use crate::support::server::{EVIDENCE, Server};
use crate::support::{FORK, Fixture, SET, pin_file};

const MANIFEST: &str = "release/feature-checks.json";

/// Lets the timer fire, and then again: the second time must change nothing.
#[track_caller]
fn poll(server: &mut Server, world: &Fixture) {
    server.tick(&world.github);
    let refs = world.refs();
    world.github.take_requests();
    server.tick(&world.github);
    let requests = world.github.take_requests().into_iter();
    let writes: Vec<_> = requests
        .filter(|request| request.is_write())
        .map(|request| request.path)
        .collect();
    assert_eq!((writes, world.refs()), (vec![], refs));
}

#[test]
fn a_break_is_mended_a_squash_is_retired_and_a_force_push_is_survived() {
    let world = Fixture::new();
    let Fixture {
        fork,
        upstream,
        github,
        alpha,
        gamma,
        ..
    } = &world;
    let carried = world.inserting(fork, "carried");
    let features = r#"{
  "features": { "alpha": { "owner": "upstream#1", "checks": [ { "kind": "unit" } ] } },
  "unchecked": {
    "upstream#1": "only half is checked",
    "upstream#2": "no surface",
    "upstream#4": "no surface"
  }
}"#;
    fork.commit("master", "Add the manifest", &[(MANIFEST, features)]);
    world.pin(&[alpha, &carried, gamma]);
    world.configure("[repin]\nauto = true\n[mirror]\nenabled = true\n");
    github.grant("contents", "write");
    let settings = Server::settings(github).env("PINSET_GITHUB_GIT", github.site());
    let mut server = Server::start_with(github, settings);
    server.settle(github);
    assert!(fork.issues().is_empty() && world.rolling_pulls().is_empty());
    assert_eq!(fork.rev(format!("refs/pins/{}", gamma.head)), gamma.head);

    // A tag breaks a pin. Only an unaged tag would mend it, so the alert is all there is.
    world.publish_the_breaking_pair();
    poll(&mut server, &world);
    let [alert] = &fork.issues()[..] else {
        panic!("one alert was expected")
    };
    assert_eq!(alert.title, "The pin set will fail once b5 has aged");
    assert_says(
        &alert.body,
        &[
            "upstream#4 does not merge on b5, which becomes the aged tag at 20",
            "it breaks on b5, which has not aged",
            "src/b.c",
        ],
    );
    assert_eq!(fork.rev("carried"), carried.head);
    assert!(world.rolling_pulls().is_empty());

    // The tag before it ages: the repin opens, and passes with the usual evidence.
    world.let_b4_age();
    poll(&mut server, &world);
    let repinned = carried.at(fork.rev("carried"));
    assert_eq!(fork.rev("carried^1"), carried.head);
    assert_eq!(fork.rev("carried^2"), upstream.rev("b4"));
    let [repin] = &world.rolling_pulls()[..] else {
        panic!("one repin was expected")
    };
    assert_eq!(
        fork.read(ROLLING, SET),
        Some(pin_file(&[alpha, &repinned, gamma]))
    );
    assert_eq!(
        fork.concluded(repin.head, "pinset").conclusion.unwrap(),
        "success"
    );
    assert!(
        fork.bot_comments(repin.number)[0]
            .body
            .starts_with(EVIDENCE)
    );
    assert!(repin.open && fork.issues()[0].open);
    assert_says(
        &fork.issues()[0].body,
        &[&format!("pull request {}", repin.number)],
    );

    // A maintainer merges it, and the alert closes, having told nobody of the failure twice.
    fork.merge_pull(repin.number);
    poll(&mut server, &world);
    assert!(!fork.issues()[0].open);
    let [news] = &fork.comments(alert.number)[..] else {
        panic!("one comment was expected")
    };
    assert_says(&news.body, &["waits for one approval"]);
    assert_eq!(
        fork.rev(format!("refs/pins/{}", repinned.head)),
        repinned.head
    );

    // Upstream squashes another pin. Its drop waits for the tag to age.
    upstream.pass_hours(24);
    upstream.release("b6", upstream.squash_pull(alpha.number), 0);
    poll(&mut server, &world);
    assert_eq!(world.rolling_pulls().len(), 1);
    upstream.pass_hours(7);
    poll(&mut server, &world);
    let retirement = world
        .rolling_pulls()
        .pop()
        .filter(|pull| pull.open)
        .unwrap();
    assert_says(
        &retirement.title,
        &["Drop upstream#1 (", "), which upstream took"],
    );
    assert_eq!(fork.read(ROLLING, SET), Some(pin_file(&[&repinned, gamma])));
    let kept = features
        .replace("    \"upstream#1\": \"only half is checked\",\n", "")
        .replace("\"upstream#1\"", "null");
    assert_eq!(fork.read(ROLLING, MANIFEST), Some(kept));
    assert_eq!(
        fork.concluded(retirement.head, "pinset")
            .conclusion
            .unwrap(),
        "success"
    );
    fork.squash_pull(retirement.number);

    // An author force-pushes, and the pinned commit is gone from everywhere but the mirror.
    world
        .contributor
        .branch_off("gamma", "master")
        .write("src/gamma.c", "int rewritten;\n")
        .commit("Rewrite gamma");
    upstream.collect_garbage();
    fork.collect_garbage();
    assert_eq!(upstream.find(gamma.head), None);
    poll(&mut server, &world);
    let alert = fork.issues().pop().filter(|issue| issue.open).unwrap();
    assert_says(
        &alert.body,
        &["force-push", &format!("refs/pins/{}", gamma.head)],
    );
    // A machine that has never seen the commit still merges the set, but the nightly would stop.
    let sim = github.pinset().run(&["sim", "--repo", FORK]);
    sim.expect(1).says("2 intact").says("not-in-pr");
    assert_eq!((fork.issues().len(), world.rolling_pulls().len()), (2, 2));
}
