//! What is known of the nightly, beyond the default branch's latest run. `Forecast` writes it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::decide::{Breaks, Night, PinAge, Score};
use crate::error::Result;
use crate::model::Nightly;
use crate::store::{Records, Scope, Store};

const KIND: &str = "watch";
const KEY: &str = "nightly";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NightlyRecord {
    /// The latest run of the default branch that this has taken in.
    pub run: String,
    pub nightly: Nightly,
    pub ages: Vec<PinAge>,
    pub breaks: Breaks,
    /// The time of the last run whose breaks are counted.
    pub counted_until: Timestamp,
    /// `None` while no score is kept.
    pub scoring: Option<Scoring>,
    /// Oldest first. The last one has not started, unless pinset has been away.
    pub nights: Vec<Night>,
}

/// From the last configuration that could be read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scoring {
    pub tag_pattern: String,
    pub release_within_seconds: u32,
}

impl Scoring {
    pub fn deadline(&self, started: Timestamp) -> Timestamp {
        started + SignedDuration::from_secs(self.release_within_seconds.into())
    }
}

impl NightlyRecord {
    pub async fn load(records: &Records) -> Result<Option<Self>> {
        records.get(KIND, KEY).await
    }

    /// Repositories that have one.
    pub async fn scopes(store: &Store, limit: u32) -> Result<Vec<Scope>> {
        store.scopes_with(KIND, KEY, limit).await
    }

    pub async fn save(&self, records: &Records) -> Result<()> {
        records.put(KIND, KEY, self).await
    }

    pub async fn delete(records: &Records) -> Result<()> {
        records.delete(KIND, KEY).await
    }

    /// The latest night that has a score, if that calls for an alert.
    pub fn bad_night(&self) -> Option<(Timestamp, &Score)> {
        self.scoring.as_ref()?;
        let mut nights = self.nights.iter().rev();
        let latest = nights.find_map(|night| Some((night.start, night.score.as_ref()?)));
        latest.filter(|(_, score)| score.outcome.needs_attention())
    }
}
