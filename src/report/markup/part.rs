//! Sections and their parts, in each of the three forms.

use askama::Template;

use super::hunk::Side;
use super::text::Span;
use super::{Block, Table, Text, fill};
use crate::error::Result;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section {
    /// Empty for what stands directly under the verdict.
    pub title: &'static str,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Part {
    Line(Text),
    List(Vec<Text>),
    Table(Table),
    Block(Block),
    /// A conflict, for a web page. The other forms have it as a block.
    Sides(Vec<Side>),
    /// A summary, and what it opens.
    Fold(Text, Vec<Part>),
}

#[derive(Template)]
#[template(path = "report/part.md", whitespace = "suppress")]
struct MarkdownPart<'a> {
    part: &'a Part,
}

#[derive(Template)]
#[template(path = "report/part.txt", whitespace = "suppress")]
struct TerminalPart<'a> {
    columns: usize,
    part: &'a Part,
}

#[derive(Template)]
#[template(path = "report/part.html", whitespace = "suppress")]
struct HtmlPart<'a> {
    part: &'a Part,
}

#[derive(Template)]
#[template(path = "report/text.html", whitespace = "suppress")]
struct HtmlText<'a> {
    spans: &'a [Span],
}

#[derive(Template)]
#[template(path = "report/parts.md")]
struct MarkdownParts<'a> {
    parts: &'a [Part],
}

impl Part {
    pub fn all_as_markdown(parts: &[Self]) -> Result<String> {
        fill(&MarkdownParts { parts })
    }

    pub fn line(prose: impl AsRef<str>) -> Self {
        Self::Line(Text::new(prose))
    }

    /// Whole lines, each with its line end.
    pub fn markdown(&self) -> askama::Result<String> {
        MarkdownPart { part: self }.render()
    }

    /// Whole lines, each indented and with its line end.
    pub fn terminal(&self, columns: usize) -> askama::Result<String> {
        let text = TerminalPart {
            part: self,
            columns: columns.saturating_sub(2),
        }
        .render()?;
        let indent = |line: &str| format!("  {line}").trim_end().to_owned() + "\n";
        Ok(text.lines().map(indent).collect())
    }

    pub fn html(&self) -> askama::Result<String> {
        HtmlPart { part: self }.render()
    }
}

impl Text {
    pub fn html(&self) -> askama::Result<String> {
        let spans = self.spans();
        HtmlText { spans }.render()
    }
}
