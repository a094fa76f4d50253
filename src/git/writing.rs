//! Writing objects to the scratch git directory.
//!
//! Most trees and commits of a simulation are only ever read back by pinset itself. So they wait
//! in memory until git, or anything else that reads the directory, needs them. A tree waits as its
//! difference from an earlier one, since each step changes a few entries of large folders.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::{Compression, write::ZlibEncoder};
use foldhash::{HashMap, HashSet};
use git2::{ObjectType, Oid};

use super::objects::{locked, raw};
use super::{Commit, Node, Objects, Tree};
use crate::error::{Error, IoContext, Result};
use crate::model::{BlobId, CommitId, TreeId};

pub(super) const EMAIL: &str = "pinset@localhost";

const WRITING: &str = "write a scratch object";

#[derive(Default)]
pub(super) struct Written {
    /// Blobs and trees, in the scratch directory or in a borrowed one. A tree here has all of its
    /// folders there too.
    on_disk: HashSet<[u8; 20]>,
    waiting_trees: HashMap<TreeId, Arc<TreeDelta>>,
    waiting_commits: HashMap<CommitId, Arc<str>>,
    pub commits: HashMap<CommitId, Commit>,
}

pub(super) struct TreeDelta {
    /// `None` is the empty tree.
    pub from: Option<TreeId>,
    /// Each entry to set or remove.
    pub edits: Vec<(Box<[u8]>, Option<Node>)>,
}

impl Objects {
    pub fn write_blob(&self, content: &[u8]) -> Result<BlobId> {
        let id = blob_id(content)?;
        if !locked(&self.written).on_disk.contains(&id.0) {
            self.store(id.0, ObjectType::Blob, content)?;
            locked(&self.written).on_disk.insert(id.0);
        }
        Ok(id)
    }

    /// The blob's file in the scratch directory. git writes none for a blob that it can borrow.
    pub fn loose_file(&self, id: BlobId) -> Option<PathBuf> {
        Some(self.loose_path(id.0)).filter(|file| file.exists())
    }

    /// Takes back an earlier run's `loose_file`, if `put_at` can put it at the path that it is given.
    pub fn restore_blob(&self, id: BlobId, put_at: impl FnOnce(&Path) -> bool) -> Result<bool> {
        if !locked(&self.written).on_disk.contains(&id.0) {
            let partial = self.unused_path();
            if !put_at(&partial) {
                return Ok(false);
            }
            self.put_in_place(id.0, &partial).doing(WRITING)?;
            locked(&self.written).on_disk.insert(id.0);
        }
        Ok(true)
    }

    /// Writes a commit whose id depends on nothing but the arguments: it is dated a second after
    /// its latest parent, which also keeps git's walks by date in order.
    pub fn write_commit(
        &self,
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        self.write_authored(tree, parents, None, message)
    }

    /// Writes `tree` on `parent`, with the author of `original`, and by default its message.
    pub fn copy_commit(
        &self,
        original: CommitId,
        tree: TreeId,
        parent: CommitId,
        message: Option<&str>,
    ) -> Result<CommitId> {
        self.flush_history([original])?;
        let (author, own) = self.with_repo(format_args!("read the commit {original}"), |repo| {
            let commit = repo.find_commit(git2::Oid::from_bytes(&original.0)?)?;
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
            Ok((
                text(&commit.header_field_bytes("author")?),
                text(commit.message_bytes()),
            ))
        })?;
        self.write_authored(
            tree,
            &[parent],
            Some(&author),
            message.unwrap_or(&own).trim_end(),
        )
    }

    /// As `Name <address>`.
    pub fn author(&self, commit: CommitId) -> Result<String> {
        self.flush_history([commit])?;
        self.with_repo(format_args!("read the commit {commit}"), |repo| {
            let commit = repo.find_commit(git2::Oid::from_bytes(&commit.0)?)?;
            Ok(commit.author().to_string())
        })
    }

    fn write_authored(
        &self,
        tree: TreeId,
        parents: &[CommitId],
        author: Option<&str>,
        message: &str,
    ) -> Result<CommitId> {
        let mut text = format!("tree {tree}\n");
        let mut time = 0;
        for &parent in parents {
            time = time.max(self.commit(parent)?.time.saturating_add(1));
            text += &format!("parent {parent}\n");
        }
        let committer = format!("pinset <{EMAIL}> {time} +0000");
        let author = author.unwrap_or(&committer);
        text += &format!("author {author}\ncommitter {committer}\n\n{message}\n");
        let id = CommitId(hash(ObjectType::Commit, text.as_bytes())?);
        let subject = message.lines().next().unwrap_or_default().into();
        let commit = Commit {
            tree,
            parents: parents.into(),
            time,
            subject,
            by_pinset: true,
        };
        let mut written = locked(&self.written);
        if written.commits.insert(id, commit).is_none() {
            written.waiting_commits.insert(id, text.into());
        }
        Ok(id)
    }

    /// Writes `tree`, which was made by editing `from`.
    pub(super) fn write_edited(&self, from: Option<TreeId>, tree: Tree) -> Result<TreeId> {
        let id = TreeId(hash(ObjectType::Tree, &tree.to_bytes())?);
        let earlier = from.map(|from| self.tree(from)).transpose()?;
        let earlier = earlier.unwrap_or_default();
        let edits = earlier
            .differences(&tree)
            .into_iter()
            .map(|(name, _, node)| (name.into(), node))
            .collect();
        let mut written = locked(&self.written);
        // Otherwise an edit that is undone would make two trees wait for each other.
        if let Some(from) = from.filter(|from| !written.waiting_trees.contains_key(from)) {
            written.on_disk.insert(from.0);
        }
        if !written.on_disk.contains(&id.0) {
            let delta = || Arc::new(TreeDelta { from, edits });
            written.waiting_trees.entry(id).or_insert_with(delta);
        }
        drop(written);
        self.keep_tree(id, tree);
        Ok(id)
    }

    pub(super) fn waiting_tree(&self, id: TreeId) -> Option<Arc<TreeDelta>> {
        locked(&self.written).waiting_trees.get(&id).cloned()
    }

    /// Puts every object that was written so far on disk.
    pub fn flush(&self) -> Result<()> {
        let written = locked(&self.written);
        let trees: Vec<_> = written.waiting_trees.keys().copied().collect();
        let commits: Vec<_> = written.waiting_commits.keys().copied().collect();
        drop(written);
        trees
            .into_iter()
            .try_for_each(|tree| self.flush_tree(tree))?;
        self.flush_history(commits)
    }

    /// Puts on disk all that a merge of `theirs` into `ours` reads.
    pub(super) fn flush_for_merge(&self, ours: CommitId, theirs: CommitId) -> Result<()> {
        self.flush_tree(self.tree_of(ours)?)?;
        // Any ancestor of theirs may be a merge base.
        let (mut pending, mut seen) = (vec![theirs], HashSet::default());
        while let Some(id) = pending.pop() {
            let own = locked(&self.written).commits.get(&id).cloned();
            if let Some(commit) = own.filter(|_| seen.insert(id)) {
                self.flush_tree(commit.tree)?;
                pending.extend(commit.parents);
            }
        }
        self.flush_history([ours, theirs])
    }

    /// Two threads may store one object at once, which does no harm.
    fn flush_tree(&self, root: TreeId) -> Result<()> {
        let mut pending = vec![root];
        while let Some(&id) = pending.last() {
            if self.waiting_tree(id).is_some() {
                let tree = self.tree(id)?;
                let folders = tree
                    .entries()
                    .iter()
                    .filter_map(|entry| entry.node.folder());
                pending.extend(folders.filter(|&inner| self.waiting_tree(inner).is_some()));
                if pending.last() != Some(&id) {
                    continue;
                }
                self.store(id.0, ObjectType::Tree, &tree.to_bytes())?;
                let mut written = locked(&self.written);
                written.on_disk.insert(id.0);
                written.waiting_trees.remove(&id);
            }
            pending.pop();
        }
        Ok(())
    }

    /// Puts `heads` and their ancestors on disk, without their trees.
    pub(super) fn flush_history(&self, heads: impl IntoIterator<Item = CommitId>) -> Result<()> {
        let waiting = |id| locked(&self.written).waiting_commits.get(&id).cloned();
        let mut pending: Vec<_> = heads.into_iter().collect();
        while let Some(&id) = pending.last() {
            if let Some(text) = waiting(id) {
                let parents = self.commit(id)?.parents.into_iter();
                pending.extend(parents.filter(|&parent| waiting(parent).is_some()));
                if pending.last() != Some(&id) {
                    continue;
                }
                self.store(id.0, ObjectType::Commit, text.as_bytes())?;
                locked(&self.written).waiting_commits.remove(&id);
            }
            pending.pop();
        }
        Ok(())
    }

    /// git2 would compress the object and touch any borrowed copy of it.
    fn store(&self, id: [u8; 20], kind: ObjectType, content: &[u8]) -> Result<()> {
        let write = || {
            let mut loose =
                ZlibEncoder::new(Vec::with_capacity(content.len() + 128), Compression::none());
            loose.write_all(format!("{kind} {}\0", content.len()).as_bytes())?;
            loose.write_all(content)?;
            let partial = self.unused_path();
            std::fs::write(&partial, loose.finish()?)?;
            self.put_in_place(id, &partial)
        };
        write().doing(WRITING)
    }

    fn put_in_place(&self, id: [u8; 20], partial: &Path) -> std::io::Result<()> {
        let file = self.loose_path(id);
        std::fs::rename(partial, &file).or_else(|_| {
            std::fs::create_dir_all(file.parent().unwrap_or(&file))?;
            std::fs::rename(partial, &file)
        })
    }

    fn loose_path(&self, id: [u8; 20]) -> PathBuf {
        let hex = hex::encode(id);
        let (fan, rest) = hex.split_at(2);
        self.git_dir().join(format!("objects/{fan}/{rest}"))
    }
}

pub fn blob_id(content: &[u8]) -> Result<BlobId> {
    hash(ObjectType::Blob, content).map(BlobId)
}

fn hash(kind: ObjectType, content: &[u8]) -> Result<[u8; 20]> {
    Oid::hash_object(kind, content).map(raw).map_err(Error::bug)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::{File, Mode, TreePath};

    #[test]
    fn a_merge_puts_on_disk_only_the_trees_that_git_reads() {
        let scratch = tempfile::tempdir().unwrap();
        let objects = Objects::create(scratch.path(), &[]).unwrap();
        let blob = objects.write_blob(b"text\n").unwrap();
        let mode = Mode::Plain;
        let add = |tree, path: &str| {
            let edit = (TreePath::from(path), Some(Node::File(File { mode, blob })));
            objects.edit_tree(tree, &[edit]).unwrap()
        };
        let start = add(objects.write_tree(Tree::default()).unwrap(), "src/start");
        let base = objects.write_commit(start, &[], "").unwrap();
        let mut steps = vec![start];
        for step in 0..100 {
            steps.push(add(steps[step], &format!("src/{step}")));
        }
        let undone = objects.edit_tree(steps[1], &[("src/0".into(), None)]);
        assert_eq!(undone.unwrap(), start);
        *locked(&objects.trees) = Default::default();

        let ours = objects.write_commit(steps[100], &[base], "").unwrap();
        let theirs = objects
            .write_commit(add(start, "theirs"), &[base], "")
            .unwrap();
        let merged = objects.merge(ours, theirs).unwrap();
        assert_eq!(merged.tree, add(steps[100], "theirs"));
        let stored = walkdir::WalkDir::new(scratch.path().join("objects")).into_iter();
        let stored = stored.flatten().filter(|entry| entry.file_type().is_file());
        assert!(stored.count() < 15);
        assert_eq!(objects.files(steps[50]).unwrap().len(), 51);
    }
}
