//! The little that the rules know of a file's language.

use super::text::{filled_lines, indent, squeeze};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    /// C, C++ and the GPU languages built on them.
    C,
    Python,
    /// Other languages with `//` comments and braces.
    Braces,
    /// Languages with `#` comments, such as CMake and shell.
    Script,
    Yaml,
    Text,
}

pub fn is_c(path: &str) -> bool {
    Language::of(path) == Language::C
}

impl Language {
    pub fn of(path: &str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path);
        match name.rsplit('.').next().unwrap_or(name) {
            "c" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "cu" | "cuh" | "m" | "mm"
            | "metal" | "cl" | "comp" | "glsl" | "inc" => Self::C,
            "py" | "pyi" => Self::Python,
            "rs" | "go" | "java" | "kt" | "swift" | "cs" | "js" | "mjs" | "ts" | "tsx" | "jsx"
            | "json" | "wgsl" => Self::Braces,
            "cmake" | "sh" | "toml" | "nix" | "rb" | "Makefile" => Self::Script,
            "yml" | "yaml" => Self::Yaml,
            _ if name == "CMakeLists.txt" => Self::Script,
            _ => Self::Text,
        }
    }

    pub fn indentation_counts(self) -> bool {
        matches!(self, Self::Python | Self::Yaml)
    }

    /// Equal for texts that differ only in white space that means nothing.
    pub fn meaning(self, text: &[u8]) -> Vec<u8> {
        if !self.indentation_counts() {
            return squeeze(text);
        }
        let line = |line| [indent(line), &squeeze(line), b"\n"].concat();
        filled_lines(text).flat_map(line).collect()
    }

    /// `text` with comments and the insides of literals turned into spaces. Offsets are unchanged.
    pub fn code(self, text: &[u8]) -> Vec<u8> {
        self.blanked(text, true)
    }

    /// `text` with comments turned into spaces.
    pub fn without_comments(self, text: &[u8]) -> Vec<u8> {
        self.blanked(text, false)
    }

    fn blanked(self, text: &[u8], literals_too: bool) -> Vec<u8> {
        let slashes = matches!(self, Self::C | Self::Braces);
        let mut code = text.to_vec();
        let mut at = 0;
        while self != Self::Text && at < text.len() {
            let rest = &text[at..];
            let until = |end: &[u8], from: usize| {
                memchr::memmem::find(&rest[from..], end).map(|found| from + found + end.len())
            };
            let (length, quoted) = match rest {
                [b'/', b'/', ..] if slashes => (until(b"\n", 0), false),
                [b'/', b'*', ..] if slashes => (until(b"*/", 2), false),
                [b'#', ..] if !slashes => (until(b"\n", 0), false),
                [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] if self == Self::Python => {
                    (until(&rest[..3], 3), true)
                }
                [b'R', b'"', inside @ ..] if self == Self::C => {
                    let delimiter = inside
                        .iter()
                        .take(17)
                        .take_while(|byte| byte.is_ascii_graphic())
                        .position(|&byte| byte == b'(');
                    let end = delimiter.map(|length| [b")", &inside[..length], b"\""].concat());
                    (end.map_or(Some(1), |end| until(&end, 2)), true)
                }
                // A quote that nothing closes is an apostrophe, or a lifetime.
                [b'"' | b'\'', ..] => (quoted_length(rest).or(Some(1)), true),
                _ => {
                    at += 1;
                    continue;
                }
            };
            let end = at + length.unwrap_or(rest.len());
            if literals_too || !quoted {
                for byte in code[at..end].iter_mut().filter(|byte| **byte != b'\n') {
                    *byte = b' ';
                }
            }
            if literals_too && quoted {
                (code[at], code[end - 1]) = (b'"', b'"');
            }
            at = end;
        }
        code
    }
}

/// The length of the literal that `text` starts with, if it ends on its line.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' if text[at + 1..].starts_with(b"\r\n") => at += 3,
            b'\\' => at += 2,
            byte if byte == text[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}
