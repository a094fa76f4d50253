//! Looks back through upstream's tags for the latest one that still works.

use rayon::prelude::*;

use super::Tracer;
use crate::error::Result;
use crate::model::{Base, CommitId};

/// A failure that no upstream commit caused would otherwise be tried on every tag there is.
const MAX_TAGS_TRIED: usize = 8;

impl Tracer<'_> {
    /// The latest of `start` and the candidates before it of which `attempt` has no complaint.
    /// A complaint lists the refused pins, so that tags known to refuse them are passed over.
    pub(super) fn latest_tag(
        &self,
        start: &Base,
        attempt: impl Fn(&Base) -> Result<Option<Vec<CommitId>>>,
    ) -> Result<Option<Base>> {
        let mut base = start.clone();
        for _ in 0..MAX_TAGS_TRIED {
            let Some(refused) = attempt(&base)? else {
                return Ok(Some(base));
            };
            let mut oldest_bad = (0, base.commit);
            for pin in refused {
                oldest_bad = oldest_bad.max(self.oldest_refusal(base.commit, pin)?);
            }
            match self.candidate_before(oldest_bad.1)? {
                Some(earlier) if !self.out_of_time() => base = earlier,
                _ => break,
            }
        }
        Ok(None)
    }

    /// How far back from `tag`, and at which commit, `pin` alone began to be refused.
    fn oldest_refusal(&self, tag: CommitId, pin: CommitId) -> Result<(usize, CommitId)> {
        let Some(files) = self.alone(tag, pin)? else {
            return Ok((0, tag));
        };
        let stretch = self.stretch(tag, pin)?;
        let starts = files
            .par_iter()
            .map(|file| self.start_of_refusal(&stretch, pin, file));
        let furthest = starts
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .max()
            .unwrap_or(0);
        Ok((
            furthest,
            stretch
                .commits
                .get(furthest)
                .map_or(tag, |&(commit, _)| commit),
        ))
    }

    fn candidate_before(&self, mut commit: CommitId) -> Result<Option<Base>> {
        if self.tags.is_empty() {
            return Ok(None);
        }
        while let Some(&parent) = self.engine.objects.commit(commit)?.parents.first() {
            match self.tags.get(&parent) {
                Some(known) if known.candidate => return Ok(Some(known.base.clone())),
                _ => commit = parent,
            }
        }
        Ok(None)
    }
}
