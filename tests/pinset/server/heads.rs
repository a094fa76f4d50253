//! Every head gets a conclusion, and the right one.

use super::World;
use crate::support::{SET, pin_file};

#[test]
fn a_passing_pull_request_gets_a_green_check_and_one_comment() {
    let world = World::new();
    let pr = world.passing("add-gamma");
    world.settle();

    let check = world.check(pr.head);
    assert_eq!(check.conclusion.as_deref(), Some("success"), "{check:#?}");
    assert!(check.history.contains(&"in_progress".into()), "{check:#?}");
    assert_eq!(world.runs_on(pr.head), 1);
    let comment = world.evidence(&pr).body;
    for text in ["upstream#2", "b2", "b3"] {
        assert!(comment.contains(text), "{text} is not in {comment}");
    }
    let (status, page) = world.server.get(&check.details_url.unwrap());
    assert_eq!(status, 200);
    assert!(page.contains("upstream#2"));
}

#[test]
fn a_conflict_fails_the_check_on_the_pins_line() {
    let world = World::new();
    let pr = world.failing("add-clashing");
    world.settle();

    let check = world.check(pr.head);
    assert_eq!(check.conclusion.as_deref(), Some("failure"), "{check:#?}");
    let note = &check.annotations[0];
    assert_eq!(note["path"], SET);
    assert_eq!(note["start_line"], 5);
    assert_eq!(note["annotation_level"], "failure");
    assert!(world.evidence(&pr).body.contains("src/c.c"));
}

#[test]
fn an_unrelated_pull_request_passes_without_a_comment_or_a_word_to_upstream() {
    let world = World::new();
    let pr = world.unrelated("notes");
    world.settle();

    assert_eq!(world.verdict(pr.head), "success");
    assert!(world.fork.bot_comments(pr.number).is_empty());
    assert_eq!(world.github.count("/repos/upstream/"), 0);
}

#[test]
fn an_unrelated_pull_request_does_not_wait_for_a_simulation() {
    let world = World::with(|pinset| pinset.env("PINSET_SIMULATIONS", "1"));
    let busy = world.passing("add-gamma");
    let stall = world.stall_before_publishing();
    let pr = world.unrelated("notes");
    world.github.deliver();

    let check = world.fork.concluded(pr.head, "pinset");
    assert_eq!(check.conclusion.unwrap(), "success");
    assert_eq!(world.verdict(busy.head), "in_progress");
    drop(stall);
    world.settle();
    assert_eq!(world.verdict(busy.head), "success");
}

#[test]
fn more_pull_requests_than_seats_all_get_their_turn() {
    let world = World::with(|pinset| pinset.env("PINSET_SIMULATIONS", "1"));
    let (good, bad) = (world.passing("good"), world.failing("bad"));
    let other = world.propose("other", &[&world.alpha]);
    world.settle();

    let verdicts = [&good, &bad, &other].map(|pr| world.verdict(pr.head));
    assert_eq!(verdicts, ["success", "failure", "success"]);
    world.assert_nothing_left_running();
}

#[test]
fn a_draft_from_a_fork_is_checked_and_can_be_run_again() {
    let world = World::new();
    let theirs = world.fork.fork("stranger/engine");
    let set = pin_file(&[&world.alpha, &world.clashing]);
    theirs.commit("patch", "Pin clashing", &[(SET, &set)]);
    let pr = world.fork.open_pull_from(&theirs, "patch", "master");
    world.push_set("draft", &[&world.alpha]);
    let draft = world.fork.open_draft("draft", "master");
    world.settle();
    assert_eq!(world.verdict(pr.head), "failure");
    assert_eq!(world.verdict(draft.head), "success");

    // None of these events names a pull request.
    world.fork.rerun(&world.check(pr.head), Some("rerun"));
    world.settle();
    world.fork.rerun(&world.check(pr.head), None);
    world.settle();
    world.fork.rerun_suite(pr.head);
    world.settle();
    assert_eq!(world.runs_on(pr.head), 4);
    assert_eq!(world.verdict(pr.head), "failure");
    assert_eq!(world.runs_on(draft.head), 1);
}

#[test]
fn a_pass_against_a_side_branch_does_not_open_the_default_branch() {
    let world = World::new();
    // The side branch already has the bad pin, so against it the change is unrelated.
    let side = world.push_set("side", &[&world.alpha, &world.beta, &world.clashing]);
    let change = world.fork.branch_off("topic", side);
    let head = change.write("NOTES.md", "x").commit("Add notes");
    world.fork.branch("same-topic", head);
    let to_master = world.fork.open_pull("topic", "master");
    world.settle();
    let to_side = world.fork.open_pull("same-topic", "side");
    world.settle();

    let on_side = world.fork.check(head, "pinset (side)").unwrap();
    assert_eq!(on_side.conclusion.unwrap(), "success");
    assert_eq!(world.verdict(head), "failure");

    world.fork.close_pull(to_master.number);
    world.fork.retarget(to_side.number, "master");
    world.settle();
    assert_eq!(world.runs_on(head), 2);
    assert_eq!(world.verdict(head), "failure");
}

#[test]
fn closing_one_of_two_pull_requests_on_a_head_leaves_the_other_its_verdict() {
    let world = World::new();
    let stays = world.passing("add-gamma");
    world.settle();
    world.fork.branch("copy", stays.head);
    let goes = world.fork.open_pull("copy", "master");
    let stall = world.stall_before_publishing();
    world.fork.close_pull(goes.number);
    drop(stall);
    world.settle();

    assert_eq!(world.verdict(stays.head), "success");
    world.assert_nothing_left_running();
}

#[test]
fn a_reopened_pull_request_is_judged_on_what_is_true_now() {
    let world = World::new();
    let pr = world.passing("add-gamma");
    world.settle();
    world.fork.close_pull(pr.number);
    world.settle();
    world.upstream.commit(
        "master",
        "Add another gamma (#103)",
        &[("src/gamma.c", "int gamma1;\nint other;\n")],
    );
    world.upstream.release("b4", "master", 0);
    world.fork.reopen_pull(pr.number);
    world.settle();

    assert_eq!(world.verdict(pr.head), "failure");
    assert!(world.evidence(&pr).body.contains("b4"));
}

#[test]
fn merge_groups_are_examined_against_the_target_branch() {
    let world = World::new();
    let (bad, notes) = (world.failing("bad"), world.unrelated("notes"));
    let alone = world.fork.enqueue(notes.number, None);
    let first = world.fork.enqueue(bad.number, None);
    // Its own change is harmless, but merging it merges the group before it too.
    let behind = world.fork.enqueue(notes.number, Some(&first));
    world.settle();

    let verdicts = [&alone, &first, &behind].map(|group| world.verdict(group.head));
    assert_eq!(verdicts, ["success", "failure", "failure"]);
}

#[test]
fn a_dequeued_group_is_cancelled() {
    let world = World::new();
    let pr = world.passing("add-gamma");
    world.settle();
    let group = world.fork.enqueue(pr.number, None);
    let _stall = world.stall_before_publishing();
    world.fork.dequeue(&group);
    world.settle();
    assert_eq!(world.verdict(group.head), "cancelled");
}

#[test]
fn a_push_to_the_default_branch_is_checked_and_a_broken_one_can_be_repaired() {
    let world = World::new();
    assert_eq!(world.verdict(world.fork.rev("master")), "success");
    let broken = world
        .fork
        .commit("master", "Edit by hand", &[(SET, "{\"prs\": [")]);
    world.settle();
    assert_eq!(world.verdict(broken), "failure");

    let (notes, repair) = (world.unrelated("notes"), world.passing("repair"));
    world.settle();
    assert_eq!(world.verdict(notes.head), "success");
    assert_eq!(world.verdict(repair.head), "success");
}

#[test]
fn an_inherited_failure_is_neutral_and_a_pull_request_cannot_loosen_its_own_gate() {
    let world = World::new();
    let cheat = world.failing("cheat");
    let off = [(".github/pinset.toml", "enabled = false\n")];
    let cheat = cheat.at(world.fork.commit("cheat", "Turn pinset off", &off));
    world.settle();
    assert_eq!(world.verdict(cheat.head), "failure");
    world.fork.close_pull(cheat.number);

    world.push_set("master", &[&world.alpha, &world.clashing]);
    let pr = world.propose("more", &[&world.alpha, &world.clashing, &world.gamma]);
    world.settle();
    assert_eq!(world.verdict(pr.head), "neutral");
}

#[test]
fn a_huge_conflict_in_wide_characters_still_gets_its_report() {
    let world = World::new();
    let (mut pin, mut base) = (world.contributor.on("huge"), world.upstream.on("master"));
    for file in 0..150 {
        let path = format!("src/{}{file}.c", "語".repeat(60));
        let text = |side: &str| format!("int shared;\n{}", format!("// {side}\n").repeat(30));
        pin = pin.write(&path, text(&"語".repeat(30)));
        base = base.write(&path, text(&"漢".repeat(30)));
    }
    pin.commit("Add many files");
    world
        .upstream
        .release("b4", base.commit("Add them otherwise (#103)"), 0);
    let huge = world
        .upstream
        .open_pull_from(&world.contributor, "huge", "master");
    let pr = world.propose("add-huge", &[&world.alpha, &huge]);
    world.settle();

    let check = world.check(pr.head);
    assert_eq!(check.conclusion.unwrap(), "failure");
    for body in [check.summary, world.evidence(&pr).body] {
        assert!(body.contains("refused") && body.len() <= 65_535, "{body}");
    }
}
