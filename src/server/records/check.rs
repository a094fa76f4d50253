//! Where each check stands, and what was decided. `Evaluate` writes it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{Exemption, PrNumber};
use crate::server::target::{CheckTarget, Head};
use crate::store::Records;

pub const KIND: &str = "check";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckRecord {
    pub head: Head,
    /// When pinset first heard of this commit as the head.
    pub head_since: Timestamp,
    /// `None` while no verdict may count.
    #[serde(rename = "basis")]
    pub decision: Option<Decision>,
    /// Whether a check with no decision is in progress, rather than queued.
    #[serde(default)]
    pub simulating: bool,
    /// The built-in rules' title for a simulation whose scripts are still running.
    #[serde(default)]
    pub provisional: Option<String>,
    /// Changes whenever GitHub must be told something new.
    pub revision: Timestamp,
    /// The decision was right for the inputs as they were at this time.
    #[serde(default)]
    pub confirmed_at: Option<Timestamp>,
    /// How many results in a row were dropped because an input moved meanwhile.
    #[serde(default)]
    pub overtaken: u32,
    /// The repository's own pull requests that the set pins.
    pub pinned: Vec<PrNumber>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    /// The stored run that was made from a snapshot with this fingerprint.
    Run {
        #[serde(rename = "inputs")]
        fingerprint: String,
        id: String,
    },
    Trouble(Trouble),
    /// These edited files wait for a maintainer's approval.
    Unapproved(Vec<String>),
    #[serde(untagged)]
    Exempt(Exemption),
}

/// pinset could not reach a verdict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub error: Error,
    /// Of the snapshot, if its evaluation is what failed.
    #[serde(rename = "inputs")]
    pub fingerprint: Option<String>,
    pub at: Timestamp,
    /// The id of the page that tells of it.
    #[serde(default)]
    pub page: Option<String>,
}

impl Decision {
    pub fn page(&self) -> Option<&String> {
        match self {
            Self::Run { id, .. } => Some(id),
            Self::Trouble(trouble) => trouble.page.as_ref(),
            Self::Unapproved(_) | Self::Exempt(_) => None,
        }
    }

    /// Whether a reader would be told the same by both.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Trouble(one), Self::Trouble(other)) => one.error == other.error,
            _ => self == other,
        }
    }
}

impl CheckRecord {
    pub fn new(head: Head, head_since: Timestamp, now: Timestamp) -> Self {
        Self {
            head,
            head_since,
            decision: None,
            simulating: false,
            provisional: None,
            revision: now,
            confirmed_at: None,
            overtaken: 0,
            pinned: Vec::new(),
        }
    }

    pub async fn load(records: &Records, target: &CheckTarget) -> Result<Option<Self>> {
        Self::with_key(records, &target.key()).await
    }

    pub async fn with_key(records: &Records, key: &str) -> Result<Option<Self>> {
        records.get(KIND, key).await
    }

    pub async fn all(records: &Records) -> Result<Vec<Self>> {
        let all = records.list(KIND).await?;
        Ok(all.into_iter().map(|(_, record)| record).collect())
    }

    pub async fn save(&self, records: &Records) -> Result<()> {
        records.put(KIND, &self.head.of.key(), self).await
    }

    pub async fn delete(&self, records: &Records) -> Result<()> {
        records.delete(KIND, &self.head.of.key()).await
    }

    /// It passed without a look at the set, so only commits can change its verdict.
    pub fn is_exempt(&self) -> bool {
        matches!(self.decision, Some(Decision::Exempt(_)))
    }

    /// Whether the verdict may go on counting while its inputs cannot be read.
    pub fn outlasts_outage(&self, now: Timestamp, max_age: SignedDuration) -> bool {
        match &self.decision {
            None => false,
            Some(Decision::Exempt(_)) => true,
            Some(_) => now.duration_since(self.confirmed_at.unwrap_or(self.head_since)) < max_age,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decisions_keep_their_stored_form() {
        for json in [
            r#""unrelated""#,
            r#""disabled""#,
            r#"{"run":{"inputs":"f","id":"1"}}"#,
        ] {
            let decision: Decision = serde_json::from_str(json).unwrap();
            assert_eq!(serde_json::to_string(&decision).unwrap(), json);
        }
    }
}
