//! Proposals in the alert and in a red comment, `/pinset fix`, and the other commands on the alert.

use super::watch::start_with_real_pushes;
use super::{ROLLING, assert_says};
use crate::support::server::{EVIDENCE, Server};
use crate::support::{Fixture, Hosted, SET, numbered_lines, pin_file};

/// Upstream changes another token of the line that `beta` changes, which the proposer can merge.
pub const WIDENED: &str = "long b5;";

pub fn start(world: &Fixture) -> Server {
    world.github.grant("contents", "write");
    let server = start_with_real_pushes(&world.github);
    server.settle(&world.github);
    server
}

/// The answer to a comment, if there is one.
pub fn ask(world: &Fixture, server: &Server, on: u32, who: &str, command: &str) -> Option<String> {
    let asked = world.fork.comment(on, who, command);
    server.settle(&world.github);
    let mut replies = world.fork.bot_comments(on).into_iter();
    let reply = replies.find(|reply| reply.id > asked && reply.body.contains("pinset reply"));
    reply.map(|item| item.body)
}

pub fn accept_commands(text: &str) -> Vec<&str> {
    let lines = text.lines();
    lines
        .filter(|line| line.starts_with("/pinset fix --accept "))
        .collect()
}

#[test]
fn a_proposal_on_the_alert_is_pushed_only_once_accepted_and_its_stack_follows() {
    let world = Fixture::refusing_beta(WIDENED);
    let Fixture { fork, beta, .. } = &world;
    let child = world.on_beta("child", "int b20;", "int b20 = 20;");
    world.pin(&[beta, &child]);
    let refs = world.refs();
    let server = start(&world);
    let alert = fork.issues().remove(0);
    let ask = |who, command: &str| ask(&world, &server, alert.number, who, command);
    assert_says(
        &alert.body,
        &["complete proposal for downstream#1", "+long b5 = 2;"],
    );
    let [accept] = accept_commands(&alert.body)[..] else {
        panic!("the child must wait for its parent:\n{}", alert.body)
    };
    let (_, page) = server.get("/repos/downstream/engine");
    assert_says(&page, &["+long b5 = 2;", accept]);
    let answer = ask("maintainer", "/pinset fix '#1'").unwrap();
    assert_eq!(accept_commands(&answer), [accept]);
    assert_eq!(ask("stranger", accept), None);
    let unknown = format!("/pinset fix --accept {}", beta.head);
    assert_says(
        &ask("maintainer", &unknown).unwrap(),
        &["there is no proposal"],
    );
    assert_eq!(world.refs(), refs);

    assert_says(
        &ask("maintainer", accept).unwrap(),
        &["Pushed", "Proposed in"],
    );
    let mended = beta.at(fork.rev("beta"));
    assert!(accept.ends_with(&mended.head.to_string()));
    assert_eq!(
        [fork.rev("beta^1"), fork.rev("child")],
        [beta.head, child.head]
    );
    assert_eq!(fork.pull(beta.number).target, "pinset/base/b4");
    assert_eq!(fork.read(ROLLING, SET), Some(pin_file(&[&mended, &child])));

    let body = fork.issues().remove(0).body;
    let [next] = accept_commands(&body)[..] else {
        panic!("the child's proposal was expected:\n{body}")
    };
    ask("maintainer", next);
    assert_eq!(fork.rev("child^2"), mended.head);
    // A second acceptance and a later repin both leave it as it is.
    let refs = world.refs();
    ask("maintainer", accept);
    ask("maintainer", "/pinset repin");
    assert_eq!(world.refs(), refs);
    let [rolling] = &world.rolling_pulls()[..] else {
        panic!("one pull request was expected")
    };
    assert_says(&rolling.body, &["accepted by", "src/b.c", "maintainer"]);
    assert_eq!(
        fork.concluded(rolling.head, "pinset").conclusion.unwrap(),
        "success"
    );
    fork.merge_pull(rolling.number);
    server.settle(&world.github);
    assert!(!fork.issues()[0].open);
}

#[test]
fn a_red_comment_shows_the_proposal_and_a_moved_branch_is_not_pushed_to() {
    let world = Fixture::refusing_beta(WIDENED);
    let Fixture { fork, beta, .. } = &world;
    world.pin(&[&world.alpha]);
    let server = start(&world);
    let pr = world.propose("add-beta", &[&world.alpha, beta]);
    server.settle(&world.github);
    let comment = fork.bot_comments(pr.number).remove(0).body;
    assert!(comment.starts_with(EVIDENCE));
    assert_says(&comment, &["+long b5 = 2;", "the whole set merges on b4"]);
    assert_eq!(
        fork.concluded(pr.head, "pinset").conclusion.unwrap(),
        "failure"
    );
    let accept = || {
        ask(
            &world,
            &server,
            pr.number,
            "maintainer",
            accept_commands(&comment)[0],
        )
    };

    let theirs = fork.commit("beta", "Go on", &[("src/more.c", "")]);
    assert_says(&accept().unwrap(), &["its head has moved"]);
    assert_eq!(fork.rev("beta"), theirs);

    // The default branch does not pin it, so there is nothing for a rolling pull request to bump.
    fork.branch("beta", beta.head);
    let answer = accept().unwrap();
    assert_says(
        &answer,
        &[&format!("pinset bump 'downstream#1' {}", fork.rev("beta"))],
    );
    assert_eq!(fork.rev("beta^1"), beta.head);
    assert!(world.rolling_pulls().is_empty());
}

#[test]
fn there_is_no_id_for_what_is_unresolved_unseen_or_cannot_be_pushed() {
    let long = Fixture::new();
    let filler = numbered_lines("a_name_that_is_long_enough_to_fill_a_comment_soon_", 8);
    let file = |kind: &str, value: &str| -> String {
        let group = |n| {
            format!(
                "{kind} v{n}{value};\n{}",
                filler.replace("_soon", &format!("_{n}"))
            )
        };
        (0..120).map(group).collect()
    };
    let write =
        |repo: &Hosted, branch, text: String| repo.commit(branch, "Write", &[("v.c", &text)]);
    let start_of_pin = write(&long.upstream, "master", file("int", ""));
    long.fork.branch("beta", start_of_pin);
    long.pin(&[&long.beta.at(write(&long.fork, "beta", file("int", " = 1")))]);
    long.upstream
        .release("b4", write(&long.upstream, "master", file("long", "")), 0);
    long.upstream.pass_hours(24);
    let moved = Fixture::refusing_beta(WIDENED);
    moved.fork.commit("beta", "Go on", &[("src/more.c", "")]);
    for (world, why) in [
        (
            Fixture::refusing_beta("int b5 = 3;"),
            "no complete proposal",
        ),
        (long, "too long to show"),
        (moved, "its head has moved"),
    ] {
        let server = start(&world);
        // A pull request that leaves the set alone asks about the default branch.
        let answer = ask(
            &world,
            &server,
            world.beta.number,
            "maintainer",
            "/pinset fix",
        )
        .unwrap();
        assert_says(&answer, &[why, "merge b4 into its branch"]);
        for text in [&answer, &world.fork.issues()[0].body] {
            assert_eq!(accept_commands(text), [""; 0]);
        }
    }
}

#[test]
fn the_other_commands_work_on_the_alert() {
    let world = Fixture::refusing_beta("int b5 = 3;");
    let server = start(&world);
    let (alert, head) = (world.fork.issues()[0].number, world.fork.rev("master"));
    let ask = |command| ask(&world, &server, alert, "maintainer", command);
    for (command, phrase) in [
        ("/pinset help", "/pinset fix --accept ID"),
        ("/pinset sim --tags b2", "b2"),
        ("/pinset audit", "This answers a command"),
        ("/pinset repin", "a real conflict with b4"),
        ("/pinset fix #9", "no pin"),
        ("/pinset verify", "configures no [[gate]]"),
        ("/pinset compare", "configures no [[compare]]"),
    ] {
        assert_says(&ask(command).unwrap(), &[phrase]);
    }
    let latest = || world.fork.check(head, "pinset").unwrap().id;
    let before = latest();
    assert_eq!(ask("/pinset sim"), None);
    assert_ne!(latest(), before);
}
