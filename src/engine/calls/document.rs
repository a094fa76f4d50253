//! One file of the fork, from a tree or from the disk.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::git::{Node, Objects};
use crate::model::{FileProblem, MAX_FILE_BYTES, TreeId};

/// Either a file's contents or what is wrong with it, which is the set's fault and not pinset's.
pub type Found<T> = std::result::Result<T, FileProblem>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub path: String,
    pub bytes: Vec<u8>,
}

impl Document {
    /// Reads `file`, to be called `shown`. Past the size limit it stops, and parsing refuses it.
    pub fn load(file: &Path, shown: &str) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(file)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.doing(format_args!("read {shown}"))?;
        Ok(Self {
            path: shown.into(),
            bytes,
        })
    }

    pub(super) fn folder(path: &str) -> Self {
        Self {
            path: format!("{}/", path.trim_end_matches('/')),
            bytes: Vec::new(),
        }
    }

    pub(super) fn within_limit(self) -> Found<Self> {
        if self.bytes.len() > MAX_FILE_BYTES {
            return Err(problem(
                &self.path,
                "the file is over 1 MiB",
                "make it smaller",
            ));
        }
        Ok(self)
    }

    pub(in crate::engine) fn in_tree(
        objects: &Objects,
        tree: TreeId,
        path: &str,
    ) -> Result<Found<Option<Self>>> {
        Ok(match objects.node(tree, &path.into())? {
            None => Ok(None),
            Some(Node::File(file)) if file.is_regular() => match objects.blob_size(file.blob)? {
                ..=MAX_FILE_BYTES => Ok(Some(Self {
                    path: path.into(),
                    bytes: objects.blob(file.blob)?,
                })),
                _ => Err(problem(path, "the file is over 1 MiB", "make it smaller")),
            },
            Some(_) => Err(problem(
                path,
                "this is not a regular file",
                "commit the file itself, not a link or a folder",
            )),
        })
    }
}

/// A problem with a whole file.
pub(super) fn problem(path: &str, cause: &str, fix: &str) -> FileProblem {
    FileProblem {
        path: path.into(),
        line: 1,
        column: 1,
        cause: cause.into(),
        fix: fix.into(),
    }
}
