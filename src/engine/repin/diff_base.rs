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
    /// The tags, and the pins that it may be stacked on.
    pub candidates: Vec<CommitId>,
}

impl EngineCall for ChoosingBase {
    /// The ancestor of the head that gives the smallest diff, if the target gives a larger one.
    type Reply = Option<CommitId>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        let objects = &engine.objects;
        let tree = objects.tree_of(self.head)?;
        let mut best: Option<((usize, usize), CommitId)> = None;
        for commit in [self.target].into_iter().chain(self.candidates) {
            let base = engine.fork_point(self.head, commit)?;
            let Some(base) = base.filter(|base| *base != self.head) else {
                continue;
            };
            let files = objects.changes(objects.tree_of(base)?, tree)?.len();
            let size = (files, objects.commits_only_in(self.head, &[base])?.len());
            if best.is_none_or(|(smallest, _)| size < smallest) {
                best = Some((size, base));
            }
        }
        let now = engine.fork_point(self.head, self.target)?;
        Ok(best.map(|(_, base)| base).filter(|base| Some(*base) != now))
    }
}
