//! Whether a repository still serves a commit that the mirror has already.

use super::{Mirror, Remote, command};
use crate::error::{IoContext, Result};
use crate::model::{CommitId, RepoName};

const CONFIG: &str = "[maintenance]\n\tauto = false\n[protocol]\n\tversion = 2\n";

impl Mirror {
    /// git asks for nothing that it has, so this fetches the bare commit into an empty repository.
    pub async fn is_served(
        &self,
        remote: &Remote,
        repo: &RepoName,
        commit: CommitId,
    ) -> Result<bool> {
        let empty = tempfile::TempDir::with_prefix_in("probe-", self.dir())
            .doing("create a folder in the mirror")?;
        command::lay_out_bare(empty.path(), CONFIG, &[])?;
        let fetch = || {
            let mut git = command::isolated();
            git.env("GIT_DIR", empty.path());
            git.args([
                "fetch",
                "--quiet",
                "--no-tags",
                "--depth=1",
                "--filter=tree:0",
            ]);
            git.args(["--", &remote.url(repo), &commit.to_string()]);
            git
        };
        let output = remote.read(fetch, b"").await?;
        let is_absent = String::from_utf8_lossy(&output.stderr).contains("not our ref");
        if output.status.success() || is_absent {
            Ok(!is_absent)
        } else {
            Err(command::failure(&format!("fetch from {repo}"), &output))
        }
    }
}
