//! The `[[gate]]`, `[probe.KIND]` and `[[compare]]` tables: how a project is built and proved.

mod validate;

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use validate::validate;

/// One way to build and test the merged tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    pub name: String,
    /// What the machine must have, such as `gpu`. Elsewhere the gate is deferred.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Programs in `bin` that this build does not make. Probes that use them are deferred.
    #[serde(default)]
    pub lacks: Vec<String>,
    /// For all of the steps and probes on one tree.
    #[serde(default = "TimeLimit::of_a_gate")]
    pub timeout: TimeLimit,
    /// For all of a step's processes together. The machine's own limit is the default and the most.
    #[serde(default)]
    pub memory_mib: Option<u64>,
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
    pub step: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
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
    /// Evidence, as in a step.
    #[serde(default)]
    pub count: Option<String>,
    /// Evidence instead of `count`: the lines that are cases, of which one at least must match `ok`.
    #[serde(default)]
    pub rows: Option<String>,
    #[serde(default)]
    pub ok: Option<String>,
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
