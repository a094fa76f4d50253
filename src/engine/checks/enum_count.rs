//! `enum-count`: a `static_assert(X_COUNT == N)` that its enum does not bear out.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::Fault;
use super::c_code::{CCode, is_word_byte, last_word};
use super::syntax::{AND, descendants, parse_cpp, parts, sides, terms, text};
use crate::error::Result;

const ENDING: &str = "_COUNT";

/// What one file says about names that end in `_COUNT`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Counts {
    assertions: Vec<Assertion>,
    definitions: Vec<Definition>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Assertion {
    name: String,
    expected: i64,
    line: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Definition {
    name: String,
    /// Known only for a member of an enum that can be counted.
    value: Option<i64>,
    line: u32,
}

impl Counts {
    pub fn read(source: &[u8]) -> Result<Self> {
        let mut counts = Self::default();
        if mentions_count(source) {
            let code = CCode::new(source);
            counts.read_assertions(&code)?;
            counts.read_definitions(&code)?;
        }
        Ok(counts)
    }

    pub fn is_empty(&self) -> bool {
        self.assertions.is_empty() && self.definitions.is_empty()
    }

    fn read_assertions(&mut self, code: &CCode) -> Result<()> {
        let mut read_to = 0;
        for keyword in code.words_ending("tatic_assert") {
            let spelling = code.slice(keyword.clone());
            if keyword.start < read_to || !matches!(spelling, b"static_assert" | b"_Static_assert")
            {
                continue;
            }
            let arguments = up_to(b';', code, keyword.end);
            read_to = arguments.end;
            if !mentions_count(code.slice(arguments.clone())) || code.has_directive(&arguments) {
                continue;
            }
            let piece = [b"static_assert", code.slice(arguments), b";"].concat();
            let tree = parse_cpp(&piece)?;
            let condition = tree
                .root_node()
                .child(0)
                .and_then(|assertion| assertion.child_by_field_name("condition"))
                .filter(|_| !tree.root_node().has_error());
            for term in condition.into_iter().flat_map(|all| terms(all, AND)) {
                if let Some((name, expected)) = count_and_number(term, &piece) {
                    self.assertions.push(Assertion {
                        name: name.into(),
                        expected,
                        line: code.line(keyword.start),
                    });
                }
            }
        }
        Ok(())
    }

    fn read_definitions(&mut self, code: &CCode) -> Result<()> {
        let enums = enum_bodies(code);
        let mut counted = HashMap::new();
        for word in code.words_ending(ENDING) {
            let name = String::from_utf8_lossy(code.slice(word.clone())).into_owned();
            let next_enum = enums.get(enums.partition_point(|body| body.end <= word.start));
            let value = match next_enum.filter(|body| body.contains(&word.start)) {
                Some(body) => {
                    // A name in another member's value is used there, not defined.
                    let before = code.slice(0..word.start).trim_ascii_end();
                    if !matches!(before.last(), Some(b'{' | b',')) && !is_declared(code, &word) {
                        continue;
                    }
                    if !counted.contains_key(body) {
                        counted.insert(body, count(code, body)?.unwrap_or_default());
                    }
                    counted.get(body).and_then(|all| all.get(&name)).copied()
                }
                None if is_declared(code, &word) => None,
                None => continue,
            };
            let line = code.line(word.start);
            self.definitions.push(Definition { name, value, line });
        }
        let macros = code.macros.iter();
        for (name, offset) in macros.filter(|(name, _)| name.ends_with(ENDING)) {
            self.definitions.push(Definition {
                name: name.clone(),
                value: None,
                line: code.line(*offset),
            });
        }
        Ok(())
    }
}

/// Compares the assertions of a whole tree with its enums.
pub fn mismatches(files: &[(String, Counts)]) -> Vec<Fault> {
    let mut defined: HashMap<&str, Vec<(&String, &Definition)>> = HashMap::new();
    for (path, counts) in files {
        for definition in &counts.definitions {
            let places = defined.entry(&definition.name).or_default();
            places.push((path, definition));
        }
    }
    let mut faults = Vec::new();
    for (path, counts) in files {
        for assertion in &counts.assertions {
            let Assertion { name, expected, .. } = assertion;
            if let Some([(home, definition)]) = defined.get(name.as_str()).map(Vec::as_slice)
                && let Some(value) = definition.value.filter(|value| value != expected)
            {
                faults.push(Fault {
                    rule: "enum-count".into(),
                    path: path.clone(),
                    line: assertion.line,
                    subject: name.clone(),
                    message: format!(
                        "`{name}` is asserted to be {expected}, but its enum makes it {value} \
                         (`{home}:{}`); update the assertion and whatever it guards",
                        definition.line
                    ),
                    other_paths: Vec::from_iter((*home != path).then(|| (*home).clone())),
                });
            }
        }
    }
    faults
}

fn mentions_count(text: &[u8]) -> bool {
    memchr::memmem::find(text, ENDING.as_bytes()).is_some()
}

fn up_to(end: u8, code: &CCode, start: usize) -> Range<usize> {
    let rest = code.after(start);
    start..start + memchr::memchr(end, rest).unwrap_or(rest.len())
}

fn count_and_number<'a>(term: Node<'_>, source: &'a [u8]) -> Option<(&'a str, i64)> {
    let (left, right) = sides(term, &["=="])?;
    [(left, right), (right, left)]
        .into_iter()
        .filter(|(name, _)| name.kind() == "identifier" && text(*name, source).ends_with(ENDING))
        .find_map(|(name, number)| Some((text(name, source), integer(number, source)?)))
}

fn integer(node: Node<'_>, source: &[u8]) -> Option<i64> {
    if node.kind() != "number_literal" {
        return None;
    }
    let literal = text(node, source).to_ascii_lowercase().replace('\'', "");
    let (sign, literal) = match literal.strip_prefix('-') {
        // A negated unsigned number wraps at a width that only the compiler knows.
        Some(rest) if rest.contains('u') => return None,
        Some(rest) => (-1, rest),
        None => (1, literal.as_str()),
    };
    let literal = literal.trim_end_matches(['u', 'l', 'z']);
    let (digits, radix) = match literal.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ if literal.starts_with('0') => (literal, 8),
        _ => (literal, 10),
    };
    i64::from_str_radix(digits, radix).ok()?.checked_mul(sign)
}

/// What stands between the braces of each enum, in order.
fn enum_bodies(code: &CCode) -> Vec<Range<usize>> {
    let mut bodies = Vec::new();
    let mut read_to = 0;
    for keyword in code.words_ending("enum") {
        if keyword.start < read_to || code.slice(keyword.clone()) != b"enum" {
            continue;
        }
        let in_heading = |&&byte: &&u8| is_word_byte(byte) || b": \t\r\n".contains(&byte);
        read_to = keyword.end
            + code
                .after(keyword.end)
                .iter()
                .take_while(in_heading)
                .count();
        if code.after(read_to).starts_with(b"{") {
            let body = up_to(b'}', code, read_to + 1);
            read_to = body.end;
            bodies.push(body);
        }
    }
    bodies
}

/// Each member's value, or nothing if any of them takes a compiler to work out.
fn count(code: &CCode, body: &Range<usize>) -> Result<Option<HashMap<String, i64>>> {
    let piece = [b"enum e {", code.slice(body.clone()), b"};"].concat();
    let tree = parse_cpp(&piece)?;
    if code.has_directive(body) || tree.root_node().has_error() {
        return Ok(None);
    }
    let list = descendants(tree.root_node()).find(|node| node.kind() == "enumerator_list");
    let mut last = -1_i64;
    let values: Option<HashMap<String, i64>> = list
        .into_iter()
        .flat_map(parts)
        .map(|member| {
            last = match member.child_by_field_name("value") {
                Some(value) => integer(value, &piece)?,
                None => last.checked_add(1)?,
            };
            Some((
                text(member.child_by_field_name("name")?, &piece).into(),
                last,
            ))
        })
        .collect();
    // A member that is a macro may stand for any number of members.
    Ok(values.filter(|values| {
        !code
            .macros
            .iter()
            .any(|(name, _)| values.contains_key(name))
    }))
}

/// Whether a word follows a type or is given a value, as a constant or a parameter is.
fn is_declared(code: &CCode, word: &Range<usize>) -> bool {
    let follows_type = !matches!(
        last_word(code.slice(0..word.start).trim_ascii_end()),
        b"" | b"case" | b"return" | b"sizeof" | b"and" | b"or" | b"not"
    );
    let after = code.after(word.end).trim_ascii_start();
    follows_type || (after.starts_with(b"=") && !after.starts_with(b"=="))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENUM: &str = "enum op { OP_A, OP_B, OP_COUNT };";
    const STALE: &str = "static_assert(OP_COUNT == 9, \"OP_COUNT != 9\");";

    fn faults(sources: &[&str]) -> Vec<Fault> {
        let read = |(n, source): (usize, &&str)| {
            (format!("{n}.h"), Counts::read(source.as_bytes()).unwrap())
        };
        mismatches(&sources.iter().enumerate().map(read).collect::<Vec<_>>())
    }

    #[test]
    fn a_stale_assertion_names_both_places() {
        let [fault] = &faults(&[ENUM, &format!("\n\n{STALE}")])[..] else {
            panic!("expected one fault");
        };
        assert_eq!((fault.path.as_str(), fault.line), ("1.h", 3));
        assert_eq!(fault.subject, "OP_COUNT");
        assert_eq!(fault.other_paths, ["0.h"]);
        assert!(
            fault
                .message
                .contains("be 9, but its enum makes it 2 (`0.h:1`)")
        );
    }

    #[test]
    fn every_spelling_of_an_assertion_is_read() {
        for assertion in [
            "static_assert(OP_COUNT == ?);",
            "static_assert(? == OP_COUNT, \"a;\" \"b\");",
            "_Static_assert ((OP_COUNT) == 0x?u, \"\");",
            "static_assert(\n OP_COUNT /* 7 */ == ? && \"why\");",
            "#ifdef __cplusplus\nstatic_assert(OP_COUNT == ?);\n#endif",
            "API __global__ void f() { g<<<1, 2>>>(); [a b:c]; static_assert(OP_COUNT == ?); }",
        ] {
            let with = |n| faults(&[ENUM, &assertion.replace('?', n)]);
            assert_eq!((with("2").len(), with("3").len()), (0, 1), "{assertion}");
        }
    }

    #[test]
    fn members_are_counted_as_a_compiler_does() {
        for (source, value) in [
            ("enum { OP_COUNT };", 0),
            ("typedef enum { A = -1, B, OP_COUNT, } op;", 1),
            (
                "enum op : std::uint8_t { A = 0x10, B, OP_COUNT, AFTER };",
                18,
            ),
            ("enum { A = 010, OP_COUNT = 0b11 };", 3),
            ("enum { A = 010, B, OP_COUNT };", 10),
            ("enum { A = 1'000, OP_COUNT };", 1001),
            (
                "API(x) enum op f(); enum op { A, // B, }\n /* C, */ OP_COUNT };",
                1,
            ),
        ] {
            let found = faults(&[source, STALE]);
            let expected = format!("makes it {value} ");
            assert!(
                found.len() == 1 && found[0].message.contains(&expected),
                "{source}"
            );
        }
    }

    #[test]
    fn enums_that_cannot_be_counted_are_skipped() {
        for source in [
            "enum { A,\n#if B\nB,\n#endif\nOP_COUNT };",
            "enum {\n#include \"ops.inc\"\nOP_COUNT };",
            "enum { A = 1 << 2, OP_COUNT };",
            "enum { A = BASE, OP_COUNT };",
            "enum { A = 'a', OP_COUNT };",
            "enum { A = -1u, OP_COUNT };",
            "enum { A = 9223372036854775807, OP_COUNT };",
            "enum { EACH(OP) B, OP_COUNT };",
            "enum { A, MORE_OPS B, OP_COUNT };",
            "#define OPS A, B\nenum { OPS, OP_COUNT };",
            "",
        ] {
            assert_eq!(faults(&[source, STALE]), [], "{source}");
        }
    }

    #[test]
    fn a_name_defined_twice_is_skipped() {
        for second in [
            "enum other { OP_COUNT };",
            "enum other { A = f(), OP_COUNT };",
            "#define OP_COUNT 9",
            "constexpr int A = 1, OP_COUNT = 9;",
            "template <int OP_COUNT> struct s;",
        ] {
            assert_eq!(faults(&[ENUM, second, STALE]), [], "{second}");
        }
        let uses = "int a[OP_COUNT] = { 1, OP_COUNT }; enum { B = OP_COUNT };
            int f() { switch (x) { case OP_COUNT: return OP_COUNT == y; } }";
        assert_eq!(faults(&[ENUM, uses, STALE]).len(), 1);
    }

    #[test]
    fn what_is_not_such_an_assertion_is_left_alone() {
        for source in [
            "// static_assert(OP_COUNT == 9);",
            "s = \"static_assert(OP_COUNT == 9);\";",
            "#if 0\nstatic_assert(OP_COUNT == 9);\n#endif",
            "#define CHECK static_assert(OP_COUNT == 9);",
            "my_static_assert(OP_COUNT == 9);",
            "static_assert(OP_COUNT <= 9);",
            "static_assert(OP_COUNT == 9 - 7);",
            "static_assert(7 + OP_COUNT == 9);",
            "static_assert(OP_COUNT == 9 || OP_COUNT == 2);",
            "static_assert(other::OP_COUNT == 9);",
            "static_assert(OP_COUNT == 9\n#if A\n&& true\n#endif\n);",
            "static_assert(OP_B == 9 && OP_COUNT == 2);",
        ] {
            assert_eq!(faults(&[ENUM, source]), [], "{source}");
        }
    }
}
