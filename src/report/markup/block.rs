//! Several lines, shown as they are.

use super::text::longest_tick_run;
use crate::report::wording::{clip, harmless_lines};

const LINE_BYTES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    language: &'static str,
    lines: Vec<String>,
}

impl Block {
    pub fn new(language: &'static str, text: impl AsRef<str>) -> Self {
        let line = |line: &str| clip(&line.replace('\t', "    "), LINE_BYTES);
        Self {
            language,
            lines: text.as_ref().lines().map(line).collect(),
        }
    }

    /// With no line cut.
    pub fn whole(language: &'static str, text: &str) -> Self {
        let lines = harmless_lines(text).lines().map(Into::into).collect();
        Self { language, lines }
    }

    pub(super) fn is_command(&self) -> bool {
        self.language == "sh"
    }

    /// A fence that nothing inside it can close. It must start a line.
    pub fn markdown(&self) -> String {
        let text = self.lines.join("\n");
        let fence = "`".repeat(longest_tick_run(&text).max(2) + 1);
        format!("{fence}{}\n{text}\n{fence}", self.language)
    }

    pub(super) fn lines(&self) -> &[String] {
        &self.lines
    }
}
