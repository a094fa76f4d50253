//! What the engine found on one tag. These types are the `tags` of the JSON report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Effect;
use crate::model::{Base, CommitId, PinName, PrNumber, TagName, TreeId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TagOutcome {
    pub tag: TagName,
    pub commit: CommitId,
    /// The final tree, without the refused pins.
    pub tree: TreeId,
    /// The name that the nightly would give this release.
    pub mix_tag: String,
    /// No rule finds a fault on this tag, whatever the policy.
    pub ok: bool,
    pub pins: Vec<PinOutcome>,
    pub findings: Vec<Finding>,
    /// The patterns under `[checks]` that match no file of the final tree.
    #[serde(default)]
    pub unmatched_patterns: Vec<String>,
    pub not_covered: Vec<String>,
    #[serde(default)]
    pub decided_by: DecidedBy,
    /// Where a script crashed, or differs from the built-in model or from the target's version.
    #[serde(default)]
    pub script_notes: Vec<ScriptNote>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DecidedBy {
    /// Every rule was the fork's own script, or switched off.
    Scripts,
    /// pinset's built-in model stood in for some rule.
    #[default]
    Model,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ScriptNote {
    pub message: String,
    pub crashed: bool,
    /// The last lines that the script printed.
    pub output: Vec<String>,
}

impl TagOutcome {
    /// A base onto which nothing is merged.
    pub fn bare(base: &Base, tree: TreeId) -> Self {
        Self {
            tag: base.tag.clone(),
            commit: base.commit,
            tree,
            mix_tag: base.tag.to_string(),
            ok: true,
            pins: Vec::new(),
            findings: Vec::new(),
            unmatched_patterns: Vec::new(),
            not_covered: Vec::new(),
            decided_by: DecidedBy::Model,
            script_notes: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PinOutcome {
    pub pin: PinName,
    pub sha: CommitId,
    pub merge: Merge,
    /// The mix already held this commit.
    pub noop: bool,
    /// Why a refused pin has no conflicted file to show, such as unrelated histories.
    pub reason: Option<String>,
    pub conflicts: Vec<Conflict>,
    pub contract: ContractOutcome,
    /// Null unless the pin was refused and blame ran.
    pub cause: Option<Cause>,
    /// What the nightly overlooks. A notice never changes the verdict.
    pub notices: Vec<Notice>,
    pub standing: Option<Standing>,
}

impl TagOutcome {
    /// Whether the pin is refused, loses work, or has a part in a finding that the bare tag lacks.
    pub fn is_failed_by(&self, outcome: &PinOutcome) -> bool {
        let involves = |finding: &Finding| !finding.upstream && finding.pins.contains(&outcome.pin);
        outcome.failed() || self.findings.iter().any(involves)
    }
}

impl PinOutcome {
    pub fn overwriters(&self) -> impl Iterator<Item = &PinName> {
        self.contract
            .problems
            .iter()
            .filter_map(|problem| problem.overwritten_by.as_ref())
    }

    /// Whether it loses work, and all of it to other pins' merges.
    pub fn is_overwritten(&self) -> bool {
        let problems = &self.contract.problems;
        !problems.is_empty()
            && problems
                .iter()
                .all(|problem| problem.overwritten_by.is_some())
    }

    pub fn failed(&self) -> bool {
        self.merge == Merge::Refused || self.contract.intact == Some(false)
    }

    /// Whether upstream seems to have the work, going by this tag alone.
    pub fn looks_taken(&self) -> bool {
        match &self.cause {
            Some(cause) => matches!(cause.next_step, NextStep::Drop { .. }),
            None => self
                .notices
                .iter()
                .any(|notice| notice.kind == NoticeKind::TakenUpstream),
        }
    }

    /// The stacked pins that rewrote lines which this one is owed.
    pub fn rewriters(&self) -> Vec<PinName> {
        let mut pins = Vec::new();
        for problem in &self.contract.problems {
            pins.extend(
                problem
                    .rewritten_by
                    .clone()
                    .filter(|pin| !pins.contains(pin)),
            );
        }
        pins
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Merge {
    Clean,
    Additive,
    Refused,
    Skipped,
}

impl Merge {
    pub fn in_mix(self) -> bool {
        matches!(self, Self::Clean | Self::Additive)
    }
}

/// How a failure compares with the target's own set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    New,
    Inherited,
    Fixed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    pub path: String,
    /// Whether the resolver could settle this file, even if another refused the pin.
    pub resolved: bool,
    pub reason: String,
    /// Those that were refused, or all if the file was resolved. Each is whole.
    pub hunks: Vec<Hunk>,
    /// How many more there are than `hunks` has room for.
    pub hunks_left_out: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hunk {
    /// The line of its opening marker in the conflicted file.
    pub line: u32,
    /// The mix so far.
    pub ours: String,
    pub base: String,
    /// The pin.
    pub theirs: String,
    pub decision: Decision,
}

/// The additive resolver's rules, in the order that they are tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    EditedBase,
    EmptySide,
    SameOnBothSides,
    DistinctLabels,
    SharedContent,
    OnlyScaffolding,
    DistinctAdditions,
}

impl Decision {
    pub fn resolves(self) -> bool {
        matches!(
            self,
            Self::SameOnBothSides | Self::DistinctLabels | Self::DistinctAdditions
        )
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::EditedBase => "both sides edited existing text",
            Self::EmptySide => "one side added nothing",
            Self::SameOnBothSides => "both sides added the same text; kept once",
            Self::DistinctLabels => "both sides added switch arms; kept both",
            Self::SharedContent => "both sides added the same line: one change made twice",
            Self::OnlyScaffolding => "one side added only brackets and control flow",
            Self::DistinctAdditions => "both sides only added lines; kept both",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContractOutcome {
    /// Null for a pin that was not merged, and where the nightly has no contract.
    pub intact: Option<bool>,
    /// How many lines the pin is owed.
    pub lines: usize,
    /// How many of those the bare tag already has.
    pub in_base: usize,
    /// How many files owe it a name.
    pub symbol_files: usize,
    pub problems: Vec<ContractProblem>,
    /// What a problem does to the nightly.
    #[serde(default)]
    pub effect: Effect,
}

impl ContractOutcome {
    /// The share of the owed lines that the bare tag has, or `None` if no line is owed.
    pub fn share_in_base(&self) -> Option<f64> {
        (self.lines > 0).then(|| self.in_base as f64 / self.lines as f64)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContractProblem {
    pub kind: ProblemKind,
    pub path: String,
    /// Every lost line or name; empty for a lost file.
    pub missing: Vec<String>,
    /// The pin stacked on this one that rewrote them, if one did.
    pub rewritten_by: Option<PinName>,
    /// Otherwise, the other pin whose merge takes them away, if one does.
    #[serde(default)]
    pub overwritten_by: Option<PinName>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProblemKind {
    File,
    Lines,
    Symbol,
    /// The fork's own contract found it. `path` is that script's.
    Script,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    pub kind: NoticeKind,
    pub path: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NoticeKind {
    /// The tag has at least 95% of the pin's lines.
    TakenUpstream,
    /// The pin is refused and the tag has at least 60% of its lines.
    MostlyTakenUpstream,
    LostInRename,
    /// A line is gone from its place, and passes only because the same text stands elsewhere.
    LostButMatchedElsewhere,
    /// In a git-aggregator list, what the contract would fail.
    LostWork,
    /// In a git-aggregator list, a conflict that the resolver would settle.
    OnlyAdditions,
}

/// A mistake that merged cleanly.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub path: String,
    pub line: u32,
    /// The key, value or name at fault. Unlike the line, it stays the same as the file moves.
    pub subject: String,
    pub message: String,
    /// The merged pins that changed the files involved.
    pub pins: Vec<PinName>,
    /// The bare tag has this fault too.
    pub upstream: bool,
    /// What it does to the nightly.
    #[serde(default)]
    pub effect: Effect,
    pub standing: Option<Standing>,
}

/// Why a pin was refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    pub kind: CauseKind,
    /// The earlier pins that it collides with.
    pub pins: Vec<PinName>,
    /// It takes all of `pins` together, rather than any one of them.
    pub as_group: bool,
    /// The upstream commits that broke it, oldest first.
    pub commits: Vec<BlamedCommit>,
    /// Earlier refused pins that this one contains.
    pub follows: Vec<PinName>,
    /// Files that the time budget left untraced.
    pub untraced: Vec<String>,
    pub next_step: NextStep,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CauseKind {
    /// It is refused even alone on the tag.
    Base,
    /// It merges alone.
    Pins,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BlamedCommit {
    pub sha: CommitId,
    pub subject: String,
    /// The upstream pull request, from the subject's `(#N)`.
    pub pr: Option<PrNumber>,
    /// The commit is the squash of the pin's own pull request.
    pub own_squash: bool,
    pub first_tag: Option<TagName>,
    pub files: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum NextStep {
    /// Merge this tag into the pin's branch, and repin.
    Repin { onto: TagName },
    /// Upstream has the work.
    Drop { in_base: usize, lines: usize },
    /// Upstream has much of the work, probably through another pull request.
    DropOrTrim { in_base: usize, lines: usize },
    /// The set merges with this pin placed before that one.
    Reorder { before: PinName },
    /// No other order was found to merge: merge those pins into this one's branch, and repin.
    Stack { on: Vec<PinName> },
    /// Mend the pins that it contains, then merge them into its branch.
    MendFirst { pins: Vec<PinName> },
    /// It carries the fork's own branch or shares no history: recut it on this tag.
    Recut { onto: TagName },
    /// git cannot check this file out: remove or rename it in the pin's branch.
    Remove { path: String },
}

/// A changed pin that collides with a refused one, which the mix left out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HiddenCollision {
    pub pin: PinName,
    pub with: PinName,
    /// The latest tag on which `with` still merges.
    pub tag: TagName,
    pub files: Vec<String>,
    pub standing: Standing,
}

/// A pin that fails in the baseline, and that the change mends or drops.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Repair {
    /// Where it fails in the baseline.
    pub tags: Vec<TagName>,
    /// How it fared on the last of those on which it no longer fails, with blame and no hunks.
    pub before: PinOutcome,
}

/// What the nightly does when the aged tag fails.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Fallback {
    /// The latest earlier tag within its reach on which the whole set passes.
    To(TagName),
    /// Why there is none.
    None(String),
}

/// A pin that contains others of the set, wherever those are listed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    pub pin: PinName,
    pub on: Vec<PinName>,
    /// Those of `on` that have been repinned since: it has their work, but not their later merges.
    pub behind: Vec<PinName>,
}

/// Everything that the engine says about a set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Simulation {
    pub tags: Vec<TagOutcome>,
    /// The target's own set on the same tags, in the same order, without blame.
    pub baseline: Option<Vec<TagOutcome>>,
    pub hidden_collisions: Vec<HiddenCollision>,
    pub stacks: Vec<Stack>,
    pub repairs: Vec<Repair>,
    /// `None` unless the aged tag fails, and blame is on.
    pub fallback: Option<Fallback>,
    pub not_covered: Vec<String>,
    /// Only for a git-aggregator list, like `proposals`.
    pub commands: Vec<super::audit::CommandOutcome>,
    pub proposals: Vec<ListProposal>,
}

/// A resolution of one file in which a list's entry conflicts with its base.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListProposal {
    pub pin: PinName,
    pub path: String,
    /// What it adds to the base's text.
    pub diff: String,
}
