//! What pinset remembers of a subject between jobs. Only the subject's own job writes it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::subject::{Head, Subject};
use crate::error::{Error, Result};
use crate::model::PrNumber;
use crate::server::work::Work;

const KIND: &str = "check";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub subject: Subject,
    /// Saved before a check run is made on it, so that no run is ever left behind unknown.
    pub head: Head,
    /// When pinset first saw this commit as the head.
    pub head_since: DateTime<Utc>,
    /// What the concluded check rests on. None while there may be an unfinished run.
    pub basis: Option<Basis>,
    /// A digest of what the evidence comment says, if there is one; empty if unknown.
    pub comment: Option<String>,
    /// The repository's own pull requests that the set pins.
    pub pinned: Vec<PrNumber>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    Unrelated,
    Disabled,
    /// The stored run that was made from inputs with this fingerprint.
    Run {
        #[serde(rename = "inputs")]
        snapshot: String,
        id: String,
    },
    Trouble(Trouble),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    pub error: Error,
    /// The fingerprint of the inputs, if they could be gathered.
    #[serde(rename = "inputs")]
    pub snapshot: Option<String>,
    pub at: DateTime<Utc>,
}

impl Trouble {
    pub fn new(error: Error, snapshot: Option<String>) -> Self {
        tracing::warn!(cause = error.cause, hint = error.hint, "cannot tell");
        let at = Utc::now();
        Self {
            error,
            snapshot,
            at,
        }
    }
}

impl State {
    pub async fn load(work: &Work, subject: &Subject) -> Result<Option<Self>> {
        work.records().get(KIND, &subject.key()).await
    }

    pub async fn all(work: &Work) -> Result<Vec<Self>> {
        let records = work.records().list(KIND).await?;
        Ok(records.into_iter().map(|(_, state)| state).collect())
    }

    pub async fn save(&self, work: &Work) -> Result<()> {
        work.records().put(KIND, &self.subject.key(), self).await
    }

    pub async fn delete(&self, work: &Work) -> Result<()> {
        work.records().delete(KIND, &self.subject.key()).await
    }

    /// It passed without a look at the set, so only its own commits can change its verdict.
    pub fn is_untouched(&self) -> bool {
        matches!(self.basis, Some(Basis::Unrelated | Basis::Disabled))
    }
}
