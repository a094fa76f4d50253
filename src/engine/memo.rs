//! Remembers the answers of pure functions, in memory for one run and on disk between runs.

use std::any::Any;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use super::disk_cache::{DiskCache, Key};
use crate::build_id::SOURCE_ID;
use crate::error::{Error, Result};

/// Locked while its answer is worked out, so that other threads wait for it and don't repeat it.
type Slot = Arc<Mutex<Option<Arc<dyn Any + Send + Sync>>>>;

#[derive(Default)]
struct Slots {
    by_key: Mutex<HashMap<Key, Slot>>,
    /// About how much the answers take, where they are counted.
    bytes: AtomicUsize,
}

/// About what a key and its slot take.
const SLOT_BYTES: usize = 200;

/// Past this size, the answers that can be read again leave memory.
const MAX_SAVED_BYTES: usize = 12 << 20;

/// Less source than this is read again sooner than a cache entry is written.
const BYTES_WORTH_SAVING: usize = 24_000;

/// Past this size in memory, the answers of `get_or_evictable` are forgotten.
pub const MAX_PASSING_BYTES: usize = 24 << 20;

#[derive(Default)]
pub struct Memo {
    /// `None` when shortcuts are off.
    versions: Option<Sha256>,
    /// Answers that only this run has.
    unsaved: Slots,
    passing: Slots,
    saved: Slots,
    disk: Option<DiskCache>,
}

impl Memo {
    /// Remembers nothing: every question is worked out afresh.
    pub fn off() -> Self {
        Self::default()
    }

    /// Keeps at most about `most_bytes` in `dir`.
    pub fn on_disk(dir: &Path, most_bytes: u64) -> Result<Self> {
        let versions = format!("{SOURCE_ID} {}\0", crate::git::version()?);
        Ok(Self {
            versions: Some(Sha256::new_with_prefix(versions)),
            disk: Some(DiskCache::new(dir, most_bytes)),
            ..Self::default()
        })
    }

    /// Whether shortcuts may be taken at all.
    pub fn is_on(&self) -> bool {
        self.versions.is_some()
    }

    /// The answer to `question`, from memory, from disk, or from `compute`.
    ///
    /// `question` must hold everything that the answer depends on, and `kind` must name one type
    /// of answer. `compute` may ask other questions, but must not use rayon: a thread that waits
    /// there takes up other work, which could ask this very question.
    pub fn get_or<V>(
        &self,
        kind: &str,
        question: &impl Serialize,
        compute: impl FnOnce() -> Result<V>,
    ) -> Result<Arc<V>>
    where
        V: Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        self.get_or_read(kind, question, || Ok((compute()?, BYTES_WORTH_SAVING)))
    }

    /// Like `get_or`, where `compute` also says how many bytes of source it read.
    pub fn get_or_read<V>(
        &self,
        kind: &str,
        question: &impl Serialize,
        compute: impl FnOnce() -> Result<(V, usize)>,
    ) -> Result<Arc<V>>
    where
        V: Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        let Some(key) = self.key(kind, question)? else {
            return Ok(Arc::new(compute()?.0));
        };
        self.saved.get_or(key, || {
            let known = self.load_bytes(&key);
            let known = known.and_then(|bytes| Some((postcard::from_bytes(&bytes).ok()?, bytes)));
            let (answer, bytes) = match known {
                Some(known) => known,
                None => {
                    let (answer, bytes_read) = compute()?;
                    let bytes = postcard::to_stdvec(&answer).map_err(Error::bug)?;
                    if bytes_read >= BYTES_WORTH_SAVING {
                        self.save_bytes(&key, &bytes);
                    }
                    (answer, bytes)
                }
            };
            self.saved.count(SLOT_BYTES + bytes.len(), MAX_SAVED_BYTES);
            Ok(answer)
        })
    }

    /// Like `get_or`, for answers that are cheaper to work out again than to read from disk.
    pub fn for_this_run<V>(
        &self,
        kind: &str,
        question: &impl Serialize,
        compute: impl FnOnce() -> Result<V>,
    ) -> Result<Arc<V>>
    where
        V: Send + Sync + 'static,
    {
        match self.key(kind, question)? {
            Some(key) => self.unsaved.get_or(key, compute),
            None => compute().map(Arc::new),
        }
    }

    /// Like `for_this_run`, for answers so large that a long run cannot keep them all.
    pub fn get_or_evictable<V>(
        &self,
        kind: &str,
        question: &impl Serialize,
        bytes: fn(&V) -> usize,
        compute: impl FnOnce() -> Result<V>,
    ) -> Result<Arc<V>>
    where
        V: Send + Sync + 'static,
    {
        let Some(key) = self.key(kind, question)? else {
            return compute().map(Arc::new);
        };
        self.passing.get_or(key, || {
            compute().inspect(|answer| self.passing.count(bytes(answer), MAX_PASSING_BYTES))
        })
    }

    /// Makes room for the next answers of `get_or_evictable`.
    pub fn forget_passing(&self) {
        self.passing.clear();
    }

    pub fn disk(&self) -> Option<&DiskCache> {
        self.disk.as_ref()
    }

    /// `None` when shortcuts are off.
    pub fn key(&self, kind: &str, question: &impl Serialize) -> Result<Option<Key>> {
        let Some(versions) = &self.versions else {
            return Ok(None);
        };
        let question = postcard::to_stdvec(&(kind, question)).map_err(Error::bug)?;
        Ok(Some(
            versions.clone().chain_update(question).finalize().into(),
        ))
    }

    /// Reads from disk alone. An unreadable entry is the same as none.
    pub fn load<V: DeserializeOwned>(&self, key: &Key) -> Option<V> {
        postcard::from_bytes(&self.load_bytes(key)?).ok()
    }

    /// Writes to disk alone. A failure only costs a later run time.
    pub fn save(&self, key: &Key, answer: &impl Serialize) {
        if let Ok(bytes) = postcard::to_stdvec(answer) {
            self.save_bytes(key, &bytes);
        }
    }

    /// Whether `load` is likely to find something.
    pub fn is_saved(&self, key: &Key) -> bool {
        self.disk
            .as_ref()
            .is_some_and(|disk| disk.path(key).exists())
    }

    pub fn load_bytes(&self, key: &Key) -> Option<Vec<u8>> {
        self.disk.as_ref()?.read(key)
    }

    pub fn save_bytes(&self, key: &Key, bytes: &[u8]) {
        if let Some(disk) = &self.disk {
            disk.write(key, bytes);
        }
    }
}

impl Slots {
    fn locked(&self) -> MutexGuard<'_, HashMap<Key, Slot>> {
        self.by_key.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, bytes: usize, most: usize) {
        if self.bytes.fetch_add(bytes, Relaxed) > most {
            self.clear();
        }
    }

    fn clear(&self) {
        self.bytes.store(0, Relaxed);
        self.locked().clear();
    }

    fn get_or<V: Send + Sync + 'static>(
        &self,
        key: Key,
        compute: impl FnOnce() -> Result<V>,
    ) -> Result<Arc<V>> {
        let slot = Arc::clone(self.locked().entry(key).or_default());
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = slot.clone().and_then(|known| known.downcast().ok()) {
            return Ok(known);
        }
        let answer = Arc::new(compute()?);
        *slot = Some(answer.clone());
        Ok(answer)
    }
}
