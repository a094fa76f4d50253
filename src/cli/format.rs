//! Printing a report.

use super::terminal;
use crate::error::Result;
use crate::report::Report;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Json,
}

impl Format {
    pub fn print(self, report: &Report) -> Result<()> {
        match self {
            Self::Text => terminal::print(&report.text(terminal::columns())?),
            Self::Markdown => terminal::print(&report.markdown(usize::MAX, None)?),
            Self::Json => terminal::print_json(report),
        }
    }
}
