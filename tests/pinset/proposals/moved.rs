//! Code that one side moved, and the other edited.

use super::{NO_RULE, Sides};

const MOVED: &str = "\
int checksum(const char * bytes, int length) {
    int running_total = initial_seed_value;
    for (int index = 0; index < length; index++) {
        running_total = running_total * 31 + bytes[index];
    }
    return running_total % table_size_limit;
}
";

fn stays() -> String {
    (0..30)
        .map(|n| format!("int global_number_{n};\n"))
        .collect()
}

/// The pin edits `MOVED`, and upstream takes it out of `a.c`.
fn edited() -> Sides {
    Sides::parting_at(|item| item.write("a.c", format!("{}\n{MOVED}", stays())))
        .pin(|stay| stay.replace("a.c", "* 31", "* 37"))
        .upstream(|item| item.write("a.c", stays()))
}

#[test]
fn an_edit_follows_its_code_to_another_file() {
    let sides = edited().upstream(|side| side.write("sum.c", MOVED));
    sides.proposes("moved (not sure)", "a.c", &stays());
    sides.proposes("moved (not sure)", "sum.c", &MOVED.replace("* 31", "* 37"));
    sides.resolve(&[]).says("and an edit in sum.c");
}

#[test]
fn an_edit_follows_its_code_within_the_file() {
    let moved = format!("{MOVED}\n{}", stays());
    let sides = edited().upstream(|side| side.write("a.c", &moved));
    sides.proposes("moved (not sure)", "a.c", &moved.replace("* 31", "* 37"));
}

#[test]
fn two_destinations_are_left() {
    let sides = edited().upstream(|side| side.write("b.c", MOVED).write("c.c", MOVED));
    sides.leaves(NO_RULE);
}

#[test]
fn an_edit_that_conflicts_at_the_destination_is_left() {
    let sides = edited().upstream(|side| side.write("sum.c", MOVED.replace("* 31", "* 33")));
    sides.leaves(NO_RULE);
}
