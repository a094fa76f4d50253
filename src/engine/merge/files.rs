//! git's merge of one file's three versions, asked for once and then remembered.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::resolve;
use crate::engine::disk_cache::{Checksum, DiskCache, Key};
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

type KnownMerge = Option<Arc<FileMerge>>;

/// A slot is locked while git works on it, so tags that need the same merge share one.
#[derive(Default)]
pub struct FileMerges(Mutex<HashMap<FileVersions, Arc<Mutex<KnownMerge>>>>);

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

    fn fill(&self, slots: Vec<(FileVersions, MutexGuard<'_, KnownMerge>)>) -> Result<()> {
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

    /// Resolves what git wrote, and keeps the answer for later runs.
    fn settle(&self, file: FileVersions, written: BlobId, clean: bool) -> Result<Arc<FileMerge>> {
        let mut merge = FileMerge {
            blob: Some(written),
            conflict: None,
        };
        if !clean {
            let resolution = resolve("", &self.objects.blob(written)?);
            let write = |content: Vec<u8>| self.objects.write_blob(&content);
            merge.blob = resolution.content.map(write).transpose()?;
            merge.conflict = Some(resolution.conflict);
        }
        if let Some((disk, [answer_key, blob_key])) = self.place_in_cache(file)? {
            let loose = merge.blob.and_then(|blob| self.objects.loose_file(blob));
            let sum = loose.and_then(|loose| disk.link(&blob_key, &loose));
            self.memo.save(&answer_key, &(&merge, sum));
        }
        Ok(Arc::new(merge))
    }

    fn recall(&self, file: FileVersions) -> Result<KnownMerge> {
        let Some((disk, [answer_key, blob_key])) = self.place_in_cache(file)? else {
            return Ok(None);
        };
        let known: Option<(FileMerge, Option<Checksum>)> = self.memo.load(&answer_key);
        let Some((merge, sum)) = known else {
            return Ok(None);
        };
        let is_whole = match (merge.blob, sum) {
            (Some(blob), Some(sum)) => self
                .objects
                .restore_blob(blob, |path| disk.link_back(&blob_key, sum, path))?,
            (Some(blob), None) => self.objects.has_blob(blob)?,
            (None, _) => true,
        };
        Ok(is_whole.then(|| Arc::new(merge)))
    }

    /// Where the answer is kept, and where its blob.
    fn place_in_cache(&self, file: FileVersions) -> Result<Option<(&DiskCache, [Key; 2])>> {
        let answer = self.memo.key("file-merge", &file)?;
        let blob = self.memo.key("merged-blob", &file)?;
        Ok(self.memo.disk().zip(answer.zip(blob).map(Into::into)))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
