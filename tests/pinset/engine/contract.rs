//! A clean merge can still lose a pin's work.

use serde_json::{Value, json};

use super::lab::{Lab, each, lines};
use crate::support::repo::Change;

/// The first pin's outcome, when a second one that is stacked on it does `undo`.
fn undone(
    lab: &Lab,
    work: impl FnOnce(Change) -> Change,
    undo: impl FnOnce(Change) -> Change,
) -> Value {
    let pin = lab.pin("b1", work);
    let mut tag = lab.on("b1", &[pin, lab.pin(pin, undo)]);
    assert_eq!(tag["ok"], tag["pins"][0]["contract"]["intact"]);
    tag["pins"][0].take()
}

fn kinds(pin: &Value) -> Value {
    each(&pin["contract"]["problems"], "kind")
}

#[test]
fn an_added_file_is_owed_even_with_no_lines() {
    let pin = undone(
        &Lab::new(),
        |work| work.write("new.c", ""),
        |undo| undo.remove("new.c"),
    );
    assert_eq!(kinds(&pin), json!(["file"]));
}

#[test]
fn a_lost_line_names_the_stacked_pin_that_rewrote_it() {
    let pin = undone(
        &Lab::new(),
        |work| work.write("new.c", lines("new", 3)),
        |undo| undo.replace("new.c", "new_number_2", "x"),
    );
    let problem = &pin["contract"]["problems"][0];
    assert_eq!(
        (&problem["missing"], &problem["rewritten_by"]),
        (&json!(["int new_number_2;"]), &json!("ggml-org#2"))
    );
}

#[test]
fn a_name_is_owed_even_on_a_short_line_but_not_in_a_comment() {
    let lab = Lab::new();
    let lose = |line: &'static str| {
        undone(
            &lab,
            |work| work.write("a.c", lines("a", 30) + line),
            |undo| undo.replace("a.c", line, ""),
        )
    };
    let pin = lose("GGML_OP_X,\n");
    assert_eq!(
        (kinds(&pin), &pin["contract"]["symbol_files"]),
        (json!(["symbol"]), &json!(1))
    );
    assert_eq!(kinds(&lose("// GGML_OP_X\n")), json!([]));
}

#[test]
fn a_name_that_the_tag_has_is_not_owed() {
    let lab = Lab::with(&[("a.c", "GGML_OP_XY\n")]);
    let pin = undone(
        &lab,
        |work| work.write("a.c", "GGML_OP_XY\nGGML_OP_X,\n"),
        |undo| undo.write("a.c", ""),
    );
    assert_eq!(
        (kinds(&pin), &pin["contract"]["symbol_files"]),
        (json!([]), &json!(0))
    );
}

#[test]
fn repeats_count_and_binary_or_skipped_files_have_no_lines() {
    let lab = Lab::with(&[
        (".gitattributes", "*.lock -diff\n"),
        ("a.c", "{ already_in_the_base(); }\n"),
    ]);
    let pin = lab.pin("b1", |work| {
        work.write("a.c", "{ already_in_the_base(); }\nalready_in_the_base();\n  twice_is_two();\ntwice_is_two();\nshort();\n")
            .write("model.gguf", lines("skipped", 9))
            .write("deps.lock", lines("hidden", 9))
            .write("blob", format!("\0{}", lines("binary", 9)))
    });
    let contract = &lab.on("b1", &[pin])["pins"][0]["contract"];
    assert_eq!(
        (&contract["lines"], &contract["in_base"]),
        (&json!(3), &json!(1))
    );
}

#[test]
fn says_how_much_upstream_has_taken() {
    for (taken, notice, action) in [
        (19, json!(["taken-upstream"]), "drop"),
        (12, json!(["mostly-taken-upstream"]), "drop-or-trim"),
        (11, json!([]), "repin"),
    ] {
        let lab = Lab::new();
        let pin = lab.pin("b1", |work| work.write("new.c", lines("new", 20)));
        lab.release("b2", "Take it (#77)", |change| {
            change.write("new.c", lines("new", taken) + "reviewed();\n")
        });
        let pin = &lab.on("b2", &[pin])["pins"][0];
        assert_eq!(
            (&pin["merge"], &pin["contract"]["intact"]),
            (&json!("refused"), &Value::Null)
        );
        assert_eq!(
            (
                each(&pin["notices"], "kind"),
                &pin["cause"]["next_step"]["action"]
            ),
            (notice, &json!(action))
        );
    }
}

#[test]
fn lines_lost_from_a_renamed_file_are_a_notice() {
    let lab = Lab::new();
    let pin = lab.pin("b1", |work| {
        work.replace("a.c", "int a_number_5;", "the_work_of_the_pin();")
    });
    let undo = lab.pin(pin, |undo| undo.replace("a.c", "the_work_of_the_pin", "x"));
    lab.release("b2", "Rename", |change| change.rename("a.c", "moved.c"));
    assert_eq!(lab.on("b2", &[pin])["pins"][0]["notices"], json!([]));
    let tag = lab.on("b2", &[pin, undo]);
    assert_eq!(
        (&tag["ok"], each(&tag["pins"][0]["notices"], "kind")),
        (&json!(true), json!(["lost-in-rename"]))
    );
}

#[test]
fn a_lost_line_that_stands_elsewhere_is_a_notice() {
    let more = lines("a", 30) + "int a_number_3;\n" + &lines("more", 3);
    let pin = undone(
        &Lab::new(),
        |work| work.write("a.c", more),
        |undo| undo.write("a.c", lines("a", 30) + &lines("more", 3)),
    );
    assert_eq!(
        (kinds(&pin), each(&pin["notices"], "kind")),
        (json!([]), json!(["lost-but-matched-elsewhere"]))
    );
}

#[test]
fn a_line_is_not_lost_when_an_unrelated_pin_removes_another_copy() {
    let lab = Lab::new();
    let adds = lab.pin("b1", |work| {
        work.write(
            "a.c",
            lines("a", 30) + "int a_number_3;\nint not_in_the_base;\n",
        )
    });
    let removes = lab.pin("b1", |work| work.replace("a.c", "int a_number_3;\n", ""));
    assert_eq!(
        lab.on("b1", &[adds, removes])["pins"][0]["notices"],
        json!([])
    );
}
