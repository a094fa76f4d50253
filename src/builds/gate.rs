//! Runs one gate on one tag.

use serde::{Deserialize, Serialize};

use super::builder::BuildOutcome;
use super::fork::Stage;
use super::plan::Checks;
use super::probe::Matrix;
use super::{BuildPlan, Builder, FeatureRun, GateRun, Status, StepRun};
use crate::config::gates::Gate;
use crate::engine::Recipe;
use crate::error::Result;
use crate::model::{SelectedBase, TreeId};
use crate::sandbox::check_builds;

/// What a gate does to a tree, whatever pins and tag made it.
#[derive(Serialize, Deserialize)]
struct Built {
    steps: Vec<StepRun>,
    features: Vec<FeatureRun>,
    device: String,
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
            commit: None,
            device: None,
            url: None,
            jobs: Vec::new(),
            is_compile_gate: gate.compiles(),
            compilation: None,
            is_left_out: false,
            is_irrelevant: false,
        }
    }

    pub(super) fn ended(self, status: Status, reason: impl ToString) -> Self {
        let reason = Some(reason.to_string());
        Self {
            status,
            reason,
            ..self
        }
    }

    /// For a gate that cannot run on this machine or this tag.
    pub fn unavailable(self, gate: &Gate, why: impl ToString) -> Self {
        Self {
            is_left_out: gate.optional,
            ..self.ended(Status::Deferred, why)
        }
    }
}

impl Builder<'_> {
    pub fn gate(&self, plan: &BuildPlan, gate: &Gate, base: &SelectedBase) -> Result<GateRun> {
        let recipe = plan.recipe(base);
        let mixed = self.trees.mix(&recipe)?;
        let not_run =
            |status, reason: String| GateRun::not_run(gate, base, mixed.tree, status, reason);
        let unavailable =
            |why: String| not_run(Status::Deferred, String::new()).unavailable(gate, why);
        if let Some(file) = &gate.only_with {
            let bare = Recipe {
                base: base.commit,
                pins: Vec::new(),
            };
            if self
                .trees
                .find_file(&bare, file)?
                .is_none_or(|found| found.path != *file)
            {
                return Ok(GateRun {
                    is_irrelevant: gate.optional,
                    ..unavailable(format!("needs {file}, which the tag does not have"))
                });
            }
        }
        if let Some(refusal) = mixed.refusal() {
            return Ok(not_run(Status::Failed, refusal));
        }
        let stage = match self.stage(plan, gate, "")? {
            Ok(stage) => stage,
            Err(reason) => return Ok(unavailable(reason)),
        };
        if gate.compiles() {
            return match check_builds() {
                Ok(()) => self.compile(
                    plan,
                    gate,
                    &stage,
                    base,
                    not_run(Status::Deferred, String::new()),
                ),
                Err(error) => Ok(unavailable(format!("needs bubblewrap: {error}"))),
            };
        }
        let features = plan.checks_in(gate);
        let (mut built, remembered) =
            self.build(plan, gate, &stage, base.tag.as_str(), &recipe, &features)?;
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
            commit: plan.fork.commit(),
            device: Some(built.device),
            ..not_run(status, String::new())
        })
    }

    /// Tries the passing probes of features that new or moved pins carry on the tag alone. One that
    /// passes there too shows nothing about its pin. Gives a sentence if they could not be tried.
    pub fn try_on_bare_tag(
        &self,
        plan: &BuildPlan,
        gate: &Gate,
        base: &SelectedBase,
        run: &mut GateRun,
    ) -> Result<Option<String>> {
        let accepted = |commit| plan.target.iter().flatten().any(|pin| pin.commit == commit);
        let new_pins: Vec<_> = plan
            .pins
            .iter()
            .filter(|pin| !accepted(pin.commit))
            .map(|pin| pin.name().short())
            .collect();
        let mut features = plan.checks_in(gate);
        features.retain(|feature| feature.owner.is_some_and(|owner| new_pins.contains(owner)));
        if features.is_empty() || run.features.is_empty() {
            return Ok(None);
        }
        let Ok(stage) = self.stage(plan, gate, "")? else {
            return Ok(None);
        };
        let bare = Recipe {
            base: base.commit,
            pins: Vec::new(),
        };
        let (built, _) = self.build(
            plan,
            gate,
            &stage,
            &format!("bare {}", base.tag),
            &bare,
            &features,
        )?;
        let mut own_steps = built.steps.iter().take(gate.step.len());
        if let Some(step) = own_steps.find(|step| step.failure.is_some()) {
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
            for (place, probe) in same.flat_map(|feature| &mut feature.probes).enumerate() {
                // A script's lines do not stand for one check each, so its feature counts whole.
                let status = match on_bare.probes.get(place) {
                    Some(same_check) if gate.matrix.is_none() => same_check.status,
                    _ => on_bare
                        .probes
                        .iter()
                        .map(|probe| probe.status)
                        .filter(|status| *status != Status::Deferred)
                        .max()
                        .unwrap_or(Status::Deferred),
                };
                if probe.status == Status::Passed && status != Status::Deferred {
                    probe.passes_on_bare_tag = Some(status == Status::Passed);
                }
            }
        }
        Ok(None)
    }

    fn build(
        &self,
        plan: &BuildPlan,
        gate: &Gate,
        stage: &Stage,
        label: &str,
        recipe: &Recipe,
        features: &[Checks],
    ) -> Result<(Built, bool)> {
        let question = (
            self.trees.mix(recipe)?.tree,
            gate,
            features,
            plan.kinds_in(gate),
        );
        self.remembered("gate", &question, stage, || {
            let mut build = self.check_out(label, gate, stage, recipe, plan.target.as_deref())?;
            let mut built = Built {
                steps: build.steps(gate.step.iter())?,
                features: Vec::new(),
                device: self.machine.device(&stage.sandbox),
            };
            let mut matrix = Matrix::new(&mut build, gate, &plan.probes, &stage.scripts);
            match &gate.matrix {
                _ if !built.passed() || features.is_empty() => {}
                Some(command) => {
                    let (step, runs) = matrix.by_script(command, features)?;
                    built.steps.push(step);
                    built.features = runs;
                }
                None => {
                    for feature in features {
                        built.features.push(matrix.feature(feature)?);
                    }
                }
            }
            Ok(match (built.passed(), build.met_a_limit) {
                (true, _) => BuildOutcome::Passed(built),
                (false, false) => BuildOutcome::Failed(built),
                (false, true) => BuildOutcome::Inconclusive(built),
            })
        })
    }
}
