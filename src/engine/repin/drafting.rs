//! The commit that the rolling pull request proposes.

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::engine::{Engine, EngineCall};
use crate::error::{Error, Result};
use crate::git::{File, Node, Objects};
use crate::model::CommitId;
use crate::pinfile::{EditableSet, ManifestFile, PinFile};

/// Makes the pull request's one commit.
#[derive(Serialize, Deserialize)]
pub struct Drafting {
    pub parent: CommitId,
    /// What the rolling branch holds now.
    pub replaces: Option<CommitId>,
    pub plan: Plan,
    pub title: String,
    pub host: String,
    pub pin_file: String,
    pub manifest: Option<String>,
}

impl EngineCall for Drafting {
    /// `None` if it would replace a person's work.
    type Reply = Option<CommitId>;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        if let Some(old) = self.replaces
            && !is_a_draft(objects, old)?
        {
            return Ok(None);
        }
        let tree = objects.tree_of(self.parent)?;
        let file = |path: &str| {
            let file = objects.file(tree, &path.into())?;
            file.ok_or_else(|| {
                Error::bug(format!("{path} is not in the commit that it was read from"))
            })
        };
        let read = |path: &str| objects.blob(file(path)?.blob);
        let mut files = EditableSet {
            pins: PinFile::parse(&self.pin_file, &read(&self.pin_file)?, &self.host)?,
            manifest: (self.manifest.as_deref())
                .map(|path| ManifestFile::parse(path, &read(path)?))
                .transpose()?,
        };
        self.plan.apply(&mut files)?;

        let manifest = (self.manifest.as_deref()).zip(files.manifest.map(|file| file.bytes()));
        let mut edits = Vec::new();
        for (path, bytes) in [(&*self.pin_file, files.pins.bytes())]
            .into_iter()
            .chain(manifest)
        {
            let blob = objects.write_blob(&bytes)?;
            edits.push((
                path.into(),
                Some(Node::File(File {
                    blob,
                    ..file(path)?
                })),
            ));
        }
        let tree = objects.edit_tree(tree, &edits)?;
        (objects.write_commit(tree, &[self.parent], &self.title)).map(Some)
    }
}

/// pinset's commits depend on nothing but their content, so writing one again gives the same id.
fn is_a_draft(objects: &Objects, id: CommitId) -> Result<bool> {
    let commit = objects.commit(id)?;
    Ok(commit.parents.len() == 1
        && objects.write_commit(commit.tree, &commit.parents, &commit.subject)? == id)
}
