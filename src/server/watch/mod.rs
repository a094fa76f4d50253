//! Keeping the default branch's set healthy between pull requests.
//!
//! The timer checks the default branch, with conditional requests; this acts on what it found.

mod alert;
mod concerns;
mod repin;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

pub use repin::Job;

use super::check::{Head, Seen};
use super::command::Asked;
use super::job::Task;
use super::work::{Repo, Work};
use crate::collect::{Snapshot, Source};
use crate::error::{ErrorKind, Result};
use crate::report::Report;
use crate::upkeep::{self, Archived};
use alert::Alerts;
use concerns::Alert;
use repin::LastRepin;

/// The kind of this module's records.
const WATCH: &str = "watch";

/// A refused push may have been mended by a change that pinset cannot see, such as a permission.
const TRY_AGAIN_AFTER: TimeDelta = TimeDelta::hours(1);

/// When a chore was last done, and for what inputs.
#[derive(Debug, Serialize, Deserialize)]
struct Done {
    #[serde(rename = "inputs")]
    snapshot: String,
    at: DateTime<Utc>,
}

impl Done {
    fn now(snapshot: &Snapshot) -> Result<Self> {
        Ok(Self {
            snapshot: snapshot.fingerprint()?,
            at: Utc::now(),
        })
    }

    fn stands_for(&self, now: &Self) -> bool {
        self.snapshot == now.snapshot && now.at - self.at < TRY_AGAIN_AFTER
    }
}

pub async fn after_branch(work: &Work, repo: &Repo, head: &Head, seen: &Seen<'_>) -> Result<()> {
    let mut alerts = Alerts::load(work, repo, head).await?;
    let alert = match seen {
        Seen::Unrelated | Seen::Disabled => {
            alerts.set_watched(true);
            return alerts.clear("The set is no longer watched.").await;
        }
        Seen::Broken(report) => Some(Alert::of_unreadable(report)?),
        Seen::Trouble(error) if error.kind == ErrorKind::Input => Some(Alert::of_error(error)?),
        // It says nothing about the set, and the check on the branch's head reports it.
        Seen::Trouble(_) => return Ok(()),
        Seen::Checked {
            source,
            snapshot,
            report,
        } => {
            alerts.set_watched(snapshot.config.watch.enabled);
            look_after(work, source, snapshot, report).await?
        }
    };
    match alert {
        _ if !alerts.is_watched() => alerts.clear("The set is no longer watched.").await,
        Some(alert) => alerts.raise(alert).await,
        None => alerts.clear("The set passes again.").await,
    }
}

pub async fn repin_command(work: &Work, _: &Repo, asked: &Asked) -> Result<()> {
    work.request(Task::Watch(Job::Repin(Some(asked.clone()))))
        .await
}

/// Does the chores that are switched on, and says what needs a person.
async fn look_after(
    work: &Work,
    source: &Source,
    snapshot: &Snapshot,
    report: &Report,
) -> Result<Option<Alert>> {
    let config = &snapshot.config;
    let now = Done::now(snapshot)?;
    let last_repin = LastRepin::load(work).await?;
    let is_fresh = (last_repin.as_ref()).is_some_and(|last| last.done.stands_for(&now));
    if config.watch.enabled && config.repin.auto && !is_fresh {
        work.request(Task::Watch(Job::Repin(None))).await?;
    }
    let mirrored = match config.mirror.enabled {
        true => mirror(work, source, snapshot, now).await?,
        false => Archived::default(),
    };
    let last_repin = last_repin.filter(|last| last.is_about(snapshot));
    Alert::of_report(snapshot, report, &mirrored, last_repin.as_ref())
}

async fn mirror(work: &Work, source: &Source, snapshot: &Snapshot, now: Done) -> Result<Archived> {
    let last: Option<(Done, Archived)> = work.records().get(WATCH, "mirror").await?;
    let known = match last {
        Some((done, mirrored)) if done.stands_for(&now) => return Ok(mirrored),
        last => last.map(|(_, mirrored)| mirrored),
    };
    match upkeep::archive(source, snapshot).await {
        Ok(mirrored) => {
            let record = (now, &mirrored);
            work.records().put(WATCH, "mirror", &record).await?;
            Ok(mirrored)
        }
        // The alert must not wait for this, and the next poll tries again.
        Err(error) => {
            tracing::warn!(cause = error.cause, hint = error.hint, "cannot mirror");
            Ok(known.unwrap_or_default())
        }
    }
}
