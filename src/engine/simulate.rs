//! A set on all of its tags, beside its baseline, with blame.

use super::blame::Tracer;
use super::request::Request;
use super::{Engine, Simulation};
use crate::error::Result;

impl Engine {
    pub fn simulate(&self, request: &Request) -> Result<Simulation> {
        let mut simulation = Simulation {
            tags: self.on_tags(&request.bases, &request.entries)?,
            ..Simulation::default()
        };
        self.compare_with_target(request, &mut simulation)?;
        let baseline = simulation.baseline.iter().flatten();
        if simulation.tags.iter().chain(baseline).any(|tag| !tag.ok) {
            Tracer::new(self, request).explain(&mut simulation)?;
        }
        Ok(simulation)
    }
}
