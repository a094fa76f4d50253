//! A mend is drafted, shown and accepted before its tag has aged. Only the change to the set waits.

use super::fix::Morning;
use super::fix_in_the_app::{WIDENED, accept_commands, ask, start};
use super::{ROLLING, assert_says};
use crate::support::server::Server;
use crate::support::{Fixture, SET, pin_file};

/// `b4` has just come, breaks `beta`, and its proposal has been accepted.
fn accepted_early(world: &Fixture) -> Server {
    let mut server = start(world);
    world.publish("b4", "int b5;", WIDENED);
    server.tick(&world.github);
    let alert = world.fork.issues().remove(0);
    assert_says(
        &alert.body,
        &["Do next: Review the proposal", "need not wait for b4"],
    );
    ask(
        world,
        &server,
        alert.number,
        "maintainer",
        accept_commands(&alert.body)[0],
    );
    server
}

fn rolling_check(world: &Fixture) -> (String, String) {
    let run = world.fork.concluded(world.fork.rev(ROLLING), "pinset");
    (run.conclusion.unwrap(), run.title)
}

fn news(world: &Fixture) -> String {
    let comments = world
        .fork
        .bot_comments(world.fork.issues()[0].number)
        .into_iter();
    comments
        .map(|comment| comment.body)
        .filter(|body| body.contains("pinset news"))
        .collect()
}

#[test]
fn an_early_acceptance_turns_green_by_itself_once_the_tag_has_aged() {
    let world = Fixture::new();
    let mut server = accepted_early(&world);
    let mended = world.beta.at(world.fork.rev("beta"));
    assert_eq!(
        world.fork.read(ROLLING, SET),
        Some(pin_file(&[&world.alpha, &mended]))
    );
    let (conclusion, title) = rolling_check(&world);
    assert_eq!(conclusion, "action_required");
    assert_says(&title, &["Waits until b4 has aged, at ", "UTC"]);
    let rolling = world.rolling_pulls().remove(0);
    assert_says(&rolling.title, &["Repin #1 (", ") onto b4 after "]);
    assert_says(
        &rolling.body,
        &[
            "What this PR changes",
            "broken by",
            "auto-merge",
            "Nothing was compiled",
        ],
    );
    assert_says(
        &server.get("/repos/downstream/engine").1,
        &["Turn on auto-merge for"],
    );

    let own = world.propose("own", &[&world.alpha, &mended]);
    server.settle(&world.github);
    assert_eq!(
        world.fork.concluded(own.head, "pinset").conclusion.unwrap(),
        "success"
    );

    world.upstream.pass_hours(7);
    server.tick(&world.github);
    assert_eq!(world.fork.rev(ROLLING), rolling.head);
    assert_eq!(rolling_check(&world).0, "success");
}

#[test]
fn a_later_tag_that_outgrows_an_acceptance_is_told_at_once() {
    let world = Fixture::new();
    let mut server = accepted_early(&world);
    world.publish("b5", "int b20;", "long b20;");
    server.tick(&world.github);
    assert!(!news(&world).contains("no longer enough"));
    world.publish("b6", WIDENED, "void b5(void);");
    server.tick(&world.github);
    assert_says(
        &news(&world),
        &["accepted repin of downstream#1 is no longer enough", "b6"],
    );
}

#[test]
fn a_proposal_is_announced_once_however_many_tags_follow() {
    let world = Fixture::new();
    let mut server = start(&world);
    world.publish("b4", "int b5;", WIDENED);
    server.tick(&world.github);
    let first = news(&world);
    assert_says(
        &first,
        &["proposal for downstream#1 waits for one approval"],
    );
    world.publish("b5", "int b20;", "long b20;");
    server.tick(&world.github);
    assert_eq!(news(&world), first);
}

#[test]
fn a_change_that_waits_does_not_hold_up_one_that_is_due() {
    let world = Fixture::new();
    let taken = world.upstream.squash_pull(world.alpha.number);
    world.upstream.release("b31", taken, 0);
    let mut server = start(&world);
    world.upstream.pass_hours(3);
    let commit = world
        .upstream
        .on("master")
        .replace("src/b.c", "int b5;", WIDENED)
        .commit("Widen b5");
    world.upstream.release("b32", commit, 0);
    server.tick(&world.github);
    let alert = world.fork.issues().remove(0);
    ask(
        &world,
        &server,
        alert.number,
        "maintainer",
        accept_commands(&alert.body)[0],
    );

    world.upstream.pass_hours(4);
    server.tick(&world.github);
    assert_eq!(
        world.fork.read(ROLLING, SET),
        Some(pin_file(&[&world.beta]))
    );
    assert_eq!(rolling_check(&world).0, "neutral");
}

#[test]
fn fix_takes_a_waiting_step_only_if_the_next_nightly_needs_it_or_its_pin_is_named() {
    for (hours, needs) in [(1, false), (8, true)] {
        let world = Fixture::new();
        world.publish("b4", "int b5;", WIDENED);
        world.schedule_nightly(hours * 60);
        let morning = Morning::of(&world);
        let said = if needs {
            "the next nightly needs it"
        } else {
            "the next nightly does not need it"
        };
        assert_says(
            &morning.open(&[]).expect(0).stdout,
            &["once b4 has aged", "UTC", said],
        );
        assert_eq!(morning.work_tree.exists(), needs);
        if !needs {
            assert_says(&morning.open(&["#1"]).expect(0).stdout, &["Merging b4"]);
        }
        morning.fix(&["--continue", "--push"]).expect(0);
        assert_eq!(world.fork.rev("beta^2"), world.upstream.rev("b4"));
    }
}

#[test]
fn a_second_early_acceptance_builds_on_the_first() {
    let world = Fixture::new();
    let mut server = accepted_early(&world);
    world.publish("b5", "int b6;", "long b6;");
    server.tick(&world.github);
    let alert = world.fork.issues().remove(0);
    let (first, accept) = (world.fork.rev("beta"), accept_commands(&alert.body)[0]);
    ask(&world, &server, alert.number, "maintainer", accept);
    assert_eq!(world.fork.rev("beta^1"), first);
}
