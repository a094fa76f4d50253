//! Proposals that a rule would make, and that are refused.

use super::Sides;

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
fn a_result_that_does_not_parse_is_left() {
    let base = "if ready:\n    start()\n";
    let versions =
        ["", "else:\n    wait()\n", "print(done)\n"].map(|added| format!("{base}{added}"));
    let run = Sides::of("a.py", versions).resolve(&["--path", "a.py"]);
    assert!(!run.stdout.contains("print(done)\nelse"), "{run}");
}
