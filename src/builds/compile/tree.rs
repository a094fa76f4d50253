//! A configured tree, whose units can be checked.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;

use super::diagnostics::{self, Diagnostic};
use super::remembered::Question;
use super::sources::Sources;
use super::unit::Unit;
use super::{Compiler, database};
use crate::builds::builder::Build;
use crate::builds::evidence::Transcript;
use crate::builds::{Reuse, StepRun};
use crate::engine::Recipe;
use crate::error::Result;
use crate::sandbox::{BuildEnd, BuildOutput, BuildSandbox};

/// The largest real units take about this much.
const BYTES_FOR_A_COMPILER: u64 = 1400 << 20;

pub struct ConfiguredTree<'a> {
    pub steps: Vec<StepRun>,
    pub sources: Sources,
    /// Or why there are none, which is a step's failure or the database's fault.
    pub units: Result<Vec<Unit>, String>,
    build: Build<'a>,
}

#[derive(Clone)]
pub enum UnitOutcome {
    /// Its errors, if it has any.
    Checked(Vec<Diagnostic>),
    /// Why the compiler gave no answer.
    Inconclusive(String),
}

impl<'a> Compiler<'a> {
    pub(super) fn configure(&self, label: &str, recipe: &Recipe) -> Result<ConfiguredTree<'a>> {
        let (gate, target) = (self.gate, self.plan.target.as_deref());
        let mut build = self
            .builder
            .check_out(label, gate, self.stage, recipe, target)?;
        let steps = build.steps(gate.step.iter())?;
        let sources = Sources::list(&build.sandbox.checkout)?;
        let failed = steps
            .iter()
            .find_map(|step| Some((&step.name, step.failure.as_ref()?)));
        let units = match (failed, &gate.compile_commands) {
            (Some((name, failure)), _) => Err(format!("step {name} {}", failure.reason)),
            (None, path) => database::read(&sources, path.as_deref().unwrap_or_default()),
        };
        Ok(ConfiguredTree {
            steps,
            sources,
            units,
            build,
        })
    }

    /// An outcome for each of `units`, and how many of those were remembered.
    pub(super) fn check(
        &self,
        tree: &ConfiguredTree,
        what: &str,
        units: &[&Unit],
    ) -> Result<(Vec<UnitOutcome>, usize)> {
        let mut toolchains = HashMap::new();
        for unit in units {
            if !toolchains.contains_key(unit.compiler()) {
                toolchains.insert(unit.compiler(), self.toolchain(tree, unit)?);
            }
        }
        let question = |unit: &'_ Unit| toolchains.get(unit.compiler()).map_or("", String::as_str);
        let mut outcomes = Vec::new();
        for &unit in units {
            let (toolchain, is_wanted) = (question(unit), self.builder.reuse != Reuse::Nothing);
            let known = is_wanted.then(|| {
                self.results
                    .find(&Question { unit, toolchain }, &tree.sources)
            });
            outcomes.push(known.transpose()?.flatten().map(UnitOutcome::Checked));
        }
        let unknown: Vec<_> = (0..units.len())
            .filter(|&place| outcomes[place].is_none())
            .collect();
        let mut done = units.len() - unknown.len();
        let remembered = done;
        let to_run: Vec<_> = unknown.iter().map(|&place| units[place]).collect();
        self.run_side_by_side(tree, &to_run, |index, ran| {
            let (unit, rule) = (
                to_run[index],
                String::from_utf8_lossy(&ran.stdout).into_owned(),
            );
            let outcome = self.outcome(tree, unit, ran);
            if let UnitOutcome::Checked(errors) = &outcome {
                let toolchain = question(unit);
                self.results
                    .keep(&Question { unit, toolchain }, &tree.sources, &rule, errors)?;
            }
            outcomes[unknown[index]] = Some(outcome);
            done += 1;
            tree.build
                .show(&format!("{what}, {done} of {}", units.len()));
            Ok(())
        })?;
        Ok((outcomes.into_iter().flatten().collect(), remembered))
    }

    fn run_side_by_side(
        &self,
        tree: &ConfiguredTree,
        units: &[&Unit],
        mut take: impl FnMut(usize, BuildOutput) -> Result<()>,
    ) -> Result<()> {
        let mut sandbox = tree.read_only();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = (sandbox.memory_bytes / BYTES_FOR_A_COMPILER).clamp(1, cores as u64);
        sandbox.memory_bytes /= jobs;
        let (next, deadline, stop) = (AtomicUsize::new(0), tree.build.deadline, &self.builder.stop);
        let (sandbox, next) = (&sandbox, &next);
        std::thread::scope(|scope| {
            let (sender, finished) = mpsc::channel();
            for sender in vec![sender; jobs as usize] {
                scope.spawn(move || {
                    loop {
                        let index = next.fetch_add(1, Relaxed);
                        let ran = units
                            .get(index)
                            .map(|unit| sandbox.run(&unit.command(), deadline, stop));
                        if ran.is_none_or(|ran| sender.send((index, ran)).is_err()) {
                            break;
                        }
                    }
                });
            }
            finished
                .into_iter()
                .try_for_each(|(index, ran)| take(index, ran?))
        })
    }

    fn outcome(&self, tree: &ConfiguredTree, unit: &Unit, ran: BuildOutput) -> UnitOutcome {
        if ran.end == BuildEnd::Exited(0) {
            return UnitOutcome::Checked(Vec::new());
        }
        let is_a_refusal = matches!(ran.end, BuildEnd::Exited(..126));
        let transcript = Transcript::from(BuildOutput {
            stdout: Vec::new(),
            ..ran
        });
        self.builder.log.add(&transcript.text);
        let errors = diagnostics::errors(unit, &tree.sources, &transcript.text);
        let why = match diagnostics::breakdown(&transcript.text) {
            None if is_a_refusal && !errors.is_empty() => return UnitOutcome::Checked(errors),
            Some(line) => format!("broke down: {line:.200}"),
            None => transcript
                .bad_end()
                .map(|failure| failure.reason)
                .unwrap_or_default(),
        };
        UnitOutcome::Inconclusive(format!("on {}, the compiler {why}", unit.file))
    }

    /// Differs whenever the unit's compiler, or what that is run with, does.
    fn toolchain(&self, tree: &ConfiguredTree, unit: &Unit) -> Result<String> {
        const SCRIPT: &str = r#"cd "$0"; "$1" --version; cksum <"$(command -v "$1")"; "$1" -dumpmachine; env | sort"#;
        let words = ["/bin/sh", "-c", SCRIPT, &unit.directory, unit.compiler()];
        let ran = tree
            .read_only()
            .run(&words, tree.build.deadline, &self.builder.stop)?;
        let printed = String::from_utf8_lossy(&ran.stdout);
        let is_place = |line: &&str| line.starts_with("PWD=") || line.starts_with("OLDPWD=");
        Ok(printed.lines().filter(|line| !is_place(line)).collect())
    }
}

impl ConfiguredTree<'_> {
    pub fn say(&self, line: &str) {
        self.build.say(line);
    }

    fn read_only(&self) -> BuildSandbox {
        BuildSandbox {
            is_read_only: true,
            ..self.build.sandbox.clone()
        }
    }
}
