//! The compile gate: its steps only configure a tree, and the units that the pins affect are then
//! checked without generating code.

mod affected;
mod blame;
mod database;
mod diagnostics;
mod remembered;
mod scope;
mod sources;
mod tree;
mod unit;

pub use scope::CompileScope;

use super::fork::Stage;
use super::{BuildPlan, Builder, Compilation, CompileError, GateRun, Status};
use crate::config::gates::Gate;
use crate::engine::calls::PinFiles;
use crate::engine::{Recipe, Standing};
use crate::error::Result;
use crate::model::{Pin, SelectedBase};
use affected::{GROUPS, Reconfiguration, gate_units, groups, may_reconfigure};
use blame::Blame;
use diagnostics::Diagnostic;
use remembered::UnitResults;
use tree::{ConfiguredTree, UnitOutcome};
use unit::Unit;

/// One gate's work on one tag.
struct Compiler<'a> {
    builder: &'a Builder<'a>,
    plan: &'a BuildPlan,
    gate: &'a Gate,
    stage: &'a Stage,
    base: &'a SelectedBase,
    results: UnitResults,
}

/// What checking some groups of one tree found.
#[derive(Default)]
struct Findings {
    affected: usize,
    remembered: usize,
    failing: Vec<(Unit, Vec<Diagnostic>)>,
    inconclusive: Option<String>,
}

impl Builder<'_> {
    /// Fills in `run`, which says so far that nothing was done.
    pub(super) fn compile(
        &self,
        plan: &BuildPlan,
        gate: &Gate,
        stage: &Stage,
        base: &SelectedBase,
        run: GateRun,
    ) -> Result<GateRun> {
        let compiler = Compiler {
            builder: self,
            results: UnitResults::open(&self.dir, plan)?,
            plan,
            gate,
            stage,
            base,
        };
        let device = Some(self.machine.device(&stage.sandbox));
        let commit = plan.fork.commit();
        compiler.run(GateRun {
            commit,
            device,
            ..run
        })
    }
}

impl Compiler<'_> {
    fn run(&self, mut run: GateRun) -> Result<GateRun> {
        let (recipe, scope) = (self.plan.recipe(self.base), &self.plan.compile_scope);
        let tree = self.configure(self.base.tag.as_str(), &recipe)?;
        run.steps = tree.steps.clone();
        let files = self.builder.trees.pin_files(&recipe)?;
        let mut blame = Blame::new(self, &files);
        let units = match &tree.units {
            Ok(units) => units,
            Err(why) => {
                for failure in run
                    .steps
                    .iter_mut()
                    .filter_map(|step| step.failure.as_mut())
                {
                    self.builder.trace(&recipe, failure)?;
                }
                return Ok(
                    match &blame
                        .tree(&[], self.base.commit)?
                        .map(|bare| bare.units.clone())
                    {
                        Some(Ok(_)) => run.ended(Status::Failed, why),
                        _ => run.unavailable(self.gate, format!("{why}, on the bare tag too")),
                    },
                );
            }
        };
        let is_in_scope = |of: &&PinFiles| {
            scope
                .pins
                .as_ref()
                .is_none_or(|pins| pins.contains(&of.pin))
        };
        let in_scope: Vec<_> = files.iter().filter(is_in_scope).collect();
        let chosen = gate_units(self.gate, &tree)?;
        if chosen.is_empty() {
            let why = format!(
                "its `units` match none of the {} that the tree has",
                units.len()
            );
            return Ok(run.unavailable(self.gate, why));
        }
        let mut configure_bare = |is_needed: bool| {
            let bare = is_needed.then(|| blame.tree(&[], self.base.commit));
            bare.transpose().map(Option::flatten)
        };
        let bare = configure_bare(in_scope.iter().any(|pin| may_reconfigure(pin)))?;
        let reconfiguration = |bare| Reconfiguration::new(&tree, bare, &files);
        let reconfigured = bare.as_deref().map(reconfiguration);
        let affected = groups(&tree, &chosen, &in_scope, reconfigured.as_ref());
        let mut found = self.check_groups(&tree, affected, scope.is_quick)?;
        // An error can also be the work of a pin that is not in scope.
        let bare = configure_bare(!found.failing.is_empty() && files.iter().any(may_reconfigure))?;
        let reconfigured = bare.as_deref().map(reconfiguration);
        // Traced in a unit that some pin adds, an error in a header would seem to need that pin.
        found
            .failing
            .sort_by_key(|(unit, _)| files.iter().any(|of| of.changed.contains(&unit.file)));

        let mut compilation = Compilation {
            units: units.len(),
            affected: found.affected,
            remembered: found.remembered,
            is_quick: scope.is_quick,
            ..Compilation::default()
        };
        for (unit, errors) in &found.failing {
            let known = |error| {
                let error = self.error(unit, error);
                compilation
                    .compile_errors
                    .iter()
                    .find(|known| known.is_at(&error))
            };
            // An error in a header is in every unit that includes it, and is traced only once.
            let own = match errors
                .iter()
                .map(known)
                .collect::<Option<Vec<_>>>()
                .as_deref()
            {
                Some([first, ..]) => vec![CompileError {
                    unit: unit.file.clone(),
                    ..(*first).clone()
                }],
                _ => {
                    let reach = tree.sources.reach(unit);
                    let is_altered = reconfigured
                        .as_ref()
                        .is_some_and(|found| found.alters(unit, &reach));
                    blame.trace(unit, reach, is_altered, errors)?
                }
            };
            if own.is_empty() {
                compilation.failing_upstream.push(unit.file.clone());
            }
            compilation.compile_errors.extend(own);
        }
        if let Some(target) = &self.plan.target {
            compilation.fixed = self.fixed_since(target, &found, &mut blame)?;
        }
        let (status, reason) = match found.inconclusive {
            _ if !compilation.compile_errors.is_empty() => (Status::Failed, None),
            Some(why) => (Status::Deferred, Some(why)),
            None if found.affected > 0 && found.affected == compilation.failing_upstream.len() => {
                let why = "every affected unit fails on the bare tag too, so none was checked";
                (Status::Deferred, Some(why.into()))
            }
            None => (Status::Passed, None),
        };
        Ok(GateRun {
            status,
            reason,
            remembered: found.affected > 0 && found.remembered == found.affected,
            compilation: Some(compilation),
            ..run
        })
    }

    fn check_groups(
        &self,
        tree: &ConfiguredTree,
        groups: [Vec<&Unit>; 3],
        is_quick: bool,
    ) -> Result<Findings> {
        let mut found = Findings::default();
        let groups = groups.into_iter().zip(GROUPS);
        for (units, what) in groups.take(GROUPS.len() - usize::from(is_quick)) {
            let (outcomes, remembered) = self.check(tree, what, &units)?;
            found.affected += units.len();
            found.remembered += remembered;
            let failed_before = found.failing.len();
            for (unit, outcome) in units.into_iter().zip(outcomes) {
                match outcome {
                    UnitOutcome::Checked(errors) if errors.is_empty() => {}
                    UnitOutcome::Checked(errors) => found.failing.push((unit.clone(), errors)),
                    UnitOutcome::Inconclusive(why) => drop(found.inconclusive.get_or_insert(why)),
                }
            }
            let first = found
                .failing
                .get(failed_before)
                .and_then(|(_, errors)| errors.first());
            if let Some(Diagnostic {
                path,
                line,
                message,
                ..
            }) = first
            {
                tree.say(&format!("{FOUND}{path}:{line}: {message}"));
            }
        }
        Ok(found)
    }

    /// The errors of the target's set that this one lacks. Only the pins that went can have had one.
    fn fixed_since(
        &self,
        target: &[Pin],
        now: &Findings,
        blame: &mut Blame,
    ) -> Result<Vec<CompileError>> {
        let stays = |pin: &Pin| self.plan.pins.iter().any(|kept| kept.commit == pin.commit);
        let gone: Vec<_> = target
            .iter()
            .filter(|pin| !stays(pin))
            .map(Pin::name)
            .collect();
        if gone.is_empty() {
            return Ok(Vec::new());
        }
        let Some(tree) = blame.tree(target, self.base.commit)? else {
            return Ok(Vec::new());
        };
        let (base, pins) = (self.base.commit, target.to_vec());
        let files = self.builder.trees.pin_files(&Recipe { base, pins })?;
        let files: Vec<_> = files.iter().filter(|of| gone.contains(&of.pin)).collect();
        let mut fixed = Vec::new();
        let affected = groups(&tree, &gate_units(self.gate, &tree)?, &files, None);
        for (unit, errors) in self.check_groups(&tree, affected, true)?.failing {
            let mut left = now.failing.iter().flat_map(|(_, errors)| errors);
            if let Some(error) = errors.first()
                && !left.any(|left| left.is_like(error))
                && blame.has(&[], base, &unit, error)? != Some(true)
            {
                fixed.push(CompileError {
                    standing: Some(Standing::Fixed),
                    ..self.error(&unit, error)
                });
            }
        }
        Ok(fixed)
    }

    /// Not blamed on anything yet.
    fn error(&self, unit: &Unit, error: &Diagnostic) -> CompileError {
        CompileError {
            tag: self.base.tag.clone(),
            unit: unit.file.clone(),
            path: error.path.clone(),
            line: error.line,
            message: error.message.clone(),
            code: error.code.clone(),
            note: error.note.clone(),
            pin: None,
            cause: None,
            standing: None,
        }
    }
}

/// In a line of progress, what comes before an error that has been found and is not traced yet.
pub const FOUND: &str = "found an error at ";
