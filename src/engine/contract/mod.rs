//! The pin contract: a clean merge can still lose a pin's work.

mod ahead;
mod claim;
mod judge;
mod landed;
mod lost_to;
mod notices;
mod owed;
mod search;
mod text;

use std::sync::Arc;

pub use notices::TAKEN_SHARE;
pub(super) use notices::{MOSTLY_TAKEN_SHARE, share_notice};
pub(super) use text::Names;

use super::Engine;
use crate::error::Result;
use crate::git::FileChange;
use crate::model::CommitId;

/// A pin's own change, from where it left the base. Empty for unrelated histories.
#[derive(Debug, Default)]
pub struct Contract {
    pub changes: Vec<FileChange>,
    /// It adds the fork's pin file, so it was cut from the fork's own branch.
    pub fork_based: bool,
}

impl Contract {
    /// About how much memory it takes. A pin that is ahead of a tag changes all that upstream did.
    pub(super) fn bytes(&self) -> usize {
        const PATH_BYTES: usize = 48;
        self.changes.len() * (size_of::<FileChange>() + PATH_BYTES)
    }
}

impl Engine {
    pub fn contract(&self, pin: CommitId, base: CommitId) -> Result<Arc<Contract>> {
        match self.fork_point(pin, base)? {
            Some(fork_point) => self.contract_from(pin, fork_point),
            None => Ok(Arc::default()),
        }
    }

    /// Like `contract`, for a caller that knows the fork point.
    pub(super) fn contract_from(
        &self,
        pin: CommitId,
        fork_point: CommitId,
    ) -> Result<Arc<Contract>> {
        let question = (pin, fork_point);
        self.memo
            .get_or_evictable("contract", &question, Contract::bytes, || {
                let changes = self.objects.changes(
                    self.objects.tree_of(fork_point)?,
                    self.objects.tree_of(pin)?,
                )?;
                let pin_file = self.rules.pin_file_name.as_bytes();
                let fork_based = changes
                    .iter()
                    .any(|change| change.old.is_none() && change.path.file_name() == pin_file);
                Ok(Contract {
                    changes,
                    fork_based,
                })
            })
    }

    /// Whether `pin` carries the fork's own branch rather than standing on upstream.
    pub fn is_fork_based(&self, pin: CommitId, base: CommitId) -> Result<bool> {
        Ok(self.contract(pin, base)?.fork_based)
    }
}
