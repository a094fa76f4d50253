//! What the audit says about the entries, and about a change to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rule::{ENTRY_FORM, NOT_IN_PR, PATCH, REPO_NOT_ALLOWED, TOO_SHALLOW};
use crate::engine::Standing;
use crate::model::{CommitId, PinName, PrNumber, RepoName, TagName};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuditRow {
    pub rule: String,
    pub level: Level,
    pub pin: Option<PinName>,
    pub sha: Option<CommitId>,
    /// The file and line to annotate.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// What was seen.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    /// The reason that the configuration gives for accepting it; its level is then `notice`.
    pub accepted: Option<String>,
    pub standing: Option<Standing>,
}

impl AuditRow {
    /// Whether the nightly stops at this before it merges anything. It knows of no acceptance.
    pub fn stops_the_nightly(&self) -> bool {
        let stopping =
            [ENTRY_FORM, REPO_NOT_ALLOWED, NOT_IN_PR, TOO_SHALLOW, PATCH].map(|rule| rule.name);
        stopping.contains(&self.rule.as_str())
            && (self.level == Level::Error || self.accepted.is_some())
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Notice,
}

/// How many pins the manifest accounts for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub pins: usize,
    pub checked: usize,
    pub unchecked: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub rows: Vec<AuditRow>,
    /// The same rules on the target's own set.
    pub baseline: Option<Vec<AuditRow>>,
    pub coverage: Option<Coverage>,
    pub retirements: Vec<RetirementOf>,
    pub cuts: Vec<CutOf>,
    pub not_covered: Vec<String>,
}

/// A pin that `tag` refuses, and whose work up to the commit `without` that tag has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CutOf {
    pub pin: PinName,
    pub tag: TagName,
    pub without: CommitId,
    /// The pin that has that work in place of the tag, as a recut of `without`.
    pub on: Option<PinName>,
    /// The rest has lines that the tag lacks, so the pin must not be dropped as taken.
    pub has_more: bool,
}

/// When a pin that upstream has taken, or seems to have, can leave the set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RetirementOf {
    pub pin: PinName,
    pub when: Retirement,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Retirement {
    /// The aged tag has the work, and upstream has not backed it out since.
    Now,
    /// This tag is the first with the work.
    OnceAged(TagName),
    /// The aged tag has the work, but upstream has backed it out by this tag.
    BackedOut(TagName),
    /// Dropping it would lose work.
    Keep,
}

/// What a pull request does to one pin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PinChange {
    pub pin: PinName,
    #[serde(default)]
    pub repo: Option<RepoName>,
    pub kinds: Vec<ChangeKind>,
    /// For an added pin: the dropped one whose work it carries. Together they are a swap.
    #[serde(default)]
    pub replaces: Option<PinName>,
    pub before: Option<PinVersion>,
    pub after: Option<PinVersion>,
    pub files_joined: Vec<String>,
    pub files_left: Vec<String>,
    /// Lines of the old pin that neither the new pin nor the aged tag has in any form. For a dropped
    /// pin, the new one is the pin that was stacked on it.
    pub lost_lines: Vec<LostLines>,
    #[serde(default)]
    pub rewritten_lines: Vec<RewrittenLine>,
    /// The latest upstream commit that the new commit has, if the old one lacks it.
    #[serde(default)]
    pub merged_upstream: Option<CommitId>,
    /// The tag of that commit.
    #[serde(default)]
    pub merged_tag: Option<TagName>,
    /// Whether the new commit contains the old one.
    #[serde(default)]
    pub fast_forward: Option<bool>,
    /// For a dropped pin.
    #[serde(default)]
    pub in_upstream: Option<InUpstream>,
}

/// How much upstream has of a pin's work, and since when.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InUpstream {
    /// The commit that took the work.
    pub commit: Option<CommitId>,
    /// Its pull request, from the subject's `(#N)`.
    pub pr: Option<PrNumber>,
    /// Null unless the newest tag has the work.
    pub first_tag: Option<TagName>,
    /// How many of the pin's `lines` the aged tag has.
    pub in_base: usize,
    pub lines: usize,
}

/// A line of the old pin that the new one has in other words, as after a resolved conflict.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RewrittenLine {
    pub path: String,
    pub old: String,
    pub new: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Added,
    Dropped,
    Repinned,
    Moved,
    MadeOptional,
    MadeRequired,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PinVersion {
    pub sha: CommitId,
    /// Its own diff, without the pins that it is stacked on. Null if the commit cannot be had.
    pub size: Option<DiffSize>,
    pub stacked_on: Vec<PinName>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DiffSize {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LostLines {
    pub path: String,
    pub lines: Vec<String>,
}
