//! Encodings, line endings, and conflicts that are not in a file's lines.

use super::Sides;

#[track_caller]
fn printed(sides: &Sides, path: &str, code: i32) -> Vec<u8> {
    let mut command = sides.pinset.command();
    let output = command.args(sides.arguments(&["--path", path])).output();
    let output = output.unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    output.stdout
}

#[test]
fn a_file_comes_back_as_it_was_saved() {
    let versions = [
        "// café\nint sum = add(left, right);\nint last = get(größe);\n",
        "// café\nint sum = add(first, right);\nint last = get(größe);\n",
        "// café\nint sum = add(left, second);\nint last = get(größe, é);\n",
    ];
    let expected = "// café\nint sum = add(first, second);\nint last = get(größe, é);\n";
    let savers: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|latin1| latin1 as u8).collect(),
        |text| text.trim_end().into(),
        |text| text.trim_end().replace('\n', "\r\n").into(),
    ];
    for save in savers {
        let sides = Sides::of("a.c", versions.map(save));
        assert_eq!(printed(&sides, "a.c", 0), save(expected));
    }
}

#[test]
fn markers_end_as_the_lines_around_them_do() {
    let sides = Sides::of("a.c", ["n = 1;\r\n", "n = 2;\r\n", "n = 3;\r\n"]);
    let expected = "<<<<<<< upstream\r\nn = 2;\r\n||||||| base\r\nn = 1;\r\n\
                    =======\r\nn = 3;\r\n>>>>>>> pin\r\n";
    assert_eq!(printed(&sides, "a.c", 1), expected.as_bytes());
}

#[test]
fn binary_and_utf16_files_are_left_as_upstream_has_them() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let binary = |text: &str| [b"\0\xff\r\n", text.as_bytes()].concat();
    for save in [utf16, binary] as [fn(&str) -> Vec<u8>; 2] {
        let sides = Sides::of("data", ["a\n", "a\nb\n", "a\nc\n"].map(save));
        sides.leaves("it is binary");
        assert_eq!(printed(&sides, "data", 1), save("a\nb\n"));
    }
}

#[test]
fn a_file_that_one_side_deleted_is_left() {
    Sides::parting_at(|item| item.write("a.c", "int a;\n").write("b.c", "long b;\n"))
        .upstream(|item| item.remove("a.c"))
        .pin(|item| item.write("a.c", "int a = 1;\n"))
        .leaves("upstream deleted it");
}

#[test]
fn links_are_left() {
    Sides::parting_at(|leave| leave.symlink("link", "a"))
        .upstream(|item| item.symlink("link", "b"))
        .pin(|item| item.symlink("link", "c"))
        .leaves("a link or a submodule");
}

#[test]
fn a_file_with_markers_of_its_own_is_left() {
    let own = "a\n<<<<<<< x\nb\n||||||| y\n=======\nc\n>>>>>>> z\n";
    Sides::of("a.md", ["a\n", "a\nd\n", own]).leaves("own text has conflict markers");
}

#[test]
fn a_renamed_file_is_resolved_under_its_new_name() {
    let base: String = (0..20).map(|n| format!("int number_{n};\n")).collect();
    Sides::parting_at(|item| item.write("old.c", &base))
        .upstream(|item| {
            item.remove("old.c")
                .write("new.c", format!("{base}int up;\n"))
        })
        .pin(|item| item.write("old.c", format!("{base}int pin;\n")))
        .proposes(
            "additive (sure)",
            "new.c",
            &format!("{base}int pin;\nint up;\n"),
        );
}
