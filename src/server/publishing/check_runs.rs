//! One target's checks on one head. Each write follows from what GitHub really shows.

use crate::error::Result;
use crate::github::{CheckOutput, CheckRun, CheckState, Conclusion, NewCheck};
use crate::server::job_context::JobContext;
use crate::server::target::Head;

pub struct CheckRuns<'a> {
    job: &'a JobContext,
    head: &'a Head,
    /// Tells this target's runs from those of another with the same head.
    external_id: String,
    /// Oldest first.
    runs: Vec<CheckRun>,
}

impl<'a> CheckRuns<'a> {
    /// The caller must have the head's lock.
    pub async fn read(job: &'a JobContext, head: &'a Head) -> Result<Self> {
        Ok(Self {
            job,
            head,
            external_id: head.of.key(),
            runs: job.github.check_runs(job.name(), head.commit).await?,
        })
    }

    /// Shows the check as queued or in progress, so that no earlier verdict counts meanwhile.
    pub async fn open(&self, name: &str, state: CheckState) -> Result<()> {
        // GitHub does not reopen a run that has a conclusion.
        let is_open = |run: &&CheckRun| self.is_own(run) && run.conclusion.is_none();
        match self.named(name).next_back().filter(is_open) {
            None => self.create(name, state).await,
            Some(run) => match &state {
                CheckState::InProgress(None) if run.is_queued() => self.update(run, &state).await,
                CheckState::InProgress(Some(so_far)) if !run.says(so_far) => {
                    self.update(run, &state).await
                }
                _ => Ok(()),
            },
        }
    }

    /// Finishes the target's runs, and sees to it that the run that counts says this. Unless the
    /// result `is_new`, an existing run will do.
    pub async fn conclude(
        &self,
        name: &str,
        (conclusion, output): (Conclusion, CheckOutput),
        is_new: bool,
    ) -> Result<()> {
        let needs_run = self.named(name).next_back().is_none_or(|run| {
            if self.is_own(run) && !run.is_finished() {
                return false;
            }
            // Two targets with one head word their results differently, and must not take turns.
            let says_it =
                run.conclusion == Some(conclusion) && (!self.is_own(run) || run.says(&output));
            is_new || !says_it
        });
        let state = CheckState::Completed(conclusion, output);
        self.finish(name, &state).await?;
        if needs_run {
            self.create(name, state).await
        } else {
            Ok(())
        }
    }

    pub async fn cancel(&self, name: &str, output: CheckOutput) -> Result<()> {
        let state = CheckState::Completed(Conclusion::Cancelled, output);
        self.finish(name, &state).await
    }

    async fn finish(&self, name: &str, state: &CheckState) -> Result<()> {
        let is_unfinished = |run: &&CheckRun| self.is_own(run) && !run.is_finished();
        let unfinished: Vec<_> = self.named(name).filter(is_unfinished).collect();
        for run in &unfinished {
            self.update(run, state).await?;
        }
        Ok(())
    }

    fn named(&self, name: &str) -> impl DoubleEndedIterator<Item = &CheckRun> {
        let name = self.head.check_name(name);
        self.runs.iter().filter(move |run| run.name == name)
    }

    fn is_own(&self, run: &CheckRun) -> bool {
        run.external_id.as_ref() == Some(&self.external_id)
    }

    async fn update(&self, run: &CheckRun, state: &CheckState) -> Result<()> {
        let job = self.job;
        job.ensure_current().await?;
        job.github
            .update_check(job.name(), run.id, state)
            .await
            .map(drop)
    }

    async fn create(&self, name: &str, state: CheckState) -> Result<()> {
        let check = NewCheck {
            name: &self.head.check_name(name),
            head: self.head.commit,
            external_id: &self.external_id,
            state,
        };
        let job = self.job;
        job.ensure_current().await?;
        job.github.create_check(job.name(), &check).await.map(drop)
    }
}
