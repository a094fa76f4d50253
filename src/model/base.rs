//! The upstream commits that a set is merged onto.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommitId, TagName};

/// A commit to merge the set onto.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub tag: TagName,
    pub commit: CommitId,
}

/// A base that the nightly could choose.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub base: Base,
    /// In seconds since 1970. A branch's head has no age.
    pub published: Option<i64>,
}

/// A commit that the set was merged onto.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Base")]
pub struct SelectedBase {
    pub tag: TagName,
    pub commit: CommitId,
    /// The nightly would build on it now.
    pub aged: bool,
    pub newest: bool,
    /// It is too young for the nightly.
    #[serde(default)]
    pub after_aged: bool,
    /// In seconds since 1970.
    pub published: Option<i64>,
}

impl SelectedBase {
    /// For a base that was asked for by name, and has no place in the window.
    pub fn named(base: &Base) -> Self {
        Self {
            tag: base.tag.clone(),
            commit: base.commit,
            aged: false,
            newest: false,
            after_aged: false,
            published: None,
        }
    }
}
