//! The only writer of the checks and the evidence comment. It compares what is stored with what
//! GitHub shows, and writes the difference. It uses no git, and asks nothing of upstream.

mod publication;

use jiff::SignedDuration;

use crate::builds::digest;
use crate::error::Result;
use crate::github::{CheckOutput, CheckState, Conclusion};
use crate::model::PrNumber;
use crate::report::checks::CheckNote;
use crate::server::bodies;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::publishing::check_runs::CheckRuns;
use crate::server::publishing::late_writes;
use crate::server::records::check::CheckRecord;
use crate::server::records::published::{Evidence, Published};
use crate::server::records::watch::AlertRecord;
use crate::server::stored_run::Outcome;
use crate::server::target::{CheckTarget, Head, REQUIRED, VERIFY, WATCH};
use crate::store::Ending;
use publication::Publication;

const MARKER: &str = "<!-- pinset evidence -->";
/// A head that was left gets a last look after this long, for writes that landed late.
const LEFT_HEAD_GRACE: SignedDuration = SignedDuration::from_mins(15);

pub async fn run(job: &JobContext, target: CheckTarget) -> Result<Ending> {
    let publish = async {
        let published = Published::load(&job.records(), &target).await?;
        Publisher { job, published }.publish().await
    };
    late_writes::guard(job, Task::Publish(target.clone()), publish).await
}

struct Publisher<'a> {
    job: &'a JobContext,
    published: Published,
}

impl Publisher<'_> {
    async fn publish(&mut self) -> Result<()> {
        let (job, target) = (self.job, self.published.target.clone());
        let mut record = CheckRecord::load(&job.records(), &target).await?;
        // The record may change while this waits for the lock.
        while let Some(before) = &record {
            self.lock(&before.head).await?;
            let now = CheckRecord::load(&job.records(), &target).await?;
            if std::mem::replace(&mut record, now) == record {
                break;
            }
        }
        // A failure on the current head must not leave an earlier one running, nor the reverse.
        let shown = match &record {
            Some(record) => self.show(record).await,
            None => Ok(()),
        };
        self.wind_up(record.as_ref().map(|record| &record.head))
            .await?;
        self.published.compared_at = Some(job.now());
        self.save().await?;
        shown
    }

    /// Targets that share a head write the same checks.
    async fn lock(&self, head: &Head) -> Result<()> {
        self.job.lock(&format!("head/{}", head.commit)).await
    }

    async fn save(&self) -> Result<()> {
        self.job.ensure_current().await?;
        self.published.save(&self.job.records()).await
    }

    async fn show(&mut self, record: &CheckRecord) -> Result<()> {
        let (job, head) = (self.job, &record.head);
        let before = self.published.clone();
        self.published.write_on(head);
        if self.published != before {
            self.save().await?;
        }
        let error = match self.show_checks(record).await {
            Ok(comment) => return self.show_comment(head.pr(), comment).await,
            Err(error) => error,
        };
        // A report that GitHub will not take must not leave the check running for ever.
        if record.decision.is_some() && !self.published.shows(record) && job.is_last_try(&error) {
            tracing::warn!(cause = error.cause, hint = error.hint, "cannot publish");
            let runs = CheckRuns::read(job, head).await?;
            return runs
                .conclude(REQUIRED, publication::trouble(&error)?, false)
                .await;
        }
        Err(error)
    }

    /// Gives what the comment should say, once there is a decision.
    async fn show_checks(&mut self, record: &CheckRecord) -> Result<Option<publication::Comment>> {
        let (job, head) = (self.job, &record.head);
        job.ensure_not_crashing()?;
        let outcome = Outcome::of(job, record).await?;
        let runs = CheckRuns::read(job, head).await?;
        let Some(publication) = Publication::of(job, record, &outcome).await? else {
            if record.decision.is_none() {
                let state = if record.simulating {
                    let so_far = record.provisional.as_deref().map(CheckNote::Provisional);
                    CheckState::InProgress(so_far.map(bodies::plain))
                } else {
                    CheckState::Queued
                };
                runs.open(REQUIRED, state).await?;
                self.published.revision = Some(record.revision);
            }
            return Ok(None);
        };

        // First, so that the required check is never green beside builds of an older tree.
        if let (Some((_, so_far)), Some(title)) = (&publication.verify, publication.compiling) {
            let so_far = CheckOutput {
                title,
                ..so_far.clone()
            };
            runs.open(VERIFY, CheckState::InProgress(Some(so_far)))
                .await?;
            (self.published.verify, self.published.failed_build) = (String::new(), None);
        } else if let Some(verify) = publication.verify {
            let said = digest_of(&verify)?;
            let is_new = outcome.evaluated().is_some() && self.published.verify != said;
            self.published.failed_build =
                (verify.0 == Conclusion::Failure).then(|| verify.1.title.clone());
            runs.conclude(VERIFY, verify, is_new).await?;
            self.published.verify = said;
        }
        let is_new = !self.published.shows(record);
        let (conclusion, title) = (publication.required.0, publication.required.1.title.clone());
        let has_moved = self.published.page.is_some() && self.published.page != publication.page;
        runs.conclude(REQUIRED, publication.required, is_new || has_moved)
            .await?;
        self.published.page = publication.page;
        if is_new {
            self.published.revision = Some(record.revision);
            self.save().await?;
            let conclusion = label(conclusion);
            tracing::info!(repo = %job.name(), head = %head.commit, conclusion, title, "concluded");
            let checks = &job.app.metrics.checks;
            checks.get_or_create(&[("conclusion", conclusion)]).inc();
        }
        if head.of == CheckTarget::DefaultBranch {
            self.show_alert(&runs, head).await?;
        }
        Ok(Some(publication.comment))
    }

    async fn show_alert(&mut self, runs: &CheckRuns<'_>, head: &Head) -> Result<()> {
        let alert = AlertRecord::load(&self.job.records()).await?;
        let check = alert.and_then(|alert| alert.check);
        if let Some(check) = check.filter(|check| check.commit == head.commit) {
            let watch = publication::watch(check);
            let said = digest_of(&watch)?;
            runs.conclude(WATCH, watch, self.published.watch != said)
                .await?;
            self.published.watch = said;
        }
        Ok(())
    }

    async fn show_comment(
        &mut self,
        pr: Option<PrNumber>,
        comment: Option<publication::Comment>,
    ) -> Result<()> {
        let (Some(pr), Some(comment)) = (pr, comment) else {
            return Ok(());
        };
        let (github, name) = (&self.job.github, self.job.name());
        // Only evidence is worth a new comment, but one that is there must not go on misleading.
        if !comment.is_evidence && github.own_comment(name, pr, MARKER).await?.is_none() {
            return Ok(());
        }
        let kept = self.published.comment.take();
        let kept = kept.filter(|kept| kept.digest == comment.evidence.digest);
        let Evidence { markdown, .. } = self
            .published
            .comment
            .insert(kept.unwrap_or(comment.evidence));
        self.job.ensure_current().await?;
        github
            .put_comment(name, pr, MARKER, markdown)
            .await
            .map(drop)
    }

    /// Cancels what still runs on the heads that the target no longer has.
    async fn wind_up(&mut self, current: Option<&Head>) -> Result<()> {
        let (job, now) = (self.job, self.job.now());
        let in_doubt = late_writes::are_possible(job).await?;
        let mut kept = Vec::new();
        for mut written in self.published.heads.clone() {
            let is_current = current.is_some_and(|head| head.shares_check_with(&written.head));
            let is_last_look = written
                .left_at
                .is_some_and(|at| now.duration_since(at) > LEFT_HEAD_GRACE);
            if !is_current && (written.left_at.is_none() || in_doubt || is_last_look) {
                self.cancel(&written.head).await?;
                // A closed pull request's comment is not written again, which would remove copies.
                if let (None, Some(pr)) = (current, written.head.pr()) {
                    job.github.only_own_comment(job.name(), pr, MARKER).await?;
                }
                written.left_at.get_or_insert(now);
            }
            if !is_last_look {
                kept.push(written);
            }
        }
        self.published.heads = kept;
        Ok(())
    }

    async fn cancel(&self, head: &Head) -> Result<()> {
        self.lock(head).await?;
        let runs = CheckRuns::read(self.job, head).await?;
        runs.cancel(REQUIRED, bodies::plain(CheckNote::Superseded))
            .await?;
        runs.cancel(VERIFY, bodies::plain(CheckNote::Superseded))
            .await?;
        // The run that counts on that commit may now be this target's, and not theirs.
        let others = CheckRecord::all(&self.job.records()).await?.into_iter();
        let sharing =
            others.filter(|other| other.head.of != head.of && other.head.shares_check_with(head));
        let tasks: Vec<_> = sharing.map(|other| Task::Publish(other.head.of)).collect();
        self.job.queue(tasks).await
    }
}

fn digest_of((_, output): &(Conclusion, CheckOutput)) -> Result<String> {
    digest(&(&output.title, &output.summary))
}

fn label(conclusion: Conclusion) -> &'static str {
    match conclusion {
        Conclusion::Success => "success",
        Conclusion::Neutral => "neutral",
        Conclusion::TimedOut => "timed_out",
        Conclusion::ActionRequired => "action_required",
        _ => "failure",
    }
}
