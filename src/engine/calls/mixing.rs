//! The merged commit that `pinset mix` writes out.

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, EngineCall, Merge, Mix, MixEntry};
use crate::error::Result;
use crate::git::{Node, TreePath};
use crate::model::{CommitId, PinName, TreeId};

#[derive(Serialize, Deserialize)]
pub struct Mixing {
    pub base: CommitId,
    pub entries: Vec<MixEntry>,
    /// Where the ref stands now.
    pub replaces: Option<CommitId>,
    /// The pin whose merge will be left open.
    pub open: Option<CommitId>,
}

#[derive(Serialize, Deserialize)]
pub struct MixCommit {
    pub commit: CommitId,
    pub tree: TreeId,
    pub refused: Vec<PinName>,
    pub loses_work: bool,
    pub settled: Option<Settled>,
}

/// What the nightly's resolver settles in the open merge.
#[derive(Serialize, Deserialize)]
pub struct Settled {
    /// It holds the `written` files.
    pub commit: CommitId,
    pub written: Vec<TreePath>,
    pub deleted: Vec<TreePath>,
}

impl Settled {
    fn of(engine: &Engine, mix: &Mix, pin: CommitId) -> Result<Self> {
        let objects = &engine.objects;
        let files = engine.settled_files(mix.commit, pin)?.into_iter();
        let edits: Vec<_> = files
            .map(|(path, file)| (path, file.map(Node::File)))
            .collect();
        let tree = objects.edit_tree(mix.tree, &edits)?;
        let paths = |deleted| {
            let edits = edits.iter().filter(|(_, file)| file.is_none() == deleted);
            edits.map(|(path, _)| path.clone()).collect()
        };
        Ok(Self {
            commit: objects.write_commit(tree, &[mix.commit], "Settled files")?,
            written: paths(false),
            deleted: paths(true),
        })
    }
}

impl EngineCall for Mixing {
    type Reply = MixCommit;

    fn perform(self, engine: &Engine) -> Result<MixCommit> {
        let mix = engine.mix_entries(self.base, &self.entries)?;
        let refused = self
            .entries
            .iter()
            .zip(&mix.steps)
            .filter(|(_, step)| step.merge == Merge::Refused);
        let loses_work = match self.replaces {
            Some(old) => {
                !engine.objects.commit(old)?.by_pinset
                    && !engine.objects.contains(self.base, old)?
            }
            None => false,
        };
        Ok(MixCommit {
            commit: mix.commit,
            tree: mix.tree,
            refused: refused.map(|(entry, _)| entry.pin.name()).collect(),
            loses_work,
            settled: self
                .open
                .map(|pin| Settled::of(engine, &mix, pin))
                .transpose()?,
        })
    }
}
