//! The rules that take one side and drop the other's text.

use super::{NO_RULE, Sides};

const FILTER: &str = "\
double lanczos_filter(double distance) {
    if (distance < -3.0 || distance >= 3.0) {
        return 0.0;
    }
    return normalized_sinc(distance) * normalized_sinc(distance / 3.0);
}
";

fn file(rest: &str) -> String {
    format!("int first;\n{rest}")
}

#[test]
fn of_two_writings_of_one_function_upstreams_is_kept() {
    let pins = FILTER.replace("0.0", "0");
    Sides::of("a.c", ["", FILTER, &pins].map(file)).proposes(
        "duplicate (not sure)",
        "a.c",
        &file(FILTER),
    );
}

#[test]
fn what_the_pin_changed_since_upstream_copied_it_is_kept() {
    let copied = FILTER.replace("double lanczos", "static double lanczos");
    let edit = |text: &str| file(&text.replace("/ 3.0", "/ 3.5"));
    Sides::of("a.c", ["", &copied, FILTER].map(file))
        .pin(|item| item.write("a.c", edit(FILTER)))
        .proposes("duplicate (not sure)", "a.c", &edit(&copied));
}

#[test]
fn two_functions_from_one_pattern_are_both_kept() {
    let pins = FILTER.replace("lanczos", "hamming");
    let sides = Sides::of("a.c", ["", FILTER, &pins].map(file));
    sides.proposes(
        "insertions (sure)",
        "a.c",
        &file(&format!("{pins}{FILTER}")),
    );
}

#[test]
fn lines_that_upstream_has_elsewhere_are_not_added_again() {
    let gap = "int a;\nint b;\nint c;\n";
    let upstreams = file(&format!("int upstreams;\n{gap}{FILTER}"));
    let versions = [
        file(gap),
        upstreams.clone(),
        file(&format!("{FILTER}{gap}")),
    ];
    Sides::of("a.c", versions).proposes("absorbed (not sure)", "a.c", &upstreams);
}

#[test]
fn an_edit_goes_with_the_code_that_was_deleted() {
    let edited = FILTER.replace("return 0.0", "return 1.0");
    for versions in [[FILTER, "", &edited], [FILTER, &edited, ""]] {
        Sides::of("a.c", versions.map(file)).proposes("removed (not sure)", "a.c", &file(""));
    }
}

#[test]
fn a_function_added_between_two_deleted_ones_is_not_dropped() {
    let last = "int last(void) {\n    return the_last_number;\n}\n";
    let added = "int added(void) {\n    return a_new_number;\n}\n";
    let versions = [
        &format!("{FILTER}\n{last}"),
        "",
        &format!("{FILTER}\n{added}\n{last}"),
    ];
    Sides::of("a.c", versions.map(file)).leaves(NO_RULE);
}

#[test]
fn only_the_pins_replacement_outranks_an_edit() {
    let (edited, other) = (
        FILTER.replace("return 0.0", "return 1.0"),
        "#include <filters.h>\n",
    );
    Sides::of("a.c", [FILTER, &edited, other].map(file)).proposes(
        "removed (not sure)",
        "a.c",
        &file(other),
    );
    Sides::of("a.c", [FILTER, other, &edited].map(file)).leaves(NO_RULE);
}
