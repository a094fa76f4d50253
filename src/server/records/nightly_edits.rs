//! Which edits people have been shown, of the nightly's files that pinset only models.
//! `Evaluate` writes it.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::builds::digest;
use crate::engine::ModelledEdit;
use crate::error::Result;
use crate::model::CommitId;
use crate::store::Records;

const KIND: &str = "nightly-edits";
const BRANCH: &str = "branch";

/// No later change mends such an edit, so its alert ends by the clock. This spans a weekend.
const REPORTED_FOR: SignedDuration = SignedDuration::from_hours(24 * 3);

/// Notes that a pull request's report shows these.
pub async fn note_shown(records: &Records, edits: &[ModelledEdit]) -> Result<()> {
    for edit in edits {
        records.put(KIND, &digest(edit)?, &true).await?;
    }
    Ok(())
}

/// The edits on the default branch that no pull request showed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DirectEdits {
    /// The last commit with nothing left to report.
    pub since: Option<CommitId>,
    edits: Vec<ModelledEdit>,
    noticed_at: Timestamp,
}

impl DirectEdits {
    pub async fn load(records: &Records) -> Result<Self> {
        Ok(records.get(KIND, BRANCH).await?.unwrap_or_default())
    }

    /// Of `found`, the edits between `since` and `head`, gives those to report now.
    pub async fn update(
        self,
        records: &Records,
        head: CommitId,
        found: &[ModelledEdit],
        now: Timestamp,
    ) -> Result<Vec<ModelledEdit>> {
        let mut edits = Vec::new();
        for edit in found {
            let shown: Option<bool> = records.get(KIND, &digest(edit)?).await?;
            edits.extend(shown.is_none().then(|| edit.clone()));
        }
        let next = self.advanced(head, edits, now);
        if next != self {
            records.put(KIND, BRANCH, &next).await?;
        }
        Ok(next.edits)
    }

    fn advanced(&self, head: CommitId, edits: Vec<ModelledEdit>, now: Timestamp) -> Self {
        let noticed_at = if edits == self.edits {
            self.noticed_at
        } else {
            now
        };
        if edits.is_empty() || now.duration_since(noticed_at) > REPORTED_FOR {
            return Self {
                since: Some(head),
                ..Self::default()
            };
        }
        Self {
            since: self.since,
            edits,
            noticed_at,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_reported_through_later_pushes_until_its_time_is_up() {
        let [first, second, third] = [1, 2, 3].map(|byte| CommitId([byte; 20]));
        let edits = vec![ModelledEdit {
            path: "pick_base.py".into(),
            blob: None,
        }];
        let day = |days: i64| {
            Timestamp::UNIX_EPOCH
                + SignedDuration::from_hours(24 * 100)
                + SignedDuration::from_hours(24 * days)
        };
        let quiet = DirectEdits::default().advanced(first, Vec::new(), day(0));
        let edited = quiet.advanced(second, edits.clone(), day(0));
        let later = edited.advanced(third, edits.clone(), day(3));
        assert_eq!((later.since, &later.edits), (Some(first), &edits));
        let over = later.advanced(third, edits, day(4));
        assert_eq!((over.since, over.edits), (Some(third), Vec::new()));
    }
}
