//! Finds what another pull request does to the set.

use serde::{Deserialize, Serialize};

use super::{Found, SetFiles};
use crate::engine::{Engine, EngineCall};
use crate::error::Result;
use crate::model::CommitId;

/// The set before and after what `head` has beyond `others`.
#[derive(Serialize, Deserialize)]
pub struct ReadEdit {
    pub head: CommitId,
    pub others: Vec<CommitId>,
    pub configured: Option<String>,
}

impl EngineCall for ReadEdit {
    type Reply = Found<Option<[SetFiles; 2]>>;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        // Where the two are stacked, the edits that they share are applied already.
        let mut start = None;
        for other in self.others {
            if let Some(&base) = objects.merge_bases(other, self.head)?.first()
                && start.map_or(Ok(true), |start| objects.contains(base, start))?
            {
                start = Some(base);
            }
        }
        let Some(start) = start else {
            return Ok(Ok(None));
        };
        let read = |commit| {
            SetFiles::in_tree(
                objects,
                objects.tree_of(commit)?,
                self.configured.as_deref(),
            )
        };
        let (before, after) = (read(start)?, read(self.head)?);
        Ok(before.and_then(|before| Ok(before.zip(after?).map(Into::into))))
    }
}
