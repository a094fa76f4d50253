//! `.gitattributes`, applied as in a checkout.
//!
//! Without a work tree git ignores these files, and 2.39 has no way to read them from a tree. So
//! git is given a scratch work tree that holds nothing else.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::objects::locked;
use super::{Node, Objects, TreePath, command};
use crate::error::{IoContext, Result};
use crate::model::{BlobId, TreeId};

/// The attribute files of one tree.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Attributes(Arc<[(TreePath, BlobId)]>);

/// What the attributes say about one path.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PathAttributes {
    /// Its merge or its markers may differ from those of a plain file.
    pub affect_merge: bool,
    pub conversion: Conversion,
    /// `git add` turns its CRLF into LF, however it is stored.
    pub always_text: bool,
    pub ident: bool,
    /// `git diff` shows no lines for it.
    pub hide_diff: bool,
}

/// How `git add` changes what it is given. A later kind overrides an earlier one.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum Conversion {
    #[default]
    None,
    Text,
    /// As `Text`, unless the file is already stored with CRLF.
    AutoText,
    Encoding,
}

impl Attributes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Objects {
    pub fn attributes(&self, tree: TreeId) -> Result<Attributes> {
        self.attributes_under(tree, &TreePath::default())
    }

    /// Paths in the result start at `tree`; `place` only bounds the depth.
    fn attributes_under(&self, tree: TreeId, place: &TreePath) -> Result<Attributes> {
        if let Some(known) = locked(&self.attributes).get(&tree) {
            return Ok(known.clone());
        }
        let mut files = Vec::new();
        for entry in self.tree(tree)?.entries() {
            // git checks out no such name, and writing one would leave the scratch work tree.
            if matches!(&*entry.name, b"" | b"." | b"..") || entry.name.contains(&b'/') {
                continue;
            }
            match entry.node {
                Node::File(file) if file.is_regular() && *entry.name == *b".gitattributes" => {
                    files.push((TreePath(entry.name.to_vec()), file.blob));
                }
                Node::File(_) => {}
                Node::Folder(inner) => {
                    let inner = self.attributes_under(inner, &place.descend(&entry.name)?)?;
                    let folder = TreePath(entry.name.to_vec());
                    files.extend(
                        inner
                            .0
                            .iter()
                            .map(|(path, blob)| (folder.join(&path.0), *blob)),
                    );
                }
            }
        }
        let attributes = Attributes(files.into());
        locked(&self.attributes).insert(tree, attributes.clone());
        Ok(attributes)
    }

    /// git, in a work tree that holds `attributes`. Nothing is flushed for it.
    pub(super) fn git_with(&self, attributes: &Attributes) -> Result<Command> {
        let mut git = self.git_unflushed();
        if attributes.is_empty() {
            return Ok(git);
        }
        let mut digest = Sha256::new();
        for (path, blob) in attributes.0.iter() {
            digest.update([&path.0[..], b"\0", &blob.0].concat());
        }
        let work_tree = self
            .git_dir()
            .join(format!("attributes-{:x}", digest.finalize()));
        if !work_tree.exists() {
            let partial = self.unused_path();
            for (path, blob) in attributes.0.iter() {
                let file = partial.join(OsStr::from_bytes(&path.0));
                let content = self.blob(*blob)?;
                std::fs::create_dir_all(file.parent().unwrap_or(&partial))
                    .and_then(|()| std::fs::write(&file, content))
                    .doing(format_args!("copy {path}"))?;
            }
            let renamed = std::fs::rename(&partial, &work_tree);
            // Another thread may have put the same files there first.
            if !work_tree.exists() {
                renamed.doing("create a scratch work tree")?;
            }
        }
        git.arg("-C")
            .arg(&work_tree)
            .env("GIT_WORK_TREE", &work_tree);
        git.args(["-c", "core.bare=false"]);
        Ok(git)
    }

    /// One answer for each of `paths`.
    pub fn path_attributes(
        &self,
        attributes: &Attributes,
        paths: &[&TreePath],
    ) -> Result<Vec<PathAttributes>> {
        const ASKED: [&str; 8] = [
            "merge",
            "conflict-marker-size",
            "diff",
            "text",
            "eol",
            "crlf",
            "ident",
            "working-tree-encoding",
        ];
        if attributes.is_empty() || paths.is_empty() {
            return Ok(vec![PathAttributes::default(); paths.len()]);
        }
        let input: Vec<u8> = paths
            .iter()
            .flat_map(|path| path.0.iter().chain(b"\0"))
            .copied()
            .collect();
        let mut git = self.git_with(attributes)?;
        let printed = command::local_stdout(
            git.args(["check-attr", "-z", "--stdin"]).args(ASKED),
            &input,
            "read attributes",
        )?;
        let fields: Vec<_> = printed.split(|&byte| byte == 0).collect();
        let answers = fields.chunks_exact(3 * ASKED.len()).map(|rows| {
            let mut answer = PathAttributes::default();
            for [_, name, value] in rows.as_chunks().0 {
                match (*name, *value) {
                    (_, b"unspecified") => {}
                    (b"merge" | b"conflict-marker-size", _) => answer.affect_merge = true,
                    (b"diff", value) => answer.hide_diff = value == b"unset",
                    (_, b"unset") => {}
                    (b"working-tree-encoding", _) => answer.conversion = Conversion::Encoding,
                    (b"text", b"auto") => answer.conversion = Conversion::AutoText,
                    _ => answer.conversion = answer.conversion.max(Conversion::Text),
                }
            }
            let value = |wanted: &[u8]| {
                let row = rows
                    .as_chunks()
                    .0
                    .iter()
                    .find(|[_, name, _]| *name == wanted);
                row.map(|[.., value]| *value)
                    .filter(|value| *value != b"unspecified")
            };
            answer.ident = value(b"ident") == Some(b"set");
            answer.always_text = match value(b"text").or(value(b"crlf")) {
                Some(text) => matches!(text, b"set" | b"input"),
                None => matches!(value(b"eol"), Some(b"lf" | b"crlf")),
            };
            answer
        });
        Ok(answers.collect())
    }

    /// Stores `content` as `git add` would store it at `path`.
    pub fn add(&self, attributes: &Attributes, path: &TreePath, content: &[u8]) -> Result<BlobId> {
        let mut git = self.git_with(attributes)?;
        git.args(["hash-object", "--stdin", "-w", "--path"])
            .arg(OsStr::from_bytes(&path.0));
        let printed = command::local_stdout(&mut git, content, &format!("store {path}"))?;
        String::from_utf8_lossy(&printed).trim().parse()
    }
}
