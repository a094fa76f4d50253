//! A set on all of its tags, beside its baseline, with blame.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::blame::Tracer;
use super::{Engine, Entry, Simulation};
use crate::error::Result;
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
    pub entries: Vec<Entry>,
    /// The target's own set.
    pub baseline: Option<Vec<Entry>>,
    /// What the nightly would build now, whether or not it is among `bases`.
    pub aged: Option<Base>,
    /// The earlier tags that the nightly would try if that one fails, latest first.
    pub fallback_tags: Vec<Base>,
    pub upstream: Option<RepoName>,
    pub known_tags: Vec<KnownTag>,
    /// `None` skips blame.
    pub blame_budget: Option<Duration>,
}

impl Engine {
    pub fn simulate(&self, request: &Request) -> Result<Simulation> {
        let on_all_tags = |entries: &[Entry]| self.on_tags(&request.bases, entries);
        let mut simulation = Simulation {
            tags: on_all_tags(&request.entries)?,
            baseline: request.baseline.as_deref().map(on_all_tags).transpose()?,
            ..Simulation::default()
        };
        let baseline = simulation.baseline.iter().flatten();
        if simulation.tags.iter().chain(baseline).any(|tag| !tag.ok) {
            Tracer::new(self, request).explain(&mut simulation)?;
        }
        Ok(simulation)
    }
}
