//! What every part of the engine works with.

use serde::{Deserialize, Serialize};

use super::Memo;
use super::checks::Checks;
use super::contract::Names;
use super::merge::FileMerges;
use crate::config::{CheckRules, ContractRules};
use crate::error::Result;
use crate::git::Objects;

/// All that the engine knows about a project.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    pub contract: ContractRules,
    pub checks: CheckRules,
    /// What the pin file is called. A pin that adds such a file carries the fork's own branch.
    pub pin_file_name: String,
}

pub struct Engine {
    pub objects: Objects,
    pub memo: Memo,
    pub(super) rules: Rules,
    pub(super) checks: Checks,
    pub(super) names: Names,
    pub(super) file_merges: FileMerges,
}

impl Engine {
    pub fn new(objects: Objects, memo: Memo, rules: Rules) -> Result<Self> {
        Ok(Self {
            checks: Checks::new(&rules.checks)?,
            names: Names::new(&rules.contract.symbol_prefixes)?,
            file_merges: FileMerges::default(),
            objects,
            memo,
            rules,
        })
    }
}
