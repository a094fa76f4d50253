//! How a text opens and closes brackets and `#if`.

use crate::engine::propose::language::Language;

pub const KINDS: [&str; 4] = ["braces", "parentheses", "square brackets", "#if and #endif"];

/// One count for each of `KINDS`.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Nesting {
    depth: [isize; 4],
    lowest: [isize; 4],
}

impl Nesting {
    pub fn of(language: Language, text: &[u8]) -> Self {
        Self::of_code(language, &language.code(text))
    }

    /// For a text whose comments and literals are blank already.
    pub fn of_code(language: Language, code: &[u8]) -> Self {
        let mut nesting = Self::default();
        if language == Language::Text {
            return nesting;
        }
        for (at, byte) in code.iter().enumerate() {
            let (kind, step) = match byte {
                b'{' => (0, 1),
                b'}' => (0, -1),
                b'(' => (1, 1),
                b')' => (1, -1),
                b'[' => (2, 1),
                b']' => (2, -1),
                b'#' if language == Language::C => match code[at + 1..].trim_ascii_start() {
                    [b'i', b'f', ..] => (3, 1),
                    [b'e', b'n', b'd', b'i', b'f', ..] => (3, -1),
                    _ => continue,
                },
                _ => continue,
            };
            nesting.depth[kind] += step;
            nesting.lowest[kind] = nesting.lowest[kind].min(nesting.depth[kind]);
        }
        nesting
    }

    /// How many more of each kind are open after the text than before it.
    pub fn change(self) -> [isize; 4] {
        self.depth
    }

    pub fn is_level(self) -> bool {
        self.depth == [0; 4]
    }

    /// How many brackets the text closes that it did not open.
    pub fn closed_from_outside(self) -> isize {
        -self.lowest.iter().sum::<isize>()
    }
}
