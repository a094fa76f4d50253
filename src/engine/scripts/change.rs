//! What a change does to the nightly itself: to the scripts that pinset runs, and to the files
//! that it only models.

use std::collections::BTreeSet;

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

use super::{ForkScripts, Nightly, Origin, ScriptFolder};
use crate::config::{CONFIG_PATH, Config, ScriptCommand};
use crate::engine::calls::Found;
use crate::error::{Error, Result};
use crate::git::{Objects, TreePath};
use crate::model::{BlobId, MAX_FILE_BYTES, TreeId};
use crate::pinfile::{MANIFEST_NAME, beside};

const WORKFLOWS: &str = ".github/workflows/";

/// The fork before a change, or after it.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub tree: TreeId,
    pub config: &'a Config,
    pub set_path: &'a str,
}

/// An edit to a part of the nightly that pinset does not run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelledEdit {
    pub path: String,
    /// What it leaves there.
    pub blob: Option<BlobId>,
}

impl ForkScripts {
    /// The scripts that a change leaves, called as the target's configuration says. `origin` is
    /// that of `after`.
    pub(in crate::engine) fn of_change(
        objects: &Objects,
        [before, after]: [Side; 2],
        origin: &Origin,
    ) -> Result<Found<Self>> {
        let left =
            |config| Nightly::in_tree(objects, after.tree, config, after.set_path, origin.clone());
        let own = match left(after.config)? {
            Ok(own) => own,
            Err(problem) => return Ok(Err(problem)),
        };
        // A change that renames a script must name it anew, and the target's rule is then void.
        let nightly = if before.config.nightly == after.config.nightly {
            None
        } else {
            left(before.config)?.ok()
        };
        let Side {
            tree,
            config,
            set_path,
        } = before;
        let target = Nightly::in_tree(objects, tree, config, set_path, Origin::Commit)?.ok();

        let mut edited = BTreeSet::new();
        let runs_scripts = nightly
            .iter()
            .chain(&target)
            .chain([&own])
            .any(Nightly::runs_scripts);
        if runs_scripts || target.is_none() {
            edited.extend(edited_siblings(objects, before, after)?);
            edited.extend(
                (before.config.nightly != after.config.nightly).then(|| CONFIG_PATH.into()),
            );
        }
        let (nightly, proposed) = match nightly {
            Some(nightly) => (nightly, Some(own)),
            None => (own, None),
        };
        let differs = |target: &Nightly| {
            (&target.rules, &target.folder.files) != (&nightly.rules, &nightly.folder.files)
                || (&target.missing, &target.uncalled) != (&nightly.missing, &nightly.uncalled)
        };
        Ok(Ok(Self {
            baseline: target.filter(differs),
            edited: edited.into_iter().collect(),
            proposed,
            nightly,
        }))
    }

    /// Whether a change that leaves the configuration and the set alone bears on the nightly.
    pub(in crate::engine) fn are_touched(
        objects: &Objects,
        sides @ [before, after]: [Side; 2],
        touched: &[String],
    ) -> Result<bool> {
        Ok(match Self::of_change(objects, sides, &Origin::Commit)? {
            Ok(scripts) => {
                !scripts.edited.is_empty()
                    || !scripts.only_modelled(objects, sides, touched)?.is_empty()
            }
            Err(_) => !edited_siblings(objects, before, after)?.is_empty(),
        })
    }

    /// Those of the `touched` paths that are part of the nightly, and that pinset does not run.
    pub(in crate::engine) fn only_modelled(
        &self,
        objects: &Objects,
        [before, after]: [Side; 2],
        touched: &[String],
    ) -> Result<Vec<ModelledEdit>> {
        let Side {
            config, set_path, ..
        } = before;
        let run: Vec<_> = self
            .nightly
            .rules
            .commands()
            .flat_map(ScriptCommand::scripts)
            .collect();
        let scripts = config
            .scripts
            .iter()
            .filter(|name| !run.contains(&name.as_str()));
        let scripts: Vec<_> = scripts.map(|name| beside(set_path, name)).collect();
        let globs = config.nightly.modelled.iter().map(|glob| Glob::new(glob));
        let globs = globs
            .collect::<Result<Vec<_>, _>>()
            .and_then(GlobSet::new)
            .map_err(Error::bug)?;
        let mut modelled = Vec::new();
        for path in touched {
            if scripts.contains(path)
                || globs.is_match(path)
                || (path.starts_with(WORKFLOWS)
                    && (names_set(objects, before, path)? || names_set(objects, after, path)?))
            {
                let file = objects.file(after.tree, &path.as_str().into())?;
                let (path, blob) = (path.clone(), file.map(|file| file.blob));
                modelled.push(ModelledEdit { path, blob });
            }
        }
        Ok(modelled)
    }
}

/// Any file beside a script can be its module or its data. The set itself is what is judged, and
/// Markdown is for people.
fn edited_siblings(objects: &Objects, before: Side, after: Side) -> Result<Vec<String>> {
    let [old, new] = [before, after]
        .map(|side| ScriptFolder::in_tree(objects, side.tree, side.set_path, Origin::Commit));
    let (old, new) = (old?, new?);
    let is_inert = |name: &str| {
        name == MANIFEST_NAME
            || name.ends_with(".md")
            || [before, after]
                .iter()
                .all(|side| file_name(side.set_path) == name)
    };
    let names = old.files.iter().chain(&new.files).map(|(name, _)| name);
    let edited = names.filter(|name| !is_inert(name) && old.get(name) != new.get(name));
    Ok(edited.map(|name| new.path_of(name)).collect())
}

fn names_set(objects: &Objects, side: Side, path: &str) -> Result<bool> {
    let file = objects.file(side.tree, &TreePath::from(path))?;
    Ok(match file.filter(|file| file.is_regular()) {
        Some(file) if objects.blob_size(file.blob)? <= MAX_FILE_BYTES => {
            let name = file_name(side.set_path).as_bytes();
            memchr::memmem::find(&objects.blob(file.blob)?, name).is_some()
        }
        _ => false,
    })
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
