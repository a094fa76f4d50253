//! Runs one gate on one tag.

use serde::{Deserialize, Serialize};

use super::builder::Fresh;
use super::plan::Checks;
use super::probe::Matrix;
use super::{Builder, FeatureRun, GateRun, Plan, Status, StepRun};
use crate::config::gates::Gate;
use crate::engine::Recipe;
use crate::error::Result;
use crate::model::{SelectedBase, TreeId};
use crate::sandbox::BuildSandbox;

/// What a gate does to a tree, whatever pins and tag made it.
#[derive(Serialize, Deserialize)]
struct Built {
    steps: Vec<StepRun>,
    features: Vec<FeatureRun>,
}

impl Built {
    /// A deferred probe does not hold the gate back: another gate is there to run it.
    fn passed(&self) -> bool {
        self.steps.iter().all(|step| step.failure.is_none())
            && self
                .features
                .iter()
                .all(|feature| feature.status != Status::Failed)
    }
}

impl GateRun {
    pub fn not_run(
        gate: &Gate,
        base: &SelectedBase,
        tree: TreeId,
        status: Status,
        reason: impl ToString,
    ) -> Self {
        Self {
            tag: base.tag.clone(),
            aged: base.aged,
            newest: base.newest,
            tree,
            gate: gate.name.clone(),
            status,
            reason: Some(reason.to_string()),
            steps: Vec::new(),
            features: Vec::new(),
            remembered: false,
            log: None,
        }
    }
}

impl Builder<'_> {
    pub fn gate(&self, plan: &Plan, gate: &Gate, base: &SelectedBase) -> Result<GateRun> {
        let recipe = plan.recipe(base);
        let mixed = self.trees.mix(&recipe)?;
        let not_run =
            |status, reason: String| GateRun::not_run(gate, base, mixed.tree, status, reason);
        if let Some(refusal) = mixed.refusal() {
            return Ok(not_run(Status::Failed, refusal));
        }
        let sandbox = match self.machine.cell_for(gate) {
            Ok(sandbox) => sandbox,
            Err(reason) => return Ok(not_run(Status::Deferred, reason)),
        };
        let features = plan.checks_in(gate);
        let (mut built, remembered) =
            self.build(plan, gate, &sandbox, base.tag.as_str(), &recipe, &features)?;
        let of_steps = built.steps.iter_mut().map(|step| &mut step.failure);
        let probes = built
            .features
            .iter_mut()
            .flat_map(|feature| &mut feature.probes);
        for failure in of_steps
            .chain(probes.map(|probe| &mut probe.failure))
            .flatten()
        {
            self.trace(&recipe, failure)?;
        }
        let status = if built.passed() {
            Status::Passed
        } else {
            Status::Failed
        };
        Ok(GateRun {
            reason: None,
            steps: built.steps,
            features: built.features,
            remembered,
            ..not_run(status, String::new())
        })
    }

    /// Tries the passing probes of features that new or moved pins carry on the tag alone. One that
    /// passes there too shows nothing about its pin. Gives a sentence if they could not be tried.
    pub fn try_on_bare_tag(
        &self,
        plan: &Plan,
        gate: &Gate,
        base: &SelectedBase,
        run: &mut GateRun,
    ) -> Result<Option<String>> {
        let accepted = |commit| plan.target.iter().flatten().any(|pin| pin.commit == commit);
        let new_pins: Vec<_> = plan
            .pins
            .iter()
            .filter(|pin| !accepted(pin.commit))
            .map(|pin| pin.name())
            .collect();
        let mut features = plan.checks_in(gate);
        features.retain(|feature| feature.owner.is_some_and(|owner| new_pins.contains(owner)));
        let (false, Ok(sandbox)) = (
            features.is_empty() || run.features.is_empty(),
            self.machine.cell_for(gate),
        ) else {
            return Ok(None);
        };
        let bare = Recipe {
            base: base.commit,
            pins: Vec::new(),
        };
        let (built, _) = self.build(
            plan,
            gate,
            &sandbox,
            &format!("bare {}", base.tag),
            &bare,
            &features,
        )?;
        if let Some(step) = built.steps.iter().find(|step| step.failure.is_some()) {
            let (tag, step, gate) = (&base.tag, &step.name, &gate.name);
            return Ok(Some(format!(
                "No probe was tried on bare {tag}: step {step} of gate {gate} fails there."
            )));
        }
        for on_bare in &built.features {
            let same = run
                .features
                .iter_mut()
                .filter(|feature| feature.name == on_bare.name);
            for (probe, on_bare) in same
                .flat_map(|feature| &mut feature.probes)
                .zip(&on_bare.probes)
            {
                if probe.status == Status::Passed && on_bare.status != Status::Deferred {
                    probe.passes_on_bare_tag = Some(on_bare.status == Status::Passed);
                }
            }
        }
        Ok(None)
    }

    fn build(
        &self,
        plan: &Plan,
        gate: &Gate,
        sandbox: &BuildSandbox,
        label: &str,
        recipe: &Recipe,
        features: &[Checks],
    ) -> Result<(Built, bool)> {
        let question = (self.trees.mix(recipe)?.tree, gate, features, &plan.probes);
        self.remembered("gate", &question, sandbox, || {
            let mut build = self.check_out(label, gate, sandbox, recipe, plan.target.as_deref())?;
            let mut built = Built {
                steps: build.steps(gate.step.iter())?,
                features: Vec::new(),
            };
            if built.passed() {
                let mut matrix = Matrix::new(&mut build, gate, &plan.probes);
                for feature in features {
                    built.features.push(matrix.feature(feature)?);
                }
            }
            Ok(match (built.passed(), build.met_a_limit) {
                (true, _) => Fresh::Passed(built),
                (false, false) => Fresh::Failed(built),
                (false, true) => Fresh::Chance(built),
            })
        })
    }
}
