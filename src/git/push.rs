//! Writing a ref on a remote.

use std::path::PathBuf;
use std::process::Command;

use super::mirror::transfer_failure;
use super::remote::{is_refusal, run_to_end};
use super::{Mirror, Remote, command};
use crate::error::{Error, Result};
use crate::model::{CommitId, RepoName};

/// One ref to write on a remote.
pub struct Push<'a> {
    pub commit: CommitId,
    /// In full, such as `refs/heads/topic`.
    pub to: &'a str,
    /// Where the ref must stand at that moment; `None` if it must not exist. Whether the move is
    /// a fast-forward is for the caller to establish.
    pub expected: Option<CommitId>,
    /// Object directories that hold what the mirror lacks of `commit`.
    pub objects: &'a [PathBuf],
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PushOutcome {
    Pushed,
    /// The ref was not where it was expected.
    Moved,
    /// The remote's own reason.
    Refused(String),
}

impl Mirror {
    /// Whether `commit`, which may lie in `objects`, has `ancestor` in its history.
    pub async fn descends(
        &self,
        commit: CommitId,
        ancestor: CommitId,
        objects: &[PathBuf],
    ) -> Result<bool> {
        let mut git = self.git(&[
            "merge-base",
            "--is-ancestor",
            &ancestor.to_string(),
            &commit.to_string(),
        ]);
        borrow(&mut git, objects)?;
        let output = run_to_end(git, b"").await?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => Err(command::failure("follow the new commit's history", &output)),
        }
    }

    /// The check of `push.expected` and the write are one step on the remote.
    pub async fn push(
        &self,
        remote: &Remote,
        repo: &RepoName,
        push: &Push<'_>,
    ) -> Result<PushOutcome> {
        self.create()?;
        let expected = push
            .expected
            .map(|commit| commit.to_string())
            .unwrap_or_default();
        let lease = format!("--force-with-lease={}:{expected}", push.to);
        let refspec = format!("{}:{}", push.commit, push.to);
        let mut git = self.git(&[
            "push",
            "--porcelain",
            &lease,
            "--",
            &remote.url(repo),
            &refspec,
        ]);
        borrow(&mut git, push.objects)?;
        let output = remote.run(git, b"").await?;
        if output.status.success() {
            return Ok(PushOutcome::Pushed);
        }
        let (stdout, stderr) = (
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        let rejection = stdout
            .lines()
            .find(|line| line.starts_with('!'))
            .and_then(|line| line.rsplit('\t').next());
        if rejection.is_some_and(|reason| reason.contains("stale info"))
            || stderr.contains("but expected")
        {
            return Ok(PushOutcome::Moved);
        }
        if rejection.is_none() && !is_refusal(&output) {
            return Err(transfer_failure(&format!("push to {repo}"), &output));
        }
        let remarks = stderr
            .lines()
            .filter_map(|line| line.strip_prefix("remote:").or(line.strip_prefix("fatal:")));
        let reasons: Vec<_> = remarks
            .chain(rejection)
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        Ok(PushOutcome::Refused(reasons.join("; ")))
    }
}

fn borrow(git: &mut Command, objects: &[PathBuf]) -> Result<()> {
    let objects = std::env::join_paths(objects)
        .map_err(|error| Error::input(error, "use a data folder with no colon in its path"))?;
    git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
    Ok(())
}
