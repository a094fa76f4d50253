//! Reads the files that the contracts will ask about, path by path.
//!
//! Pins are judged one by one, but many of them change the same few files. Taken together, each
//! version of a file is unpacked once. This only fills the memory that the judge then asks.

use std::collections::{BTreeMap, HashSet};

use crate::engine::{Engine, MixEntry};
use crate::error::Result;
use crate::git::{File, FileChange, TreePath, Versions};
use crate::model::{CommitId, TreeId};

/// Each pin's change to one path, with the versions of the file that it is held against.
#[derive(Default)]
pub struct PathQuestions(Vec<(FileChange, HashSet<Option<File>>)>);

impl PathQuestions {
    pub fn pins(&self) -> usize {
        self.0.len()
    }
}

impl Engine {
    /// `trees` has each tag's commit, with a tree that will be searched on that tag.
    pub(in crate::engine) fn path_questions(
        &self,
        entries: &[MixEntry],
        trees: &[(CommitId, TreeId)],
    ) -> Result<BTreeMap<TreePath, PathQuestions>> {
        let Some(&(first, first_tree)) = trees.first() else {
            return Ok(BTreeMap::new());
        };
        let mut by_path: BTreeMap<TreePath, PathQuestions> = BTreeMap::new();
        for MixEntry { pin, .. } in entries.iter().filter(|entry| !entry.skipped) {
            // From another fork point, the pin has another contract.
            let (fork_point, mut alike) = (self.fork_point(pin.commit, first)?, Vec::new());
            for &(base, tree) in trees {
                alike.extend((self.fork_point(pin.commit, base)? == fork_point).then_some(tree));
            }
            for change in &self.contract(pin.commit, first)?.changes {
                let files = alike
                    .iter()
                    .map(|&tree| self.objects.file(tree, &change.path));
                let question = (change.clone(), files.collect::<Result<_>>()?);
                by_path
                    .entry(change.path.clone())
                    .or_default()
                    .0
                    .push(question);
            }
        }
        let attributes = self.attributes_of(first_tree, &Vec::from_iter(by_path.keys()))?;
        let questions = by_path.into_iter().zip(attributes);
        let shown = questions.filter(|(_, attributes)| !attributes.hide_diff);
        Ok(shown.map(|(questions, _)| questions).collect())
    }

    pub(in crate::engine) fn answer_ahead(
        &self,
        versions: &mut Versions<'_>,
        questions: &PathQuestions,
    ) -> Result<()> {
        for (change, files) in &questions.0 {
            let claim = self.claim(versions, change)?;
            for &file in files {
                self.presence(versions, change, &claim, file)?;
            }
        }
        Ok(())
    }
}
