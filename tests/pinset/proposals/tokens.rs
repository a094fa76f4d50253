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
