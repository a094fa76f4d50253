//! A bare repository of pinset's own that fetched commits are kept in.
//!
//! Commits are fetched by id, each under a ref named after it. So two processes never disagree
//! about a ref, and a fetch that was killed leaves nothing that the next one trips over.

mod archive;
mod contents;
mod follow;
mod tidy;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

pub use self::follow::{RefQuery, Tip, Tips};
use super::remote::{TRANSFER_TIMEOUT, remote_failure, run_to_end};
use super::{Remote, command};
use crate::error::{Error, IoContext, Result};
use crate::model::{CommitId, RepoName};
use crate::shortage::Shortage;

/// A pack appears whole or not at all, so a commit that is present has all of its history.
const CONFIG: &str = "[fetch]\n\tunpackLimit = 1\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n\
                      [protocol]\n\tversion = 2\n";

/// git then expects no tree behind a commit. The remote's URL is given with each fetch.
const TREELESS_CONFIG: &str =
    "[remote \"origin\"]\n\tpromisor = true\n\tpartialclonefilter = tree:0\n";

#[derive(Debug, Clone)]
pub struct Mirror {
    dir: PathBuf,
    borrowed: Vec<PathBuf>,
    /// It holds commits without their files.
    is_treeless: bool,
}

impl Mirror {
    /// Nothing is created until something is fetched.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        let dir = dir.into();
        Self {
            dir: std::path::absolute(&dir).unwrap_or(dir),
            borrowed: Vec::new(),
            is_treeless: false,
        }
    }

    /// Fetches only what `objects`, the object directory of a whole clone, lacks.
    pub fn borrowing(mut self, objects: PathBuf) -> Self {
        self.borrowed.push(objects);
        self
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The object directories to borrow in order to read what was fetched.
    pub fn object_dirs(&self) -> Vec<PathBuf> {
        std::iter::once(self.dir.join("objects"))
            .chain(self.borrowed.iter().cloned())
            .collect()
    }

    /// Throws a damaged mirror away; the next fetch starts a new one.
    pub fn discard(&self) -> Result<()> {
        let Some(parent) = self.dir.parent().filter(|_| self.dir.exists()) else {
            return Ok(());
        };
        // Moved aside first, so that no other process finds half of it.
        let aside =
            tempfile::TempDir::with_prefix_in("discarded-", parent).doing("discard a mirror")?;
        match std::fs::rename(&self.dir, aside.path().join("mirror")) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            moved => moved.doing("discard a mirror"),
        }
    }

    pub(super) fn create(&self) -> Result<()> {
        if self.dir.join("HEAD").exists() {
            return Ok(());
        }
        let action = format_args!("create a mirror at {}", self.dir.display());
        let parent = self.dir.parent().unwrap_or(&self.dir);
        let new = std::fs::create_dir_all(parent)
            .and_then(|()| tempfile::TempDir::with_prefix_in("new-", parent))
            .doing(action)?;
        let more = if self.is_treeless {
            TREELESS_CONFIG
        } else {
            ""
        };
        command::lay_out_bare(new.path(), &format!("{CONFIG}{more}"), &self.borrowed)?;
        match std::fs::rename(new.path(), &self.dir) {
            Ok(()) => Ok(()),
            Err(_) if self.dir.join("HEAD").exists() => Ok(()),
            // Something is there, but it has no `HEAD`.
            Err(error) => Err(command::damaged(format!("cannot {action}: {error}"))),
        }
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Command {
        let mut git = command::isolated();
        git.env("GIT_DIR", &self.dir)
            .env("GIT_NO_LAZY_FETCH", "1")
            .args(arguments);
        git
    }

    /// Those of `commits` that have not been fetched.
    pub async fn lacking(&self, commits: &[CommitId]) -> Result<Vec<CommitId>> {
        self.create()?;
        let wanted: BTreeSet<_> = commits.iter().copied().collect();
        let input: String = wanted.iter().map(|commit| format!("{commit}\n")).collect();
        let git = self.git(&["cat-file", "--batch-check=%(objecttype)"]);
        let output = run_to_end(git, input.as_bytes()).await?;
        if !output.status.success() {
            return Err(self.failure("read the mirror", &output).await);
        }
        let kinds = String::from_utf8_lossy(&output.stdout);
        Ok(wanted
            .into_iter()
            .zip(kinds.lines())
            .filter(|(_, kind)| *kind != "commit")
            .map(|(id, _)| id)
            .collect())
    }

    /// Fetches those of `commits` that the mirror lacks, and gives back the ones that `repo` says
    /// it does not have. Any other failure is an error.
    pub async fn fetch(
        &self,
        remote: &Remote,
        repo: &RepoName,
        commits: &[CommitId],
    ) -> Result<Vec<CommitId>> {
        if self.lacking(commits).await?.is_empty() {
            return Ok(Vec::new());
        }
        let _turn = self.wait_for_turn(&repo.lowercase()).await?;
        let mut wanted = self.lacking(commits).await?;
        let mut absent = wanted.clone();
        while !wanted.is_empty() {
            let refspecs: String = wanted
                .iter()
                .map(|id| format!("+{id}:refs/kept/{id}\n"))
                .collect();
            let output = self.fetch_refspecs(remote, repo, &refspecs).await?;
            absent = self.lacking(&absent).await?;
            // A failure to write a ref is harmless once the commits are here.
            if !wanted.iter().any(|id| absent.contains(id)) {
                break;
            }
            if output.status.success() {
                // Either an id names no commit, or a spoiled index hides what was fetched.
                if self.is_damaged().await {
                    let cause = format!("cannot read what was fetched from {repo}");
                    return Err(command::damaged(cause));
                }
                break;
            }
            let stderr = String::from_utf8_lossy(&output.stderr);
            let before = wanted.len();
            wanted.retain(|id| !stderr.contains(&format!("not our ref {id}")));
            if wanted.len() == before {
                return Err(self.failure(&format!("fetch from {repo}"), &output).await);
            }
        }
        self.forget_old_refs("refs/kept").await?;
        self.repack_if_needed().await?;
        Ok(absent)
    }

    /// Like `fetch`, but an error if `repo` lacks one of them.
    pub async fn fetch_all(
        &self,
        remote: &Remote,
        repo: &RepoName,
        commits: &[CommitId],
    ) -> Result<()> {
        match self.fetch(remote, repo, commits).await?.first() {
            None => Ok(()),
            Some(commit) => Err(Error::trouble(
                format!("cannot fetch {commit}: {repo} does not have it"),
                "it may have just been pushed or force-pushed away; try again",
            )),
        }
    }

    async fn fetch_refspecs(
        &self,
        remote: &Remote,
        repo: &RepoName,
        refspecs: &str,
    ) -> Result<Output> {
        let url = remote.url(repo);
        let arguments = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--stdin",
            "--",
            &url,
        ];
        self.remove_unfinished_packs(TRANSFER_TIMEOUT);
        let output = remote
            .read(|| self.git(&arguments), refspecs.as_bytes())
            .await?;
        if command::shortage(&output) == Some(Shortage::Disk) {
            self.remove_unfinished_packs(Duration::ZERO);
        }
        Ok(output)
    }

    /// Keeps two jobs from downloading one history at once. The lock goes with its process.
    async fn wait_for_turn(&self, name: &str) -> Result<std::fs::File> {
        let name = format!("fetching-{}", name.replace('/', "+"));
        let lock = std::fs::File::create(self.dir.join(name)).doing("lock the mirror")?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(std::fs::TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(20)).await
                }
                Err(std::fs::TryLockError::Error(error)) => {
                    return Err(Error::io("lock the mirror", &error));
                }
            }
        }
    }

    /// The commit of each ref of `repo` that matches one of `patterns`, such as `refs/pins/*`.
    pub async fn remote_refs(
        &self,
        remote: &Remote,
        repo: &RepoName,
        patterns: &[&str],
    ) -> Result<BTreeMap<String, CommitId>> {
        self.create()?;
        let url = remote.url(repo);
        let mut arguments = vec!["ls-remote"];
        // Only these flags keep the remote from sending every ref, of which GitHub has many.
        for (flag, prefix) in [("--tags", "refs/tags/"), ("--heads", "refs/heads/")] {
            if patterns.iter().all(|pattern| pattern.starts_with(prefix)) {
                arguments.push(flag);
            }
        }
        arguments.extend(["--", &url]);
        arguments.extend(patterns);
        let output = remote.read(|| self.git(&arguments), b"").await?;
        if !output.status.success() {
            // Listing reads no object, so it is enough to see that git can open the mirror.
            self.lacking(&[]).await?;
            return Err(remote_failure(&format!("list the refs of {repo}"), &output));
        }
        Ok(parse_refs(&output.stdout))
    }
}

/// Reads `ID NAME` lines. An annotated tag's second line, `NAME^{}`, gives its commit.
pub(super) fn parse_refs(listing: &[u8]) -> BTreeMap<String, CommitId> {
    let listing = String::from_utf8_lossy(listing);
    let refs = listing.lines().filter_map(|line| {
        let (id, name) = line.split_once(char::is_whitespace)?;
        Some((name.trim_end_matches("^{}").to_owned(), id.parse().ok()?))
    });
    refs.collect()
}
