//! What the App says when there is no report to show.

use crate::error::{Error, Result};
use crate::github::{Button, CheckOutput, MAX_BODY_BYTES, redact};
use crate::report::Note;

/// What a report may take of a comment, leaving some for the marker and a closing line.
pub const ROOM: usize = MAX_BODY_BYTES - 512;

pub const RERUN: Button = Button {
    label: "Re-run",
    identifier: "rerun",
    description: "Check the set again",
};

pub fn output(note: Note) -> Result<CheckOutput> {
    let can_rerun = matches!(note, Note::Trouble(_));
    Ok(CheckOutput {
        title: note.title().into(),
        summary: markdown(note)?,
        buttons: Vec::from_iter(can_rerun.then_some(RERUN)),
        ..CheckOutput::default()
    })
}

/// An error may quote what git or GitHub said, so anything like a token is hidden once more.
pub fn markdown(note: Note) -> Result<String> {
    Ok(redact(&note.markdown()?).into_owned())
}

pub fn superseded() -> CheckOutput {
    CheckOutput {
        title: "Superseded".into(),
        summary: "This commit was replaced, retargeted, closed or dequeued before the check ended."
            .into(),
        ..CheckOutput::default()
    }
}

pub fn provisional(title: &str) -> CheckOutput {
    CheckOutput {
        title: format!("Provisional: {title}"),
        summary: "This is what pinset's built-in rules say. The fork's own scripts are still \
                  running, and they decide."
            .into(),
        ..CheckOutput::default()
    }
}

pub fn closed() -> Error {
    Error::input("the pull request is closed", "reopen it first")
}
