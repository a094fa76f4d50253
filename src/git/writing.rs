//! Writing objects to the scratch git directory.
//!
//! Most trees and commits of a simulation are only ever read back by pinset itself. So they wait
//! in memory until git, or anything else that reads the directory, could need them.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use git2::{ObjectType, Oid};

use super::objects::{locked, raw};
use super::{Commit, Objects};
use crate::error::{Error, IoContext, Result};
use crate::model::{BlobId, CommitId, TreeId};

pub(super) const EMAIL: &str = "pinset@localhost";

/// Bounds the memory that waiting objects take.
const MAX_WAITING: usize = 8192;

#[derive(Default)]
pub(super) struct Written {
    on_disk: HashSet<[u8; 20]>,
    waiting: HashMap<[u8; 20], (ObjectType, Vec<u8>)>,
    pub commits: HashMap<CommitId, Commit>,
}

impl Objects {
    pub fn write_blob(&self, content: &[u8]) -> Result<BlobId> {
        let id = blob_id(content)?;
        self.restore_blob(id, content).map(|()| id)
    }

    /// Puts back a blob that an earlier run made, without hashing it again.
    pub fn restore_blob(&self, id: BlobId, content: &[u8]) -> Result<()> {
        if !locked(&self.written).on_disk.contains(&id.0) {
            self.store(id.0, ObjectType::Blob, content)?;
            locked(&self.written).on_disk.insert(id.0);
        }
        Ok(())
    }

    /// Writes a commit whose id depends on nothing but the arguments: it is dated a second after
    /// its latest parent, which also keeps git's walks by date in order.
    pub fn write_commit(
        &self,
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut text = format!("tree {tree}\n");
        let mut time = 0;
        for &parent in parents {
            time = time.max(self.commit(parent)?.time.saturating_add(1));
            text += &format!("parent {parent}\n");
        }
        let signature = format!("pinset <{EMAIL}> {time} +0000");
        text += &format!("author {signature}\ncommitter {signature}\n\n{message}\n");
        let id = CommitId(self.write_later(ObjectType::Commit, text.into())?);
        let subject = message.lines().next().unwrap_or_default().into();
        let commit = Commit {
            tree,
            parents: parents.into(),
            time,
            subject,
            by_pinset: true,
        };
        locked(&self.written).commits.insert(id, commit);
        Ok(id)
    }

    pub(super) fn write_later(&self, kind: ObjectType, content: Vec<u8>) -> Result<[u8; 20]> {
        let id = hash(kind, &content)?;
        let mut written = locked(&self.written);
        if !written.on_disk.contains(&id) {
            written.waiting.insert(id, (kind, content));
        }
        let crowded = written.waiting.len() > MAX_WAITING;
        drop(written);
        if crowded {
            self.flush()?;
        }
        Ok(id)
    }

    /// Puts every object that was written so far on disk.
    pub fn flush(&self) -> Result<()> {
        // Held throughout, so that no thread takes an object for stored before it is.
        let mut written = locked(&self.written);
        let Written {
            on_disk, waiting, ..
        } = &mut *written;
        for (id, (kind, content)) in waiting.iter() {
            self.store(*id, *kind, content)?;
        }
        on_disk.extend(waiting.drain().map(|(id, _)| id));
        Ok(())
    }

    /// Before git2 is asked about `ids`, or follows them.
    pub(super) fn flush_for(&self, ids: impl IntoIterator<Item = [u8; 20]>) -> Result<()> {
        let needed = {
            let written = locked(&self.written);
            ids.into_iter().any(|id| written.waiting.contains_key(&id))
        };
        if needed { self.flush() } else { Ok(()) }
    }

    /// git2 would compress the object and touch any borrowed copy of it.
    fn store(&self, id: [u8; 20], kind: ObjectType, content: &[u8]) -> Result<()> {
        let hex = hex::encode(id);
        let (fan, rest) = hex.split_at(2);
        let folder = self.git_dir().join("objects").join(fan);
        let write = || {
            let mut loose =
                ZlibEncoder::new(Vec::with_capacity(content.len() + 128), Compression::none());
            loose.write_all(format!("{kind} {}\0", content.len()).as_bytes())?;
            loose.write_all(content)?;
            let partial = self.unused_path();
            std::fs::write(&partial, loose.finish()?)?;
            std::fs::rename(&partial, folder.join(rest)).or_else(|_| {
                std::fs::create_dir_all(&folder)?;
                std::fs::rename(&partial, folder.join(rest))
            })
        };
        write().doing("write a scratch object")
    }
}

pub fn blob_id(content: &[u8]) -> Result<BlobId> {
    hash(ObjectType::Blob, content).map(BlobId)
}

fn hash(kind: ObjectType, content: &[u8]) -> Result<[u8; 20]> {
    Oid::hash_object(kind, content).map(raw).map_err(Error::bug)
}
