//! The changes that an evaluation makes to its check record. Each one that GitHub must show
//! queues `Publish`.

use std::time::Duration;

use jiff::Timestamp;

use crate::error::Result;
use crate::model::PrNumber;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::locate::announced_change;
use crate::server::records::check::{CheckRecord, Decision};
use crate::server::records::published::Published;
use crate::server::target::{CheckTarget, Head};
use crate::store::Request;

/// How long an evaluation waits for GitHub to show what it stored.
const PUBLISHING_PATIENCE: Duration = Duration::from_secs(10);

pub struct RecordWriter<'a> {
    job: &'a JobContext,
    target: CheckTarget,
    /// As it was last saved.
    record: Option<CheckRecord>,
    /// Where this try found the target.
    located: Option<Head>,
    has_queued_publish: bool,
}

impl<'a> RecordWriter<'a> {
    pub async fn open(job: &'a JobContext, target: CheckTarget) -> Result<Self> {
        let writer = Self {
            job,
            record: CheckRecord::load(&job.records(), &target).await?,
            target,
            located: None,
            has_queued_publish: false,
        };
        // Otherwise a job that fails again and again could erase each report of that unseen.
        if matches!(writer.decision(), Some(Decision::Trouble(_))) {
            writer.wait_until_shown().await?;
        }
        Ok(writer)
    }

    pub fn target(&self) -> &CheckTarget {
        &self.target
    }

    pub fn record(&self) -> Option<&CheckRecord> {
        self.record.as_ref()
    }

    pub fn head(&self) -> Option<&Head> {
        self.record().map(|record| &record.head)
    }

    pub fn located(&self) -> Option<&Head> {
        self.located.as_ref()
    }

    pub fn decision(&self) -> Option<&Decision> {
        self.record()?.decision.as_ref()
    }

    pub fn is_news(&self, decision: &Decision) -> bool {
        self.job.lease().forced
            || !self
                .decision()
                .is_some_and(|earlier| earlier.says_the_same_as(decision))
    }

    /// Notes where the target was found.
    pub async fn follow(&mut self, head: &Head) -> Result<()> {
        self.located = Some(head.clone());
        self.move_to(head).await
    }

    /// Stops the verdict from counting, if it is known to be outdated at `head` without collecting.
    pub async fn presume(&mut self, head: Option<&Head>) -> Result<()> {
        let Some(head) = head else {
            return Ok(());
        };
        self.move_to(head).await?;
        let is_outdated = self.record().is_some_and(|record| {
            let target_moved = record.head.target != head.target && !record.is_exempt();
            record.decision.is_none() || self.job.lease().forced || target_moved
        });
        if is_outdated {
            self.withdraw(false).await
        } else {
            Ok(())
        }
    }

    /// Shows the check as queued or in progress.
    pub async fn withdraw(&mut self, simulating: bool) -> Result<()> {
        let now = self.job.now();
        self.change(|record| {
            if record.decision.is_some() || (simulating && !record.simulating) {
                (record.decision, record.simulating) = (None, simulating);
                (record.revision, record.provisional) = (now, None);
            }
        })
        .await?;
        self.publish().await
    }

    pub async fn show_provisional(&mut self, title: String) -> Result<()> {
        self.change(|record| record.provisional = Some(title))
            .await?;
        self.publish().await
    }

    /// `pinned` is `None` to leave the pinned pull requests as they were.
    pub async fn decide(
        &mut self,
        head: &Head,
        decision: Decision,
        pinned: Option<Vec<PrNumber>>,
        as_of: Timestamp,
    ) -> Result<()> {
        let (is_news, now) = (self.is_news(&decision), self.job.now());
        self.change(|record| {
            if is_news {
                record.revision = now;
            }
            match (pinned, &decision) {
                (Some(pinned), _) => record.pinned = pinned,
                (None, Decision::Exempt(_)) => record.pinned.clear(),
                (None, _) => {}
            }
            record.head = head.clone();
            record.decision = Some(decision);
            record.confirmed_at = Some(as_of);
            (record.simulating, record.overtaken) = (false, 0);
        })
        .await?;
        if is_news {
            self.publish().await
        } else {
            Ok(())
        }
    }

    /// Gives the new count.
    pub async fn count_overtaken(&mut self) -> Result<u32> {
        self.change(|record| record.overtaken += 1).await?;
        Ok(self.record().map_or(0, |record| record.overtaken))
    }

    /// The target is closed, dequeued or deleted.
    pub async fn close(&mut self) -> Result<()> {
        if let Some(record) = self.record.clone() {
            self.wake_sets_that_pin_it().await?;
            self.job.ensure_current().await?;
            record.delete(&self.job.records()).await?;
            self.record = None;
            self.publish().await?;
        }
        Ok(())
    }

    /// Makes up for a try that ended between a change and its `Publish`. When someone is waiting,
    /// GitHub is compared with the record even if nothing has changed.
    pub async fn ensure_published(&mut self) -> Result<()> {
        let is_due =
            !self.has_queued_publish && (!self.job.lease().background || !self.is_shown().await?);
        if is_due { self.publish().await } else { Ok(()) }
    }

    pub async fn wait_until_shown(&self) -> Result<()> {
        let is_shown = || self.is_shown();
        self.job
            .wait_until(PUBLISHING_PATIENCE, is_shown)
            .await
            .map(drop)
    }

    async fn is_shown(&self) -> Result<bool> {
        let published = Published::load(&self.job.records(), &self.target).await?;
        Ok(match self.record() {
            Some(record) => published.shows(record),
            None => published.heads.iter().all(|head| head.left_at.is_some()),
        })
    }

    /// A new head starts with no decision. It is not published yet, since a quick decision needs
    /// no "queued" before it.
    async fn move_to(&mut self, head: &Head) -> Result<()> {
        match self.head() {
            Some(known) if known.shares_check_with(head) => return Ok(()),
            Some(_) => self.wake_sets_that_pin_it().await?,
            None => {}
        }
        let now = self.job.now();
        let announced = announced_change(self.job, &self.target).await?;
        let announced = announced.filter(|change| change.head.commit == head.commit);
        let since = announced.map_or(now, |announced| announced.at);
        self.save(CheckRecord::new(head.clone(), since, now)).await
    }

    async fn wake_sets_that_pin_it(&self) -> Result<()> {
        let CheckTarget::Pull(number) = self.target else {
            return Ok(());
        };
        let mut requests = Vec::new();
        for other in CheckRecord::all(&self.job.records()).await? {
            if other.pinned.contains(&number) && other.head.of != self.target {
                // Forced, because an input is known to have changed: its verdict must not outlast
                // an outage.
                requests.push(Request {
                    forced: true,
                    ..self.job.follow_up(Task::Evaluate(other.head.of))?
                });
            }
        }
        self.job.app.store.request(requests).await
    }

    async fn change(&mut self, change: impl FnOnce(&mut CheckRecord)) -> Result<()> {
        let Some(mut record) = self.record.clone() else {
            return Ok(());
        };
        change(&mut record);
        if Some(&record) == self.record() {
            Ok(())
        } else {
            self.save(record).await
        }
    }

    async fn save(&mut self, record: CheckRecord) -> Result<()> {
        let _guard = self.job.publishing().await?;
        record.save(&self.job.records()).await?;
        self.record = Some(record);
        Ok(())
    }

    async fn publish(&mut self) -> Result<()> {
        self.has_queued_publish = true;
        self.job.queue([Task::Publish(self.target.clone())]).await
    }
}
