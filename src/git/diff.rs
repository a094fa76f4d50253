//! What differs between two trees, or two files, as `git diff --no-renames` has it.

use serde::{Deserialize, Serialize};

use super::{File, Node, Objects, TreePath};
use crate::error::{Error, Result};
use crate::names::TreeId;

/// A few objects can describe billions of paths, by listing one folder many times over.
const MOST_CHANGED_FILES: usize = 1_000_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: TreePath,
    pub old: Option<File>,
    pub new: Option<File>,
}

/// Empty for a binary file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineDiff {
    /// Each added line, with its line ending.
    pub added: Vec<String>,
    pub removed: usize,
}

/// git's own test: a NUL near the start.
pub fn is_binary(content: &[u8]) -> bool {
    memchr::memchr(0, content.get(..8000).unwrap_or(content)).is_some()
}

impl Objects {
    pub fn changes(&self, old: TreeId, new: TreeId) -> Result<Vec<FileChange>> {
        self.changes_between(Some(old), Some(new))
    }

    pub(super) fn changes_between(
        &self,
        old: Option<TreeId>,
        new: Option<TreeId>,
    ) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        let mut folders = vec![(TreePath::default(), old, new)];
        let mut seen = 0;
        while let Some((folder, old, new)) = folders.pop() {
            let read = |id: Option<TreeId>| id.map(|id| self.tree(id)).transpose();
            let (old, new) = (
                read(old)?.unwrap_or_default(),
                read(new)?.unwrap_or_default(),
            );
            for (name, old, new) in old.differences(&new) {
                seen += 1;
                let inner = (old.and_then(Node::folder), new.and_then(Node::folder));
                if inner != (None, None) {
                    folders.push((folder.descend(name)?, inner.0, inner.1));
                }
                let (old, new) = (old.and_then(Node::file), new.and_then(Node::file));
                if old != new {
                    changes.push(FileChange {
                        path: folder.join(name),
                        old,
                        new,
                    });
                }
            }
            if seen > MOST_CHANGED_FILES {
                return Err(Error::input(
                    format!("a commit changes more than {MOST_CHANGED_FILES} files"),
                    "pin a commit that changes fewer",
                ));
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    pub fn line_diff(&self, change: &FileChange) -> Result<LineDiff> {
        let read = |file: Option<File>| file.map_or(Ok(Vec::new()), |file| self.content(file));
        LineDiff::between(&read(change.old)?, &read(change.new)?)
    }
}

impl LineDiff {
    /// Myers with the indent heuristic: git's default.
    pub fn between(old: &[u8], new: &[u8]) -> Result<Self> {
        let mut diff = Self::default();
        if is_binary(old) || is_binary(new) {
            return Ok(diff);
        }
        let mut options = git2::DiffOptions::new();
        options
            .context_lines(0)
            .indent_heuristic(true)
            .force_text(true);
        let mut note =
            |_: git2::DiffDelta<'_>, _: Option<git2::DiffHunk<'_>>, line: git2::DiffLine<'_>| {
                match line.origin() {
                    '+' => diff
                        .added
                        .push(String::from_utf8_lossy(line.content()).into()),
                    '-' => diff.removed += 1,
                    _ => {}
                }
                true
            };
        git2::Patch::from_buffers(old, None, new, None, Some(&mut options))
            .and_then(|mut patch| patch.print(&mut note))
            .map_err(|error| {
                Error::trouble(
                    format!("cannot compare two files: {error}"),
                    "try again with more memory",
                )
            })?;
        Ok(diff)
    }
}
