//! Reads back what a resolver staged.

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use crate::error::{Error, Result};
use crate::git::{File, Mode, Node, Objects, TreePath};
use crate::model::TreeId;
use crate::sandbox::ScriptEnd;

/// Deeper paths would overflow the stack when the tree is written.
const MAX_DEPTH: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Staged {
    pub path: TreePath,
    /// `None` for a deletion.
    file: Option<File>,
    pub content: Vec<u8>,
}

/// How the index differs from a tree.
#[derive(Default)]
pub struct Index {
    changed: Vec<(TreePath, Option<File>)>,
    pub unmerged: Vec<TreePath>,
}

/// `None` if the script left an index that git cannot read, and so could not commit.
pub fn read_index(checkout: &mut Checkout, against: TreeId) -> Result<Option<Index>> {
    let against = against.to_string();
    let diff = [
        "diff-index",
        "--cached",
        "-z",
        "--no-renames",
        "--ita-invisible-in-index",
    ];
    let arguments = [&diff[..], &["--ignore-submodules=none", &against, "--"]].concat();
    let finished = checkout.try_git(&arguments, Vec::new())?;
    if finished.ending != ScriptEnd::Exit(0) {
        return Ok(None);
    }
    let fields: Vec<_> = finished.stdout.split(|&byte| byte == 0).collect();
    let mut index = Index::default();
    for [change, path] in fields.as_chunks().0 {
        let (change, path) = (String::from_utf8_lossy(change), TreePath(path.to_vec()));
        let [_, mode, _, id, status] = change.split(' ').collect::<Vec<_>>()[..] else {
            return Err(Error::bug(format!("git described a change as {change:?}")));
        };
        if path.components().count() > MAX_DEPTH {
            return Ok(None);
        }
        let mode = match mode {
            "100755" => Mode::Executable,
            "120000" => Mode::Symlink,
            "160000" => Mode::Submodule,
            _ => Mode::Plain,
        };
        match status {
            "U" => index.unmerged.push(path),
            "D" => index.changed.push((path, None)),
            _ => index.changed.push((
                path,
                Some(File {
                    mode,
                    blob: id.parse()?,
                }),
            )),
        }
    }
    Ok(Some(index))
}

/// `None` if a staged file's content is missing.
pub fn read_staged(checkout: &mut Checkout, index: Index) -> Result<Option<Vec<Staged>>> {
    let blob = |file: Option<File>| {
        file.filter(|file| file.mode != Mode::Submodule)
            .map(|file| file.blob)
    };
    let ids = index.changed.iter().filter_map(|(_, file)| blob(*file));
    let ids: String = ids.map(|id| format!("{id}\n")).collect();
    let printed = if ids.is_empty() {
        Vec::new()
    } else {
        checkout
            .try_git(&["cat-file", "--batch=%(objectsize)"], ids.into())?
            .stdout
    };
    let mut rest = &printed[..];
    let mut next_content = || {
        let (size, after) = rest.split_at(memchr::memchr(b'\n', rest)?);
        let size: usize = str::from_utf8(size).ok()?.parse().ok()?;
        let (content, after) = after.get(1..)?.split_at_checked(size)?;
        rest = after.get(1..)?;
        Some(content.to_vec())
    };
    let staged = index.changed.into_iter().map(|(path, file)| {
        let content = blob(file).map_or(Some(Vec::new()), |_| next_content())?;
        Some(Staged {
            path,
            file,
            content,
        })
    });
    Ok(staged.collect())
}

pub fn write_staged(objects: &Objects, start: TreeId, staged: &[Staged]) -> Result<TreeId> {
    let (mut removed, mut written) = (Vec::new(), Vec::new());
    for Staged {
        path,
        file,
        content,
    } in staged
    {
        match *file {
            None => removed.push((path.clone(), None)),
            Some(mut file) => {
                // A script can store any content under any id, so the id is worked out again.
                if file.mode != Mode::Submodule {
                    file.blob = objects.write_blob(content)?;
                }
                written.push((path.clone(), Some(Node::File(file))));
            }
        }
    }
    // A file may take the place of a folder.
    objects.edit_tree(objects.edit_tree(start, &removed)?, &written)
}
