//! The alert, the mirror and `/pinset repin`, in the server.

use super::assert_says;
use crate::support::server::Server;
use crate::support::{Fixture, GitHub, wait_for};

/// Over HTTP, git checks the App's permissions.
pub fn start_with_real_pushes(github: &GitHub) -> Server {
    let settings = Server::settings(github).env("PINSET_GITHUB_GIT", github.site());
    Server::start_with(github, settings)
}

#[test]
fn the_alert_is_edited_in_place_and_notifies_only_for_a_new_failure() {
    let world = Fixture::new();
    let Fixture { fork, github, .. } = &world;
    world.pin(&[&world.beta, &world.clashing]);
    let mut server = Server::start(github);
    let number = fork.issues()[0].number;
    assert_says(
        &fork.issues()[0].body,
        &["upstream#3 does not merge on b3", "Widen c20"],
    );

    world.upstream.pass_hours(6);
    server.tick(github);
    assert_eq!(
        fork.issues()[0].title,
        "The pin set fails on the tag that the nightly builds"
    );
    let failures_told = || {
        let comments = fork.comments(number).into_iter();
        Vec::from_iter(comments.filter(|comment| comment.body.contains("does not merge")))
    };
    assert_eq!(failures_told().len(), 0);

    world.publish("b4", "int b5;", "long b5;");
    server.tick(github);
    let [news] = &failures_told()[..] else {
        panic!("one comment was expected")
    };
    assert_says(&news.body, &["downstream#1 does not merge on b4"]);
    assert!(!news.body.contains("b3"));

    // Closed by a person, it stays closed until something else breaks.
    fork.close_issue(number);
    world.pin(&[&world.alpha, &world.clashing]);
    server.settle(github);
    assert_eq!(fork.issues().len(), 1);
    fork.commit("master", "Slip", &[(crate::support::SET, "{\"prs\": [,]}")]);
    server.settle(github);
    assert_says(&fork.issues()[1].body, &["release/pr-set.json:1:10"]);

    world.pin(&[&world.clashing]);
    world.configure("[watch]\nenabled = false\n");
    server.settle(github);
    assert!(fork.issues().iter().all(|issue| !issue.open));
}

#[test]
fn having_no_usable_tag_is_an_alert_and_an_outage_changes_none() {
    let world = Fixture::new();
    let Fixture { fork, github, .. } = &world;
    world.configure("[base]\ntag_pattern = '^v\\d+$'\n");
    let mut server = Server::start(github);
    assert_says(
        &fork.issues()[0].body,
        &["no usable tag", "base.tag_pattern"],
    );

    // The stand-in marks every release as a prerelease, as llama.cpp came to.
    world.upstream.release("v1", "b2", 7);
    github.fail("/releases", usize::MAX, crate::support::Fault::Status(502));
    server.tick(github);
    let issues = fork.issues();
    assert!(issues.len() == 1 && issues[0].open && issues[0].edits == 0);

    github.heal();
    server.tick(github);
    assert!(!fork.issues()[0].open);
}

#[test]
fn without_issues_the_alert_is_a_check_on_the_branchs_head() {
    let (disabled, denied) = (Fixture::new(), Fixture::new());
    disabled.fork.disable_issues();
    denied.github.grant("issues", "none");
    for world in [disabled, denied] {
        let check = || {
            world
                .fork
                .check(world.fork.rev("master"), "pinset watch")
                .unwrap()
        };
        world.pin(&[&world.clashing]);
        let server = Server::start(&world.github);
        assert_says(&check().summary, &["becomes the aged tag"]);

        world.configure("");
        server.settle(&world.github);
        assert_eq!(check().conclusion.unwrap(), "failure");
        world.pin(&[&world.alpha]);
        server.settle(&world.github);
        assert_eq!(check().conclusion.unwrap(), "success");
        assert!(world.fork.issues().is_empty());
    }
}

#[test]
fn a_refused_mirror_push_is_reported_in_githubs_own_words() {
    let world = Fixture::new();
    let Fixture {
        fork,
        github,
        alpha,
        beta,
        ..
    } = &world;
    github.grant("contents", "write");
    let server = start_with_real_pushes(github);
    assert_eq!(fork.git(&["for-each-ref", "refs/pins"]), "");

    let words = "refusing to allow a GitHub App to create or update workflow";
    fork.refuse_pushes(&format!("refs/pins/{}", alpha.head), words);
    fork.set_ref(&format!("refs/pins/{}", world.gamma.head), "master");
    world.pin(&[alpha, beta, &world.gamma]);
    world.configure("[mirror]\nenabled = true\n");
    server.settle(github);
    let said = [
        "upstream#1 is not mirrored",
        words,
        "upstream#2 is not mirrored",
        "points at",
    ];
    assert_says(&fork.issues()[0].body, &said);
    assert_eq!(fork.rev(format!("refs/pins/{}", beta.head)), beta.head);
}

#[test]
fn pins_are_archived_in_one_push_unless_one_of_them_spoils_it() {
    let world = Fixture::new();
    let Fixture { fork, github, .. } = &world;
    github.grant("contents", "write");
    world.configure("[mirror]\nenabled = true\n");
    let server = start_with_real_pushes(github);
    let archived = || fork.git(&["for-each-ref", "refs/pins"]).lines().count();
    assert_eq!(
        (archived(), github.count("GET service=git-receive-pack")),
        (2, 1)
    );

    let refused = world.clashing.head;
    fork.hook("pre-receive", &format!("! grep -q {refused}"));
    world.pin(&[&world.alpha, &world.beta, &world.gamma, &world.clashing]);
    server.settle(github);
    assert_eq!(archived(), 3);
    assert_says(&fork.issues()[0].body, &["upstream#3 is not mirrored"]);
}

#[test]
fn the_command_repins_once_the_app_may_push_and_nothing_is_pushed_unasked() {
    let world = Fixture::new();
    let Fixture { fork, github, .. } = &world;
    let carried = world.inserting(fork, "carried");
    world.pin(&[&carried]);
    world.publish_the_breaking_pair();
    world.let_b4_age();
    let mut server = start_with_real_pushes(github);
    let ask = |server: &Server, who| {
        let asked = fork.comment(world.beta.number, who, "/pinset repin");
        server.settle(github);
        let mut replies = fork.bot_comments(world.beta.number).into_iter();
        replies
            .find(|reply| reply.id > asked)
            .map(|reply| reply.body)
    };
    assert_says(
        &ask(&server, "maintainer").unwrap(),
        &["GitHub refused the push", "403"],
    );

    github.grant("contents", "write");
    server.tick(github);
    assert_eq!(ask(&server, "stranger"), None);
    assert_eq!(fork.rev("carried"), carried.head);
    assert_says(&ask(&server, "maintainer").unwrap(), &["Proposed in"]);
    assert!(fork.contains("carried", world.upstream.rev("b4")));

    // What a person has turned down is not proposed again, unless they ask.
    fork.close_pull(world.rolling_pulls()[0].number);
    world.configure("[repin]\nauto = true\n");
    server.settle(github);
    assert_eq!(world.rolling_pulls().len(), 1);
    ask(&server, "maintainer");
    assert!(world.rolling_pulls()[1].open);
}

#[test]
fn a_quiet_poll_of_forty_pins_spends_at_most_five_primary_requests() {
    let world = Fixture::new();
    let Fixture {
        github,
        upstream,
        contributor,
        ..
    } = &world;
    let pins: Vec<_> = (0..40)
        .map(|number| {
            let name = format!("pin{number}");
            contributor.commit(&name, "Add a file", &[(&name, "int one_of_forty_pins;\n")]);
            upstream.open_pull_from(contributor, &name, "master")
        })
        .collect();
    world.pin(&pins.iter().collect::<Vec<_>>());
    world.configure("[repin]\nauto = true\n[mirror]\nenabled = true\n");
    let settings = Server::settings(github).env("PINSET_RECONCILE_INTERVAL", "1s");
    // On a busy machine this server is never idle, so nothing waits for that.
    let server = Server::spawn(settings, &["serve"]);
    world.fork.concluded(world.fork.rev("master"), "pinset");
    wait_for("the first polls", || {
        (server.log().matches("watch/archive").count() >= 2).then_some(())
    });

    // Each poll reads the last pin once, so from one such read to the next is one whole poll.
    let landmark = format!("GET /repos/upstream/engine/pulls/{}$", pins[39].number);
    github.take_requests();
    wait_for("three polls", || {
        (github.count(&landmark) >= 3).then_some(())
    });
    let requests = github.take_requests();
    let poll = requests
        .split(|request| request.is(&landmark))
        .nth(2)
        .unwrap();
    let pulls_read = poll
        .iter()
        .filter(|item| item.is("GET /upstream/engine/pulls/"))
        .count();
    let charged: Vec<_> = poll
        .iter()
        .filter(|item| item.charged)
        .map(|item| &item.path)
        .collect();
    println!("{} requests, {charged:?} charged", poll.len() + 1);
    assert!(pulls_read >= 20 && poll.iter().any(|item| item.is("/releases")));
    assert!(charged.len() <= 5, "{charged:?}");
    assert!(world.fork.issues().is_empty());
}
