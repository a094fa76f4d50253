//! Writing refs on a remote.

use std::path::PathBuf;
use std::process::{Command, Output};

use super::remote::{is_refusal, run_to_end};
use super::{Mirror, Remote};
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
            _ => Err(self
                .failure("follow the new commit's history", &output)
                .await),
        }
    }

    /// The check of `push.expected` and the write are one step on the remote.
    pub async fn push(
        &self,
        remote: &Remote,
        repo: &RepoName,
        push: &Push<'_>,
    ) -> Result<PushOutcome> {
        let outcomes = self.push_once(remote, repo, std::slice::from_ref(push));
        (outcomes.await?.pop()).ok_or_else(|| Error::bug("a push has no outcome"))
    }

    /// Writes each ref that can be written, and gives the outcomes in order. It takes one push,
    /// since GitHub asks for at most six a minute.
    pub async fn push_all(
        &self,
        remote: &Remote,
        repo: &RepoName,
        pushes: &[Push<'_>],
    ) -> Result<Vec<PushOutcome>> {
        if pushes.is_empty() {
            return Ok(Vec::new());
        }
        let mut outcomes = self.push_once(remote, repo, pushes).await?;
        // Some rules refuse a whole push for what one commit holds.
        let is_refused = |outcome: &PushOutcome| matches!(outcome, PushOutcome::Refused(_));
        if pushes.len() > 1 && outcomes.iter().all(is_refused) {
            for (push, outcome) in pushes.iter().zip(&mut outcomes) {
                *outcome = self.push(remote, repo, push).await?;
            }
        }
        Ok(outcomes)
    }

    async fn push_once(
        &self,
        remote: &Remote,
        repo: &RepoName,
        pushes: &[Push<'_>],
    ) -> Result<Vec<PushOutcome>> {
        self.create()?;
        let mut git = self.git(&["push", "--porcelain"]);
        for push in pushes {
            let expected = push.expected.map(|commit| commit.to_string());
            let expected = expected.unwrap_or_default();
            git.arg(format!("--force-with-lease={}:{expected}", push.to));
        }
        git.args(["--", &remote.url(repo)]);
        git.args(pushes.iter().map(Push::refspec));
        let objects = pushes.iter().flat_map(|push| push.objects).cloned();
        borrow(&mut git, &objects.collect::<Vec<_>>())?;
        let output = remote.run(git, b"").await?;
        match pushes.iter().map(|push| push.outcome(&output)).collect() {
            Some(outcomes) => Ok(outcomes),
            None => Err(self.failure(&format!("push to {repo}"), &output).await),
        }
    }
}

impl Push<'_> {
    fn refspec(&self) -> String {
        format!("{}:{}", self.commit, self.to)
    }

    /// `None` if the push failed before the remote had judged this ref.
    fn outcome(&self, output: &Output) -> Option<PushOutcome> {
        if output.status.success() {
            return Some(PushOutcome::Pushed);
        }
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        // Each line is a flag, a refspec and a summary, with tabs between them.
        let separator = format!("\t{}\t", self.refspec());
        let rejection = match stdout.lines().find_map(|line| line.split_once(&separator)) {
            Some(("!", summary)) if summary.starts_with("[remote failure]") => return None,
            Some(("!", summary)) => Some(summary),
            Some(_) => return Some(PushOutcome::Pushed),
            None if is_refusal(output) => None,
            None => return None,
        };
        let lost_the_race = |line: &str| line.contains(self.to) && line.contains("but expected");
        if rejection.is_some_and(|summary| summary.contains("stale info"))
            || stderr.lines().chain(stdout.lines()).any(lost_the_race)
        {
            return Some(PushOutcome::Moved);
        }
        let remarks = stderr
            .lines()
            .filter_map(|line| line.strip_prefix("remote:").or(line.strip_prefix("fatal:")));
        let reasons: Vec<_> = remarks
            .chain(rejection)
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect();
        Some(PushOutcome::Refused(reasons.join("; ")))
    }
}

fn borrow(git: &mut Command, objects: &[PathBuf]) -> Result<()> {
    let objects = std::env::join_paths(objects)
        .map_err(|error| Error::input(error, "use a data folder with no colon in its path"))?;
    git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
    Ok(())
}
