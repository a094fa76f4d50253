//! Runs one command on several trees, twice on each, and compares what it prints.

use sha2::{Digest, Sha256};

use super::builder::{BuildOutcome, shell};
use super::evidence::{Transcript, compile};
use super::fork::Stage;
use super::{ArmRun, BuildPlan, Builder, ComparisonResult, ComparisonRun, Failure, Reading};
use crate::config::gates::{Arm, Comparison, Gate};
use crate::engine::Recipe;
use crate::error::{Error, Result};
use crate::model::SelectedBase;

/// One comparison, on a machine that can run it.
pub(super) struct Experiment<'a> {
    pub builder: &'a Builder<'a>,
    pub plan: &'a BuildPlan,
    pub comparison: &'a Comparison,
    gate: &'a Gate,
    stage: Stage,
}

impl ComparisonRun {
    pub fn not_run(
        comparison: &Comparison,
        result: ComparisonResult,
        summary: impl ToString,
    ) -> Self {
        Self {
            name: comparison.name.clone(),
            result,
            summary: summary.to_string(),
            arms: Vec::new(),
            cause: None,
            cause_unknown: None,
            log: None,
        }
    }
}

impl Builder<'_> {
    /// The first arm stands on the plan's first base, and the others on its last.
    pub fn compare(
        &self,
        plan: &BuildPlan,
        comparison: &Comparison,
        gate: &Gate,
        bisect: bool,
    ) -> Result<ComparisonRun> {
        let ended = |result, summary: String| ComparisonRun::not_run(comparison, result, summary);
        let stage = match self.stage(plan, gate, &comparison.run)? {
            Ok(stage) => stage,
            Err(reason) => {
                return Ok(ended(
                    ComparisonResult::Deferred,
                    format!("deferred: {reason}"),
                ));
            }
        };
        let experiment = Experiment {
            builder: self,
            plan,
            comparison,
            gate,
            stage,
        };
        let (mut labels, mut recipes) = (Vec::new(), Vec::new());
        for (index, &arm) in comparison.arms.iter().enumerate() {
            let base = if index == 0 {
                plan.bases.first()
            } else {
                plan.bases.last()
            };
            match experiment.place(arm, base.ok_or_else(|| Error::bug("a plan has no base"))?)? {
                Ok((label, recipe)) => {
                    labels.push(label);
                    recipes.push(recipe);
                }
                Err(why) => return Ok(ended(ComparisonResult::Void, why.into())),
            }
        }
        let arms = labels
            .into_iter()
            .zip(&recipes)
            .map(|(label, recipe)| experiment.arm(label, recipe));
        let arms = arms.collect::<Result<Vec<_>>>()?;
        let readings: Result<Vec<_>, _> = arms.iter().map(|arm| experiment.reading(arm)).collect();
        let readings = match readings {
            Ok(readings) => readings,
            Err(why) => {
                return Ok(ComparisonRun {
                    arms,
                    ..ended(ComparisonResult::Void, why)
                });
            }
        };
        let mut run = ended(ComparisonResult::Same, experiment.summary(&arms, &readings));
        let mut measured = recipes.iter().zip(&readings);
        if let Some((first, before)) = measured.next()
            && let Some((other, _)) =
                measured.find(|(_, reading)| !experiment.agree(before, reading))
        {
            run.result = ComparisonResult::Different;
            if bisect {
                match experiment.bisect(first, other)? {
                    Ok(cause) => run.cause = Some(cause),
                    Err(why) => run.cause_unknown = Some(why),
                }
            }
        }
        Ok(ComparisonRun { arms, ..run })
    }
}

impl Experiment<'_> {
    /// An arm's label and recipe, or why it has none.
    fn place(
        &self,
        arm: Arm,
        base: &SelectedBase,
    ) -> Result<Result<(String, Recipe), &'static str>> {
        let (plan, tag) = (self.plan, &base.tag);
        Ok(Ok(match (arm, &plan.target, &plan.tip) {
            (Arm::Pr, ..) => (format!("this set on {tag}"), plan.recipe(base)),
            (Arm::Bare, ..) => (
                format!("bare {tag}"),
                Recipe {
                    base: base.commit,
                    pins: Vec::new(),
                },
            ),
            (Arm::Tip, _, Some(tip)) => (
                format!("this set on upstream's tip {}", tip.short()),
                plan.recipe(base).on(*tip),
            ),
            (Arm::Tip, _, None) => return Ok(Err("upstream's tip is not known")),
            (Arm::Target, None, _) => return Ok(Err("there is no target's set to compare with")),
            (Arm::Target, Some(pins), _) => {
                // A repin is usually made because the old pin no longer merges on this tag.
                let recipe = Recipe {
                    base: base.commit,
                    pins: pins.clone(),
                };
                match self.builder.trees.last_merging(&recipe)? {
                    Some(earlier) if earlier != base.commit => (
                        format!(
                            "target's set on {}, where it last merges",
                            self.name_of(earlier)
                        ),
                        recipe.on(earlier),
                    ),
                    _ => (format!("target's set on {tag}"), recipe),
                }
            }
        }))
    }

    /// Builds the tree and runs the command twice.
    pub fn arm(&self, label: String, recipe: &Recipe) -> Result<ArmRun> {
        let (builder, comparison) = (self.builder, self.comparison);
        let mixed = builder.trees.mix(recipe)?;
        if let Some(reason) = mixed.refusal() {
            let failure = Some(Failure {
                reason,
                ..Failure::default()
            });
            return Ok(ArmRun {
                label,
                tree: None,
                readings: Vec::new(),
                failure,
            });
        }
        let question = (mixed.tree, self.gate, comparison);
        let (mut arm, _) = builder.remembered("arm", &question, &self.stage, || {
            let mut build = builder.check_out(
                &label,
                self.gate,
                &self.stage,
                recipe,
                self.plan.target.as_deref(),
            )?;
            let wanted = |name| {
                comparison
                    .steps
                    .as_ref()
                    .is_none_or(|names| names.contains(name))
            };
            let steps = build.steps(self.gate.step.iter().filter(|step| wanted(&step.name)))?;
            let failure = steps.into_iter().find_map(|step| {
                let failure = step.failure?;
                Some(Failure {
                    reason: format!("step {} {}", step.name, failure.reason),
                    ..failure
                })
            });
            let mut arm = ArmRun {
                label: String::new(),
                tree: Some(mixed.tree),
                readings: Vec::new(),
                failure,
            };
            while arm.failure.is_none() && arm.readings.len() < 2 {
                build.say(&comparison.name);
                let transcript = build.run(&shell(&comparison.run))?;
                match self.read(&transcript)? {
                    Ok(reading) => arm.readings.push(reading),
                    Err(failure) => arm.failure = Some(failure),
                }
            }
            Ok(if self.reading(&arm).is_ok() {
                BuildOutcome::Passed(arm)
            } else if arm.readings.is_empty() && !build.met_a_limit {
                BuildOutcome::Failed(arm)
            } else {
                BuildOutcome::Inconclusive(arm)
            })
        })?;
        if let Some(failure) = &mut arm.failure {
            builder.trace(recipe, failure)?;
        }
        Ok(ArmRun { label, ..arm })
    }

    fn read(&self, transcript: &Transcript) -> Result<Result<Reading, Failure>> {
        if let Some(failure) = transcript.bad_end() {
            return Ok(Err(failure));
        }
        // Two commands that print nothing agree, and show nothing.
        if self.comparison.number.is_empty() && transcript.stdout.is_empty() {
            return Ok(Err(transcript.fail("printed nothing")));
        }
        let mut numbers = Vec::new();
        for number in &self.comparison.number {
            let last = compile(&number.pattern)?
                .captures_iter(&transcript.text)
                .last();
            let value = last.and_then(|found| found.get(1)?.as_str().parse::<f64>().ok());
            match value.filter(|value| value.is_finite()) {
                Some(value) => numbers.push(value),
                None => {
                    return Ok(Err(
                        transcript.fail(format!("printed no number for {}", number.name))
                    ));
                }
            }
        }
        Ok(Ok(Reading {
            digest: hex::encode(Sha256::digest(&transcript.stdout)),
            bytes: transcript.stdout.len() as u64,
            numbers,
        }))
    }

    /// The arm's result if its second run bore out its first, or else why it has none.
    pub fn reading(&self, arm: &ArmRun) -> Result<Reading, String> {
        match (&arm.failure, arm.readings.as_slice()) {
            (Some(failure), _) => Err(format!("{}: {}", arm.label, failure.reason)),
            (None, [first, second]) if self.agree(first, second) => Ok(first.clone()),
            (None, runs) => Err(format!(
                "{} does not repeat ({})",
                arm.label,
                self.series(runs)
            )),
        }
    }

    pub fn agree(&self, first: &Reading, other: &Reading) -> bool {
        if self.comparison.number.is_empty() {
            return first.digest == other.digest;
        }
        let pairs = first.numbers.iter().zip(&other.numbers);
        self.comparison
            .number
            .iter()
            .zip(pairs)
            .all(|(number, (first, other))| {
                let allowed = number
                    .tolerance
                    .max(number.relative_tolerance * first.abs());
                // In binary, 1.01 - 1.0 is a little more than 0.01.
                let rounding = if allowed > 0.0 {
                    2.0 * f64::EPSILON * first.abs().max(other.abs())
                } else {
                    0.0
                };
                (first - other).abs() <= allowed + rounding
            })
    }

    /// Such as "PPL 40.0274 → 39.4079".
    pub fn series(&self, readings: &[Reading]) -> String {
        let line = |name: &str, show: &dyn Fn(&Reading) -> Option<String>| {
            let values: Vec<_> = readings.iter().filter_map(show).collect();
            format!("{name} {}", values.join(" → "))
        };
        if self.comparison.number.is_empty() {
            return line("output", &|reading| {
                Some(format!("{:.8} ({} bytes)", reading.digest, reading.bytes))
            });
        }
        let numbers = self.comparison.number.iter().enumerate();
        let lines = numbers.map(|(index, number)| {
            line(&number.name, &|reading| {
                Some(reading.numbers.get(index)?.to_string())
            })
        });
        lines.collect::<Vec<_>>().join(", ")
    }

    fn summary(&self, arms: &[ArmRun], readings: &[Reading]) -> String {
        let exact = |arm: &ArmRun| {
            arm.readings
                .windows(2)
                .all(|runs| runs[0].numbers == runs[1].numbers)
        };
        let control = if arms.iter().all(exact) {
            "exactly"
        } else {
            "within tolerance"
        };
        let one_tree = arms.windows(2).all(|pair| pair[0].tree == pair[1].tree);
        let note = if one_tree {
            "; the arms are one tree"
        } else {
            ""
        };
        format!("each repeats {control}; {}{note}", self.series(readings))
    }
}
