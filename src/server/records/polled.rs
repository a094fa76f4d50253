//! When a repository was last polled. `Reconcile` writes it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::RepoName;
use crate::store::Records;

const KIND: &str = "cursor";
const KEY: &str = "repository";

#[derive(Debug, Serialize, Deserialize)]
pub struct Polled {
    pub name: RepoName,
    pub at: Timestamp,
    /// The repository's last push, as GitHub gave it before the poll.
    pub pushed_at: Option<Timestamp>,
}

impl Polled {
    pub async fn load(records: &Records) -> Result<Option<Self>> {
        records.get(KIND, KEY).await
    }

    pub async fn save(&self, records: &Records) -> Result<()> {
        records.put(KIND, KEY, self).await
    }
}
