//! Reading files.

use std::collections::HashMap;

use git2::{Blob, Repository};

use super::objects::{oid, unreadable};
use super::{File, Mode, Objects, TreePath};
use crate::error::Result;
use crate::model::BlobId;

const MAX_BYTES_KEPT: usize = 16 << 20;

/// The versions of one path that were read so far. Unpacking one costs more than searching it.
pub struct Versions<'a> {
    repo: &'a Repository,
    pub(super) path: &'a TreePath,
    kept: HashMap<BlobId, Blob<'a>>,
    bytes: usize,
}

impl<'a> Versions<'a> {
    /// No file, or a submodule, is empty.
    pub fn read<T>(&mut self, file: Option<File>, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        Ok(read(content(&self.blob(file)?)))
    }

    pub(super) fn blob(&mut self, file: Option<File>) -> Result<Option<Blob<'a>>> {
        let Some(File { blob: id, .. }) = file.filter(|file| file.mode != Mode::Submodule) else {
            return Ok(None);
        };
        if let Some(blob) = self.kept.get(&id) {
            return Ok(Some(blob.clone()));
        }
        let blob = oid(id.0)
            .and_then(|id| self.repo.find_blob(id))
            .map_err(|error| unreadable(format_args!("read {} as {id}", self.path), &error))?;
        if self.bytes > MAX_BYTES_KEPT {
            (self.kept, self.bytes) = Default::default();
        }
        self.bytes += blob.size();
        self.kept.insert(id, blob.clone());
        Ok(Some(blob))
    }
}

pub(super) fn content<'a>(blob: &'a Option<Blob<'_>>) -> &'a [u8] {
    blob.as_ref().map_or(&[], Blob::content)
}

impl Objects {
    pub fn with_versions<T>(
        &self,
        path: &TreePath,
        read: impl FnOnce(&mut Versions<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with_repo(format_args!("read {path}"), |repo| {
            Ok(read(&mut Versions {
                repo,
                path,
                kept: HashMap::new(),
                bytes: 0,
            }))
        })?
    }

    pub fn blob(&self, id: BlobId) -> Result<Vec<u8>> {
        self.with_repo(format_args!("read the file {id}"), |repo| {
            Ok(repo.odb()?.read(oid(id.0)?)?.data().to_vec())
        })
    }

    /// A file's bytes, or a link's target. A submodule has none.
    pub fn content(&self, file: File) -> Result<Vec<u8>> {
        match file.mode {
            Mode::Submodule => Ok(Vec::new()),
            _ => self.blob(file.blob),
        }
    }

    pub fn has_blob(&self, id: BlobId) -> Result<bool> {
        self.with_repo(format_args!("look for the file {id}"), |repo| {
            Ok(repo.odb()?.exists(oid(id.0)?))
        })
    }

    /// A blob's size in bytes, without reading it.
    pub fn blob_size(&self, id: BlobId) -> Result<usize> {
        self.with_repo(format_args!("read the file {id}"), |repo| {
            Ok(repo.odb()?.read_header(oid(id.0)?)?.0)
        })
    }
}
