//! The two stores in which a list's repositories are kept, so that a large one is never fetched whole.
//!
//! One has every commit and no file, which is a small share of a history. The other has the files
//! of those commits that are merged or blamed. Read together, they answer any question of ancestry.

use std::path::PathBuf;

use super::{Mirror, TRANSFER_TIMEOUT};
use crate::error::Result;
use crate::git::Remote;
use crate::model::{CommitId, Location};

impl Mirror {
    pub(super) fn commit_store(&self) -> Self {
        Self {
            is_treeless: true,
            ..Self::at(self.dir.join("commits"))
        }
    }

    fn content_store(&self) -> Self {
        Self::at(self.dir.join("contents"))
    }

    pub(in crate::git) fn list_stores(&self) -> [Self; 2] {
        [self.content_store(), self.commit_store()]
    }

    /// The object directories to borrow as well, in order to read a list's commits.
    pub fn list_object_dirs(&self) -> [PathBuf; 2] {
        self.list_stores().map(|store| store.dir.join("objects"))
    }

    /// Fetches the files of `commits` and of their ancestors, to `depth`. With no depth, their whole
    /// history goes into the mirror itself.
    pub async fn fetch_contents(
        &self,
        remote: &Remote,
        location: &Location,
        commits: &[CommitId],
        depth: Option<u32>,
    ) -> Result<()> {
        let (url, remote) = remote.at(location);
        let store = depth.map_or_else(|| self.clone(), |_| self.content_store());
        self.create()?;
        store.create()?;
        // All repositories share one file of the commits at which the history is cut.
        let _turn = self.wait_for_turn("contents").await?;
        // Only a killed fetch leaves one.
        let _ = std::fs::remove_file(store.dir.join("shallow.lock"));
        store.remove_unfinished_packs(TRANSFER_TIMEOUT);

        let depth = depth.map(|depth| format!("--depth={depth}"));
        let mut arguments = vec!["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
        arguments.extend(depth.as_deref().into_iter().chain(["--stdin", "--", &url]));
        let refspecs: String = commits
            .iter()
            .map(|id| format!("+{id}:refs/kept/{id}\n"))
            .collect();
        let output = remote
            .read(|| store.git(&arguments), refspecs.as_bytes())
            .await?;
        if !output.status.success() {
            return Err(store
                .failure(&format!("fetch from {location}"), &output)
                .await);
        }
        store.forget_old_refs("refs/kept").await?;
        store.repack_if_needed().await
    }
}
