//! Finds the set under test: the one that the target will hold once a change is merged into it.
//!
//! It is found by the merged tree's configuration, and judged by the target's.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::ForkIds;
use super::document::{Document, Found, problem};
use super::set_files::{SetFiles, pin_files};
use crate::config::{CONFIG_PATH, Config};
use crate::engine::call::EngineCall;
use crate::engine::scripts::{Origin, Side};
use crate::engine::{Engine, ForkScripts, ModelledEdit};
use crate::error::{Error, Result};
use crate::git::{Objects, TreePath};
use crate::model::{CommitId, Exemption, FileProblem, TreeId};
use crate::pinfile::{self, Format, MANIFEST_NAME, PIN_FILE_NAME};

/// How far back to look for a readable configuration.
const MAX_COMMITS_SEARCHED: usize = 5000;

/// Which configuration applies, before any commit is looked at.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ConfigChoice {
    /// Stands in for the repository's own file.
    pub file: Option<Document>,
    pub preset: Option<String>,
    pub repo_name: Option<String>,
}

impl ConfigChoice {
    pub fn resolve(&self, own: Option<&Document>) -> Found<Config> {
        let file = self
            .file
            .as_ref()
            .or(own)
            .map(|file| (file.path.as_str(), file.bytes.as_slice()));
        Config::resolve(file, self.preset.as_deref(), self.repo_name.as_deref())
    }

    fn in_tree(&self, objects: &Objects, tree: TreeId) -> Result<Found<Config>> {
        Ok(Document::in_tree(objects, tree, CONFIG_PATH)?
            .and_then(|own| self.resolve(own.as_ref())))
    }

    /// The configuration at `commit`, or its last readable version, or the defaults: a broken
    /// target must not block its own repair.
    fn last_readable(&self, objects: &Objects, commit: CommitId) -> Result<Found<Config>> {
        let (mut next, mut unreadable) = (Some(commit), None);
        for _ in 0..MAX_COMMITS_SEARCHED {
            let Some(commit) = next.map(|id| objects.commit(id)).transpose()? else {
                break;
            };
            let version = Some(objects.node(commit.tree, &CONFIG_PATH.into())?);
            if version != unreadable
                && let Ok(config) = self.in_tree(objects, commit.tree)?
            {
                return Ok(Ok(config));
            }
            (next, unreadable) = (commit.parents.first().copied(), version);
        }
        Ok(self.resolve(None))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Locate {
    pub target: CommitId,
    /// `None` to look at the target as it stands.
    pub head: Option<CommitId>,
    /// Without a head: an earlier commit of the target, to report edits of the nightly since.
    pub since: Option<CommitId>,
    pub choice: ConfigChoice,
    /// Stands in for the repository's own set.
    pub set: Option<SetFiles>,
    pub even_if_unrelated: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Located {
    Exempt(Exemption),
    Set(Box<Sides>),
}

#[derive(Serialize, Deserialize)]
pub struct Sides {
    pub config: Config,
    /// The `[base]` that the change brings, if it differs.
    pub new_base: Option<crate::config::BaseRules>,
    /// The variables of a git-aggregator file are part of what a change changes.
    pub new_variables: Option<std::collections::BTreeMap<String, String>>,
    pub set: SetFiles,
    pub baseline: Option<SetFiles>,
    pub fork_ids: ForkIds,
    /// Empty for a set that stands in for the repository's own.
    pub scripts: ForkScripts,
    pub scripts_changed: Vec<ModelledEdit>,
    pub not_covered: Vec<String>,
}

/// What merging a change does to the target's tree.
struct Landing {
    tree: TreeId,
    origin: Origin,
    touched: Vec<String>,
    conflicted: Vec<String>,
}

/// Gives a file's problem as the task's answer.
macro_rules! found {
    ($found:expr) => {
        match $found {
            Ok(value) => value,
            Err(problem) => return Ok(Err(problem)),
        }
    };
}

impl EngineCall for Locate {
    type Reply = Found<Located>;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        let target_tree = objects.tree_of(self.target)?;
        let mut config = found!(self.choice.last_readable(objects, self.target)?);
        if !config.enabled && !self.even_if_unrelated {
            return Ok(Ok(Located::Exempt(Exemption::Disabled)));
        }
        let landing = self.land(objects, target_tree)?;
        let old_paths = match &config.set {
            Some(path) => vec![path.clone()],
            None => pin_files(objects, target_tree)?,
        };
        let concerns_set = |path: &String| {
            let is_usual = |path: &String| Format::is_usual_for_lists(path);
            path == CONFIG_PATH
                || (config.set.is_none() && is_usual(path) && old_paths.iter().all(is_usual))
                || (config.set.is_none()
                    && TreePath::from(path.as_str()).file_name() == PIN_FILE_NAME.as_bytes())
                || old_paths.iter().any(|set| {
                    Path::new(path).starts_with(set) || *path == pinfile::beside(set, MANIFEST_NAME)
                })
        };
        let mut related = landing.touched.iter().any(concerns_set);
        for set_path in old_paths.iter().filter(|_| !landing.touched.is_empty()) {
            let config = &config;
            let sides = [target_tree, landing.tree].map(|tree| Side {
                tree,
                config,
                set_path,
            });
            let files = |tree| SetFiles::in_tree(objects, tree, Some(set_path));
            related = related || files(target_tree)? != files(landing.tree)?;
            related = related || ForkScripts::are_touched(objects, sides, &landing.touched)?;
        }
        if self.head.is_some() && !related && !self.even_if_unrelated {
            return Ok(Ok(Located::Exempt(Exemption::Unrelated)));
        }
        if let Some(path) = landing.conflicted.iter().find(|path| concerns_set(path)) {
            return Ok(Err(conflict(path)));
        }

        let new_config = found!(self.choice.in_tree(objects, landing.tree)?);
        let old_set = SetFiles::in_tree(objects, target_tree, config.set.as_deref())?;
        let is_given = self.set.is_some();
        let new_set = match self.set {
            Some(set) => Some(set),
            None => found!(SetFiles::in_tree(
                objects,
                landing.tree,
                new_config.set.as_deref()
            )?),
        };
        let Some(set) = new_set else {
            return Ok(match old_set {
                Ok(None) => Ok(Located::Exempt(Exemption::Unrelated)),
                _ => Err(problem(
                    new_config
                        .set
                        .as_ref()
                        .or(old_paths.first())
                        .map_or(PIN_FILE_NAME, String::as_str),
                    "the pin file is missing once this is merged",
                    &format!(
                        "restore it; to remove a set, first merge `enabled = false` in {CONFIG_PATH}"
                    ),
                )),
            });
        };

        let mut not_covered = Vec::new();
        if !is_given {
            let trees = [target_tree, landing.tree];
            not_covered.extend(found!(moved(objects, trees, &old_paths, &set.pins.path)?));
        }
        if self.choice.in_tree(objects, target_tree)?.is_err() {
            not_covered.push("The target's configuration is unreadable, so its last readable version, or the defaults, judged this.".into());
        }
        if let Err(problem) = &old_set {
            not_covered.push(no_baseline(&problem.cause));
        }
        let old_path = old_set
            .as_ref()
            .ok()
            .and_then(Option::as_ref)
            .unwrap_or(&set);
        let sides = [
            Side {
                tree: target_tree,
                config: &config,
                set_path: &old_path.pins.path,
            },
            Side {
                tree: landing.tree,
                config: &new_config,
                set_path: &set.pins.path,
            },
        ];
        let mut scripts = if is_given {
            ForkScripts::default()
        } else {
            found!(ForkScripts::of_change(objects, sides, &landing.origin)?)
        };
        let scripts_changed = match self.since {
            Some(since) if since != self.target && objects.has_commit(since)? => {
                let tree = objects.tree_of(since)?;
                let changes = objects.changes(tree, target_tree)?;
                let touched: Vec<_> = changes
                    .iter()
                    .map(|change| change.path.to_string())
                    .collect();
                scripts.only_modelled(objects, [Side { tree, ..sides[0] }, sides[1]], &touched)?
            }
            _ => scripts.only_modelled(objects, sides, &landing.touched)?,
        };
        if let Some(path) = scripts
            .edited
            .iter()
            .find(|path| landing.conflicted.contains(path))
        {
            return Ok(Err(conflict(path)));
        }
        // With neither a set nor a configuration there is no gate to loosen yet.
        if old_set == Ok(None) && objects.node(target_tree, &CONFIG_PATH.into())?.is_none() {
            config = new_config.clone();
            scripts.nightly = scripts.proposed.take().unwrap_or(scripts.nightly);
        }
        not_covered.extend(config.add_probes_of(&new_config));
        let trees = [target_tree, landing.tree];
        let fork_ids = ForkIds::read(objects, trees, &config, &set.pins.path)?;
        let baseline = old_set.ok().flatten().filter(|_| self.head.is_some());
        Ok(Ok(Located::Set(Box::new(Sides {
            new_variables: Some(new_config.lists.variables),
            new_base: Some(new_config.base).filter(|base| *base != config.base),
            config,
            set,
            baseline,
            fork_ids,
            scripts,
            scripts_changed,
            not_covered,
        }))))
    }
}

impl Locate {
    fn land(&self, objects: &Objects, target_tree: TreeId) -> Result<Landing> {
        let Some(head) = self.head else {
            return Ok(Landing {
                tree: target_tree,
                origin: Origin::Commit,
                touched: Vec::new(),
                conflicted: Vec::new(),
            });
        };
        let (tree, unmerged) = match objects.merge_bases(self.target, head)?[..] {
            [] => {
                let cause = format!("{} shares no history with the target branch", head.short());
                return Err(Error::input(cause, "recreate the branch from the target"));
            }
            [base] if base == self.target => (objects.tree_of(head)?, Vec::new()),
            _ => objects
                .merge(self.target, head)
                .map(|merge| (merge.tree, merge.unmerged))?,
        };
        let conflicted: Vec<_> = unmerged.iter().map(TreePath::to_string).collect();
        let changed = objects
            .changes(target_tree, tree)?
            .into_iter()
            .map(|change| change.path.to_string());
        let touched: std::collections::BTreeSet<_> =
            changed.chain(conflicted.iter().cloned()).collect();
        Ok(Landing {
            tree,
            origin: Origin::Merge {
                target: self.target,
                head,
            },
            touched: touched.into_iter().collect(),
            conflicted,
        })
    }
}

/// What to say if the set's path changes. pinset cannot see where the nightly reads it.
fn moved(
    objects: &Objects,
    [before, after]: [TreeId; 2],
    old_paths: &[String],
    new: &str,
) -> Result<Found<Option<String>>> {
    let has = |tree, path: &str| {
        Ok::<_, Error>(
            objects
                .node(tree, &path.trim_end_matches('/').into())?
                .is_some(),
        )
    };
    let was_candidate = old_paths.iter().any(|old| old == new);
    let mut note = None;
    for old in old_paths
        .iter()
        .filter(|old| Path::new(old) != Path::new(new))
    {
        if !has(before, old)? {
            continue;
        }
        if !was_candidate && has(after, old)? {
            return Ok(Err(problem(
                CONFIG_PATH,
                &format!(
                    "this points `set` at {new} while {old} stays, and the nightly may still read that"
                ),
                &format!("delete {old} in this change, or first merge `enabled = false`"),
            )));
        }
        note = Some(format!(
            "Whether the nightly reads `{new}`: this change makes that the set, in place of `{old}`."
        ));
    }
    Ok(Ok(note))
}

fn conflict(path: &str) -> FileProblem {
    let fix = "merge the target branch into this one, and resolve the conflict";
    problem(
        path,
        "this change conflicts with the target branch here",
        fix,
    )
}

pub fn no_baseline(why: &str) -> String {
    format!(
        "There is no baseline, so no failure counts as inherited. In the set to compare with, {why}."
    )
}
