//! The upkeep of the default branch's set. `Alert`, `Archive` and `Repin` each write their own.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::offers::OffersRecord;
use crate::collect::Snapshot;
use crate::decide::{Archived, ChangedPin, RepinPlan, RollingPull};
use crate::error::Result;
use crate::model::CommitId;
use crate::report::{MendingProgress, Part};
use crate::store::Records;

const KIND: &str = "watch";
/// A refused push may have been mended by a change that pinset cannot see, such as a permission.
const TRY_AGAIN_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// When a chore was last done, and for which snapshot.
#[derive(Debug, Serialize, Deserialize)]
pub struct Done {
    #[serde(rename = "inputs")]
    pub fingerprint: String,
    pub at: Timestamp,
}

impl Done {
    pub fn stands_for(&self, now: &Self) -> bool {
        self.fingerprint == now.fingerprint && now.at.duration_since(self.at) < TRY_AGAIN_AFTER
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AlertRecord {
    /// The last readable configuration turned the watch off.
    pub unwatched: bool,
    /// `None` while all is well.
    pub raised: Option<Raised>,
    /// What `pinset watch` should say, in a repository that can have no issue.
    #[serde(default)]
    pub check: Option<WatchCheck>,
    /// The address of the latest issue.
    #[serde(default)]
    pub url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Raised {
    pub digest: String,
    /// The faults that people have been told of.
    pub told: BTreeSet<String>,
    /// The commit whose check holds the alert, if no issue does.
    pub check_on: Option<CommitId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WatchCheck {
    pub commit: CommitId,
    pub passes: bool,
    pub title: String,
    pub summary: String,
}

impl AlertRecord {
    pub async fn load(records: &Records) -> Result<Option<Self>> {
        records.get(KIND, "alert").await
    }

    pub async fn save(&self, records: &Records) -> Result<()> {
        records.put(KIND, "alert", self).await
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LastArchive(pub Done, pub Archived);

impl LastArchive {
    pub async fn load(records: &Records) -> Result<Option<Self>> {
        records.get(KIND, "mirror").await
    }

    pub async fn save(&self, records: &Records) -> Result<()> {
        records.put(KIND, "mirror", self).await
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LastRepin {
    pub done: Done,
    #[serde(rename = "proposal")]
    pub pull: RollingPull,
    /// `None` if it could not be worked out.
    pub plan: Option<RepinPlan>,
    /// The default branch's head at the time.
    pub head: Option<CommitId>,
    /// The changes of the latest pull request that pinset has not withdrawn.
    pub proposed: Vec<ChangedPin>,
}

impl LastRepin {
    pub async fn load(records: &Records) -> Result<Option<Self>> {
        records.get(KIND, "repin").await
    }

    pub async fn save(&self, records: &Records) -> Result<()> {
        records.put(KIND, "repin", self).await
    }

    pub fn is_about(&self, snapshot: &Snapshot) -> bool {
        let aged = snapshot.aged.as_ref().map(|base| &base.tag);
        // An automatic repin is about to follow a new tag; until then the last one is the best known.
        let is_current = |plan: &RepinPlan| snapshot.config.repin.auto || Some(&plan.onto) == aged;
        self.head == snapshot.meta.head && self.plan.as_ref().is_none_or(is_current)
    }

    pub fn progress<'a>(
        last: Option<&'a Self>,
        offers: Option<&'a OffersRecord>,
    ) -> MendingProgress<'a> {
        MendingProgress {
            offers: offers.and_then(|record| record.offers.as_ref()),
            pull: last.map(|last| &last.pull),
            plan: last.and_then(|last| last.plan.as_ref()),
        }
    }

    pub fn found_nothing(&self) -> bool {
        Self::progress(Some(self), None).found_nothing()
    }

    pub fn parts(&self) -> Vec<Part> {
        Self::progress(Some(self), None).repin_parts()
    }
}
