//! Gives a conflicted merge to the fork's resolver, in a checkout that is in mid-merge.

use serde::{Deserialize, Serialize};

use super::checkout::{Checkout, REPORT_FILE};
use super::index::{Staged, read_index, read_staged, write_staged};
use super::output::{ScriptOutput, clipped};
use crate::config::{NightlyRule, ScriptCommand};
use crate::engine::Engine;
use crate::engine::merge::{Merged, OpenMerge};
use crate::error::Result;
use crate::git::Mode;
use crate::model::{CommitId, TreeId};
use crate::sandbox::ScriptEnd;

#[derive(Serialize, Deserialize)]
pub(super) struct Resolution {
    ran: ScriptOutput,
    /// What is staged, against the tree that the model got to. `None` if the pin is refused.
    pub staged: Option<Vec<Staged>>,
    /// Paths, each with the script's reason if it gave one.
    refused: Vec<(String, Option<String>)>,
}

impl Resolution {
    fn stages(&self, text: &str) -> bool {
        let mut files = self.staged.iter().flatten();
        files.any(|file| memchr::memmem::find(&file.content, text.as_bytes()).is_some())
    }
}

impl Engine {
    /// Replaces the model's answer to a conflicted merge with the nightly's.
    pub(in crate::engine) fn apply_resolver(
        &self,
        ours: CommitId,
        theirs: CommitId,
        mut merged: Merged,
    ) -> Result<Merged> {
        if merged.conflicts.is_empty() && merged.tree.is_some() {
            return Ok(merged);
        }
        match &self.scripts.rules().resolver {
            NightlyRule::BuiltIn => {}
            NightlyRule::Off => {
                merged.tree = None;
                for conflict in merged.conflicts.iter_mut().filter(|file| file.resolved) {
                    conflict.resolved = false;
                    conflict.reason =
                        "both sides added lines, and the nightly has no resolver".into();
                }
            }
            NightlyRule::Command(command) | NightlyRule::IfPresent(command) => {
                let start = match (&merged.by_file, merged.tree) {
                    (Some(by_file), _) => by_file.tree,
                    (None, Some(tree)) => tree,
                    (None, None) => self.objects.tree_of(ours)?,
                };
                let question = (self.scripts.resolver_key(), ours, theirs, start);
                let resolution = self.memo.get_or("resolver", &question, || {
                    let open = match &merged.by_file {
                        Some(by_file) => self.open_by_file(by_file, theirs)?,
                        None => None,
                    };
                    let resolve = |open| {
                        self.in_checkout(Some(theirs), |checkout| {
                            self.open_merge(checkout, ours, theirs, open)?;
                            self.run_resolver(checkout, command, start)
                        })
                    };
                    match (resolve(open.as_ref())?, &open) {
                        (first, Some(open)) if first.stages(&open.base_marker) => resolve(None),
                        (first, _) => Ok(first),
                    }
                })?;
                self.adopt(&resolution, start, &mut merged)?;
            }
        }
        Ok(merged)
    }

    /// With `open`, the state is put together from file merges that are already known, which takes
    /// a fraction of the time that `git merge` needs to work them out again.
    pub(super) fn open_merge(
        &self,
        checkout: &mut Checkout,
        ours: CommitId,
        theirs: CommitId,
        open: Option<&OpenMerge>,
    ) -> Result<()> {
        let objects = &self.objects;
        let Some(OpenMerge { tree, unmerged, .. }) = open else {
            checkout.reset(objects, ours, objects.tree_of(ours)?)?;
            let pin = theirs.to_string();
            let merge = [
                "-c",
                "merge.conflictStyle=diff3",
                "merge",
                "--no-ff",
                "--no-commit",
                &pin,
            ];
            let finished = checkout.try_git(&merge, Vec::new())?;
            if finished.ending != ScriptEnd::Exit(1) || !checkout.git_file("MERGE_HEAD").exists() {
                return Err(checkout.git_failure(finished));
            }
            return checkout.keep_index();
        };
        checkout.reset(objects, ours, *tree)?;
        let mut entries = Vec::new();
        let mut message = format!("Merge commit '{theirs}' into HEAD\n\n# Conflicts:\n");
        for file in unmerged {
            let mode = match file.mode {
                Mode::Executable => "100755",
                _ => "100644",
            };
            let versions = [file.versions.base, file.versions.ours, file.versions.theirs];
            let stages = (1..)
                .zip(versions)
                .map(|(stage, id)| format!("{mode} {id} {stage}"));
            for entry in [format!("0 {:040} 0", 0)].into_iter().chain(stages) {
                entries.extend([entry.as_bytes(), b"\t", &file.path.0, b"\0"].concat());
            }
            message += &format!("#\t{}\n", file.path);
        }
        checkout.git(&["update-index", "-z", "--index-info"], entries)?;
        let files = [
            ("MERGE_HEAD", format!("{theirs}\n")),
            ("ORIG_HEAD", format!("{ours}\n")),
            ("AUTO_MERGE", format!("{tree}\n")),
            ("MERGE_MODE", "no-ff".into()),
            ("MERGE_MSG", message),
        ];
        files
            .iter()
            .try_for_each(|(name, content)| checkout.write_git_file(name, content))
    }

    pub(super) fn run_resolver(
        &self,
        checkout: &mut Checkout,
        command: &ScriptCommand,
        start: TreeId,
    ) -> Result<Resolution> {
        let time = self.scripts.rules().resolver_timeout;
        let ran = checkout.run(command, None, &[], time)?;
        let index = read_index(checkout, start)?;
        let unmerged = index.iter().flat_map(|index| &index.unmerged);
        let reason = |path: &str| {
            let mut said = ran
                .lines()
                .filter_map(|line| line.split_once(&format!("{path}: ")));
            said.next_back()
                .map(|(_, reason)| clipped(reason).to_owned())
        };
        let mut refused: Vec<_> = unmerged
            .map(|path| (path.to_string(), reason(&path.to_string())))
            .collect();
        let staged = match index {
            Some(index) if ran.passed() && refused.is_empty() => read_staged(checkout, index)?,
            _ => None,
        };
        // A resolver that gives up leaves even the files that it could settle, and only its report
        // tells which those are. The nightly asks for none, so that takes a run of its own.
        let is_unexplained = refused.iter().any(|(_, reason)| reason.is_none());
        if refused.len() > 1 && is_unexplained && !ran.crashed() {
            checkout.run(command, None, &["--report", REPORT_FILE], time)?;
            let report = checkout.report();
            let files = report["resolved"].as_array().into_iter().flatten();
            let settled: Vec<_> = files.filter_map(|file| file["file"].as_str()).collect();
            refused.retain(|(path, _)| !settled.contains(&path.as_str()));
        }
        Ok(Resolution {
            ran,
            staged,
            refused,
        })
    }

    fn adopt(&self, resolution: &Resolution, start: TreeId, merged: &mut Merged) -> Result<()> {
        let Resolution {
            ran,
            staged,
            refused,
        } = resolution;
        let (name, modelled) = (&ran.name, merged.tree);
        merged.doubts.clear();
        merged.tree = staged
            .as_deref()
            .map(|staged| write_staged(&self.objects, start, staged))
            .transpose()?;
        // Where the script names no file, it has refused the merge as a whole.
        let names_files = merged
            .conflicts
            .iter()
            .any(|conflict| refused.iter().any(|(path, _)| *path == conflict.path));
        for conflict in &mut merged.conflicts {
            let refusal = refused.iter().find(|(path, _)| *path == conflict.path);
            if staged.is_none() && (refusal.is_some() || !names_files) {
                match refusal.and_then(|(_, reason)| reason.as_ref()) {
                    Some(reason) => conflict.reason = format!("{name}: {reason}"),
                    None if conflict.resolved => {
                        conflict.reason = format!("{name} did not settle it")
                    }
                    None => {}
                }
                conflict.resolved = false;
            } else if !conflict.resolved
                || staged
                    .iter()
                    .flatten()
                    .any(|file| file.path.to_string() == conflict.path)
            {
                // The model's hunks would show a resolution that is not the one made.
                conflict.resolved = true;
                conflict.reason = format!("settled by {name}");
                conflict.hunks_left_out += std::mem::take(&mut conflict.hunks).len();
            }
        }
        let differs = |what: &str| format!("{name} {what}");
        let message = match (modelled, merged.tree) {
            _ if ran.crashed() => {
                merged.reason = Some(ran.failure());
                ran.failure()
            }
            (Some(_), None) if ran.passed() => {
                differs("exits with 0 but leaves the merge unfinished")
            }
            (Some(_), None) => differs("refuses a conflict that the built-in resolver settles"),
            (None, Some(_)) => differs("settles a conflict that the built-in resolver refuses"),
            (model, script) if model != script => {
                differs("settles a conflict otherwise than the built-in resolver")
            }
            _ => return Ok(()),
        };
        merged.note = Some(ran.note(message));
        Ok(())
    }
}
