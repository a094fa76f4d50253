//! Shares out among the cores, by path, the work that the loop and the judge will ask for.
//!
//! It only fills their memory. So a file that a contract cannot read is passed over, and left for
//! the judge to meet if it does ask.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::contract::PathQuestions;
use super::merge::PathJourneys;
use super::{Engine, Entry};
use crate::error::Result;
use crate::git::{CodedCopies, TreePath};
use crate::model::{Base, CommitId, TreeId};

enum Errand<'a> {
    /// Paths that one git process after another merges, and what the contracts ask of each.
    Merge(Vec<(&'a PathJourneys, Option<PathQuestions>)>),
    Read(TreePath, PathQuestions),
}

impl Engine {
    /// Makes the likely file merges, and holds the contracts against the bare tags.
    pub(super) fn merge_ahead(&self, bases: &[&Base], entries: &[Entry]) -> Result<()> {
        if !self.memo.is_on() {
            return Ok(());
        }
        let trees =
            (bases.iter()).map(|base| Ok((base.commit, self.objects.tree_of(base.commit)?)));
        let mut questions = self.path_questions(entries, &trees.collect::<Result<Vec<_>>>()?)?;
        let (paths, shares) = (
            self.path_journeys(bases, entries)?,
            rayon::current_num_threads(),
        );
        let mut errands = Vec::from_iter((0..shares).map(|share| {
            let paths = paths.iter().skip(share).step_by(shares);
            Errand::Merge(paths.map(|it| (it, questions.remove(&it.path))).collect())
        }));
        // In this order, a thread whose share ends early has something to do.
        errands.extend(readings(questions));
        self.run_errands(errands)
    }

    /// Holds the contracts against each tag's final tree. `trees` has the tag's commit beside it.
    pub(super) fn judge_ahead(
        &self,
        trees: &[(CommitId, TreeId)],
        entries: &[Entry],
    ) -> Result<()> {
        if !self.memo.is_on() {
            return Ok(());
        }
        self.run_errands(readings(self.path_questions(entries, trees)?))
    }

    fn run_errands(&self, errands: Vec<Errand<'_>>) -> Result<()> {
        let errands = errands.into_iter().par_bridge();
        errands.try_for_each(|errand| match errand {
            Errand::Merge(paths) => self.merge_share(&paths),
            Errand::Read(path, questions) => {
                let _ = (self.objects).with_versions(&path, |it| self.answer_ahead(it, &questions));
                Ok(())
            }
        })
    }

    /// The contracts read the very versions that are merged, so each is unpacked once for both.
    fn merge_share(&self, paths: &[(&PathJourneys, Option<PathQuestions>)]) -> Result<()> {
        let mut copies = CodedCopies::default();
        for (journeys, questions) in paths {
            if let Some(questions) = questions {
                let _ = self.objects.with_versions(&journeys.path, |versions| {
                    self.answer_ahead(versions, questions)?;
                    copies.prepare(&self.objects, versions, journeys.blobs())
                });
            }
        }
        let paths = Vec::from_iter(paths.iter().map(|(journeys, _)| *journeys));
        self.travel(&paths, &mut copies)
    }
}

/// The busiest paths go first, so that the others even out the end.
fn readings(questions: BTreeMap<TreePath, PathQuestions>) -> Vec<Errand<'static>> {
    let mut questions = Vec::from_iter(questions);
    questions.sort_by_key(|(_, questions)| Reverse(questions.pins()));
    let read = |(path, questions)| Errand::Read(path, questions);
    questions.into_iter().map(read).collect()
}
