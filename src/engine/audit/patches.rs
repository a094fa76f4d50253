//! The rule `patch`: applies what a list's commands apply, and says why one no longer does.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list_recipe::{ListPatch, PatchBody};
use super::rule::PATCH;
use super::{AuditRow, Level, ListRecipe};
use crate::engine::{Engine, TagOutcome};
use crate::error::Result;
use crate::git::{Applied, Objects};
use crate::model::{CommitId, PatchOptions, PinName, TreeId};

/// A command of `shell_command_after`, or one patch that it applies.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandOutcome {
    pub command: String,
    pub line: u32,
    /// What the audit's rows call the patch. Null for a command that pinset does not run.
    pub patch: Option<PinName>,
    pub result: CommandResult,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CommandResult {
    Applied,
    Failed,
    /// A merge before it is refused.
    NotReached,
    NotRun,
}

/// Gives `tag` the patched tree. As with a merge, a patch that fails is left out and the rest go on.
pub fn apply_patches(
    engine: &Engine,
    recipe: &ListRecipe,
    tag: &mut TagOutcome,
) -> Result<(Vec<CommandOutcome>, Vec<AuditRow>)> {
    let (mut outcomes, mut rows) = (Vec::new(), Vec::new());
    let mut uncommitted = Uncommitted::default();
    for patch in &recipe.patches {
        let mut result = CommandResult::NotReached;
        if tag.ok {
            let ready = ReadyPatch::of(&engine.objects, &patch.body)?;
            let applied = match ready.apply(tag.tree)? {
                Ok(tree) => uncommitted.admit(&ready)?.map(|()| tree),
                Err(words) => Err(ready.explain(tag, &words)?),
            };
            result = match applied {
                Ok(tree) => {
                    tag.tree = tree;
                    CommandResult::Applied
                }
                Err((message, fix)) => {
                    let mut row = AuditRow {
                        pin: Some(patch.name.clone()),
                        line: Some(patch.line),
                        ..PATCH.row(message, fix)
                    };
                    // A command that was not run may well have made it apply.
                    let is_in_doubt = recipe.unrun.iter().any(|command| command.line < patch.line);
                    if is_in_doubt {
                        row.level = Level::Warning;
                        row.message +=
                            ", unless an earlier command, which was not run, sees to that";
                    }
                    rows.push(row);
                    if is_in_doubt {
                        CommandResult::NotRun
                    } else {
                        CommandResult::Failed
                    }
                }
            };
        }
        outcomes.push(CommandOutcome {
            command: patch.command.clone(),
            line: patch.line,
            patch: Some(patch.name.clone()),
            result,
        });
    }
    Ok((outcomes, rows))
}

/// What `git apply` has changed, which it does not commit.
#[derive(Default)]
struct Uncommitted {
    /// Where the files differ from the index.
    paths: Vec<String>,
    is_staged: bool,
}

impl Uncommitted {
    /// Takes note of `patch`, or gives the message and the fix for git's refusal to begin it.
    fn admit(&mut self, patch: &ReadyPatch<'_>) -> Result<Result<(), (String, String)>> {
        let commits = patch.options.is_mail || matches!(patch.body, PatchBody::CherryPick(_));
        let paths = patch.objects.paths_in(&patch.diffs, &patch.options)?;
        if !commits && !patch.options.stages {
            self.paths.extend(paths);
        } else if commits && self.is_staged || paths.iter().any(|path| self.paths.contains(path)) {
            return Ok(Err((
                "git refuses it, because an earlier `git apply` left its change uncommitted".into(),
                "put the `git apply` last, or use `git am` for both".into(),
            )));
        } else {
            self.is_staged |= !commits;
        }
        Ok(Ok(()))
    }
}

struct ReadyPatch<'a> {
    objects: &'a Objects,
    body: &'a PatchBody,
    diffs: Vec<Vec<u8>>,
    options: PatchOptions,
}

impl<'a> ReadyPatch<'a> {
    fn of(objects: &'a Objects, body: &'a PatchBody) -> Result<Self> {
        let (diffs, options) = match body {
            PatchBody::File(bytes, options) if options.is_mail => (
                objects.diffs_in_mail(bytes, options.keeps_cr)?,
                options.clone(),
            ),
            PatchBody::File(bytes, options) => (vec![bytes.clone()], options.clone()),
            PatchBody::Commits {
                head,
                base,
                options,
            } => {
                let own = base.map_or(Ok(vec![*head]), |base| objects.oldest_first(*head, base))?;
                let diffs = own.into_iter().map(|commit| objects.diff_of(commit));
                // A merge has no patch.
                let diffs = diffs.filter(|diff| !diff.as_ref().is_ok_and(Vec::is_empty));
                (diffs.collect::<Result<_>>()?, options.clone())
            }
            PatchBody::CherryPick(commit) => {
                (vec![objects.diff_of(*commit)?], PatchOptions::default())
            }
            PatchBody::Missing(_) => Default::default(),
        };
        Ok(Self {
            objects,
            body,
            diffs,
            options,
        })
    }

    fn apply(&self, tree: TreeId) -> Result<Applied> {
        match self.body {
            PatchBody::Missing(why) => Ok(Err(why.clone())),
            PatchBody::CherryPick(commit) => self.cherry_pick(tree, *commit),
            _ if self.diffs.is_empty() => Ok(Err(
                "it holds no patch in the form that `git am` reads".into(),
            )),
            _ => self.objects.apply(tree, &self.diffs, &self.options, false),
        }
    }

    fn cherry_pick(&self, tree: TreeId, commit: CommitId) -> Result<Applied> {
        let objects = self.objects;
        let parents @ [_] = &objects.commit(commit)?.parents[..] else {
            return Ok(Err("it is a merge, or has no parent".into()));
        };
        Ok(
            match objects
                .merge_in_default_style(objects.write_commit(tree, parents, "Pick")?, commit)?
            {
                Some(picked) if picked == tree => Err("it changes nothing".into()),
                picked => picked.ok_or_else(|| "it conflicts".into()),
            },
        )
    }

    /// A row's message and fix. `words` are git's.
    fn explain(&self, tag: &TagOutcome, words: &str) -> Result<(String, String)> {
        if matches!(self.body, PatchBody::Missing(_)) || self.diffs.concat().is_empty() {
            return Ok((words.into(), "correct the command, or remove it".into()));
        }
        let (objects, base) = (self.objects, &tag.tag);
        let is_in = |tree| {
            Ok::<_, crate::error::Error>(
                objects
                    .apply(tree, &self.diffs, &self.options, true)?
                    .is_ok(),
            )
        };
        let bare = objects.tree_of(tag.commit)?;
        let applies_alone = self.apply(bare)?.is_ok();
        if !applies_alone && is_in(bare)? {
            return Ok((
                format!("{base} has its work, so it no longer applies"),
                "drop it from `shell_command_after`".into(),
            ));
        }
        let paths = objects.paths_in(&self.diffs, &self.options)?;
        let message = format!("it does not apply ({words})");
        if applies_alone {
            let mut rivals = Vec::new();
            for pin in &tag.pins {
                let start = objects
                    .merge_bases(tag.commit, pin.sha)?
                    .pop()
                    .unwrap_or(tag.commit);
                rivals.extend(
                    self.changes_one_of(&paths, start, pin.sha)?
                        .then(|| pin.pin.to_string()),
                );
            }
            let rivals = if rivals.is_empty() {
                "an earlier patch".into()
            } else {
                rivals.join(" and ")
            };
            return Ok((
                format!("{message} after {rivals}"),
                format!("write it again on top of {rivals}, or drop one of them"),
            ));
        }
        let rewrite = format!("write it again for {base}");
        Ok(match self.breaking_commit(&paths, tag.commit)? {
            Some(commit) => (
                format!(
                    "{message} since {commit:.7} ({:.100})",
                    objects.commit(commit)?.subject
                ),
                format!("{rewrite}; until then, drop it, or pin the base just before {commit:.7}"),
            ),
            None => (message, format!("{rewrite}, or drop it")),
        })
    }

    /// The latest commit of the base's own line before which it applied.
    fn breaking_commit(&self, paths: &[String], mut commit: CommitId) -> Result<Option<CommitId>> {
        for _ in 0..ListPatch::BLAME_COMMITS {
            let Some(&parent) = self.objects.commit(commit)?.parents.first() else {
                break;
            };
            if self.changes_one_of(paths, parent, commit)?
                && self.apply(self.objects.tree_of(parent)?)?.is_ok()
            {
                return Ok(Some(commit));
            }
            commit = parent;
        }
        Ok(None)
    }

    fn changes_one_of(&self, paths: &[String], from: CommitId, to: CommitId) -> Result<bool> {
        let changes = self
            .objects
            .changes(self.objects.tree_of(from)?, self.objects.tree_of(to)?)?;
        Ok(changes
            .iter()
            .any(|change| paths.contains(&change.path.to_string())))
    }
}
