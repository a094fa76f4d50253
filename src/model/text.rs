//! A file's bytes as text, and places in it.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::FileProblem;

pub const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone)]
pub struct TextFile {
    pub path: String,
    pub text: String,
    /// The encoding that a byte-order mark named.
    pub marked_as: Option<&'static Encoding>,
    line_starts: Vec<usize>,
}

impl TextFile {
    pub fn decode(path: &str, bytes: &[u8]) -> Result<Self, FileProblem> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err(Self::new(path, String::new(), None).problem(
                0,
                "the file is larger than 1 MiB",
                "check that this is the right file, and shorten it",
            ));
        }
        let (text, encoding, is_malformed) = UTF_8.decode(bytes);
        let marked_as = Encoding::for_bom(bytes).map(|_| encoding);
        let file = Self::new(path, text.into(), marked_as);
        let fix = "save the file as UTF-8";
        if let Some(offset) = file.text.find('\0') {
            let cause = "a NUL byte: the file is binary, or UTF-16 without a byte-order mark";
            return Err(file.problem(offset, cause, fix));
        }
        if is_malformed {
            let offset = file.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let cause = format!("this is not {} text", encoding.name());
            return Err(file.problem(offset, cause, fix));
        }
        Ok(file)
    }

    fn new(path: &str, text: String, marked_as: Option<&'static Encoding>) -> Self {
        let after_newlines = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self {
            path: path.into(),
            line_starts: std::iter::once(0).chain(after_newlines).collect(),
            text,
            marked_as,
        }
    }

    /// `text` in the encoding that this file was saved in.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let Some(encoding) = self.marked_as else {
            return text.into();
        };
        let marked = format!("\u{feff}{text}");
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into()
        }
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub fn line(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    /// The text of that line.
    pub fn line_text(&self, offset: usize) -> &str {
        let rest = self.text.get(self.line_start(offset)..);
        rest.and_then(|rest| rest.lines().next()).unwrap_or("")
    }

    fn line_start(&self, offset: usize) -> usize {
        let index = self.line(offset) as usize - 1;
        self.line_starts.get(index).copied().unwrap_or(0)
    }

    pub fn problem(
        &self,
        offset: usize,
        cause: impl Into<String>,
        fix: impl Into<String>,
    ) -> FileProblem {
        let offset = self.text.floor_char_boundary(offset);
        let before = self.text.get(self.line_start(offset)..offset).unwrap_or("");
        FileProblem {
            path: self.path.clone(),
            line: self.line(offset),
            column: before.chars().count() as u32 + 1,
            cause: cause.into(),
            fix: fix.into(),
        }
    }

    /// A syntax error at `offset`. Where the line shows an accident that a parser would only call
    /// an unexpected token, that is named instead.
    pub fn syntax_problem(&self, offset: usize, cause: String, fix: &str) -> FileProblem {
        let line = self.line_text(offset);
        if ["<<<<<<<", "|||||||", "=======", ">>>>>>>"]
            .iter()
            .any(|marker| line.starts_with(marker))
        {
            let fix = "finish the merge: keep the lines that you want, and delete the markers";
            self.problem(offset, "git's conflict markers are still here", fix)
        } else if line.trim_start().starts_with("```") {
            let fix = "delete the lines of backticks that were pasted with the text";
            self.problem(offset, "a Markdown code fence is in the file", fix)
        } else if line.contains('\r') {
            let fix = "save the file with LF or CRLF line endings";
            self.problem(offset, cause, fix)
        } else if line.contains(['“', '”', '‘', '’']) {
            let fix = "replace the curly quotation marks on this line with straight ones";
            self.problem(offset, cause, fix)
        } else if line.contains('\u{a0}') {
            let fix = "replace the no-break spaces on this line with ordinary ones";
            self.problem(offset, cause, fix)
        } else {
            self.problem(offset, cause, fix)
        }
    }
}

/// Outside text, cut to a length that suits a message, with invisible characters spelled out.
pub fn quoted(text: &str) -> String {
    const MAX_CHARS: usize = 160;
    let start: String = text.chars().take(MAX_CHARS).collect();
    let cut = if start.len() < text.len() { "…" } else { "" };
    format!("{start:?}{cut}")
}

/// The one of `known` that is spelled most like `word`, unless it has nothing in common with any.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(64).collect();
    let likeness = |other: &str| strsim::jaro_winkler(&word, other);
    known
        .into_iter()
        .filter(|other| likeness(other) > 0.0)
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
