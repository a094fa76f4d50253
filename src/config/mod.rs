//! The configuration: built-in defaults, under a preset, under the repository's own file.

mod checked;
mod explain;
pub mod gates;
mod nightly;
mod rules;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::de::{DeArray, DeTable, DeValue};

pub use self::nightly::{NightlyRule, NightlyRules, SCRIPTS_FOLDER, ScriptCommand};
pub use self::rules::{CheckRules, ContractRules, DeadBranchRule};
pub use self::tables::*;

use self::gates::{Comparison, Gate, ProbeKind};
use crate::model::text::{TextFile, quoted};
use crate::model::{FileProblem, RepoName};

pub const CONFIG_PATH: &str = ".github/pinset.toml";
pub const DEFAULT_HOST: &str = "github.com";

const PRESETS: &[(&str, &str)] = &[("llama.cpp", include_str!("../../presets/llama.cpp.toml"))];
/// Turns off the preset that a repository would get by its name.
const NO_PRESET: &str = "none";

/// pinset's configuration, `.github/pinset.toml`. Every key is optional.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Built-in defaults for one project, or "none". By default, the one named like the repository.
    pub preset: Option<String>,
    /// The pin file's path from the repository's root. By default, the only `pr-set.json`, or
    /// else a git-aggregator file at one of its usual paths.
    #[serde(deserialize_with = "checked::repository_path")]
    pub set: Option<String>,
    /// When false, every pull request passes and nothing is watched.
    pub enabled: bool,
    /// The host in the pin file's URLs.
    #[serde(deserialize_with = "checked::host")]
    pub host: String,
    /// Repositories that pins may come from, besides the fork and its upstream.
    pub allow: Vec<RepoName>,
    /// Release scripts beside the pin file. An edit to one that pinset does not run is reported.
    #[serde(deserialize_with = "checked::words")]
    pub scripts: Vec<String>,
    /// Platforms that the release is built for, which reports list as not covered.
    pub platforms: Vec<String>,
    pub base: BaseRules,
    pub nightly: NightlyRules,
    pub lists: ListRules,
    pub policy: Policy,
    pub blame: Blame,
    pub contract: ContractRules,
    pub checks: CheckRules,
    pub accept: Vec<Accepted>,
    pub watch: WatchRules,
    pub repin: RepinRules,
    pub mirror: MirrorRules,
    /// When false, the preset's own gates are left out.
    pub preset_gates: bool,
    pub gate: Vec<Gate>,
    pub probe: BTreeMap<String, ProbeKind>,
    pub compare: Vec<Comparison>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            preset: None,
            set: None,
            enabled: true,
            host: DEFAULT_HOST.into(),
            allow: Vec::new(),
            scripts: Vec::new(),
            platforms: Vec::new(),
            base: BaseRules::default(),
            nightly: NightlyRules::default(),
            lists: ListRules::default(),
            policy: Policy::default(),
            blame: Blame::default(),
            contract: ContractRules::default(),
            checks: CheckRules::default(),
            accept: Vec::new(),
            watch: WatchRules::default(),
            repin: RepinRules::default(),
            mirror: MirrorRules::default(),
            preset_gates: true,
            gate: Vec::new(),
            probe: BTreeMap::new(),
            compare: Vec::new(),
        }
    }
}

impl Config {
    /// Reads `file`, a path and its bytes, over a preset: `preset_override`, else the one that the
    /// file names, else the one called `repo_name` (the name without its owner), if any.
    pub fn resolve(
        file: Option<(&str, &[u8])>,
        preset_override: Option<&str>,
        repo_name: Option<&str>,
    ) -> Result<Self, FileProblem> {
        let (path, bytes) = file.unwrap_or((CONFIG_PATH, b""));
        let file = TextFile::decode(path, bytes)?;
        let mut table =
            DeTable::parse(&file.text).map_err(|error| explain::syntax(&file, &error))?;

        let named = table.get_ref().get("preset").and_then(|value| {
            let name = value.get_ref().as_str()?;
            Some((name, value.span().start))
        });
        let preset = match (preset_override, named) {
            (Some(name), _) => preset_named(name).map_err(|(cause, fix)| FileProblem {
                path: "--preset".into(),
                ..file.problem(0, cause, fix)
            })?,
            (None, Some((name, offset))) => {
                preset_named(name).map_err(|(cause, fix)| file.problem(offset, cause, fix))?
            }
            (None, None) => repo_name.and_then(|name| preset_named(name).ok().flatten()),
        };
        let own = table.get_ref().clone();
        if let Some((_, text)) = preset {
            let defaults = DeTable::parse(text).map_err(|error| explain::syntax(&file, &error))?;
            let mut defaults = defaults.into_inner();
            let is_off = own
                .get("preset_gates")
                .and_then(|value| value.get_ref().as_bool())
                == Some(false);
            if let Some(gates) = defaults.get_mut("gate") {
                add_gates(table.get_mut(), gates.get_mut(), is_off);
            }
            fill_in(table.get_mut(), defaults);
        }

        let mut config = Self::deserialize(toml::de::Deserializer::from(table))
            .map_err(|error| explain::meaning(&file, &error))?;
        config.preset = preset.map(|(name, _)| name.into());
        if config.base.branch.is_some() && config.base.source != BaseSource::Branch {
            return Err(file.problem(
                offset_of(&own, &["base", "branch"]),
                "`branch` has no effect with this `source`",
                "add source = \"branch\", or remove `branch`",
            ));
        }
        gates::validate(&config.gate, &config.probe, &config.compare).map_err(|invalid| {
            file.problem(offset_of(&own, &invalid.keys), invalid.cause, invalid.fix)
        })?;
        Ok(config)
    }
}

type Preset = (&'static str, &'static str);

fn preset_named(name: &str) -> Result<Option<Preset>, (String, String)> {
    let preset = PRESETS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name));
    if preset.is_some() || name == NO_PRESET {
        return Ok(preset.copied());
    }
    let known: Vec<_> = PRESETS.iter().map(|(name, _)| quoted(name)).collect();
    Err((
        format!("there is no preset {}", quoted(name)),
        format!("use {} or \"{NO_PRESET}\"", known.join(", ")),
    ))
}

/// Puts the preset's gates after the file's own. One of the file's that has the same name replaces
/// the preset's or, if it says nothing to run, asks for it.
fn add_gates<'a>(table: &mut DeTable<'a>, presets: &mut DeValue<'a>, is_off: bool) {
    let DeValue::Array(presets) = presets else {
        return;
    };
    let name = |gate: &DeValue| {
        gate.get("name")
            .and_then(|name| name.get_ref().as_str())
            .map(String::from)
    };
    let own = table.iter_mut().find(|(key, _)| key.get_ref() == "gate");
    let mut own = match own.map(|(_, gates)| gates.get_mut()) {
        Some(DeValue::Array(own)) => Some(own),
        _ => None,
    };
    for preset in std::mem::replace(presets, DeArray::new()) {
        let mut gates = own.iter_mut().flat_map(|own| own.iter_mut());
        let namesake = gates.find(|gate| name(gate.get_ref()) == name(preset.get_ref()));
        match (namesake.map(|gate| gate.get_mut()), preset.get_ref()) {
            (Some(DeValue::Table(gate)), DeValue::Table(keys))
                if !gate
                    .keys()
                    .any(|key| matches!(&**key.get_ref(), "step" | "workflow")) =>
            {
                let keys = keys.clone().into_iter();
                fill_in(
                    gate,
                    keys.filter(|(key, _)| key.get_ref() != "optional")
                        .collect(),
                );
            }
            (None, _) if !is_off => own.as_deref_mut().unwrap_or(presets).push(preset),
            _ => {}
        }
    }
}

/// Adds the keys that `table` lacks. Tables are filled key by key; a list or a kind of probe, whose
/// parts make sense only together, is taken whole.
fn fill_in<'a>(table: &mut DeTable<'a>, defaults: DeTable<'a>) {
    for (key, default) in defaults {
        let Some(own) = table.get_mut(&key) else {
            table.insert(key, default);
            continue;
        };
        if let (DeValue::Table(own), DeValue::Table(default)) =
            (own.get_mut(), default.into_inner())
        {
            if key.get_ref() == "probe" {
                for (kind, probe) in default {
                    own.entry(kind).or_insert(probe);
                }
            } else {
                fill_in(own, default);
            }
        }
    }
}

/// Where the deepest of `keys` that the file has stands. A number picks from a list.
fn offset_of(table: &DeTable, keys: &[impl AsRef<str>]) -> usize {
    let mut keys = keys.iter().map(AsRef::as_ref);
    let mut next = keys.next().and_then(|key| table.get(key));
    let mut offset = 0;
    while let Some(value) = next {
        offset = value.span().start;
        next = keys.next().and_then(|key| match key.parse::<usize>() {
            Ok(index) => value.get_ref().get(index),
            Err(_) => value.get_ref().get(key),
        });
    }
    offset
}
