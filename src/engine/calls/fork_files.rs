//! The fork's own tree, of which a gate may be shown a part.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::error::Result;
use crate::git::{Node, Objects, Tree};
use crate::model::{CommitId, TreeId};

/// The fork's tree is `head`'s, or what merging `head` leaves in `target`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ForkCommits {
    pub head: CommitId,
    pub target: Option<CommitId>,
}

/// The id of each file or folder that a gate can depend on, so that telling whether a result still
/// holds needs no git. The root's path is empty. What does not exist is left out.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ForkIds {
    pub merged: BTreeMap<String, String>,
    /// A workflow runs as the target has it, whatever the change makes of it.
    pub workflows: BTreeMap<String, String>,
}

/// `path` as `ForkIds` has it.
pub fn fork_path(path: &str) -> &str {
    match path {
        "." => "",
        _ => path.trim_end_matches('/'),
    }
}

/// The folder that holds `file`, as `ForkIds` has it.
pub fn fork_folder(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn node(objects: &Objects, root: TreeId, path: &str) -> Result<Option<Node>> {
    match path {
        "" => Ok(Some(Node::Folder(root))),
        _ => objects.node(root, &path.into()),
    }
}

impl ForkIds {
    pub(super) fn read(
        objects: &Objects,
        [target, merged]: [TreeId; 2],
        config: &Config,
        set_path: &str,
    ) -> Result<Self> {
        let id = |root, path: &str| {
            let id = node(objects, root, path)
                .transpose()?
                .map(|node| match node {
                    Node::Folder(tree) => tree.to_string(),
                    Node::File(file) => format!("{} {:?}", file.blob, file.mode),
                });
            Some(id.map(|id| (path.to_owned(), id)))
        };
        let gates = config.gate.iter();
        let listed = gates
            .clone()
            .flat_map(|gate| gate.fork_files.iter().flatten());
        let shown = listed
            .map(|path| fork_path(path))
            .chain(["", fork_folder(set_path)]);
        let workflows = gates.filter_map(|gate| id(target, &gate.workflow_path()?));
        Ok(Self {
            merged: shown
                .filter_map(|path| id(merged, path))
                .collect::<Result<_>>()?,
            workflows: workflows.collect::<Result<_>>()?,
        })
    }
}

impl ForkCommits {
    /// Fills `dir` with `paths`, of which none lies inside another.
    pub(super) fn check_out(self, objects: &Objects, paths: &[String], dir: &Path) -> Result<()> {
        let whole = match self.target {
            Some(target) => objects.merge(target, self.head)?.tree,
            None => objects.tree_of(self.head)?,
        };
        if paths.iter().any(String::is_empty) {
            return objects.checkout(whole, dir);
        }
        let mut edits = Vec::new();
        for path in paths {
            edits.push((path.as_str().into(), node(objects, whole, path)?));
        }
        let empty = objects.write_tree(Tree::default())?;
        objects.checkout(objects.edit_tree(empty, &edits)?, dir)
    }
}
