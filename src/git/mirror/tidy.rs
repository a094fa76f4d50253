//! Keeps a mirror from growing slower with each fetch.

use std::time::Duration;

use super::Mirror;
use crate::error::{IoContext, Result};
use crate::git::command;
use crate::git::remote::run_to_end;

/// Each fetch adds a pack, and every read searches them all.
pub(super) const MAX_PACKS: usize = 40;

/// Every fetch reads each ref, to tell the remote what it need not send.
const MAX_KEPT_REFS: usize = 256;

impl Mirror {
    /// git leaves behind whatever a failed or stopped fetch had received.
    pub(super) fn remove_unfinished_packs(&self, idle_for: Duration) {
        for file in std::fs::read_dir(self.dir.join("objects/pack"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let idle = file
                .metadata()
                .and_then(|file| file.modified())
                .map(|time| time.elapsed().unwrap_or_default());
            if file.file_name().as_encoded_bytes().starts_with(b"tmp_")
                && idle.is_ok_and(|idle| idle >= idle_for)
            {
                // Another process may be removing it too.
                let _ = std::fs::remove_file(file.path());
            }
        }
    }

    pub(super) fn pack_count(&self) -> Result<usize> {
        let files =
            std::fs::read_dir(self.dir.join("objects/pack")).doing("list the mirror's packs")?;
        let packs = files
            .flatten()
            .filter(|file| file.file_name().as_encoded_bytes().ends_with(b".pack"));
        Ok(packs.count())
    }

    pub(super) async fn repack_if_needed(&self) -> Result<()> {
        if self.pack_count()? > MAX_PACKS {
            // Joins the small packs and drops no object. If it fails, reads are only slower.
            // git cannot choose among the packs of a partial fetch.
            let which = if self.is_treeless {
                "-ak"
            } else {
                "--geometric=2"
            };
            for arguments in [
                &["repack", "-d", "-q", "-l", "-n", which][..],
                &["pack-refs", "--all"],
            ] {
                let output = run_to_end(self.git(arguments), b"").await?;
                if !output.status.success() {
                    tracing::warn!("{}", command::failure("repack the mirror", &output));
                }
            }
        }
        Ok(())
    }

    /// Thins out the refs under `folder`. Their commits stay, since nothing ever prunes a mirror.
    pub(super) async fn forget_old_refs(&self, folder: &str) -> Result<()> {
        let newest_first = self.git(&[
            "for-each-ref",
            "--sort=-committerdate",
            "--format=delete %(refname)",
            folder,
        ]);
        let listing = run_to_end(newest_first, b"").await?.stdout;
        let lines = listing.split_inclusive(|byte| *byte == b'\n');
        let old = Vec::from_iter(lines.skip(MAX_KEPT_REFS)).concat();
        if !old.is_empty() {
            let output = run_to_end(self.git(&["update-ref", "--stdin"]), &old).await?;
            if !output.status.success() {
                tracing::warn!("{}", command::failure("delete old refs", &output));
            }
        }
        Ok(())
    }
}
