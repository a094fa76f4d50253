//! Whether any machine takes builds, and how far each has got with its own.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::error::Result;
use crate::store::{Records, Scope, Store};

const SEEN: (&str, &str) = ("builder", "seen");
const PROGRESS: &str = "build-step";
pub const NOTED_EVERY: Duration = Duration::from_secs(600);
/// Each line of progress that is shown costs a write to GitHub.
pub const SHOWN_EVERY: Duration = Duration::from_secs(30);
/// A builder that is only being restarted still counts.
const GONE_AFTER: SignedDuration = SignedDuration::from_hours(2);

/// A process that takes builds calls this again and again.
pub async fn note_alive(store: &Store, now: Timestamp) -> Result<()> {
    if last_seen(store)
        .await?
        .is_none_or(|seen| seen + NOTED_EVERY < now)
    {
        store.records(Scope::APP).put(SEEN.0, SEEN.1, &now).await?;
    }
    Ok(())
}

pub async fn any_alive(store: &Store, now: Timestamp) -> Result<bool> {
    Ok(last_seen(store)
        .await?
        .is_some_and(|seen| now.duration_since(seen) < GONE_AFTER))
}

async fn last_seen(store: &Store) -> Result<Option<Timestamp>> {
    store.records(Scope::APP).get(SEEN.0, SEEN.1).await
}

/// The latest line of progress of the build with this key.
pub async fn progress(records: &Records, key: &str) -> Result<Option<String>> {
    records.get(PROGRESS, key).await
}

pub async fn note_progress(records: &Records, key: &str, line: &str) -> Result<()> {
    records.put(PROGRESS, key, &line).await
}
