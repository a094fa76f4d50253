//! A sure proposal is never wrong.

use std::collections::BTreeMap;

use super::{Sides, in_function};
use crate::engine::properties::seeds;

#[test]
fn a_data_file_must_parse_and_keep_each_key_once_and_in_its_table() {
    let table = "[listen]\nport = 80\n";
    for (path, versions, reason) in [
        (
            "a.toml",
            [
                table,
                &format!("{table}width = 88\n"),
                &format!("{table}width = 120\n"),
            ],
            "does not parse",
        ),
        (
            "a.toml",
            [
                table,
                &format!("{table}backlog = 6\n"),
                &format!("{table}\n[cache]\nsize = 9\n"),
            ],
            "would become cache.backlog",
        ),
        (
            "a.yml",
            ["a: 1\n", "a: 1\nb: 2\n", "a: 1\nb: 3\n"],
            "does not parse",
        ),
        (
            "a.json",
            [
                "{\n\"z\": 1\n}\n",
                "{\n\"b\": 2,\n\"z\": 1\n}\n",
                "{\n\"b\": 3,\n\"z\": 1\n}\n",
            ],
            "the key b twice",
        ),
        (
            "a.json",
            [
                "{\"l\": [\"old\"]}\n",
                "{\"l\": [\"old\", \"new\"]}\n",
                "{\"l\": []}\n",
            ],
            "does not parse",
        ),
        (
            "a.xml",
            [
                "<r>\n</r>\n",
                "<r>\n<s id=\"a\">1</s>\n</r>\n",
                "<r>\n<s id=\"a\">2</s>\n</r>\n",
            ],
            "twice",
        ),
    ] {
        Sides::of(path, versions).leaves(reason);
    }
}

#[test]
fn the_same_statements_in_another_order_are_not_run_twice() {
    in_function([
        "",
        "    m.lock();\n    n += 1;\n",
        "    n += 1;\n    m.lock();\n",
    ])
    .resolve(&["--sure"])
    .expect(1);
}

#[test]
fn keeping_both_sides_is_sure_only_in_a_language_that_is_parsed() {
    let versions = ["first()\n", "first()\nsecond()\n", "first()\nthird()\n"];
    Sides::of("a.lua", versions)
        .resolve(&[])
        .expect(0)
        .says("not sure");
    Sides::of("a.lua", versions).resolve(&["--sure"]).expect(1);
    Sides::of("a.cmake", versions)
        .resolve(&["--sure"])
        .expect(0);
}

#[test]
fn two_additions_that_bear_on_each_other_are_not_sure() {
    let (function, decorated) = ("def g():\n    pass\n", "def f():\n    pass\n");
    for (path, before, after, upstream, pin) in [
        ("a.toml", "[[a]]\nx=1\n", "", "y=1\n", "[[a]]\nx=2\n"),
        ("a.yaml", "a: 1\n", "", "b: 1\n", "---\nc: 2\n"),
        ("a.xml", "<p>\n", "</p>\n", "<v>1</v>\n", "<v>2</v>\n"),
        ("a.sh", "set -e\n", "", "PORT=1\n", "PORT=2\n"),
        ("a.cmake", "set(A 1)\n", "", "set(B 17)\n", "set(B 20)\n"),
        ("a.js", "const o = {\n", "};\n", "  a: 1,\n", "  a: 2,\n"),
        ("a.py", "f(\n", ")\n", "    a=1,\n", "    a=2,\n"),
        ("a.py", "import z\n", decorated, function, "@cache\n"),
        (
            "a.c",
            "void f() {\n",
            "  go();\n}\n",
            "  log();\n",
            "  if (x)\n",
        ),
        (
            "a.c",
            "int z;\n",
            "",
            "typedef int width;\n",
            "typedef long width;\n",
        ),
    ] {
        let versions = ["", upstream, pin].map(|added| format!("{before}{added}{after}"));
        Sides::of(path, versions).resolve(&["--sure"]).expect(1);
    }
}

#[test]
fn white_space_that_parts_words_is_no_layout() {
    for (path, versions) in [
        ("a.sh", ["rm -r a /b\n", "rm -r a/b\n", "rm -rv a /b\n"]),
        (
            "a.c",
            ["#define F (x)\n", "#define F(x)\n", "#define F (x) + 1\n"],
        ),
        ("a.js", ["s = `a b`;\n", "s = `a  b`;\n", "s = `a b c`;\n"]),
    ] {
        Sides::of(path, versions).resolve(&["--sure"]).expect(1);
    }
}

type Entries = BTreeMap<u8, u8>;
type Render = fn(u8, u8) -> String;

/// A file's name, the text around its entries, and one entry from its key and value.
const FORMS: [(&str, [&str; 2], Render); 10] = [
    ("a.json", ["{\n", "  \"end\": 0\n}\n"], |key, value| {
        format!("  \"key{key}\": {value},\n")
    }),
    ("a.toml", ["[table]\n", ""], |key, value| {
        format!("key{key} = {value}\n")
    }),
    ("a.yaml", ["table:\n", "  end: 0\n"], |key, value| {
        format!("  key{key}: {value}\n")
    }),
    ("a.xml", ["<all>\n", "</all>\n"], |key, value| {
        format!("  <item name=\"key{key}\">{value}</item>\n")
    }),
    ("a.ts", ["", ""], |key, value| {
        format!("export const key{key} = {value};\n")
    }),
    ("a.js", ["", ""], |key, value| {
        format!("function key{key}() {{ return {value}; }}\n")
    }),
    ("a.sh", ["", ""], |key, value| {
        format!("key{key}() {{ echo {value}; }}\n")
    }),
    ("a.c", ["", ""], |key, value| {
        format!("int key{key}(void) {{ return {value}; }}\n")
    }),
    ("a.py", ["", ""], |key, value| {
        format!("def key{key}(): return {value}\n")
    }),
    ("a.rb", ["", ""], |key, value| {
        format!("def key{key}() {value} end\n")
    }),
];

/// `None` if both sides changed one entry in different ways.
fn right_merge([base, upstream, pin]: &[Entries; 3]) -> Option<Entries> {
    let mut merged = Entries::new();
    for key in 0..=u8::MAX {
        let value = match [base, upstream, pin].map(|entries| entries.get(&key)) {
            [old, one, other] if one == old || one == other => other,
            [old, one, other] if other == old => one,
            _ => return None,
        };
        merged.extend(value.map(|value| (key, *value)));
    }
    Some(merged)
}

#[test]
fn no_sure_proposal_differs_from_the_known_merge_of_generated_files() {
    let mut sure = 0;
    for seed in seeds(0..120) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (path, [head, tail], render) = FORMS[seed as usize % FORMS.len()];
        let base: Entries = [(10, 0), (20, 0)].into();
        let mut edited = || {
            let mut entries = base.clone();
            for _ in 0..random.usize(1..=2) {
                match random.u8(..8) {
                    0 => entries.remove(&20),
                    1 => entries.insert(20, random.u8(1..3)),
                    _ => entries.insert(random.u8(11..16), random.u8(1..3)),
                };
            }
            entries
        };
        let versions = [base.clone(), edited(), edited()];
        let text = |entries: &Entries| {
            let lines: String = entries
                .iter()
                .map(|(key, value)| render(*key, *value))
                .collect();
            format!("{head}{lines}{tail}")
        };
        let sides = Sides::of(path, versions.each_ref().map(text));
        // What git merges by itself is no proposal.
        let run = sides.resolve(&["--sure", "--path", path]);
        if run.code == 0 && sides.resolve(&["--sure"]).stdout.contains(path) {
            let sorted = |text: String| {
                let mut lines: Vec<_> = text.lines().map(String::from).collect();
                lines.sort();
                lines
            };
            let right = right_merge(&versions).as_ref().map(text).map(sorted);
            assert_eq!(Some(sorted(run.stdout)), right, "seed {seed}: {versions:?}");
            sure += 1;
        }
    }
    assert!(sure > 10, "only {sure} proposals were sure");
}
