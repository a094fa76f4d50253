//! Small questions about commits.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::engine::{Engine, EngineCall};
use crate::error::Result;
use crate::model::CommitId;

/// Each commit's date, or `None` for an id that is no commit at hand.
#[derive(Serialize, Deserialize)]
pub struct CommitDates(pub Vec<CommitId>);

impl EngineCall for CommitDates {
    type Reply = Vec<Option<i64>>;

    fn perform(self, Engine { objects, memo, .. }: &Engine) -> Result<Self::Reply> {
        let key = memo.key("commit-dates", &self.0)?;
        if let Some(dates) = key.and_then(|key| memo.load(&key)) {
            return Ok(dates);
        }
        let date = |&id| objects.commit_time(id);
        let dates = self.0.par_iter().map(date).collect::<Result<Vec<_>>>()?;
        // A commit that is absent now may be fetched later.
        if let Some(key) = key.filter(|_| !dates.contains(&None)) {
            memo.save(&key, &dates);
        }
        Ok(dates)
    }
}

/// Those of the commits whose trees have something at this path.
#[derive(Serialize, Deserialize)]
pub struct Holding(pub Vec<CommitId>, pub String);

impl EngineCall for Holding {
    type Reply = Vec<CommitId>;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        let (path, mut holding) = (self.1.as_str().into(), Vec::new());
        for commit in self.0 {
            let found = objects.node(objects.tree_of(commit)?, &path)?;
            holding.extend(found.map(|_| commit));
        }
        Ok(holding)
    }
}

/// The commit at hand, if any, that each full or short id names.
#[derive(Serialize, Deserialize)]
pub struct FindCommits(pub Vec<String>);

impl EngineCall for FindCommits {
    type Reply = Vec<Option<CommitId>>;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        Ok(self.0.iter().map(|id| engine.objects.expand(id)).collect())
    }
}

/// Whether the first commit has the second in its history. False if one is not at hand.
#[derive(Serialize, Deserialize)]
pub struct Contains(pub CommitId, pub CommitId);

impl EngineCall for Contains {
    type Reply = bool;

    fn perform(self, engine: &Engine) -> Result<bool> {
        engine.objects.is_in_any(self.1, &[self.0])
    }
}
