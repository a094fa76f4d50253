//! What git-aggregator does with a list besides merging it.

use serde::{Deserialize, Serialize};

use super::FetchDepths;
use crate::model::{CommitId, PatchOptions, PinName};

/// What git-aggregator does with a list, besides merging its entries.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ListRecipe {
    pub depths: FetchDepths,
    pub patches: Vec<ListPatch>,
    pub unrun: Vec<UnrunCommand>,
    /// Each pull request that is for another series than the base, with that series.
    pub other_series: Vec<(PinName, String)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnrunCommand {
    pub text: String,
    pub line: u32,
    /// A change brings it, and the configuration does not accept it.
    pub is_unaccepted: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListPatch {
    pub name: PinName,
    pub command: String,
    pub line: u32,
    pub body: PatchBody,
}

impl ListPatch {
    /// How many commits of the base are searched for the one that broke a patch.
    pub const BLAME_COMMITS: usize = 100;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum PatchBody {
    File(Vec<u8>, PatchOptions),
    /// The commits of `head` that `base` lacks or, with no base, `head` alone.
    Commits {
        head: CommitId,
        base: Option<CommitId>,
        options: PatchOptions,
    },
    CherryPick(CommitId),
    /// Why git would not find it.
    Missing(String),
}
