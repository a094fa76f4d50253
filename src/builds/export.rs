//! Writes out what a gate builds, for a machine that builds it without pinset.

use std::path::Path;
use std::time::Instant;

use super::builder::shell;
use super::evidence::Transcript;
use super::{BuildPlan, Builder};
use crate::config::gates::Gate;
use crate::error::{IoContext, Result};
use crate::model::{SelectedBase, TreeId};
use crate::sandbox::BuildSandbox;

impl Builder<'_> {
    /// Runs the steps of `gate` in `source`, which is absolute. Gives the reason if they did not pass.
    pub fn configure_in_place(
        &self,
        plan: &BuildPlan,
        gate: &Gate,
        source: &Path,
    ) -> Result<Option<String>> {
        let stage = match self.stage(plan, gate, "")? {
            Ok(stage) => stage,
            Err(why) => return Ok(Some(format!("Gate {} {why}.", gate.name))),
        };
        let sandbox = BuildSandbox {
            checkout: source.into(),
            keeps_its_path: true,
            ..stage.sandbox.clone()
        };
        let deadline = Instant::now() + gate.timeout.0;
        for step in &gate.step {
            let ran = Transcript::from(sandbox.run(&shell(&step.run), deadline, &self.stop)?);
            if let Some(failure) = ran.bad_end() {
                return Ok(Some(format!(
                    "Step {} {}:\n{}",
                    step.name, failure.reason, failure.excerpt
                )));
            }
        }
        Ok(None)
    }

    /// Fills `dir/source` with the merged tree, and `dir/fork` with the fork's files that `gate` is
    /// shown. Gives the tree, or else why nothing was written.
    pub fn export(
        &self,
        plan: &BuildPlan,
        base: &SelectedBase,
        gate: Option<&Gate>,
        expected: Option<TreeId>,
        dir: &Path,
    ) -> Result<Result<TreeId, String>> {
        let recipe = plan.recipe(base);
        let mixed = self.trees.mix(&recipe)?;
        if let Some(refusal) = mixed.refusal() {
            return Ok(Err(format!("On {}, {refusal}.", base.tag)));
        }
        if let Some(expected) = expected.filter(|expected| *expected != mixed.tree) {
            return Ok(Err(format!(
                "The set makes the tree {}, not {expected}. Use the same versions of pinset and git \
                 as the server, and check that no optional pin has closed since.",
                mixed.tree
            )));
        }
        let source = dir.join("source");
        std::fs::create_dir_all(&source).doing(format_args!("create {}", source.display()))?;
        self.trees.check_out(&recipe, &source)?;
        let paths = gate.map(|gate| plan.fork_paths(gate, ""));
        self.copy_fork(&plan.fork, &paths.unwrap_or_default(), &dir.join("fork"))?;
        Ok(Ok(mixed.tree))
    }
}
