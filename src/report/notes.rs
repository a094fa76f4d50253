//! What the App says when it has no report to show.

use askama::Template;

use super::markup::{Text, fill};
use crate::error::{Error, Result};
use crate::model::CommitId;

#[derive(Debug, Clone, Copy, Template)]
#[template(path = "report/note.md")]
pub enum Note<'a> {
    /// The change touches nothing that pinset checks.
    Unrelated,
    Disabled,
    /// Replaces the evidence of a pull request that has stopped touching the set.
    Outdated,
    Help,
    /// These files, which that head edits, would be run, and nobody with write access has allowed that.
    Unapproved(&'a [String], CommitId),
    /// pinset could not reach a verdict.
    Trouble(&'a Error),
    /// A command was understood to be for pinset, and not carried out.
    Refusal(&'a Error),
}

fn paths(paths: &[String]) -> Text {
    Text::list(paths.iter().map(Text::code), 10)
}

impl Note<'_> {
    /// For a check run.
    pub fn title(&self) -> &'static str {
        match self {
            Self::Unrelated | Self::Outdated => "The pin set is not touched",
            Self::Disabled => "pinset is turned off in this repository",
            Self::Help => "pinset's commands",
            Self::Unapproved(..) => "The edited scripts wait for a maintainer",
            Self::Trouble(_) => "pinset could not finish; this is no verdict on the change",
            Self::Refusal(_) => "pinset did not run that command",
        }
    }

    /// A few kilobytes at most.
    pub fn markdown(&self) -> Result<String> {
        Ok(fill(self)?.trim().to_owned() + "\n")
    }
}
