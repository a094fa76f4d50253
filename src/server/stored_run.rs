//! A check's result as other jobs read it: the report, and the snapshot that it was made from.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::job::{SIM, Task};
use super::job_context::JobContext;
use super::records::check::{CheckRecord, Decision};
use super::target::{CheckTarget, Head};
use crate::collect::Snapshot;
use crate::error::{Error, Result};
use crate::github::redact;
use crate::model::Exemption;
use crate::report::{Report, ReportMeta};
use crate::store::{Records, Run, Store};

/// The kind of the records that hold snapshots, each under its run's id.
const SNAPSHOTS: &str = "snapshot";
/// How long a job waits for an evaluation that it has asked for.
const PATIENCE: Duration = Duration::from_secs(20);

/// It never changes.
pub struct StoredRun {
    pub id: String,
    pub fingerprint: String,
    pub report: Report,
    /// `None` if the set could not be read.
    pub snapshot: Option<Snapshot>,
}

/// In a run's place, for a check that ended without a report.
#[derive(Serialize, Deserialize)]
pub struct TroubleRun {
    pub about: ReportMeta,
    pub error: Error,
}

impl TroubleRun {
    /// Before the target's key, in the subject that it is stored under.
    const PREFIX: &str = "trouble/";

    /// Stores it, and gives its id.
    pub async fn add(job: &JobContext, head: &Head, error: &Error) -> Result<String> {
        let run = Self {
            about: head.set_location(job.name()).about(),
            error: Error::new(error.kind, redact(&error.cause), redact(&error.hint)),
        };
        let subject = format!("{}{}", Self::PREFIX, head.of.key());
        job.app.store.add_run(job.scope, &subject, &run).await
    }

    /// Its subject is the target's key, as a report's is.
    pub async fn load(store: &Store, id: &str) -> Result<Option<Run<Self>>> {
        let run = store.run_of(Self::PREFIX, id).await?;
        Ok(run.map(|run| Run {
            subject: run.subject.replacen(Self::PREFIX, "", 1),
            ..run
        }))
    }
}

/// Where a check stands.
pub enum Outcome {
    /// An evaluation is queued or running.
    Pending,
    Exempt(Exemption),
    Run(Box<StoredRun>),
    Trouble(Error),
    /// These edited files wait for a maintainer's approval.
    Unapproved(Vec<String>),
}

impl StoredRun {
    /// Stores a run, and gives its id.
    pub async fn add(
        job: &JobContext,
        target: &CheckTarget,
        report: &Report,
        snapshot: Option<&Snapshot>,
    ) -> Result<String> {
        let id = job
            .app
            .store
            .add_run(job.scope, &target.key(), report)
            .await?;
        if let Some(snapshot) = snapshot {
            job.records().put_bulky(SNAPSHOTS, &id, snapshot).await?;
        }
        Ok(id)
    }

    /// `None` unless both the run and its snapshot are kept.
    pub async fn load(job: &JobContext, id: &str, fingerprint: &str) -> Result<Option<Self>> {
        let Some(run) = job.app.store.run::<Report>(id).await? else {
            return Ok(None);
        };
        let snapshot = snapshot_of(&job.records(), id).await?;
        let is_whole = snapshot.is_some() || run.report.problem.is_some();
        Ok(is_whole.then(|| Self {
            id: run.id,
            fingerprint: fingerprint.into(),
            report: run.report,
            snapshot,
        }))
    }
}

pub async fn snapshot_of(records: &Records, run: &str) -> Result<Option<Snapshot>> {
    records.get(SNAPSHOTS, run).await
}

impl Outcome {
    /// If the record names a run that is no longer kept, this queues an evaluation.
    pub async fn of(job: &JobContext, record: &CheckRecord) -> Result<Self> {
        Ok(match &record.decision {
            None => Self::Pending,
            Some(Decision::Exempt(why)) => Self::Exempt(*why),
            Some(Decision::Trouble(trouble)) => Self::Trouble(trouble.error.clone()),
            Some(Decision::Unapproved(edited)) => Self::Unapproved(edited.clone()),
            Some(Decision::Run { fingerprint, id }) => {
                match StoredRun::load(job, id, fingerprint).await? {
                    Some(run) => Self::Run(Box::new(run)),
                    None => {
                        job.queue([Task::Evaluate(record.head.of.clone())]).await?;
                        Self::Pending
                    }
                }
            }
        })
    }

    /// `None` if the target is closed, or was never evaluated.
    pub async fn latest(job: &JobContext, target: &CheckTarget) -> Result<Option<(Head, Self)>> {
        let Some(record) = CheckRecord::load(&job.records(), target).await? else {
            return Ok(None);
        };
        let outcome = Self::of(job, &record).await?;
        Ok(Some((record.head, outcome)))
    }

    /// The outcome for inputs that were read at or after `since`, for a job that will act on it.
    /// If there is none, this queues an evaluation and waits a while; `Pending` means that the job
    /// should come back on the quick queue.
    pub async fn confirmed(
        job: &JobContext,
        target: &CheckTarget,
        since: Timestamp,
    ) -> Result<Self> {
        let records = &job.records();
        let is_confirmed =
            |record: &CheckRecord| record.decision.is_some() && record.confirmed_at >= Some(since);
        let is_ready = || async {
            Ok(CheckRecord::load(records, target)
                .await?
                .is_some_and(|record| is_confirmed(&record)))
        };
        if !is_ready().await? {
            job.expire_view().await?;
            job.queue([Task::Evaluate(target.clone())]).await?;
            // The evaluation may need the very permit that this job holds.
            if job.lease().queue == SIM {
                return Ok(Self::Pending);
            }
            job.wait_until(PATIENCE, is_ready).await?;
        }
        match CheckRecord::load(records, target).await? {
            Some(record) if record.decision.is_none() || is_confirmed(&record) => {
                Self::of(job, &record).await
            }
            _ => Err(Error::trouble(
                "the set's inputs cannot be read just now",
                "try again later; pinset's log has the cause",
            )),
        }
    }

    /// The run and its snapshot, if the set could be read.
    pub fn evaluated(&self) -> Option<(&StoredRun, &Snapshot)> {
        match self {
            Self::Run(run) => Some((run, run.snapshot.as_ref()?)),
            _ => None,
        }
    }
}
