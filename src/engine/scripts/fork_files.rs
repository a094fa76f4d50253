//! Reads the fork's own files, from a commit's tree or from a work tree.

use std::path::Path;

use super::callers::ForkFiles;
use crate::engine::Document;
use crate::engine::calls::{WORKFLOWS, workflow_names};
use crate::error::Result;
use crate::git::{Mode, Objects};
use crate::model::TreeId;

pub struct InTree<'a>(pub &'a Objects, pub TreeId);

impl ForkFiles for InTree<'_> {
    fn text(&self, path: &str) -> Result<Option<String>> {
        let found = self.0.file(self.1, &path.into())?;
        if let Some(link) = found.filter(|file| file.mode == Mode::Symlink) {
            return Ok(Some(
                String::from_utf8_lossy(&self.0.blob(link.blob)?).into_owned(),
            ));
        }
        let file = Document::in_tree(self.0, self.1, path)?.ok().flatten();
        Ok(file.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()))
    }

    fn workflows(&self) -> Result<Vec<String>> {
        workflow_names(self.0, self.1)
    }
}

/// Holds the root of a work tree.
pub struct OnDisk<'a>(pub &'a Path);

impl ForkFiles for OnDisk<'_> {
    fn text(&self, path: &str) -> Result<Option<String>> {
        let file = Some(self.0.join(path)).filter(|file| file.is_file());
        let file = file.and_then(|file| Document::load(&file, path).ok());
        Ok(file.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()))
    }

    fn workflows(&self) -> Result<Vec<String>> {
        let entries = std::fs::read_dir(self.0.join(WORKFLOWS))
            .into_iter()
            .flatten();
        let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Ok(names
            .filter(|name| name.ends_with(".yml") || name.ends_with(".yaml"))
            .collect())
    }
}
