//! Whether a mirror is damaged, found by testing it.
//!
//! `git fsck` would inflate every object, which takes far longer than fetching them again.
//! Checksums and one walk of the history find the same faults.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::Output;

use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA1_OUTPUT_LEN};

use super::remote::{remote_failure, run_to_end};
use super::{Mirror, command};
use crate::error::{Error, ErrorKind};

impl Mirror {
    /// Whether a pack or an index is spoiled, or git cannot reach all that the refs name. A test
    /// that cannot be run proves no damage.
    pub async fn is_damaged(&self) -> bool {
        let [contents, commits] = self.list_stores();
        self.has_own_damage().await
            || contents.has_own_damage().await
            || commits.has_own_damage().await
    }

    async fn has_own_damage(&self) -> bool {
        if !self.dir().exists() {
            return false;
        }
        let packs = self.dir().join("objects/pack");
        let checksums = tokio::task::spawn_blocking(move || has_spoiled_file(&packs));
        let walk = run_to_end(
            self.git(&[
                "rev-list",
                "--objects",
                "--all",
                "--quiet",
                "--missing=allow-promisor",
            ]),
            b"",
        );
        let (spoiled, walk) = tokio::join!(checksums, walk);
        let found_a_gap = |walk: Output| {
            walk.status.code().is_some_and(|code| code != 0) && command::shortage(&walk).is_none()
        };
        spoiled.unwrap_or(false) || walk.is_ok_and(found_a_gap)
    }

    /// The error for a git command that failed in this mirror; `action` completes "cannot …".
    pub(super) async fn failure(&self, action: &str, output: &Output) -> Error {
        let error = remote_failure(action, output);
        if error.kind != ErrorKind::Denied && self.is_damaged().await {
            return command::damaged(error.cause);
        }
        error
    }
}

fn has_spoiled_file(packs: &Path) -> bool {
    let files = std::fs::read_dir(packs).into_iter().flatten().flatten();
    files.map(|file| file.path()).any(|path| {
        // Files that git is still writing have other names, and a repack may remove one meanwhile.
        let is_finished = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"pack-"));
        is_finished
            && path
                .extension()
                .is_some_and(|ending| ending == "pack" || ending == "idx" || ending == "rev")
            && !ends_with_its_checksum(&path)
                .unwrap_or_else(|error| error.kind() != io::ErrorKind::UnexpectedEof)
    })
}

fn ends_with_its_checksum(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    let length = file
        .metadata()?
        .len()
        .saturating_sub(SHA1_OUTPUT_LEN as u64);
    let mut content = BufReader::with_capacity(1 << 20, file).take(length);
    let mut sum = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    while let chunk @ [_, ..] = content.fill_buf()? {
        sum.update(chunk);
        let read = chunk.len();
        content.consume(read);
    }
    let mut stated = [0; SHA1_OUTPUT_LEN];
    content.into_inner().read_exact(&mut stated)?;
    Ok(sum.finish().as_ref() == stated)
}
