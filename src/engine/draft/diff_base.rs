//! Choosing the commit that a repinned pull request should be compared with.

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, EngineCall};
use crate::error::Result;
use crate::model::CommitId;

/// GitHub shows a pull request as the difference from its merge base with its target. After
/// upstream is merged into the branch, an old target makes all of that look like the pin's work.
#[derive(Serialize, Deserialize)]
pub struct ChoosingBase {
    pub head: CommitId,
    /// The head of the branch that the pull request targets now.
    pub target: CommitId,
    /// What was merged into the branch.
    pub merged: Vec<CommitId>,
    /// The commits that sets name. One that the base contains is no longer in the pull request.
    pub pinned: Vec<CommitId>,
}

impl EngineCall for ChoosingBase {
    /// The one of `merged` that gives the smallest diff, if the target gives a larger one.
    type Reply = Option<CommitId>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        let objects = &engine.objects;
        let tree = objects.tree_of(self.head)?;
        let size_from = |base| -> Result<_> {
            let files = objects.changes(objects.tree_of(base)?, tree)?.len();
            Ok((files, objects.commits_only_in(self.head, &[base])?.len()))
        };
        let now = engine.fork_point(self.head, self.target)?;
        let (mut smallest, mut best) = (now.map(size_from).transpose()?, None);
        for &base in &self.merged {
            let size = size_from(base)?;
            if smallest.is_none_or(|smallest| size < smallest)
                && !objects.contains_any(base, &self.pinned)?
            {
                (smallest, best) = (Some(size), Some(base));
            }
        }
        Ok(best)
    }
}

/// Where the first commit left the history of the second.
#[derive(Serialize, Deserialize)]
pub struct ForkPoint(pub CommitId, pub CommitId);

impl EngineCall for ForkPoint {
    type Reply = Option<CommitId>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        engine.fork_point(self.0, self.1)
    }
}
