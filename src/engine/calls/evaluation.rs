//! The simulation and the audit of one set, side by side.

use serde::{Deserialize, Serialize};

use crate::engine::audit::{self, Audit, Facts, PinChange};
use crate::engine::{Engine, EngineCall, PinOutcome, Request, Simulation};
use crate::error::Result;
use crate::model::Pin;

#[derive(Serialize, Deserialize)]
pub struct Evaluation {
    pub request: Option<Request>,
    pub facts: Facts,
    /// Otherwise only the rules by which the nightly stops before it merges anything.
    pub whole_audit: bool,
}

impl EngineCall for Evaluation {
    type Reply = (Simulation, Audit, Vec<PinChange>);
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        let facts = &self.facts;
        let simulate = || {
            self.request
                .as_ref()
                .map(|request| engine.simulate(request))
                .transpose()
        };
        let audit = || -> Result<_> {
            let audit = if self.whole_audit {
                audit::run(engine, facts)?
            } else {
                audit::before_merging(engine, facts)?
            };
            Ok((audit, audit::changes(engine, facts)?))
        };
        let (simulation, audit) = rayon::join(simulate, audit);
        let (mut simulation, (mut audit, changes)) = (simulation?.unwrap_or_default(), audit?);
        simulation.stacks = audit::stacks(engine, facts)?;
        audit.cuts = audit::cuts(engine, facts, &simulation.tags)?;
        if !self.whole_audit {
            // The plan must not advise a drop that the audit would then reject.
            let looks_taken = |pin: &Pin| {
                let outcomes = simulation.tags.iter().flat_map(|tag| &tag.pins);
                let mut own = outcomes.filter(|outcome| outcome.sha == pin.commit);
                own.any(PinOutcome::looks_taken)
            };
            let adds_nothing = |pin: &Pin| {
                let mut outcomes = simulation.tags.iter().flat_map(|tag| &tag.pins);
                outcomes.any(|outcome| outcome.sha == pin.commit && outcome.noop)
            };
            audit
                .rows
                .extend(audit::backed_out(engine, facts, adds_nothing)?);
            audit.retirements = audit::retirements(engine, facts, looks_taken)?;
        }
        Ok((simulation, audit, changes))
    }
}
