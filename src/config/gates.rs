//! The `[[gate]]`, `[probe.KIND]` and `[[compare]]` tables: how a project is built and proved.

mod validate;

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use validate::validate;

/// In a probe's or a matrix script's words, these stand for folders and not for keys of the check.
pub const FOLDER_KEYS: [&str; 3] = ["bin", "fork", "scripts"];

// Stored builds are named by a digest of their gate, so a new key is written only if it is set.
/// One way to build and test the merged tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub name: String,
    /// A file in `.github/workflows` that builds the tree on GitHub Actions, in place of steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    /// What the machine must have, such as `gpu`. Elsewhere the gate is deferred.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Programs in `bin` that this build does not make. Probes that use them are deferred.
    #[serde(default)]
    pub lacks: Vec<String>,
    /// For all of the steps and probes on one tree, or for a workflow's run from its dispatch.
    #[serde(default = "TimeLimit::of_a_gate")]
    pub timeout: TimeLimit,
    /// How long a pass stands in the App, whatever tags come after it. The default is a day.
    #[serde(default = "one_day", with = "super::checked::duration")]
    #[serde(skip_serializing_if = "is_one_day")]
    #[schemars(with = "String")]
    pub pass_lasts: Duration,
    /// For all of a step's processes together. The machine's own limit is the default and the most.
    #[serde(default)]
    pub memory_mib: Option<u64>,
    /// For the checkout and the build cache together. The machine's own limit is the default and
    /// the most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disk_mib: Option<u64>,
    /// The fork's files and folders to show in `$PINSET_FORK`. By default all, if a command names
    /// that variable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork_files: Option<Vec<String>>,
    /// Absolute paths to show read-only, such as models. A worker's operator must allow each.
    #[serde(default)]
    pub mounts: Vec<String>,
    /// Variables to set; no others are passed in.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Where the build leaves the programs that probes run, from the root of the checkout.
    #[serde(default = "default_bin")]
    pub bin: String,
    /// Whether the manifest's features are probed after the steps.
    #[serde(default = "yes")]
    pub features: bool,
    /// A script of the fork's that runs the whole feature matrix, in place of pinset's probes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matrix: Option<Vec<String>>,
    /// Makes it a compile gate: the compilation database that the steps leave, from the root of the
    /// checkout. pinset then checks the units that the pins affect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compile_commands: Option<String>,
    /// For a compile gate, globs of the units to check. The default is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "super::checked::globs")]
    pub units: Vec<String>,
    /// Programs that the steps need on `PATH`. Without one, the gate is deferred.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<String>,
    /// A file that the tag must have. Without it, the gate is deferred.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_with: Option<String>,
    /// Where it cannot run, it is named under "Not covered" and changes no result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    #[serde(default)]
    pub step: Vec<GateStep>,
}

impl Gate {
    /// Results are kept for longer than this, so a pass cannot go missing while it stands.
    pub const LONGEST_PASS: Duration = Duration::from_secs(7 * 24 * 3600);

    pub fn compiles(&self) -> bool {
        self.compile_commands.is_some()
    }

    /// From the repository's root.
    pub fn workflow_path(&self) -> Option<String> {
        Some(format!(".github/workflows/{}", self.workflow.as_ref()?))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GateStep {
    pub name: String,
    /// A script for `sh -e`, run in the root of the checkout.
    pub run: String,
    /// A pattern that the output must match. Its groups are passed and total, or passed alone.
    #[serde(default)]
    pub count: Option<String>,
    /// A shorter limit than what is left of the gate's.
    #[serde(default)]
    pub timeout: Option<TimeLimit>,
}

/// How to run one `kind` of the manifest's checks. `{key}` stands for that key of the check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProbeKind {
    /// The program and its arguments; no shell reads them. `{bin}/NAME` is a program of the build.
    pub command: Vec<String>,
    /// Groups of arguments, each added only if the check has every key that the group names.
    #[serde(default)]
    pub optional: Vec<Vec<String>>,
    /// In a gate that does not need all of these too, the probe is deferred.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Programs in `bin` that it runs, besides those that `command` names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<String>,
    /// `command` is a matrix script, which is handed this check alone. Its report is the evidence.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub matrix: bool,
    /// Evidence, as in a step.
    #[serde(default)]
    pub count: Option<String>,
    /// Evidence instead of `count`: the lines that are cases, of which one at least must match `ok`.
    #[serde(default)]
    pub rows: Option<String>,
    #[serde(default)]
    pub ok: Option<String>,
}

impl super::Config {
    /// Gates for `init` to write. The preset itself only compiles: these depend on the fork's machines.
    /// `has` tells whether the fork has a file at its root.
    pub fn suggested_gates(&self, has: impl Fn(&str) -> bool) -> Option<&'static str> {
        match self.preset.as_deref() {
            Some("llama.cpp") => Some(include_str!("../../presets/llama.cpp.gates.toml")),
            _ if has("CMakeLists.txt") => Some(include_str!("../../presets/cmake.gates.toml")),
            _ if has("meson.build") => Some(include_str!("../../presets/meson.gates.toml")),
            _ => None,
        }
    }

    /// Takes the kinds of probe that a change brings. One that exists stays as it is, or a change
    /// could loosen its own gate; each such attempt gives a sentence.
    pub fn add_probes_of(&mut self, change: &Self) -> Vec<String> {
        let mut ignored = Vec::new();
        for (name, kind) in &change.probe {
            if *self.probe.entry(name.clone()).or_insert(kind.clone()) != *kind {
                ignored.push(format!(
                    "This change's [probe.{name}] takes effect only once it is merged; gates use the target's."
                ));
            }
        }
        ignored
    }
}

/// One command whose output should not change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    pub name: String,
    /// The gate that builds each arm, and whose needs, mounts and limits apply.
    pub gate: String,
    /// Which of that gate's steps to run first. The default is all.
    #[serde(default)]
    pub steps: Option<Vec<String>>,
    /// A script for `sh -e`. Its standard output is compared byte for byte, unless `number` is given.
    pub run: String,
    /// Each is compared with the first.
    #[serde(default = "default_arms")]
    pub arms: Vec<Arm>,
    #[serde(default)]
    pub number: Vec<NamedNumber>,
}

impl Comparison {
    pub fn gate_among<'a>(&self, gates: &'a [Gate]) -> crate::error::Result<&'a Gate> {
        let gate = gates.iter().find(|gate| gate.name == self.gate);
        gate.ok_or_else(|| crate::error::Error::bug("a comparison's gate was not checked"))
    }
}

/// A tree to run a comparison on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Arm {
    /// The target's set on the tag.
    Target,
    /// The set under test on the tag.
    Pr,
    /// The set under test on upstream's tip.
    Tip,
    /// The tag with no pins.
    Bare,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedNumber {
    pub name: String,
    /// Its one group is the number. The last match counts.
    pub pattern: String,
    /// The difference that still counts as none.
    #[serde(default)]
    pub tolerance: f64,
    /// The same as a share of the first value. The wider of the two applies.
    #[serde(default)]
    pub relative_tolerance: f64,
}

/// Written like `45m` or `1h 30m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct TimeLimit(#[schemars(with = "String")] pub Duration);

impl TimeLimit {
    const MOST: Duration = Duration::from_secs(24 * 3600);

    fn of_a_gate() -> Self {
        Self(Duration::from_secs(45 * 60))
    }
}

impl TryFrom<String> for TimeLimit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        humantime::parse_duration(&text)
            .ok()
            .filter(|limit| !limit.is_zero() && *limit <= Self::MOST)
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a time such as \"45m\", of 24 hours at most"))
    }
}

impl From<TimeLimit> for String {
    fn from(limit: TimeLimit) -> Self {
        humantime::format_duration(limit.0).to_string()
    }
}

fn one_day() -> Duration {
    Duration::from_secs(24 * 3600)
}

fn is_one_day(time: &Duration) -> bool {
    *time == one_day()
}

fn default_bin() -> String {
    "build/bin".into()
}

fn yes() -> bool {
    true
}

fn default_arms() -> Vec<Arm> {
    vec![Arm::Target, Arm::Pr]
}

/// Replaces each `{key}` in `template`, or returns the first key that has no value. Braces around
/// anything else, such as a pattern's `{2,3}`, stay.
pub fn fill(template: &str, value: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let is_key = |key: &str| {
        key.starts_with(|c: char| c.is_ascii_lowercase())
            && key
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c))
    };
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('{') {
        filled.push_str(before);
        rest = match after.split_once('}').filter(|(key, _)| is_key(key)) {
            Some((key, tail)) => {
                filled.push_str(&value(key).ok_or(key)?);
                tail
            }
            None => {
                filled.push('{');
                after
            }
        };
    }
    Ok(filled + rest)
}
