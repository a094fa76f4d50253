//! Which of a pin's added lines, and which names on them, it is owed.

use regex::Regex;

use crate::error::{Error, Result};

/// Shorter lines, such as `return;`, stand everywhere and prove nothing.
const SHORTEST_OWED_LINE: usize = 12;

const DIRECTIVES: [&str; 6] = ["include", "define", "if", "el", "endif", "pragma"];

/// `line` must be trimmed.
pub fn is_owed(line: &str) -> bool {
    let comment = ["//", "/*", "*"]
        .iter()
        .any(|opening| line.starts_with(opening))
        || line
            .strip_prefix('#')
            .is_some_and(|rest| rest.starts_with(char::is_whitespace));
    !comment && line.chars().count() >= SHORTEST_OWED_LINE
}

/// Finds whole words that begin with one of the project's prefixes.
pub struct Names(Option<Regex>);

impl Names {
    pub fn new(prefixes: &[String]) -> Result<Self> {
        if prefixes.is_empty() {
            return Ok(Self(None));
        }
        let prefixes: Vec<_> = prefixes
            .iter()
            .map(|prefix| regex::escape(prefix))
            .collect();
        let pattern = Regex::new(&format!("(?:{})[A-Z0-9_]+", prefixes.join("|")));
        let pattern =
            pattern.map_err(|error| Error::input(error, "shorten contract.symbol_prefixes"))?;
        Ok(Self(Some(pattern)))
    }

    /// The names on `line`, outside its comments.
    pub fn on(&self, line: &str) -> Vec<String> {
        let Some(pattern) = self.0.as_ref().filter(|pattern| pattern.is_match(line)) else {
            return Vec::new();
        };
        let code = without_comments(line);
        let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
        words
            .filter(|word| {
                pattern
                    .find(word)
                    .is_some_and(|found| found.len() == word.len())
            })
            .map(str::to_owned)
            .collect()
    }
}

/// Each line is read alone, so a `/*` that it does not close is not a comment.
fn without_comments(line: &str) -> String {
    let mut code = String::new();
    let mut rest = line;
    let mut after_space = true;
    while !rest.starts_with("//") {
        if let Some((_, after)) = rest
            .strip_prefix("/*")
            .and_then(|inside| inside.split_once("*/"))
        {
            code.push(' ');
            (rest, after_space) = (after, false);
            continue;
        }
        let mut chars = rest.chars();
        let Some(c) = chars.next() else { break };
        rest = chars.as_str();
        if c == '#'
            && after_space
            && !DIRECTIVES
                .iter()
                .any(|word| rest.trim_start().starts_with(word))
        {
            break;
        }
        code.push(c);
        after_space = c.is_whitespace();
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_lines_and_comments_are_not_owed() {
        for line in [
            "elevenchars",
            "ééééééééééé",
            "// a long comment",
            "/* a long comment",
            "* a long comment",
            "# a long comment",
        ] {
            assert!(!is_owed(line), "{line}");
        }
        for line in [
            "twelve_chars",
            "#include <vector>",
            "#not-a-comment",
            "x = 1; // a comment",
        ] {
            assert!(is_owed(line), "{line}");
        }
    }

    #[test]
    fn names_are_whole_words_outside_comments() {
        let names = Names::new(&["OP_".into()]).unwrap();
        for (line, expected) in [
            ("f(OP_A, OP_B2_C)", "OP_A OP_B2_C"),
            ("MY_OP_A OP_Ab OP_ éOP_A", ""),
            ("OP_A // OP_B", "OP_A"),
            ("OP_A /* OP_B // */ OP_C", "OP_A OP_C"),
            ("OP_A /* OP_B", "OP_A OP_B"),
            ("OP_A # OP_B", "OP_A"),
            ("#OP_A", ""),
            ("a#OP_A", "OP_A"),
            ("#  define OP_A", "OP_A"),
            ("x # else OP_A", "OP_A"),
        ] {
            assert_eq!(names.on(line).join(" "), expected, "{line}");
        }
    }
}
