//! Proposals that a rule would make, and that are refused.

use super::{Sides, body, in_function};

#[test]
fn a_name_is_not_defined_twice() {
    let file =
        |first: &str, last: &str| format!("int first;\n{first}int a;\nint b;\nint c;\n{last}");
    let versions = [
        file("", ""),
        file("int count = 1;\n", "int upstreams;\n"),
        file("", "int count = 2;\n"),
    ];
    Sides::of("a.c", versions).leaves("would define count twice");
}

#[test]
fn a_name_that_one_side_removed_is_not_used() {
    let file = |first: &str, last: &str| format!("{first}int a;\nint b;\nint c;\n{last}");
    let versions = [
        file("int legacy_mode;\n", ""),
        file("", "int upstreams;\n"),
        file("int legacy_mode;\n", "int pins = legacy_mode;\n"),
    ];
    Sides::of("a.c", versions).leaves("uses legacy_mode, which the other removed");
}

#[test]
fn a_name_may_be_defined_once_in_each_scope() {
    let block = |value: u32| format!("    {{\n        int count = {value};\n    }}\n");
    let sides = in_function(["", &block(1), &block(2)]);
    let expected = body(&(block(2) + &block(1)));
    assert_eq!(sides.resolve(&["--path", "a.c"]).expect(0).stdout, expected);
}

#[test]
fn a_result_that_does_not_parse_is_left() {
    let base = "if ready:\n    start()\n";
    let added = ["", "else:\n    wait()\n", "else:\n    stop()\n"];
    let versions = added.map(|added| format!("{base}{added}"));
    Sides::of("a.py", versions).leaves("a syntax error that neither side has");
}

#[test]
fn a_rename_that_changed_how_the_name_is_used_is_not_followed() {
    let file =
        |set: &str, last: &str| format!("{}{}{last}", set.replace('#', "1"), set.replace('#', "2"));
    let (old, new) = ("end_tag = #;\n", "end_tags = {#};\n");
    let versions = [
        file(old, ""),
        file(new, ""),
        file(old, "void f() { if (a) log(end_tag); }\n"),
    ];
    Sides::of("a.c", versions).leaves("uses end_tag, which the other removed");
}
