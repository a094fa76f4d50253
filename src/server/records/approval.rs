//! The head of a pull request whose scripts a maintainer has let run. `Command` writes it.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::model::{CommitId, PrNumber};
use crate::store::Records;

const KIND: &str = "approval";

#[derive(Debug, Serialize, Deserialize)]
pub struct Approval {
    pub head: CommitId,
}

impl Approval {
    pub async fn load(records: &Records, pr: PrNumber) -> Result<Option<Self>> {
        records.get(KIND, &pr.to_string()).await
    }

    pub async fn save(&self, records: &Records, pr: PrNumber) -> Result<()> {
        records.put(KIND, &pr.to_string(), self).await
    }
}
