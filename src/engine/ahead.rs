//! Shares out among the cores, by path, the work that the loop and the judge will ask for.
//!
//! It only fills their memory. So a file that a contract cannot read is passed over, and left for
//! the judge to meet if it does ask.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::{Engine, MixEntry};
use crate::error::Result;
use crate::model::{Base, CommitId, TreeId};

impl Engine {
    /// Makes the likely file merges, with one git process after another for each core's share.
    pub(super) fn merge_ahead(&self, bases: &[&Base], entries: &[MixEntry]) -> Result<()> {
        if !self.memo.is_on() {
            return Ok(());
        }
        let (paths, shares) = (
            self.path_chains(bases, entries)?,
            rayon::current_num_threads(),
        );
        (0..shares).into_par_iter().try_for_each(|share| {
            self.prefetch_merges(&Vec::from_iter(paths.iter().skip(share).step_by(shares)))
        })
    }

    /// Holds the contracts against `trees`, each of which has its tag's commit beside it.
    pub(super) fn judge_ahead(
        &self,
        trees: &[(CommitId, TreeId)],
        entries: &[MixEntry],
    ) -> Result<()> {
        if !self.memo.is_on() {
            return Ok(());
        }
        let mut paths = Vec::from_iter(self.path_questions(entries, trees)?);
        // The busiest paths go first, so that the others even out the end.
        paths.sort_by_key(|(_, questions)| Reverse(questions.pins()));
        paths
            .into_iter()
            .par_bridge()
            .for_each(|(path, questions)| {
                let _ = self
                    .objects
                    .with_versions(&path, |versions| self.answer_ahead(versions, &questions));
            });
        Ok(())
    }
}
