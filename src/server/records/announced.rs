//! What webhooks last said of each pull request, merge group and branch. `Announce` writes it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::server::target::{Announcement, CheckTarget};
use crate::store::Records;

const KIND: &str = "announced";
/// The API has caught up with a webhook long before this.
const MAX_AGE: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Announced {
    pub what: Announcement,
    pub at: Timestamp,
}

impl Announced {
    pub async fn recent(records: &Records, key: &str, now: Timestamp) -> Result<Option<Self>> {
        let announced = records.get::<Self>(KIND, key).await?;
        Ok(announced.filter(|announced| now.duration_since(announced.at) < MAX_AGE))
    }

    pub async fn save(&self, records: &Records) -> Result<()> {
        // The default branch's check must find this even when the API cannot name that branch.
        if matches!(
            self.what,
            Announcement::Branch {
                is_default: true,
                ..
            }
        ) {
            records
                .put(KIND, &CheckTarget::DefaultBranch.key(), self)
                .await?;
        }
        records.put(KIND, &self.what.key(), self).await
    }
}
