//! Decides which of the nightly's rules the fork's scripts take over.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::callers::{Call, Callers};
use super::fork_files::{InTree, OnDisk};
use super::{Origin, ScriptFolder};
use crate::config::{CONFIG_PATH, Config, NightlyRule, NightlyRules, ScriptCommand};
use crate::engine::calls::Found;
use crate::error::{Error, Result};
use crate::git::{Objects, TreePath};
use crate::model::{FileProblem, TreeId};
use crate::pinfile::beside;
use crate::sandbox::{self, Program};

/// The rules of one set's nightly. Every script that they name is in `folder`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Nightly {
    pub rules: NightlyRules,
    /// Empty where no script is run.
    pub folder: ScriptFolder,
    /// The host in the pins' URLs.
    pub host: String,
    /// The preset's scripts that the fork lacks.
    pub absent: Vec<String>,
    /// Those of them that the nightly's workflow calls all the same.
    #[serde(default)]
    pub missing: Vec<MissingScript>,
    #[serde(default)]
    pub uncalled: Uncalled,
    /// The user has asked to run the scripts with no sandbox.
    #[serde(default)]
    pub unconfined: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MissingScript {
    pub path: String,
    pub is_resolver: bool,
}

/// The preset's checks that the nightly's workflow never calls, or whose failure it passes over.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Uncalled {
    pub contract: bool,
    pub merge_checks: bool,
}

/// The scripts that judge a set, and those that judge its baseline.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ForkScripts {
    pub nightly: Nightly,
    /// The target's own, where they differ in any file.
    pub baseline: Option<Nightly>,
    /// Under the change's own `[nightly]`, where that differs. It judges only if the target's
    /// gives no result: a change can then repair the rules, but cannot loosen ones that work.
    pub proposed: Option<Nightly>,
    /// The paths through which a change alters what is run.
    pub edited: Vec<String>,
}

impl Nightly {
    /// `has` tells whether a file lies beside the pin file. `list` is asked only if a script runs.
    fn choose(
        config: &Config,
        set_path: &str,
        has: impl Fn(&str) -> bool,
        list: impl FnOnce() -> Result<ScriptFolder>,
        callers: impl FnOnce() -> Result<Callers>,
    ) -> Result<Found<Self>> {
        let (mut rules, mut absent) = (config.nightly.clone(), Vec::new());
        let is_open = |(_, rule): &(_, &NightlyRule)| matches!(rule, NightlyRule::IfPresent(_));
        let callers = rules
            .rules()
            .iter()
            .any(is_open)
            .then(callers)
            .transpose()?;
        let call = |rule: &NightlyRule| match (rule, &callers) {
            (NightlyRule::IfPresent(command), Some(callers)) => callers.of(command.name()),
            _ => Call::Perhaps,
        };
        let uncalled = Uncalled {
            contract: call(&rules.contract) <= Call::Tolerated,
            merge_checks: call(&rules.merge_checks) <= Call::Tolerated,
        };
        if call(&rules.resolver) == Call::Never
            && callers.as_ref().is_some_and(Callers::show_the_merge)
        {
            rules.resolver = NightlyRule::Off;
        }
        let mut called_in_vain = Vec::new();
        for (rule, is_resolver) in rules.rules_mut().into_iter().zip([true, false, false]) {
            if let NightlyRule::IfPresent(command) = &*rule
                && !command.scripts().all(&has)
            {
                let (name, is_called) = (command.name().to_owned(), call(rule) == Call::Surely);
                let path = beside(set_path, &name);
                called_in_vain.extend(is_called.then_some(MissingScript { path, is_resolver }));
                if is_called && is_resolver {
                    *rule = NightlyRule::Off;
                } else {
                    *rule = NightlyRule::BuiltIn;
                    absent.push(name);
                }
            }
        }
        let folder = match rules.commands().next() {
            Some(_) => list()?,
            None => ScriptFolder::default(),
        };
        let mut named = rules.commands().flat_map(ScriptCommand::scripts);
        if let Some(name) = named.find(|name| folder.get(name).is_none()) {
            return Ok(Err(missing(&beside(set_path, name))));
        }
        drop(named);
        Ok(Ok(Self {
            rules,
            folder,
            host: config.host.clone(),
            absent,
            missing: called_in_vain,
            uncalled,
            unconfined: false,
        }))
    }

    pub fn in_tree(
        objects: &Objects,
        tree: TreeId,
        config: &Config,
        set_path: &str,
        origin: Origin,
    ) -> Result<Found<Self>> {
        let has = |name: &str| {
            let path = TreePath::from(beside(set_path, name).as_str());
            !matches!(objects.node(tree, &path), Ok(None))
        };
        let list = || ScriptFolder::in_tree(objects, tree, set_path, origin);
        let callers = || Callers::read(&InTree(objects, tree), config, set_path);
        Self::choose(config, set_path, has, list, callers)
    }

    pub fn runs_scripts(&self) -> bool {
        self.rules.commands().next().is_some()
    }

    /// What this machine lacks to run them: confinement, or Python. Any other program that is
    /// missing is the command's own fault, and shows when it is started.
    pub fn check_machine(&self) -> Result<()> {
        if !self.runs_scripts() {
            return Ok(());
        }
        let cannot = |why: &str, mend: &str| {
            Error::input(
                format!("the fork's scripts cannot be run: {why}"),
                format!("{mend}, or set each such rule to \"built-in\" under [nightly]"),
            )
        };
        if !self.unconfined {
            sandbox::check_simulation().map_err(|error| cannot(&error.cause, &error.hint))?;
        }
        let mut programs = self.rules.commands().map(ScriptCommand::program);
        match programs.find(|name| name.starts_with("python") && Program::find(name).is_none()) {
            None => Ok(()),
            Some(name) => Err(cannot(
                &format!("there is no {name} that can run confined"),
                "install Python where pinset runs and put it on PATH",
            )),
        }
    }

    /// Says which rules are only the model's, if any are.
    pub fn not_covered(&self) -> Option<String> {
        let rules = self.rules.rules().into_iter();
        let modelled = rules.filter(|(_, rule)| **rule == NightlyRule::BuiltIn);
        let keys: Vec<_> = modelled.map(|(key, _)| key).collect();
        let why = match &self.absent[..] {
            [] => String::new(),
            names => format!(
                ", as there is no {} beside the pin file",
                joined(names, "or")
            ),
        };
        (!keys.is_empty()).then(|| {
            let keys = joined(&keys, "and");
            format!("The nightly's own {keys}: pinset's built-in model stood in{why}.")
        })
    }
}

impl ForkScripts {
    /// For a list that plain git merges.
    pub fn without_resolver() -> Self {
        let mut scripts = Self::default();
        scripts.nightly.rules.resolver = NightlyRule::Off;
        scripts
    }

    /// Those of a pin file in the folder `dir` of this machine.
    pub fn on_disk(config: &Config, dir: &Path, set_path: &str) -> Result<Found<Self>> {
        let has = |name: &str| dir.join(name).symlink_metadata().is_ok();
        let list = || ScriptFolder::on_disk(dir, set_path);
        let callers = || {
            let root = dir.ancestors().find(|folder| folder.join(".git").exists());
            let Some((root, Ok(folder))) = root.map(|root| (root, dir.strip_prefix(root))) else {
                return Ok(Callers::default());
            };
            let file = folder.join(Path::new(set_path).file_name().unwrap_or_default());
            Callers::read(&OnDisk(root), config, &file.to_string_lossy())
        };
        let nightly = Nightly::choose(config, set_path, has, list, callers)?;
        Ok(nightly.map(|nightly| Self {
            nightly,
            ..Self::default()
        }))
    }

    /// Only what merging needs.
    pub fn for_merging(&self) -> Self {
        let rules = NightlyRules {
            resolver: self.nightly.rules.resolver.clone(),
            resolver_timeout: self.nightly.rules.resolver_timeout,
            ..NightlyRules::default()
        };
        let folder = rules
            .resolver
            .command()
            .map(|_| self.nightly.folder.clone());
        Self {
            nightly: Nightly {
                folder: folder.unwrap_or_default(),
                rules,
                unconfined: self.nightly.unconfined,
                ..Nightly::default()
            },
            ..Self::default()
        }
    }

    /// Judges by the change's own `[nightly]`, since the target's ended in `error`. Gives the
    /// words for the report, or `None` if the change has no rules of its own.
    pub fn adopt_proposed(&mut self, error: &Error) -> Option<String> {
        self.nightly = self.proposed.take()?;
        self.baseline = None;
        Some(format!(
            "The target's [nightly] does not work, so this change's own judged it: {error}."
        ))
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = &ScriptCommand> {
        let sides = [&self.nightly].into_iter().chain(&self.baseline);
        sides.flat_map(|nightly| nightly.rules.commands())
    }

    /// Leaves every rule to the model.
    pub fn use_built_in_rules(&mut self) {
        for nightly in [&mut self.nightly].into_iter().chain(&mut self.baseline) {
            for rule in nightly.rules.rules_mut() {
                if rule.command().is_some() {
                    *rule = NightlyRule::BuiltIn;
                }
            }
            nightly.rules.extra_checks.clear();
            nightly.folder = ScriptFolder::default();
        }
        (self.proposed, self.edited) = (None, Vec::new());
    }
}

fn missing(path: &str) -> FileProblem {
    FileProblem {
        path: path.into(),
        line: 1,
        column: 1,
        cause: "the nightly runs this script, but it is not a regular file beside the pin file"
            .into(),
        fix: format!("restore it, or change its rule under [nightly] in {CONFIG_PATH}"),
    }
}

/// `a, b and c`.
pub(super) fn joined(words: &[impl AsRef<str>], last: &str) -> String {
    let words: Vec<_> = words.iter().map(AsRef::as_ref).collect();
    match words.split_last() {
        Some((end, rest @ [_, ..])) => format!("{} {last} {end}", rest.join(", ")),
        _ => words.concat(),
    }
}
