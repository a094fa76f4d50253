//! From gathered inputs to the report, with no network.

use serde::{Deserialize, Serialize};

use super::{Inputs, Site, Task};
use crate::audit::{self, Audit, Facts, PinChange};
use crate::error::Result;
use crate::report::{About, Parts, Report};
use crate::sim::{self, Engine, Simulation};

pub async fn evaluate(site: &Site, inputs: &Inputs) -> Result<Report> {
    let Inputs {
        options, config, ..
    } = inputs;
    site.say(match options.sim {
        true => format!(
            "Merging {} pins on {} tags",
            inputs.entries.len(),
            inputs.bases.len()
        ),
        false => "Auditing the set".into(),
    });
    let request = options.sim.then(|| sim::Request {
        bases: inputs.bases.clone(),
        entries: inputs.entries.clone(),
        baseline: inputs.baseline_entries.clone(),
        aged: inputs.aged.clone(),
        upstream: inputs.about.upstream.clone(),
        known_tags: inputs.known_tags.clone(),
        blame_budget: options.blame.then_some(config.blame.budget),
    });
    let evaluation = Evaluation {
        request,
        facts: inputs.audit_facts()?,
        whole_audit: options.audit,
    };
    let ((simulation, mut audit, changes), _) = site.perform(&inputs.rules(), evaluation).await?;

    if inputs.baseline_entries.is_none() {
        audit.baseline = None;
    }
    let mut not_covered = inputs.not_covered.clone();
    if options.sim && !config.platforms.is_empty() {
        not_covered.push(format!(
            "The nightly's builds for {}.",
            config.platforms.join(", ")
        ));
    }
    let mut report = Report::assemble(Parts {
        about: About {
            seconds: inputs.started.elapsed().as_secs_f64(),
            ..inputs.about.clone()
        },
        pins: inputs.set.pins.pins.clone(),
        policy: config.policy,
        simulation,
        audit,
        changes,
        not_covered,
    });
    // The audit's error speaks for such a pin in the verdict, but the nightly builds no tag either.
    if inputs.require_whole_set().is_err() {
        report.tags.iter_mut().for_each(|tag| tag.ok = false);
    }
    Ok(report)
}

#[derive(Serialize, Deserialize)]
pub(super) struct Evaluation {
    request: Option<sim::Request>,
    facts: Facts,
    /// Otherwise only what is wrong with the file's form.
    whole_audit: bool,
}

impl Task for Evaluation {
    type Reply = (Simulation, Audit, Vec<PinChange>);
    const NAME: &'static str = "evaluation";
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
            let form = |entries| audit::form(entries, facts.allowed.as_deref());
            let audit = match self.whole_audit {
                true => audit::run(engine, facts)?,
                false => Audit {
                    rows: form(&facts.set),
                    baseline: facts.baseline.as_ref().map(form),
                    ..Audit::default()
                },
            };
            Ok((audit, audit::changes(engine, facts)?))
        };
        let (simulation, audit) = rayon::join(simulate, audit);
        let (simulation, (audit, changes)) = (simulation?.unwrap_or_default(), audit?);
        Ok((simulation, audit, changes))
    }
}
