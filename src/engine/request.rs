//! What a simulation is asked.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::MixEntry;
use crate::model::{Base, RepoName};

/// An upstream tag that blame may name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KnownTag {
    pub base: Base,
    /// The nightly could build on it.
    pub candidate: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub bases: Vec<Base>,
    pub entries: Vec<MixEntry>,
    /// The target's own set.
    pub baseline: Option<Vec<MixEntry>>,
    /// What the nightly would build now, whether or not it is among `bases`.
    pub aged: Option<Base>,
    /// The earlier tags that the nightly would try if that one fails, latest first.
    pub fallback_tags: Vec<Base>,
    pub upstream: Option<RepoName>,
    pub known_tags: Vec<KnownTag>,
    /// `None` skips blame.
    pub blame_budget: Option<Duration>,
}
