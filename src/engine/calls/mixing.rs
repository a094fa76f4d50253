//! The merged commit that `pinset mix` writes out.

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, EngineCall, Entry, Merge};
use crate::error::Result;
use crate::model::{CommitId, PinName, TreeId};

#[derive(Serialize, Deserialize)]
pub struct Mixing {
    pub base: CommitId,
    pub entries: Vec<Entry>,
    /// Where the ref stands now.
    pub replaces: Option<CommitId>,
}

#[derive(Serialize, Deserialize)]
pub struct MixCommit {
    pub commit: CommitId,
    pub tree: TreeId,
    pub refused: Vec<PinName>,
    pub loses_work: bool,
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
        })
    }
}
