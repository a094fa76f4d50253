//! The rule that reads both sides' earlier versions.

use super::{NO_RULE, Sides, body};

fn with_limits(upstream: &[u32], pin: &[u32]) -> Sides {
    let mut sides = Sides::parting_at(|side| side.write("a.c", file(1)));
    for &limit in upstream {
        sides = sides.upstream(|side| side.write("a.c", file(limit)));
    }
    for &limit in pin {
        sides = sides.pin(|side| side.write("a.c", file(limit)));
    }
    sides
}

fn file(limit: u32) -> String {
    body(&format!("    set_limit({limit});\n"))
}

#[test]
fn the_side_that_went_on_from_the_other_wins() {
    with_limits(&[2, 3], &[2]).proposes("history (sure)", "a.c", &file(3));
    // Upstream may need the line that the pin gave up.
    with_limits(&[2], &[2, 4]).proposes("history (not sure)", "a.c", &file(4));
}

#[test]
fn the_same_texts_without_that_history_are_left() {
    with_limits(&[3], &[2]).leaves(NO_RULE);
}

#[test]
fn sides_that_each_gave_up_the_others_text_are_left() {
    with_limits(&[2, 3], &[3, 2]).leaves(NO_RULE);
}

#[test]
fn a_text_that_both_once_had_is_the_better_base() {
    let call = |arguments: &str| body(&format!("    configure({arguments});\n"));
    Sides::of(
        "a.c",
        [body(""), call("width, height"), call("width, height")],
    )
    .upstream(|item| item.write("a.c", call("columns, height")))
    .pin(|item| item.write("a.c", call("width, rows")))
    .proposes("history (not sure)", "a.c", &call("columns, rows"));
}

#[test]
fn a_text_that_the_pin_only_inherited_does_not_undo_upstreams_revert() {
    let skip = |names: &str| body(&format!("    skip({names});\n"));
    Sides::parting_at(|name| name.write("a.c", skip("first, last")))
        .pin(|item| item.write("a.c", format!("{}int more;\n", skip("first, last"))))
        .upstream(|item| item.write("a.c", skip("broken, first, last")))
        .pin(|item| {
            item.merge("master")
                .write("a.c", skip("broken, first, last, own"))
        })
        .upstream(|item| item.write("a.c", skip("first, last")))
        .proposes("tokens (not sure)", "a.c", &skip("first, last, own"));
}
