//! The proposals that were shown, which `Offer` writes.

use serde::{Deserialize, Serialize};

use crate::decide::{Offer, Offers};
use crate::error::Result;
use crate::model::CommitId;
use crate::report::Part;
use crate::server::bodies::ROOM;
use crate::server::target::CommandTarget;
use crate::store::Records;

const BY_TARGET: &str = "offers";
const BY_ID: &str = "offer";

/// The complete proposals for a target's stored run.
#[derive(Serialize, Deserialize)]
pub struct OffersRecord {
    pub fingerprint: String,
    /// `None` if they could not be worked out.
    pub offers: Option<Offers>,
}

impl OffersRecord {
    /// `None` unless they were made for the snapshot with this fingerprint.
    pub async fn load(
        records: &Records,
        target: CommandTarget,
        fingerprint: &str,
    ) -> Result<Option<Self>> {
        let record = records.get::<Self>(BY_TARGET, &target.to_string()).await?;
        Ok(record.filter(|record| record.fingerprint == fingerprint))
    }

    pub async fn save(&self, records: &Records, target: CommandTarget) -> Result<()> {
        records
            .put_bulky(BY_TARGET, &target.to_string(), self)
            .await
    }

    /// Has them made again, though the snapshot is the same.
    pub async fn forget(records: &Records, target: CommandTarget) -> Result<()> {
        records.delete(BY_TARGET, &target.to_string()).await
    }

    /// What a comment or an alert shows of them, with room left for its report.
    pub fn parts(&self) -> Result<Vec<Part>> {
        self.offers
            .as_ref()
            .map_or(Ok(Vec::new()), |offers| offers.parts(ROOM / 2))
    }
}

/// Keeps each complete one under its id, so that it can be accepted later.
pub async fn remember(records: &Records, offers: &Offers) -> Result<()> {
    for (offer, _) in &offers.offers {
        // The rolling pull request's set comes to the same proposal from the repin that waits in it.
        // The default branch's version holds for both sets, so it stays.
        let serves_more =
            |known: Offer| known.pin.commit != offer.start && offer.pin.commit == offer.start;
        if let Some(id) = offer.complete()
            && !find(records, id).await?.is_some_and(serves_more)
        {
            records.put_bulky(BY_ID, &id.to_string(), offer).await?;
        }
    }
    Ok(())
}

pub async fn find(records: &Records, id: CommitId) -> Result<Option<Offer>> {
    records.get(BY_ID, &id.to_string()).await
}
