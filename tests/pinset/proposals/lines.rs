//! The rules that work on whole lines.

use super::{NO_RULE, Sides, body, in_function};

#[test]
fn spacing_yields_to_a_real_change() {
    in_function(["    a = f(1);\n", "    a   = f(1);\n", "    a = f(2);\n"]).proposes(
        "spacing (sure)",
        "a.c",
        &body("    a   = f(2);\n"),
    );
}

#[test]
fn indentation_is_not_mere_spacing_in_python() {
    let versions = [
        "if a:\n    b()\nc()\n",
        "if a:\n    b()\n    c()\n",
        "if a:\n    b()\nd = 1\n",
    ];
    Sides::of("a.py", versions).leaves(NO_RULE);
}

#[test]
fn a_side_that_contains_the_other_is_taken() {
    let (shared, both) = (
        "    flush_the_cache();\n",
        "    flush_the_cache();\n    sync();\n",
    );
    in_function(["", shared, both]).proposes("contained (sure)", "a.c", &body(both));
    in_function(["", both, shared]).proposes("contained (sure)", "a.c", &body(both));
}

#[test]
fn insertions_keep_every_closing_brace() {
    let first = "struct first {\n    int size;\n};\n";
    let [upstream, pin] =
        ["upstream", "pin"].map(|name| format!("\nstruct of_{name} {{\n    int size;\n}};\n"));
    let sides = Sides::of(
        "a.h",
        [
            first.into(),
            format!("{first}{upstream}"),
            format!("{first}{pin}"),
        ],
    );
    sides.proposes(
        "insertions (sure)",
        "a.h",
        &format!("{first}{pin}{upstream}"),
    );
}

#[test]
fn an_insertion_that_continues_a_scope_comes_before_one_that_ends_it() {
    let base = "class A:\n    x = 1\n";
    let versions =
        ["", "    y = 2\n", "\n\nclass B:\n    z = 3\n"].map(|added| format!("{base}{added}"));
    let expected = format!("{base}    y = 2\n\n\nclass B:\n    z = 3\n");
    Sides::of("a.py", versions).proposes("insertions (sure)", "a.py", &expected);
}

#[test]
fn the_pin_gets_the_next_free_number() {
    let file = |added: &str| format!("enum kind {{\n    KIND_A = 6,\n{added}}};\n");
    let versions = [
        "",
        "    KIND_B = 7,\n    KIND_C = 8,\n",
        "    KIND_P = 7, // note\n",
    ];
    Sides::of("a.h", versions.map(file)).proposes(
        "renumbered (not sure)",
        "a.h",
        &file("    KIND_B = 7,\n    KIND_C = 8,\n    KIND_P = 9, // note\n"),
    );
}

#[test]
fn edits_to_adjacent_lines_are_both_kept() {
    let sides = in_function([
        "    open_file(path, 1);\n    count = 2 * limit;\n",
        "    open_file(path, 5);\n    count = 2 * limit;\n",
        "    open_file(path, 1);\n    count = 6 * limit;\n",
    ]);
    let expected = body("    open_file(path, 5);\n    count = 6 * limit;\n");
    sides.proposes("adjacent (not sure)", "a.c", &expected);
}

#[test]
fn an_edit_reaches_every_copy_of_its_line() {
    let line = "output[row*stride + column] = sums[column];\n";
    let three = format!(
        "    if (quantized) {{\n        if (scaled) {{\n            {}        }} else {{\n            \
         {line}        }}\n    }} else {{\n        {line}    }}\n",
        line.replace("= ", "= scale[row] * ")
    );
    let cast = |text: &str| text.replace("output[", "output[(long) ");
    let one = format!("    {line}");
    in_function([&one, &three, &cast(&one)]).proposes(
        "copied (not sure)",
        "a.c",
        &body(&cast(&three)),
    );
}

#[test]
fn new_lines_follow_a_rename() {
    let file = |name: &str, added: &str| {
        format!("int {name};\nint first = {name} + 1;\nint second = {name} * 2;\n{added}")
    };
    let versions = [
        file("old_total", ""),
        file("new_total", ""),
        file("old_total", "void show(void) { print(old_total); }\n"),
    ];
    let expected = file("new_total", "void show(void) { print(new_total); }\n");
    Sides::of("a.c", versions).proposes("renamed (not sure)", "a.c", &expected);
}

#[test]
fn lines_that_both_added_stand_once() {
    let versions = [
        "",
        "int shared_new_setting;\nint upstreams;\n",
        "int shared_new_setting;\nint pins;\n",
    ];
    let expected = "int first;\nint shared_new_setting;\nint pins;\nint upstreams;\n";
    Sides::of("a.h", versions.map(|added| format!("int first;\n{added}"))).proposes(
        "insertions (not sure)",
        "a.h",
        expected,
    );
}

#[test]
fn the_order_of_two_added_branches_is_not_sure() {
    let [upstream, pin] =
        ["first", "second"].map(|name| format!("    if ({name}) {{\n        return;\n    }}\n"));
    let expected = body(&format!("{pin}{upstream}"));
    in_function(["", &upstream, &pin]).proposes("additive (not sure)", "a.c", &expected);
}

#[test]
fn a_member_does_not_become_private() {
    let file = |added: &str| format!("struct image {{\n    int width;\n{added}}};\n");
    let versions = ["", "    int height;\n", "private:\n    int cache;\n"];
    let expected = file("    int height;\nprivate:\n    int cache;\n");
    Sides::of("a.h", versions.map(file)).proposes("insertions (sure)", "a.h", &expected);
}

#[test]
fn a_statement_that_was_wrapped_is_one_edit() {
    let (old, wrapped) = (
        "    if (use_kernel(type, width, height)) launch();\n",
        "    if (!exact && use_kernel(\n            type, width, height)) launch();\n",
    );
    let added = "    reset_the_counters();\n";
    let expected = body(&format!("{added}{wrapped}"));
    in_function([old, &format!("{added}{old}"), wrapped]).proposes(
        "adjacent (not sure)",
        "a.c",
        &expected,
    );
}

#[test]
fn code_added_beside_deleted_code_is_left() {
    let old = "    prepare(buffer);\n";
    in_function([old, "", &format!("{old}    fill(buffer, 0);\n")]).leaves(NO_RULE);
}

#[test]
fn a_new_comment_does_not_go_above_a_statement_that_the_other_side_changed() {
    let (old, new) = ("    read(key, size);\n", "    read(key, size, OPTIONAL);\n");
    for written in [old, "    read(key,   size);\n"] {
        let commented = format!("    // required: no default will do\n{written}");
        in_function([old, new, &commented]).leaves("wrote a comment on a statement");
        in_function([old, &commented, new]).leaves("wrote a comment on a statement");
    }
    let block = format!("    /*\n     * required\n     */\n{old}");
    in_function([old, new, &block]).leaves("wrote a comment on a statement");
    let also_edited = "    // required\n    read(other_key, size);\n";
    in_function([old, new, also_edited]).leaves("wrote a comment on a statement");
    let at_top = ["int a = 10;\n", "int a = 99;\n", "// ten\nint a = 10;\n"];
    Sides::of("a.c", at_top).leaves("wrote a comment on a statement");
}

#[test]
fn a_new_comment_stays_with_its_statement() {
    let (old, comment, new) = ("    wait(10);\n", "    // ten seconds\n", "    flush();\n");
    let [commented, longer] = [comment, new].map(|added| format!("{added}{old}"));
    let merged = body(&format!("{new}{comment}{old}"));
    in_function([old, &commented, &longer]).proposes("additive (sure)", "a.c", &merged);
    in_function([old, &longer, &commented]).proposes("insertions (sure)", "a.c", &merged);
}

#[test]
fn a_function_added_beside_a_deleted_one_stays() {
    let function = |name: &str| format!("void {name}(void) {{\n    {name}_work();\n}}\n");
    let versions = [
        function("old"),
        String::new(),
        function("old") + "\n" + &function("added"),
    ];
    let run = Sides::of("a.c", versions.map(|rest| format!("int first;\n{rest}")))
        .resolve(&["--path", "a.c"]);
    assert_eq!(
        run.expect(0).stdout,
        format!("int first;\n\n{}", function("added"))
    );
}

#[test]
fn a_line_modelled_on_one_that_the_other_side_edited_is_left() {
    let versions = [
        "API void set_width(struct image * image, int value);\n",
        "API CALL void set_width(struct image * image, int value);\n",
        "API void set_width(struct image * image, int value);\nAPI void set_height(struct image * image, int value);\n",
    ];
    Sides::of("a.h", versions).leaves(NO_RULE);
}
