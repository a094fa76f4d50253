//! `duplicate-key`: a Python dict literal that has one key twice, and so drops a value.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use tree_sitter::Node;

use super::Spot;
use super::python::Python;
use super::python_nodes::line;
use super::syntax::{parts, text, without_parentheses};
use crate::error::Result;

pub fn find(source: &[u8]) -> Result<Vec<Spot>> {
    let file = Python::parse(source)?;
    let nodes = file.nodes();
    if let Some(error) = file.syntax_error(&nodes) {
        return Ok(vec![error]);
    }
    let mut spots = Vec::new();
    for (_, dict) in nodes.into_iter().filter(|(kind, _)| *kind == "dictionary") {
        let mut seen = HashMap::new();
        for pair in parts(dict) {
            let Some(key) = pair.child_by_field_name("key") else {
                continue;
            };
            let line = line(key);
            match meaning(key, &file.text).map(|meaning| seen.entry(meaning)) {
                Some(Entry::Vacant(first)) => drop(first.insert(line)),
                Some(Entry::Occupied(first)) => {
                    let written = text(key, &file.text).split_whitespace();
                    let subject = written.collect::<Vec<_>>().join(" ");
                    spots.push(Spot {
                        line,
                        message: format!(
                            "this dict has the key `{subject}` on line {} too, and that value is \
                             lost; keep one entry",
                            first.get()
                        ),
                        subject,
                    });
                }
                None => {}
            }
        }
    }
    spots.sort_by_key(|spot| spot.line);
    Ok(spots)
}

/// One step of a key's spelling-free form, which lists an expression before its parts.
#[derive(PartialEq, Eq, Hash)]
enum Token<'a> {
    Tuple(usize),
    Attribute,
    Negative,
    Word(&'a str),
    Integer(u128),
    Float(u64),
    Text { bytes: bool, value: String },
}

/// What a key stands for, if it is made only of literals, names, attributes and tuples.
fn meaning<'a>(key: Node<'_>, source: &'a [u8]) -> Option<Vec<Token<'a>>> {
    // Letters that are not UTF-8 all read alike.
    if text(key, source).contains(char::REPLACEMENT_CHARACTER) {
        return None;
    }
    let mut tokens = Vec::new();
    let mut pending = vec![key];
    while let Some(node) = pending.pop().map(without_parentheses) {
        let written = || text(node, source);
        tokens.push(match node.kind() {
            "identifier" | "true" | "false" | "none" | "ellipsis" => Token::Word(written()),
            "integer" | "float" => number(written()),
            "string" => string(&[node], source)?,
            "concatenated_string" => string(&parts(node), source)?,
            "attribute" => {
                pending.extend(parts(node));
                Token::Attribute
            }
            "tuple" => {
                let items = parts(node);
                pending.extend(&items);
                Token::Tuple(items.len())
            }
            "unary_operator" => {
                let operand = node.child_by_field_name("argument")?;
                if !matches!(operand.kind(), "integer" | "float") || !written().starts_with('-') {
                    return None;
                }
                pending.push(operand);
                Token::Negative
            }
            _ => return None,
        });
    }
    Some(tokens)
}

fn number(written: &str) -> Token<'_> {
    let digits = written.to_ascii_lowercase().replace('_', "");
    let integer = match digits.split_at_checked(2) {
        Some(("0x", digits)) => u128::from_str_radix(digits, 16),
        Some(("0o", digits)) => u128::from_str_radix(digits, 8),
        Some(("0b", digits)) => u128::from_str_radix(digits, 2),
        _ => digits.parse(),
    };
    match (integer, digits.parse::<f64>()) {
        (Ok(integer), _) => Token::Integer(integer),
        (_, Ok(float)) if digits.contains(['.', 'e']) => Token::Float(float.to_bits()),
        _ => Token::Word(written),
    }
}

/// The value of adjacent string literals. An f-string has none until it is run.
fn string(literals: &[Node<'_>], source: &[u8]) -> Option<Token<'static>> {
    let mut value = String::new();
    let mut bytes = false;
    for &literal in literals {
        let prefix = text(literal.child(0)?, source).to_ascii_lowercase();
        if prefix.contains(['f', 't']) {
            return None;
        }
        bytes = prefix.contains('b');
        let contents = parts(literal).into_iter();
        for content in contents.filter(|part| part.kind() == "string_content") {
            let mut characters = text(content, source).chars();
            while let Some(character) = characters.next() {
                if character != '\\' || prefix.contains('r') {
                    value.push(character);
                    continue;
                }
                match characters.next()? {
                    plain @ ('\\' | '\'' | '"') => value.push(plain),
                    // Other escapes are compared as written. No source file holds a NUL.
                    escape => value.extend(['\0', escape]),
                }
            }
        }
    }
    Some(Token::Text { bytes, value })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(source: &str) -> Vec<(u32, String)> {
        let spots = find(source.as_bytes()).unwrap();
        spots.into_iter().map(|s| (s.line, s.subject)).collect()
    }

    fn with_keys(first: &str, second: &str) -> Vec<(u32, String)> {
        found(&format!(
            "d = {{\n  {first}: 1,  # one\n  **rest,\n  {second}: 2,\n}}\n"
        ))
    }

    #[test]
    fn one_key_is_found_however_it_is_spelled() {
        for (first, second) in [
            ("ARCH.A", "ARCH . A"),
            ("a", "(a)"),
            ("None", "None"),
            ("'ab'", "\"a\" r'''b'''"),
            (r"'\\n\''", r#"r"\n'""#),
            (r"b'\x00'", r#"B"\x00""#),
            ("''", "\"\""),
            ("0x10", "1_6"),
            ("-1", "- 1"),
            ("1.50", "15e-1"),
            ("(A.B, ('c', 1))", "(A.B, (\"c\", 1,))"),
        ] {
            assert_eq!(with_keys(first, second), [(4, second.into())], "{first}");
        }
    }

    #[test]
    fn different_keys_and_computed_ones_are_left_alone() {
        for (first, second) in [
            ("A.B", "A.C"),
            ("A.B", "C.B"),
            ("a", "'a'"),
            ("'a'", "b'a'"),
            ("'a b'", "'a  b'"),
            (r"'\n'", r"r'\n'"),
            (r"'\n'", "'n'"),
            ("1", "-1"),
            ("-1", "~1"),
            ("a", "(a,)"),
            ("((a, b), c)", "(a, (b, c))"),
            ("f()", "f()"),
            ("f().a", "f().a"),
            ("(a, f())", "(a, f())"),
            ("a[0]", "a[0]"),
            ("-a", "-a"),
            ("f'{a}'", "f'{a}'"),
        ] {
            assert_eq!(with_keys(first, second), [], "{first} {second}");
        }
    }

    #[test]
    fn keys_in_another_encoding_are_not_taken_for_one() {
        let source = b"# coding: latin-1\nd = {'\xe9': 1, '\xe8': 2,\n'a': 3, 'a': 4}\n";
        let subjects: Vec<_> = find(source)
            .unwrap()
            .into_iter()
            .map(|spot| spot.subject)
            .collect();
        assert_eq!(subjects, ["'a'"]);
    }

    #[test]
    fn each_dict_stands_alone_wherever_it_is() {
        assert_eq!(
            found("a = {1: {1: 2}, 2: {1: 2}}\nb = {1: 2}\nc = {1, 1}\n"),
            []
        );
        let nested = "class C:\n  def f(self):\n    return g(x={1: {2: 0,\n 2: 0}})\n";
        assert_eq!(found(nested), [(4, "2".into())]);
    }

    #[test]
    fn comments_and_strings_are_not_code() {
        assert_eq!(
            found("d = {\n1: 0,\n# 1: 0,\n}\ns = '''\n{1: 0, 1: 0}\n'''\n"),
            []
        );
    }

    #[test]
    fn a_file_that_does_not_parse_is_a_finding() {
        assert_eq!(found("a = 1\nb = = 2\n"), [(2, "syntax error".into())]);
    }

    #[test]
    fn depth_costs_no_stack() {
        let key = format!("{}1{}", "(".repeat(10_000), ",)".repeat(10_000));
        assert_eq!(with_keys(&key, &key).len(), 1);
    }
}
