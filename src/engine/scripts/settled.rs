//! What the nightly's resolver settles in a merge that a person has to finish.

use super::index::write_staged;
use crate::config::ScriptCommand;
use crate::engine::{Engine, resolve};
use crate::error::Result;
use crate::git::{File, TreeMerge, TreePath};
use crate::model::{CommitId, TreeId};

impl Engine {
    /// Each file that the nightly's resolver settles, even if it refuses others, or `None` where
    /// it deletes one. The blobs can be read afterwards.
    pub fn settled_files(
        &self,
        ours: CommitId,
        theirs: CommitId,
    ) -> Result<Vec<(TreePath, Option<File>)>> {
        let (objects, step) = (&self.objects, self.merge(ours, theirs)?);
        if !step.conflicts.iter().any(|conflict| conflict.resolved) {
            return Ok(Vec::new());
        }
        let TreeMerge {
            tree: marked,
            unmerged,
            ..
        } = objects.merge(ours, theirs)?;
        let (refused, mut settled): (Vec<_>, Vec<_>) = unmerged.into_iter().partition(|path| {
            step.refused_paths()
                .any(|refused| refused == path.to_string())
        });
        let tree = match self.scripts.rules().resolver.command() {
            _ if step.merge.in_mix() => {
                let tree = objects.tree_of(step.commit)?;
                // A script may also change files that did not conflict.
                settled.extend(
                    objects
                        .changes(marked, tree)?
                        .into_iter()
                        .map(|change| change.path),
                );
                settled.sort();
                settled.dedup();
                tree
            }
            Some(command) => match self.resolve_without(command, ours, theirs, &refused)? {
                Some(tree) => tree,
                None => return Ok(Vec::new()),
            },
            None => return self.settled_by_model(marked, settled),
        };
        let with_file = |path| objects.file(tree, &path).map(|file| (path, file));
        settled.into_iter().map(with_file).collect()
    }

    fn settled_by_model(
        &self,
        marked: TreeId,
        paths: Vec<TreePath>,
    ) -> Result<Vec<(TreePath, Option<File>)>> {
        let (objects, mut settled) = (&self.objects, Vec::new());
        for path in paths {
            if let Some(file) = objects.file(marked, &path)?
                && let Some(content) = resolve("", &objects.content(file)?).content
            {
                let blob = objects.write_blob(&content)?;
                settled.push((path, Some(File { blob, ..file })));
            }
        }
        Ok(settled)
    }

    /// A resolver may write nothing unless it can settle all, so the `refused` files are hidden.
    fn resolve_without(
        &self,
        command: &ScriptCommand,
        ours: CommitId,
        theirs: CommitId,
        refused: &[TreePath],
    ) -> Result<Option<TreeId>> {
        let start = self.objects.tree_of(ours)?;
        let resolution = self.in_checkout(Some(theirs), |checkout| {
            self.open_merge(checkout, ours, theirs, None)?;
            let paths = refused.iter().flat_map(|path| path.0.iter().chain(b"\0"));
            let arguments = ["update-index", "--force-remove", "-z", "--stdin"];
            checkout.git(&arguments, paths.copied().collect())?;
            self.run_resolver(checkout, command, start)
        })?;
        resolution
            .staged
            .map(|staged| write_staged(&self.objects, start, &staged))
            .transpose()
    }
}
