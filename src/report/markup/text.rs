//! One line of text that stays text.
//!
//! GitHub finds mentions and references after it has parsed the Markdown, so a backslash does not
//! stop them; only code is left alone. Hence any word that is not plainly harmless becomes code.

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;

use crate::report::wording::clip;

const PROSE_BYTES: usize = 1500;
const CODE_BYTES: usize = 300;
/// Code up to this long, such as the name of a pin or a release, is not wrapped on a web page.
const NAME_BYTES: usize = 24;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Text(Vec<Span>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Span {
    /// Harmless words, with the spaces and punctuation between them.
    Words(String),
    Code(String),
    Toned(Tone, &'static str),
    Link(String, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Warning,
    Bad,
}

impl Tone {
    pub fn style(self) -> Style {
        match self {
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default().bold(),
        }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }
}

impl Text {
    /// Prose from anyone. What it has between backticks is shown as code.
    pub fn new(prose: impl AsRef<str>) -> Self {
        Self::default().then(prose)
    }

    /// A path, name or line, shown as it is.
    pub fn code(code: impl ToString) -> Self {
        let mut text = Self::default();
        text.push(Span::Code(clip(&code.to_string(), CODE_BYTES)));
        text
    }

    /// `Sun 27 Dec 20:13 UTC`.
    pub fn time(time: Timestamp) -> Self {
        let words = time.strftime("%a %-d %b %H:%M UTC").to_string();
        Self(vec![Span::Words(words)])
    }

    /// A word of pinset's own that carries a result.
    pub fn toned(tone: Tone, word: &'static str) -> Self {
        Self(vec![Span::Toned(tone, word)])
    }

    /// `url` must be one that pinset or its operator made.
    pub fn link(label: impl AsRef<str>, url: &str) -> Self {
        let url = url.replace(|c: char| c.is_whitespace() || "<>()|\\".contains(c), "");
        Self(vec![Span::Link(clip(label.as_ref(), CODE_BYTES), url)])
    }

    /// Appends prose.
    pub fn then(mut self, prose: impl AsRef<str>) -> Self {
        let prose = clip(prose.as_ref(), PROSE_BYTES);
        if prose.matches('`').count() % 2 == 1 {
            self.push_words(&prose);
            return self;
        }
        for (index, piece) in prose.split('`').enumerate() {
            match index % 2 {
                0 => self.push_words(piece),
                _ => self.push(Span::Code(piece.into())),
            }
        }
        self
    }

    pub fn and(mut self, more: Self) -> Self {
        more.0.into_iter().for_each(|span| self.push(span));
        self
    }

    /// Joins those that are not empty.
    pub fn join(texts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        texts
            .into_iter()
            .filter(|text| !text.is_empty())
            .reduce(|all, next| all.then(separator).and(next))
            .unwrap_or_default()
    }

    /// `a, b and 7 more`.
    pub fn list(texts: impl ExactSizeIterator<Item = Self>, most: usize) -> Self {
        let more = texts.len().saturating_sub(most);
        let shown = Self::join(texts.take(most), ", ");
        match more {
            0 => shown,
            _ => shown.then(format!(" and {more} more")),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn spans(&self) -> &[Span] {
        &self.0
    }

    fn push_words(&mut self, prose: &str) {
        for word in prose.split_inclusive(' ') {
            let rest = word.trim_start_matches(['(', '"', '\'']);
            let core = rest.trim_end_matches([' ', '.', ',', ';', ':', '?', '!', ')', '"', '\'']);
            if is_harmless(core) {
                self.push(Span::Words(word.into()));
            } else {
                let before = word.strip_suffix(rest).unwrap_or_default();
                let after = rest.strip_prefix(core).unwrap_or_default();
                self.push(Span::Words(before.into()));
                self.push(Span::Code(core.into()));
                self.push(Span::Words(after.into()));
            }
        }
    }

    /// Like spans are joined: the backticks of two that touched would run together.
    fn push(&mut self, span: Span) {
        match (self.0.last_mut(), span) {
            (_, Span::Words(text) | Span::Code(text)) if text.is_empty() => {}
            (Some(Span::Code(last)), Span::Code(text)) => last.push_str(&text),
            // Two harmless halves can make a word that is not, such as `GH-` and `1`.
            (Some(Span::Words(last)), Span::Words(text)) => {
                let end = last.rsplit(' ').next().unwrap_or_default();
                let start = text.split(' ').next().unwrap_or_default();
                if is_reference(&format!("{end}{start}")) {
                    self.0.push(Span::Code(text));
                } else {
                    last.push_str(&text);
                }
            }
            (_, span) => self.0.push(span),
        }
    }

    /// Markdown that is safe anywhere on a line outside a table, even at its start.
    pub fn markdown(&self) -> String {
        let markdown = self.inline_markdown();
        let line = markdown.trim();
        let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
        match line.strip_suffix(after_digits) {
            Some("") if line.starts_with(['-', '+', '=']) => format!("\\{line}"),
            Some(digits) if !digits.is_empty() && after_digits.starts_with(['.', ')']) => {
                format!("{digits}\\{after_digits}")
            }
            _ => line.into(),
        }
    }

    pub(super) fn markdown_cell(&self) -> String {
        // Parsers disagree on whether a pipe after two backslashes ends the cell.
        let markdown = self.inline_markdown().replace("\\|", "\\¦");
        markdown.replace('|', "\\|")
    }

    fn inline_markdown(&self) -> String {
        let span = |span: &Span| match span {
            Span::Words(words) => words.replace('!', "\\!"),
            Span::Code(code) => {
                let ticks = "`".repeat(longest_tick_run(code) + 1);
                let edge = |c| c == '`' || c == ' ';
                let padded = code.starts_with(edge) || code.ends_with(edge);
                let pad = if padded { " " } else { "" };
                format!("{ticks}{pad}{code}{pad}{ticks}")
            }
            Span::Toned(Tone::Bad, word) => format!("**{word}**"),
            Span::Toned(_, word) => (*word).into(),
            Span::Link(label, url) => {
                let plain = |c: char| c.is_alphanumeric() || " #-.".contains(c);
                let escape = |c: char| {
                    if c.is_ascii_punctuation() && !plain(c) {
                        format!("\\{c}")
                    } else {
                        c.into()
                    }
                };
                format!("[{}]({url})", label.chars().map(escape).collect::<String>())
            }
        };
        self.0.iter().map(span).collect()
    }

    /// Text with colour codes.
    pub fn terminal(&self) -> String {
        let span = |span: &Span| {
            let style = match span {
                Span::Code(_) | Span::Link(..) => AnsiColor::Cyan.on_default(),
                Span::Toned(tone, _) => tone.style(),
                Span::Words(_) => Style::new(),
            };
            format!("{style}{}{style:#}", span.text())
        };
        self.0.iter().map(span).collect()
    }

    /// Lines of at most `room` columns. A longer word, path or command gets a line to itself.
    pub(super) fn wrap(&self, room: usize) -> Vec<Self> {
        let mut words = Vec::new();
        let mut word = Vec::new();
        for span in &self.0 {
            let Span::Words(prose) = span else {
                word.push(span.clone());
                continue;
            };
            for (index, piece) in prose.split(' ').enumerate() {
                if index > 0 {
                    words.push(Self(std::mem::take(&mut word)));
                }
                word.push(Span::Words(piece.into()));
            }
        }
        words.push(Self(word));

        let mut lines: Vec<Self> = Vec::new();
        let mut used = 0;
        for word in words {
            let length = word.width();
            match lines.last_mut() {
                Some(line) if used + 1 + length <= room => {
                    line.0.push(Span::Words(" ".into()));
                    line.0.extend(word.0);
                    used += 1 + length;
                }
                _ => {
                    lines.push(word);
                    used = length;
                }
            }
        }
        lines
    }

    /// In a terminal's columns.
    pub(super) fn width(&self) -> usize {
        unicode_width::UnicodeWidthStr::width(self.plain().as_str())
    }

    /// The characters that a reader sees.
    pub fn plain(&self) -> String {
        self.0.iter().map(Span::text).collect()
    }
}

impl Span {
    /// How a web page treats it.
    pub(super) fn class(&self) -> Option<&'static str> {
        let words: Vec<_> = self.text().split(' ').collect();
        match words[..] {
            ["pinset" | "/pinset", _, _, ..] => Some("command"),
            [name] if name.len() <= NAME_BYTES => Some("name"),
            _ => None,
        }
    }

    fn text(&self) -> &str {
        match self {
            Self::Words(text) | Self::Code(text) | Self::Link(text, _) => text,
            Self::Toned(_, word) => word,
        }
    }
}

fn is_harmless(word: &str) -> bool {
    let inert = |c: char| c.is_ascii_alphanumeric() || !c.is_ascii() || "-'.,/%+=()".contains(c);
    let is_path = word.starts_with('/') || (word.contains('/') && word.contains('.'));
    word.chars().all(inert) && !is_path && !is_reference(word)
}

/// Whether GitHub would link a word that has none of `@`, `#` and `:`.
fn is_reference(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let numbered = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    word.contains("www.") || word.split("gh-").skip(1).any(numbered)
}

pub(super) fn longest_tick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
