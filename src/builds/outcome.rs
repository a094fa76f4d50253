//! What building found. These types are the `verify` and `compare` of the JSON report. Every
//! string in them may hold text from outside.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::{Cause, Standing};
use crate::model::{CommitId, PinName, PrNumber, TagName, TreeId};

/// Ordered from best to worst, so the status of a whole is the greatest of its parts'.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    /// It could not run here. That is never a pass.
    Deferred,
    Failed,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    /// One for each tag and gate.
    pub gates: Vec<GateRun>,
    /// The manifest's reasons for pins that have no check.
    pub unchecked: Vec<UncheckedPin>,
    /// Why each optional gate that is not among `gates` could not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unavailable: Vec<String>,
    /// Everything deferred or left out, in sentences.
    pub not_covered: Vec<String>,
}

impl Verification {
    /// Passed only if there is a gate, and every gate ran and passed.
    pub fn status(&self) -> Status {
        let statuses = self.gates.iter().map(|gate| gate.status);
        statuses.max().unwrap_or(Status::Deferred)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UncheckedPin {
    pub pin: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GateRun {
    pub tag: TagName,
    pub aged: bool,
    pub newest: bool,
    pub tree: TreeId,
    pub gate: String,
    pub status: Status,
    /// Why no step ran: what the machine lacks, or which pins were refused.
    pub reason: Option<String>,
    /// Those that ran. A failed step is the last.
    pub steps: Vec<StepRun>,
    /// Empty unless each of the gate's own steps passed.
    pub features: Vec<FeatureRun>,
    /// The result is that of an earlier run of this gate on this tree.
    pub remembered: bool,
    /// On a server, the name under which the run's page has the commands' output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The fork's commit whose set was built. Null for a set that no commit holds.
    #[serde(default)]
    pub commit: Option<CommitId>,
    /// The hardware that it ran on.
    #[serde(default)]
    pub device: Option<String>,
    /// For a gate that is a workflow, the page of its run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The jobs of that run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<JobRun>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_compile_gate: bool,
    /// For a compile gate whose steps configured the tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compilation: Option<Compilation>,
    /// It is optional and could not run, so no report lists it as a run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(skip)]
    pub is_left_out: bool,
    /// It is left out because it is for another kind of project, which is no news to anyone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(skip)]
    pub is_irrelevant: bool,
}

impl GateRun {
    pub fn compile_errors(&self) -> impl Iterator<Item = &CompileError> + Clone {
        self.compilation
            .iter()
            .flat_map(Compilation::distinct_errors)
    }

    /// Whether the merged tree cannot be built, as opposed to a set that does not merge.
    pub fn does_not_compile(&self) -> bool {
        self.is_compile_gate && self.status == Status::Failed && !self.steps.is_empty()
    }

    /// Whether it failed, and the target's set has each of its errors too.
    pub fn only_inherits(&self) -> bool {
        let mut errors = self.compile_errors();
        errors.clone().next().is_some()
            && errors.all(|error| error.standing == Some(Standing::Inherited))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Compilation {
    /// How many translation units the tree has, how many of those the pins affect, and how many of
    /// these had a result from before.
    pub units: usize,
    pub affected: usize,
    pub remembered: usize,
    /// The units that only include a changed header, and that upstream has not changed, were left out.
    pub is_quick: bool,
    /// An error in a header is listed for each unit that fails by it.
    pub compile_errors: Vec<CompileError>,
    /// Errors of the target's set that this one does not have.
    pub fixed: Vec<CompileError>,
    /// Affected units whose errors the bare tag has too.
    pub failing_upstream: Vec<String>,
}

impl Compilation {
    /// Each error once, with the first unit that has it.
    pub fn distinct_errors(&self) -> impl Iterator<Item = &CompileError> + Clone {
        let errors = self.compile_errors.iter();
        errors.clone().filter(move |error| {
            errors
                .clone()
                .find(|first| first.is_at(error))
                .is_some_and(|first| first.unit == error.unit)
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CompileError {
    pub tag: TagName,
    /// The translation unit. It and `path` start at the root of the tree.
    pub unit: String,
    pub path: String,
    pub line: u32,
    pub message: String,
    /// The text of that line.
    pub code: String,
    /// What a failed comparison came to, if the compiler said.
    pub note: String,
    pub pin: Option<PinName>,
    /// With no commit, no pin and nothing untraced, the pin never compiled.
    pub cause: Option<Cause>,
    /// Null if there is no set to compare with.
    pub standing: Option<Standing>,
}

impl CompileError {
    pub fn is_at(&self, other: &Self) -> bool {
        (&self.path, self.line, &self.message) == (&other.path, other.line, &other.message)
    }

    /// An error that was not traced may be anyone's.
    pub fn involves(&self, pin: &PinName) -> bool {
        let mut others = self.cause.iter().flat_map(|cause| &cause.pins);
        self.pin.as_ref().is_none_or(|own| own == pin) || others.any(|other| other == pin)
    }
}

/// One job of a workflow.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobRun {
    pub name: String,
    pub status: Status,
    /// How it stands or ended, such as "failure", "skipped" or "in progress".
    pub result: String,
    /// Those that it reported, each with its name.
    pub counts: Vec<(String, Count)>,
    /// The hardware that it reported, or else its runner's labels.
    pub device: String,
    pub url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepRun {
    pub name: String,
    pub count: Option<Count>,
    /// Null if the step passed.
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Count {
    pub passed: u64,
    pub total: u64,
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.passed, self.total)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// A phrase such as "exited with 2" or "ran no cases".
    pub reason: String,
    /// The line of the first compiler or test error.
    pub first_error: Option<String>,
    /// The file of the tree that this line names.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// The pins that changed that file.
    pub pins: Vec<PinName>,
    /// A few lines of output: from the first error on, or else the last.
    pub excerpt: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FeatureRun {
    pub name: String,
    pub owner: Option<PinName>,
    /// The worst of its probes'. A feature with none is unproven, and fails.
    pub status: Status,
    pub probes: Vec<ProbeRun>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProbeRun {
    /// The check's kind and values, such as `arch inkling`. Empty for a line of a matrix script.
    pub check: String,
    pub status: Status,
    /// A phrase for any status: "2/3 rows ok", "needs gpu", "unproven: unknown kind".
    pub evidence: String,
    /// Null unless the probe ran and failed.
    pub failure: Option<Failure>,
    /// If it was also tried without the pins: whether it passed there, and so shows nothing new.
    pub passes_on_bare_tag: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ComparisonRun {
    pub name: String,
    pub result: ComparisonResult,
    /// The table's result cell, such as "each repeats exactly; PPL 40.0274 → 39.4079".
    pub summary: String,
    /// Each ran twice. The others are compared with the first.
    pub arms: Vec<ArmRun>,
    /// The upstream commit that moved the result, confirmed against its parent.
    pub cause: Option<MovedBy>,
    /// Why a bisection named no commit.
    pub cause_unknown: Option<String>,
    /// On a server, the name under which the run's page has the commands' output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ComparisonResult {
    Same,
    Different,
    /// An arm gave no result, or did not repeat its own.
    Void,
    Deferred,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ArmRun {
    /// Such as "target's set on b11946".
    pub label: String,
    /// Null if the set does not merge there.
    pub tree: Option<TreeId>,
    /// One for each run that gave a result.
    pub readings: Vec<Reading>,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reading {
    /// SHA-256 of the standard output.
    pub digest: String,
    pub bytes: u64,
    /// The configured numbers, in their order.
    pub numbers: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MovedBy {
    pub sha: CommitId,
    pub subject: String,
    /// The upstream pull request, from the subject's `(#N)`.
    pub pr: Option<PrNumber>,
    pub first_tag: Option<TagName>,
    /// What changed between its parent and it, such as "PPL 40.0274 → 39.4079".
    pub change: String,
}
