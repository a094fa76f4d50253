//! Writing refs on a remote.

use std::path::PathBuf;
use std::process::{Command, Output};

use super::remote::{is_refusal, run_to_end};
use super::{Mirror, Remote, UserClone};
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
    /// Whether `commit` has `ancestor` in its history.
    pub async fn descends(&self, commit: CommitId, ancestor: CommitId) -> Result<bool> {
        let git = self.git(&[
            "merge-base",
            "--is-ancestor",
            &ancestor.to_string(),
            &commit.to_string(),
        ]);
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
        outcomes
            .await?
            .pop()
            .ok_or_else(|| Error::bug("a push has no outcome"))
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
        let git = with_pushes(self.git(&[]), &remote.url(repo), pushes)?;
        let output = remote.run(git, b"").await?;
        match pushes.iter().map(|push| push.outcome(&output)).collect() {
            Some(outcomes) => Ok(outcomes),
            None => Err(self.failure(&format!("push to {repo}"), &output).await),
        }
    }
}

impl UserClone {
    /// Pushes with the user's own remote and credentials. `None` if the clone has no way to `repo`,
    /// or its credentials are not taken.
    pub async fn push(&self, repo: &RepoName, push: &Push<'_>) -> Result<Option<PushOutcome>> {
        let Some(url) = self.push_url(repo)? else {
            return Ok(None);
        };
        let mut git = with_pushes(self.git(), &url, std::slice::from_ref(push))?;
        git.env("GIT_TERMINAL_PROMPT", "0");
        let output = run_to_end(git, b"").await?;
        Ok(push.outcome(&output).filter(|_| !is_refusal(&output)))
    }

    /// That of a remote for `repo`, or else one like origin's.
    fn push_url(&self, repo: &RepoName) -> Result<Option<String>> {
        let remotes = self.remotes()?;
        let origin = remotes.get_key_value("origin");
        let own = origin
            .into_iter()
            .chain(&remotes)
            .find(|(_, known)| *known == repo);
        let Some((name, known)) = own.or(origin) else {
            return Ok(None);
        };
        let url = self.run(
            &["remote", "get-url", "--push", "--", name],
            "read the clone's remote",
        )?;
        let url = String::from_utf8_lossy(&url);
        // A push URL may lead to another repository, such as the user's own copy.
        let ends = url.trim_end().rsplit_once(&known.to_string());
        let ends = ends.filter(|(_, end)| matches!(end.trim_end_matches('/'), "" | ".git"));
        Ok(ends.map(|(start, end)| format!("{start}{repo}{end}")))
    }
}

/// A user's settings and hooks must not add to what is pushed.
fn with_pushes(mut git: Command, url: &str, pushes: &[Push]) -> Result<Command> {
    git.args([
        "push",
        "--porcelain",
        "--no-verify",
        "--no-follow-tags",
        "--recurse-submodules=no",
    ]);
    for push in pushes {
        let expected = push.expected.map(|commit| commit.to_string());
        git.arg(format!(
            "--force-with-lease={}:{}",
            push.to,
            expected.unwrap_or_default()
        ));
    }
    git.args(["--", url]).args(pushes.iter().map(Push::refspec));
    let objects = pushes.iter().flat_map(|push| push.objects);
    let objects = std::env::join_paths(objects)
        .map_err(|error| Error::input(error, "use a data folder with no colon in its path"))?;
    git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects);
    Ok(git)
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
