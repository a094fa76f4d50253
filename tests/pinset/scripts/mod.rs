//! The fork's own scripts. Those here are written for the tests, most of them for `sh`.

mod checks;
mod in_the_app;
mod limits;
mod resolver;

use std::ops::Deref;

use serde_json::Value;

use crate::engine::lab::{Lab, lines};
use crate::support::{Oid, Run};

/// Settles every conflict with the pin's version of the file.
const TAKES_THE_PIN: &str = "for file in $(git diff --name-only --diff-filter=U); do
    git checkout -q --theirs $file && git add $file
done";

/// A lab whose `b2` appends a line to `a.c` and rewrites line 5 of `b.c`.
struct Fork {
    lab: Lab,
    /// Appends another line to `a.c`, which the built-in resolver settles.
    adds: Oid,
    /// Rewrites the same line of `b.c`, which the built-in resolver refuses.
    edits: Oid,
    /// Conflicts with nothing.
    apart: Oid,
}

impl Deref for Fork {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Fork {
    /// `nightly` is the body of that table.
    fn new(nightly: &str) -> Self {
        let lab = Lab::new();
        lab.release("b2", "Append and widen (#7)", |change| {
            change
                .write("a.c", lines("a", 30) + "int from_upstream;\n")
                .replace("b.c", "int b_number_5;", "long b_number_5;")
        });
        let fork = Self {
            adds: lab.pin("b1", |add| {
                add.write("a.c", lines("a", 30) + "int from_the_pin;\n")
            }),
            edits: lab.pin("b1", |edit| {
                edit.replace("b.c", "b_number_5;", "b_number_5 = 5;")
            }),
            apart: lab.pin("b1", |item| item.write("c.c", lines("c", 3))),
            lab,
        };
        fork.put("pinset.toml", &format!("[nightly]\n{nightly}"));
        fork
    }

    /// The rule `key` is the shell script `body`, in `KEY.sh`.
    fn with_script(key: &str, body: &str) -> Self {
        let fork = Self::new(&shell_rule(key));
        fork.put(&format!("{key}.sh"), body);
        fork
    }

    /// Writes a file beside the pin file.
    fn put(&self, name: &str, text: &str) {
        std::fs::write(self.pinset.home().join(name), text).unwrap();
    }

    fn command(&self, command: &str, pins: &[Oid], flags: &[&str]) -> Run {
        self.run(
            command,
            pins,
            &[&["--config", "pinset.toml"], flags].concat(),
        )
    }

    /// The report, which must be the same with and without shortcuts.
    #[track_caller]
    fn sim(&self, pins: &[Oid], tags: &str) -> Value {
        self.report(pins, &["--config", "pinset.toml", "--tags", tags])
    }

    #[track_caller]
    fn on_b2(&self, pins: &[Oid]) -> Value {
        self.sim(pins, "b2")["tags"][0].take()
    }
}

fn shell_rule(key: &str) -> String {
    format!("{key} = ['sh', '{{scripts}}/{key}.sh']\n")
}

#[track_caller]
fn assert_has(value: &Value, text: &str) {
    assert!(
        value.to_string().contains(text),
        "{text:?} is not in {value:#}"
    );
}
