//! What differs between two trees, or two files, as `git diff --no-renames` has it.

use serde::{Deserialize, Serialize};

use super::blobs::content;
use super::objects::unreadable;
use super::{File, Node, Objects, TreePath, Versions};
use crate::error::{Error, Result};
use crate::model::TreeId;

/// A few objects can describe billions of paths, by listing one folder many times over.
const MAX_CHANGED_FILES: usize = 1_000_000;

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

/// Two versions of a file.
pub struct Compared<'a> {
    pub diff: LineDiff,
    pub old: &'a [u8],
    pub new: &'a [u8],
    /// The lines that `diff` counts as removed.
    pub removed: &'a [u8],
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
            if seen > MAX_CHANGED_FILES {
                return Err(Error::input(
                    format!("a commit changes more than {MAX_CHANGED_FILES} files"),
                    "pin a commit that changes fewer",
                ));
            }
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    pub fn line_diff(&self, change: &FileChange) -> Result<LineDiff> {
        self.with_versions(&change.path, |versions| {
            versions.compare(change, |compared| compared.diff)
        })
    }
}

impl Versions<'_> {
    /// The diff is git's default: Myers with the indent heuristic.
    pub fn compare<T>(
        &mut self,
        change: &FileChange,
        read: impl FnOnce(Compared<'_>) -> T,
    ) -> Result<T> {
        let blobs = [self.blob(change.old)?, self.blob(change.new)?];
        let [old, new] = blobs.each_ref().map(content);
        let lines = |content| <[u8]>::split_inclusive(content, |&byte| byte == b'\n');
        let mut gathered = Vec::new();
        let (diff, removed) = match &blobs {
            _ if is_binary(old) || is_binary(new) => (LineDiff::default(), &[][..]),
            [Some(old), Some(new)] => {
                let diff = LineDiff::between(old, new, &mut gathered).map_err(|error| {
                    unreadable(
                        format_args!("compare the versions of {}", self.path),
                        &error,
                    )
                })?;
                (diff, &gathered[..])
            }
            _ => {
                let added = lines(new).map(|line| String::from_utf8_lossy(line).into());
                let (added, removed) = (added.collect(), lines(old).count());
                (LineDiff { added, removed }, old)
            }
        };
        Ok(read(Compared {
            diff,
            old,
            new,
            removed,
        }))
    }
}

impl LineDiff {
    fn between(
        old: &git2::Blob<'_>,
        new: &git2::Blob<'_>,
        removed: &mut Vec<u8>,
    ) -> Result<Self, git2::Error> {
        let mut diff = Self::default();
        let mut options = git2::DiffOptions::new();
        options
            .context_lines(0)
            .indent_heuristic(true)
            .force_text(true);
        git2::Patch::from_blobs(old, None, new, None, Some(&mut options))?.print(
            &mut |_, _, line| {
                match line.origin() {
                    '+' => diff
                        .added
                        .push(String::from_utf8_lossy(line.content()).into()),
                    '-' => {
                        diff.removed += 1;
                        removed.extend_from_slice(line.content());
                    }
                    _ => {}
                }
                true
            },
        )?;
        Ok(diff)
    }
}
