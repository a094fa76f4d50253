//! What the engine is told about a project. Patterns are checked when the configuration is read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checked;

/// The `[contract]` table: what a pin is owed by the merged tree.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ContractRules {
    /// A whole word made of one of these and then `A-Z 0-9 _` is a name that a pin is owed.
    #[serde(deserialize_with = "checked::words")]
    pub symbol_prefixes: Vec<String>,
    /// Files whose names end so owe no lines.
    #[serde(deserialize_with = "checked::words")]
    pub skip_endings: Vec<String>,
}

/// The `[checks]` table. A rule with no paths is off.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CheckRules {
    pub duplicate_key: PathRule,
    pub dead_branch: DeadBranchRule,
    pub enum_count: PathRule,
}

impl CheckRules {
    pub fn are_off(&self) -> bool {
        [
            &self.duplicate_key.paths,
            &self.dead_branch.paths,
            &self.enum_count.paths,
        ]
        .iter()
        .all(|paths| paths.is_empty())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PathRule {
    /// Globs from the repository's root. `*` stops at `/`; `**` does not.
    #[serde(deserialize_with = "checked::globs")]
    pub paths: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeadBranchRule {
    /// Globs from the repository's root. `*` stops at `/`; `**` does not.
    #[serde(deserialize_with = "checked::globs")]
    pub paths: Vec<String>,
    /// The variable that the arms compare.
    pub variable: String,
    /// How the values that it is compared with begin.
    pub value_prefix: String,
}
