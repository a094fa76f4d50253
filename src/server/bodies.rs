//! Makes what `report` has written fit to be sent to GitHub.

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::github::{Button, CheckOutput, MAX_BODY_BYTES, redact};
use crate::report::checks::CheckNote;
use crate::report::{Note, Part};

pub const ALERT_MARKER: &str = "<!-- pinset alert -->";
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

pub fn plain(note: CheckNote) -> CheckOutput {
    CheckOutput {
        title: note.title(),
        summary: note.summary(),
        ..CheckOutput::default()
    }
}

/// The same care, for a reply or a part of a comment.
pub fn of_parts(parts: &[Part]) -> Result<String> {
    Ok(redact(&Part::all_as_markdown(parts)?).into_owned())
}

pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

pub fn closed() -> Error {
    Error::input("the pull request is closed", "reopen it first")
}
