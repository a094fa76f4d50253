//! What a pin owes of one file.

use std::sync::Arc;

use super::claim::{Claim, OwedLine, Presence};
use crate::git::FileChange;

/// One changed file, and what the bare tag has of it.
pub(super) struct Owed<'a> {
    pub change: &'a FileChange,
    pub claim: Arc<Claim>,
    pub in_base: Arc<Presence>,
    pub owes_lines: bool,
}

impl Owed<'_> {
    pub fn lines(&self) -> &[OwedLine] {
        if self.owes_lines {
            &self.claim.lines
        } else {
            &[]
        }
    }

    /// Names are owed only where the tag lacks them. Gives those that `presence` lacks too.
    pub fn names_missing_from<'a>(
        &'a self,
        presence: &'a Presence,
    ) -> impl Iterator<Item = &'a String> {
        let found = self.in_base.names.iter().zip(&presence.names);
        self.claim
            .names
            .iter()
            .zip(found)
            .filter(|(_, (in_base, there))| !**in_base && !**there)
            .map(|(name, _)| name)
    }

    pub fn lines_missing_from<'a>(
        &'a self,
        presence: &'a Presence,
    ) -> impl Iterator<Item = &'a OwedLine> {
        self.lines()
            .iter()
            .zip(&presence.lines)
            .filter(|(_, count)| count.is_none())
            .map(|(line, _)| line)
    }
}
