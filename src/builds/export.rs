//! Writes out what a gate builds, for a machine that builds it without pinset.

use std::path::Path;

use super::{Builder, Plan};
use crate::config::gates::Gate;
use crate::error::{IoContext, Result};
use crate::model::{SelectedBase, TreeId};

impl Builder<'_> {
    /// Fills `dir/source` with the merged tree, and `dir/fork` with the fork's files that `gate` is
    /// shown. Gives the tree, or else why nothing was written.
    pub fn export(
        &self,
        plan: &Plan,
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
