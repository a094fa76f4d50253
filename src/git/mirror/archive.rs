//! The copies of pinned commits that a fork keeps under `refs/pins/`.

use super::Mirror;
use crate::error::Result;
use crate::git::Remote;
use crate::model::{CommitId, RepoName};

impl Mirror {
    pub fn archive_ref(commit: CommitId) -> String {
        format!("refs/pins/{commit}")
    }

    /// Fetches `fork`'s copy of a pin that its own repository did not serve. False if there is none.
    pub async fn fetch_archived(
        &self,
        remote: &Remote,
        fork: Option<&RepoName>,
        commit: CommitId,
    ) -> Result<bool> {
        let Some(fork) = fork else {
            return Ok(false);
        };
        let name = Self::archive_ref(commit);
        self.create()?;
        let output = self
            .fetch_refspecs(remote, fork, &format!("+{name}:refs/kept/{commit}\n"))
            .await?;
        if !output.status.success()
            && !String::from_utf8_lossy(&output.stderr).contains("couldn't find remote ref")
        {
            return Err(self
                .failure(&format!("fetch {name} from {fork}"), &output)
                .await);
        }
        Ok(self.lacking(&[commit]).await?.is_empty())
    }

    pub async fn is_archived(
        &self,
        remote: &Remote,
        fork: &RepoName,
        commit: CommitId,
    ) -> Result<bool> {
        let name = Self::archive_ref(commit);
        let refs = self.remote_refs(remote, fork, &[&name]).await?;
        Ok(refs.get(&name) == Some(&commit))
    }
}
