//! Writing one subject's check. GitHub is asked what it holds before each write, so doing it
//! twice, or after a crash, adds nothing.

use super::subject::Head;
use crate::error::Result;
use crate::github::{CheckOutput, CheckRun, CheckState, Conclusion, NewCheck};
use crate::server::work::Repo;

pub const REQUIRED: &str = "pinset";
pub const VERIFY: &str = "pinset verify";

pub struct CheckRuns<'a> {
    repo: &'a Repo,
    head: &'a Head,
    name: String,
    /// Tells this subject's runs from those of another with the same head.
    external_id: String,
}

impl<'a> CheckRuns<'a> {
    /// `name` is `REQUIRED` or `VERIFY`; the target branch is added where it must be.
    pub fn new(repo: &'a Repo, head: &'a Head, name: &str) -> Self {
        Self {
            repo,
            head,
            name: head.check_name(name),
            external_id: head.subject.key(),
        }
    }

    /// Shows the check as queued or in progress, so that no earlier verdict counts meanwhile.
    pub async fn open(&self, state: CheckState) -> Result<()> {
        let Repo { github, name, .. } = self.repo;
        match self.list().await?.pop().filter(|run| self.is_open(run)) {
            Some(_) if matches!(state, CheckState::Queued) => Ok(()),
            Some(run) => github.update_check(name, run.id, &state).await.map(drop),
            None => self.create(state).await,
        }
    }

    /// Finishes the subject's runs, and sees to it that the run that counts has this conclusion.
    /// Unless the result `is_new`, an existing run with that conclusion will do.
    pub async fn conclude(
        &self,
        conclusion: Conclusion,
        output: CheckOutput,
        is_new: bool,
    ) -> Result<()> {
        let state = CheckState::Completed(conclusion, output);
        let runs = self.list().await?;
        self.finish(&runs, &state).await?;
        match runs.last() {
            Some(run) if self.is_open(run) => Ok(()),
            Some(run) if !is_new && run.conclusion == Some(conclusion) => Ok(()),
            _ => self.create(state).await,
        }
    }

    pub async fn cancel(&self, output: CheckOutput) -> Result<()> {
        let state = CheckState::Completed(Conclusion::Cancelled, output);
        self.finish(&self.list().await?, &state).await
    }

    async fn finish(&self, runs: &[CheckRun], state: &CheckState) -> Result<()> {
        let Repo { github, name, .. } = self.repo;
        for run in runs.iter().filter(|run| self.is_open(run)) {
            github.update_check(name, run.id, state).await?;
        }
        Ok(())
    }

    fn is_open(&self, run: &CheckRun) -> bool {
        run.conclusion.is_none() && run.external_id.as_ref() == Some(&self.external_id)
    }

    async fn list(&self) -> Result<Vec<CheckRun>> {
        let Repo { github, name, .. } = self.repo;
        github.check_runs(name, self.head.commit, &self.name).await
    }

    async fn create(&self, state: CheckState) -> Result<()> {
        let check = NewCheck {
            name: &self.name,
            head: self.head.commit,
            external_id: &self.external_id,
            state,
        };
        let Repo { github, name, .. } = self.repo;
        github.create_check(name, &check).await.map(drop)
    }
}
