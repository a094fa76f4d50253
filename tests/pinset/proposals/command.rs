//! Arguments, output and exit status.

use super::{Sides, body, in_function};

/// One hunk that is sure, one that is not, and one with no proposal.
fn mixed() -> Sides {
    let file = |[first, second, third]: [&str; 3]| {
        let gap = "\n// one\n// two\n// three\n\n";
        format!("{first}{gap}int sum = add({second});\n{gap}int limit = {third};\n")
    };
    Sides::of(
        "a.c",
        [
            ["", "left, right", "10"],
            ["int of_upstream;\n", "first, right", "20"],
            ["int of_pin;\n", "left, second", "30"],
        ]
        .map(file),
    )
}

#[test]
fn it_lists_each_hunk_with_its_rule_and_line() {
    mixed()
        .resolve(&[])
        .expect(1)
        .says("a.c:1: insertions (sure): both sides added different things here\n")
        .says("  | int of_pin;\n  | int of_upstream;\n")
        .says("a.c:8: tokens (not sure)")
        .says("a.c:14: left: ")
        .says("2 proposed (1 sure), 1 left.");
}

#[test]
fn what_is_left_keeps_diff3_markers() {
    mixed()
        .resolve(&["--path", "./a.c"])
        .expect(1)
        .says("int sum = add(first, second);\n")
        .says(
            "<<<<<<< upstream\nint limit = 20;\n||||||| base\nint limit = 10;\n\
             =======\nint limit = 30;\n>>>>>>> pin\n",
        );
}

#[test]
fn sure_leaves_the_rest() {
    let run = mixed().resolve(&["--sure"]).expect(1);
    run.says("1 proposed (1 sure), 2 left.");
}

#[test]
fn hunks_are_left_after_the_time_limit() {
    let run = mixed().resolve(&["--time-limit", "0s"]).expect(1);
    run.says("the time limit passed").says("0 proposed");
}

#[test]
fn a_clean_merge_has_nothing_left() {
    let sides = in_function(["", "    added();\n", ""]);
    sides.resolve(&[]).expect(0).says("no conflict");
    let printed = sides.resolve(&["--path", "a.c"]).expect(0).stdout;
    assert_eq!(printed, body("    added();\n"));
}

#[test]
fn it_writes_nothing_into_the_clone() {
    let sides = mixed();
    let state = || ["count-objects", "for-each-ref"].map(|command| sides.repo.git(&[command]));
    let before = state();
    sides.resolve(&[]).expect(1);
    assert_eq!(state(), before);
}

#[test]
fn mistakes_are_named() {
    let sides = mixed();
    let run = sides.resolve(&["--path", "b.c"]);
    run.expect(2).says("the merge has no file");
    sides.repo.orphan("other").write("c", "c\n").commit("Other");
    for (pin, cause) in [
        ("nothing", "names no commit"),
        ("other", "share no history"),
    ] {
        let arguments = ["resolve", "-C", sides.repo.dir(), "master", pin];
        sides.pinset.run(&arguments).expect(2).says(cause);
    }
}

#[test]
fn the_listing_shows_no_control_characters() {
    let sides = Sides::of(
        "a.txt",
        ["x\n", "x\nred \x1b[31m\n", "x\ntitle \x1b]0;t\x07\n"],
    );
    let run = sides.resolve(&[]).expect(0).says("title");
    assert!(!run.stdout.contains(['\x1b', '\x07']), "{run}");
}
