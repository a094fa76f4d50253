//! Reading and writing trees.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Objects;
use super::objects::{locked, oid, raw};
use crate::error::{Error, Result};
use crate::model::{BlobId, TreeId};

/// Keeps a long walk through history from holding every tree that it passed.
const MAX_ENTRIES_KEPT: usize = 400_000;

/// Walks recurse once for each folder, so a deeper tree could overflow the stack.
const DEEPEST_PATH: usize = 256;

/// A path from the root of a tree. git allows any bytes; it is shown as text.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TreePath(pub Vec<u8>);

impl TreePath {
    pub fn join(&self, name: &[u8]) -> Self {
        if self.0.is_empty() {
            Self(name.to_vec())
        } else {
            Self([&self.0[..], b"/", name].concat())
        }
    }

    /// Like `join`, for a walk that is about to enter the folder `name`.
    pub fn descend(&self, name: &[u8]) -> Result<Self> {
        if self.components().count() >= DEEPEST_PATH {
            return Err(Error::input(
                format!("a commit has folders nested more than {DEEPEST_PATH} deep"),
                "pin a commit without them",
            ));
        }
        Ok(self.join(name))
    }

    pub fn components(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/')
    }

    pub fn file_name(&self) -> &[u8] {
        self.components().next_back().unwrap_or_default()
    }
}

impl From<&str> for TreePath {
    fn from(path: &str) -> Self {
        Self(path.into())
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(f)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    Plain,
    Executable,
    Symlink,
    /// Its id is a commit of another repository, so there is nothing to read.
    Submodule,
}

/// Anything in a tree but a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct File {
    pub mode: Mode,
    pub blob: BlobId,
}

impl File {
    pub fn is_regular(self) -> bool {
        matches!(self.mode, Mode::Plain | Mode::Executable)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    File(File),
    Folder(TreeId),
}

impl Node {
    pub fn file(self) -> Option<File> {
        match self {
            Self::File(file) => Some(file),
            Self::Folder(_) => None,
        }
    }

    pub fn folder(self) -> Option<TreeId> {
        match self {
            Self::File(_) => None,
            Self::Folder(tree) => Some(tree),
        }
    }

    fn mode_and_id(self) -> (&'static str, [u8; 20]) {
        match self {
            Self::Folder(tree) => ("40000", tree.0),
            Self::File(File { mode, blob }) => match mode {
                Mode::Plain => ("100644", blob.0),
                Mode::Executable => ("100755", blob.0),
                Mode::Symlink => ("120000", blob.0),
                Mode::Submodule => ("160000", blob.0),
            },
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeEntry {
    pub name: Arc<[u8]>,
    pub node: Node,
}

/// One folder's entries, sorted by name alone.
#[derive(Debug, Clone, Default)]
pub struct Tree {
    entries: Vec<TreeEntry>,
}

impl Tree {
    fn new(mut entries: Vec<TreeEntry>) -> Self {
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Self { entries }
    }

    pub fn entries(&self) -> &[TreeEntry] {
        &self.entries
    }

    pub fn get(&self, name: &[u8]) -> Option<Node> {
        let index = self
            .entries
            .binary_search_by(|entry| (*entry.name).cmp(name))
            .ok()?;
        self.entries.get(index).map(|entry| entry.node)
    }

    /// Each name whose node differs in `other`, with the node here and the node there.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> Vec<(&'a [u8], Option<Node>, Option<Node>)> {
        let (mut here, mut there) = (
            self.entries.iter().peekable(),
            other.entries.iter().peekable(),
        );
        let mut differences = Vec::new();
        while let Some(name) = [here.peek(), there.peek()]
            .into_iter()
            .flatten()
            .map(|&entry| &*entry.name)
            .min()
        {
            let old = here
                .next_if(|entry| *entry.name == *name)
                .map(|entry| entry.node);
            let new = there
                .next_if(|entry| *entry.name == *name)
                .map(|entry| entry.node);
            if old != new {
                differences.push((name, old, new));
            }
        }
        differences
    }

    /// Sets or removes one entry.
    pub fn put(&mut self, name: &[u8], node: Option<Node>) {
        match (
            self.entries
                .binary_search_by(|entry| (*entry.name).cmp(name)),
            node,
        ) {
            (Ok(index), Some(node)) => self.entries[index].node = node,
            (Ok(index), None) => drop(self.entries.remove(index)),
            (Err(index), Some(node)) => self.entries.insert(
                index,
                TreeEntry {
                    name: name.into(),
                    node,
                },
            ),
            (Err(_), None) => {}
        }
    }

    /// The tree as git stores it.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        // git sorts a folder as if its name ended in a slash.
        fn sort_key(entry: &TreeEntry) -> impl Iterator<Item = &u8> {
            entry.name.iter().chain(entry.node.folder().map(|_| &b'/'))
        }
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by(|a, b| sort_key(a).cmp(sort_key(b)));
        let mut bytes = Vec::with_capacity(entries.len() * 48);
        for entry in entries {
            let (mode, id) = entry.node.mode_and_id();
            for part in [mode.as_bytes(), b" ", &entry.name, b"\0", &id] {
                bytes.extend_from_slice(part);
            }
        }
        bytes
    }
}

/// The trees that were lately read or written.
#[derive(Default)]
pub(super) struct KeptTrees {
    by_id: HashMap<TreeId, Arc<Tree>>,
    entries: usize,
}

impl Objects {
    pub fn tree(&self, id: TreeId) -> Result<Arc<Tree>> {
        let (mut deltas, mut next) = (Vec::new(), Some(id));
        let start = loop {
            let Some(id) = next else {
                break Arc::default();
            };
            if let Some(tree) = locked(&self.trees).by_id.get(&id) {
                break Arc::clone(tree);
            }
            let Some(delta) = self.waiting_tree(id) else {
                break self.read_tree(id)?;
            };
            next = delta.from;
            deltas.push(delta);
        };
        if deltas.is_empty() {
            return Ok(start);
        }
        let mut tree = Tree::clone(&start);
        for (name, node) in deltas.iter().rev().flat_map(|delta| &delta.edits) {
            tree.put(name, *node);
        }
        Ok(self.keep_tree(id, tree))
    }

    fn read_tree(&self, id: TreeId) -> Result<Arc<Tree>> {
        let entries = self.with_repo(format_args!("read the tree {id}"), |repo| {
            Ok(repo
                .find_tree(oid(id.0)?)?
                .iter()
                .map(|entry| read_entry(&entry))
                .collect())
        })?;
        Ok(self.keep_tree(id, Tree::new(entries)))
    }

    pub(super) fn keep_tree(&self, id: TreeId, tree: Tree) -> Arc<Tree> {
        let tree = Arc::new(tree);
        let mut kept = locked(&self.trees);
        if kept.entries >= MAX_ENTRIES_KEPT {
            *kept = KeptTrees::default();
        }
        if kept.by_id.insert(id, Arc::clone(&tree)).is_none() {
            kept.entries += 1 + tree.entries.len();
        }
        tree
    }

    /// What stands at `path`, if anything does.
    pub fn node(&self, root: TreeId, path: &TreePath) -> Result<Option<Node>> {
        let mut node = Some(Node::Folder(root));
        for name in path.components() {
            let Some(Node::Folder(folder)) = node else {
                return Ok(None);
            };
            node = self.tree(folder)?.get(name);
        }
        Ok(node)
    }

    pub fn file(&self, root: TreeId, path: &TreePath) -> Result<Option<File>> {
        Ok(self.node(root, path)?.and_then(Node::file))
    }

    /// Every file under `root`.
    pub fn files(&self, root: TreeId) -> Result<Vec<(TreePath, File)>> {
        let changes = self.changes_between(None, Some(root))?;
        Ok(changes
            .into_iter()
            .filter_map(|change| Some((change.path, change.new?)))
            .collect())
    }

    pub fn write_tree(&self, tree: Tree) -> Result<TreeId> {
        self.write_edited(None, tree)
    }

    /// `root` with each path set to its node, or removed. Folders come and go as needed.
    pub fn edit_tree(&self, root: TreeId, edits: &[(TreePath, Option<Node>)]) -> Result<TreeId> {
        let mut edits: Vec<_> = edits
            .iter()
            .map(|(path, node)| (&path.0[..], *node))
            .collect();
        edits.sort_by_key(|&(path, _)| path);
        self.write_edited(Some(root), self.edited(Some(root), &edits)?)
    }

    fn edited(&self, folder: Option<TreeId>, edits: &[(&[u8], Option<Node>)]) -> Result<Tree> {
        fn split(path: &[u8]) -> (&[u8], Option<&[u8]>) {
            let mut parts = path.splitn(2, |&byte| byte == b'/');
            (parts.next().unwrap_or_default(), parts.next())
        }
        let mut tree = match folder {
            Some(folder) => Tree::clone(&*self.tree(folder)?),
            None => Tree::default(),
        };
        for group in edits.chunk_by(|a, b| split(a.0).0 == split(b.0).0) {
            let mut name = &b""[..];
            let mut below = Vec::new();
            for &(path, node) in group {
                let rest;
                (name, rest) = split(path);
                match rest {
                    Some(rest) => below.push((rest, node)),
                    None => tree.put(name, node),
                }
            }
            if !below.is_empty() {
                let earlier = tree.get(name).and_then(Node::folder);
                let inner = self.edited(earlier, &below)?;
                let inner = if inner.entries.is_empty() {
                    None
                } else {
                    Some(self.write_edited(earlier, inner)?)
                };
                tree.put(name, inner.map(Node::Folder));
            }
        }
        Ok(tree)
    }
}

fn read_entry(entry: &git2::TreeEntry<'_>) -> TreeEntry {
    let id = raw(entry.id());
    let file = |mode| {
        Node::File(File {
            mode,
            blob: BlobId(id),
        })
    };
    let node = match entry.filemode() {
        0o040_000 => Node::Folder(TreeId(id)),
        0o100_755 => file(Mode::Executable),
        0o120_000 => file(Mode::Symlink),
        0o160_000 => file(Mode::Submodule),
        _ => file(Mode::Plain),
    };
    TreeEntry {
        name: entry.name_bytes().into(),
        node,
    }
}
