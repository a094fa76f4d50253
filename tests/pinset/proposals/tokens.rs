//! The rules that work inside a line.

use super::{NO_RULE, Sides, body, in_function};

#[track_caller]
fn merges(label: &str, versions: [&str; 3], expected: &str) {
    let line = |text: &str| body(&format!("    {text}\n"));
    Sides::of("a.c", versions.map(line)).proposes(label, "a.c", &line(expected));
}

#[test]
fn edits_to_different_tokens_are_both_kept() {
    let versions = [
        "int n = size(a, b);",
        "long n = size(a, b);",
        "int n = size(a, c);",
    ];
    merges("tokens (not sure)", versions, "long n = size(a, c);");
}

#[test]
fn edits_to_one_token_are_left() {
    in_function(["    f(a, 1);\n", "    f(a, 2);\n", "    f(a, 3);\n"]).leaves(NO_RULE);
}

#[test]
fn both_sides_extend_one_condition() {
    let versions = [
        "if (arch == A) stop();",
        "if (arch == A || arch == B) stop();",
        "if (arch == A || arch == P) stop();",
    ];
    merges(
        "list (not sure)",
        versions,
        "if (arch == A || arch == B || arch == P) stop();",
    );
}

#[test]
fn both_sides_extend_one_list() {
    let versions = [
        "int all[] = {A, B};",
        "int all[] = {A, B, C};",
        "int all[] = {A, B, P};",
    ];
    merges("list (not sure)", versions, "int all[] = {A, B, C, P};");
}

#[test]
fn a_condition_extended_with_two_operators_is_left() {
    let versions =
        ["a", "a || b", "a && c"].map(|condition| body(&format!("    if ({condition}) stop();\n")));
    Sides::of("a.c", versions).leaves(NO_RULE);
}

#[test]
fn a_list_on_several_lines_keeps_its_commas() {
    let call = |rest: &str| format!("convert(\n    source,\n    target{rest}\n)\n");
    let versions = ["", ",\n    fuse=True", ",\n    draft=None"].map(call);
    Sides::of("a.py", versions).proposes(
        "list (not sure)",
        "a.py",
        &call(",\n    fuse=True,\n    draft=None"),
    );
}

#[test]
fn an_item_is_removed_beside_one_that_is_edited() {
    let versions = [
        "if (a && local && fast) run();",
        "if (a && fast) run();",
        "if (a && local && quick) run();",
    ];
    let sides = Sides::of("a.c", versions.map(|line| body(&format!("    {line}\n"))));
    let printed = sides.resolve(&["--path", "a.c"]).expect(0).stdout;
    assert_eq!(printed, body("    if (a && quick) run();\n"));
}

#[test]
fn an_edit_does_not_go_into_a_line_that_was_commented_out() {
    in_function([
        "    check(size, 1);\n",
        "    check(size, 2);\n",
        "    // check(size, 1);\n",
    ])
    .leaves(NO_RULE);
}

#[test]
fn a_raised_version_keeps_its_suffix() {
    let file = |version: &str| format!("VERSION = \"{version}\"\n");
    Sides::of("a.py", ["1.52", "1.53.1", "1.52.rocm"].map(file)).proposes(
        "version (not sure)",
        "a.py",
        &file("1.53.1.rocm"),
    );
    for own_count in ["1.52.1", "1.52.rocm2"] {
        Sides::of("a.py", ["1.52", "1.53", own_count].map(file)).leaves(NO_RULE);
    }
}
