//! What was last written to GitHub for each check. `Publish` writes it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::check::CheckRecord;
use crate::error::Result;
use crate::server::target::{CheckTarget, Head};
use crate::store::Records;

const KIND: &str = "published";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Published {
    pub target: CheckTarget,
    /// A head is saved here before a check run is made on it, so that none is left behind unknown.
    pub heads: Vec<WrittenHead>,
    /// The revision of the check record that the required check shows.
    pub revision: Option<Timestamp>,
    /// Digests of what `pinset verify` and `pinset watch` last said.
    pub verify: String,
    pub watch: String,
    /// The title of `pinset verify`, while that check fails.
    #[serde(default)]
    pub failed_build: Option<String>,
    /// The link to the repository's page that the required check holds.
    #[serde(default)]
    pub page: Option<String>,
    pub comment: Option<Evidence>,
    /// When GitHub was last compared with the check record.
    pub compared_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WrittenHead {
    pub head: Head,
    /// When its unfinished runs were cancelled, because the target had moved on.
    pub left_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Stays the same when only the time taken and the link to the run's page differ.
    pub digest: String,
    pub markdown: String,
}

impl Published {
    /// An empty one if nothing was written yet.
    pub async fn load(records: &Records, target: &CheckTarget) -> Result<Self> {
        let stored = records.get(KIND, &target.key()).await?;
        Ok(stored.unwrap_or_else(|| Self {
            target: target.clone(),
            heads: Vec::new(),
            revision: None,
            verify: String::new(),
            watch: String::new(),
            failed_build: None,
            page: None,
            comment: None,
            compared_at: None,
        }))
    }

    pub async fn all(records: &Records) -> Result<Vec<Self>> {
        let all = records.list(KIND).await?;
        Ok(all.into_iter().map(|(_, record)| record).collect())
    }

    /// One with no head left to look after is deleted.
    pub async fn save(&self, records: &Records) -> Result<()> {
        if self.heads.is_empty() {
            records.delete(KIND, &self.target.key()).await
        } else {
            records.put(KIND, &self.target.key(), self).await
        }
    }

    pub fn write_on(&mut self, head: &Head) {
        self.heads
            .retain(|written| !written.head.shares_check_with(head));
        self.heads.push(WrittenHead {
            head: head.clone(),
            left_at: None,
        });
    }

    pub fn shows(&self, check: &CheckRecord) -> bool {
        self.revision == Some(check.revision)
    }
}
