//! When a repository was last polled. `Reconcile` writes it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::RepoName;
use crate::store::Records;

const KIND: &str = "cursor";
const KEY: &str = "repository";

#[derive(Debug, Serialize, Deserialize)]
pub struct Polled {
    pub name: RepoName,
    pub at: DateTime<Utc>,
    /// The repository's last push, as GitHub gave it before the poll.
    pub pushed_at: Option<DateTime<Utc>>,
}

impl Polled {
    pub async fn load(records: &Records) -> Result<Option<Self>> {
        records.get(KIND, KEY).await
    }

    pub async fn save(&self, records: &Records) -> Result<()> {
        records.put(KIND, KEY, self).await
    }
}
