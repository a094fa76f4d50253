//! The commits that pinset makes of whole files: the rolling pull request's, and acceptances.

use serde::{Deserialize, Serialize};

use crate::engine::{Document, Engine, EngineCall};
use crate::error::Result;
use crate::git::{File, Mode, Node, Tree};
use crate::model::CommitId;

/// Writes `files` over the tree of `parent`, or over an empty one.
#[derive(Serialize, Deserialize)]
pub struct CommitFiles {
    pub parent: Option<CommitId>,
    pub files: Vec<Document>,
    pub subject: String,
}

impl EngineCall for CommitFiles {
    type Reply = CommitId;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<CommitId> {
        let tree = match self.parent {
            Some(parent) => objects.tree_of(parent)?,
            None => objects.write_tree(Tree::default())?,
        };
        let mut edits = Vec::new();
        for Document { path, bytes } in &self.files {
            let path = path.as_str().into();
            let old = objects.file(tree, &path)?;
            let file = File {
                mode: old.map_or(Mode::Plain, |old| old.mode),
                blob: objects.write_blob(bytes)?,
            };
            edits.push((path, Some(Node::File(file))));
        }
        let tree = objects.edit_tree(tree, &edits)?;
        objects.write_commit(tree, self.parent.as_slice(), &self.subject)
    }
}

/// Whether `CommitFiles` made the commit, on one parent.
#[derive(Serialize, Deserialize)]
pub struct IsPinsetsCommit(pub CommitId);

impl EngineCall for IsPinsetsCommit {
    type Reply = bool;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        // pinset's commits depend only on their content, so writing one again gives the same id.
        let commit = objects.commit(self.0)?;
        Ok(commit.parents.len() == 1
            && objects.write_commit(commit.tree, &commit.parents, &commit.subject)? == self.0)
    }
}
