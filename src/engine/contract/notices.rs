//! What the nightly's contract overlooks. None of it changes a verdict.

use super::claim::Presence;
use super::owed::Owed;
use crate::engine::{ContractOutcome, Engine, Notice, NoticeKind};
use crate::error::Result;
use crate::model::TreeId;

/// From this share of a pin's lines in the base, upstream has taken its work.
pub const TAKEN_SHARE: f64 = 0.95;

/// Refused pins that upstream took through another pull request have scored 0.77 to 0.95.
pub const MOSTLY_TAKEN_SHARE: f64 = 0.6;

pub fn share_notice(contract: &ContractOutcome, refused: bool) -> Option<Notice> {
    let (kind, meaning) = match contract.share_in_base()? {
        share if share >= TAKEN_SHARE => {
            (NoticeKind::TakenUpstream, "upstream has taken this work")
        }
        share if share >= MOSTLY_TAKEN_SHARE && refused => (
            NoticeKind::MostlyTakenUpstream,
            "upstream has probably taken most of this work through another pull request",
        ),
        _ => return None,
    };
    let message = format!(
        "{meaning}: {}/{} lines are in the base",
        contract.in_base, contract.lines
    );
    Some(Notice {
        kind,
        path: None,
        message,
    })
}

/// The pin made a line more frequent, and the final file has it no more often than without the pin.
pub(super) fn matched_elsewhere(owed: &Owed<'_>, in_final: &Presence) -> Option<Notice> {
    let counts = owed.in_base.lines.iter().zip(&in_final.lines);
    let mut lost = owed
        .lines()
        .iter()
        .zip(counts)
        .filter(|(line, (in_base, in_final))| {
            line.after > line.before
                && in_final.is_some_and(|count| count <= line.before.min(in_base.unwrap_or(0)))
        });
    let (first, _) = lost.next()?;
    let example: String = first.text.chars().take(100).collect();
    Some(Notice {
        kind: NoticeKind::LostButMatchedElsewhere,
        path: Some(owed.change.path.to_string()),
        message: format!(
            "{}, but the same text stands elsewhere in the file, so the nightly will not notice: `{example}`",
            are_gone(lost.count() + 1, "line")
        ),
    })
}

impl Engine {
    /// The nightly checks no lines of a file that is gone. If git followed a rename, they are in
    /// one of the files that the merges changed.
    pub(super) fn lost_in_rename(
        &self,
        owed: &Owed<'_>,
        base_tree: TreeId,
        final_tree: TreeId,
    ) -> Result<Option<Notice>> {
        if owed.change.old.is_none() || owed.lines().is_empty() {
            return Ok(None);
        }
        let mut lost = owed.lines().len();
        for candidate in self.objects.changes(base_tree, final_tree)? {
            let presence = self.presence_of(owed, candidate.new)?;
            lost = lost.min(owed.lines_missing_from(&presence).count());
            if lost == 0 {
                return Ok(None);
            }
        }
        Ok(Some(Notice {
            kind: NoticeKind::LostInRename,
            path: Some(owed.change.path.to_string()),
            message: format!(
                "the file was moved or removed, and {}; the nightly does not check moved files",
                are_gone(lost, "line")
            ),
        }))
    }
}

pub(super) fn are_gone(count: usize, thing: &str) -> String {
    match count {
        1 => format!("1 {thing} that it adds is gone"),
        _ => format!("{count} {thing}s that it adds are gone"),
    }
}
