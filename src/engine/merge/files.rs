//! git's merge of one file's three versions, asked for once and then remembered.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::resolve;
use crate::engine::{Conflict, Engine};
use crate::error::{Error, Result};
use crate::git::FileVersions;
use crate::model::BlobId;

#[derive(Debug, Serialize, Deserialize)]
pub struct FileMerge {
    /// The merged or resolved file; `None` if it is refused.
    pub blob: Option<BlobId>,
    /// Its path is empty: the same three versions merge alike anywhere.
    pub conflict: Option<Conflict>,
}

type Answer = Option<Arc<FileMerge>>;

/// A slot is locked while git works on it, so tags that need the same merge share one.
#[derive(Default)]
pub struct FileMerges(Mutex<HashMap<FileVersions, Arc<Mutex<Answer>>>>);

impl Engine {
    /// One answer for each of `files`. Merged blobs can be read afterwards.
    pub(in crate::engine) fn merge_files(
        &self,
        files: &[FileVersions],
    ) -> Result<Vec<Arc<FileMerge>>> {
        let slots: BTreeMap<_, _> = {
            let mut all = lock(&self.file_merges.0);
            files
                .iter()
                .map(|&file| (file, Arc::clone(all.entry(file).or_default())))
                .collect()
        };
        // First what no other thread is working on, then the rest. Every thread locks in the same
        // order, so none waits for one that waits for it.
        self.fill(
            slots
                .iter()
                .filter_map(|(file, slot)| Some((*file, slot.try_lock().ok()?)))
                .collect(),
        )?;
        self.fill(
            slots
                .iter()
                .map(|(file, slot)| (*file, lock(slot)))
                .collect(),
        )?;
        let answers = files
            .iter()
            .map(|file| slots.get(file).and_then(|slot| lock(slot).clone()));
        answers
            .collect::<Option<_>>()
            .ok_or_else(|| Error::bug("a file was left unmerged"))
    }

    fn fill(&self, slots: Vec<(FileVersions, MutexGuard<'_, Answer>)>) -> Result<()> {
        let mut unknown = Vec::new();
        for (file, mut slot) in slots {
            if slot.is_none() {
                *slot = self.recall(file)?;
            }
            if slot.is_none() {
                unknown.push((file, slot));
            }
        }
        if unknown.is_empty() {
            return Ok(());
        }
        let merged = self
            .objects
            .merge_files(&unknown.iter().map(|(file, _)| *file).collect::<Vec<_>>())?;
        for ((file, slot), (blob, clean)) in unknown.iter_mut().zip(merged) {
            **slot = Some(self.settle(*file, blob, clean)?);
        }
        Ok(())
    }

    /// Resolves what git wrote, and keeps the answer for later runs with the blob's bytes after it.
    fn settle(&self, file: FileVersions, written: BlobId, clean: bool) -> Result<Arc<FileMerge>> {
        let content = self.objects.blob(written)?;
        let (merge, content) = if clean {
            (
                FileMerge {
                    blob: Some(written),
                    conflict: None,
                },
                content,
            )
        } else {
            let resolution = resolve("", &content);
            let blob = resolution
                .content
                .as_ref()
                .map(|content| self.objects.write_blob(content))
                .transpose()?;
            (
                FileMerge {
                    blob,
                    conflict: Some(resolution.conflict),
                },
                resolution.content.unwrap_or_default(),
            )
        };
        if let Some(key) = self.memo.key("file-merge", &file)? {
            let mut entry = postcard::to_stdvec(&merge).map_err(Error::bug)?;
            entry.extend(content);
            self.memo.save_bytes(&key, &entry);
        }
        Ok(Arc::new(merge))
    }

    fn recall(&self, file: FileVersions) -> Result<Answer> {
        let entry = self
            .memo
            .key("file-merge", &file)?
            .and_then(|key| self.memo.load_bytes(&key));
        let Some(Ok((merge, content))) =
            entry.as_deref().map(postcard::take_from_bytes::<FileMerge>)
        else {
            return Ok(None);
        };
        if let Some(blob) = merge.blob {
            self.objects.restore_blob(blob, content)?;
        }
        Ok(Some(Arc::new(merge)))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
