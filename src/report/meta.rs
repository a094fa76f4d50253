//! What a verdict is about.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{CommitId, Pin, PinName, PrNumber, RepoName, SelectedBase, TagName};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "About")]
pub struct ReportMeta {
    /// The fork.
    pub repo: Option<RepoName>,
    pub upstream: Option<RepoName>,
    /// Whether the repositories are on github.com, where a link can avoid leaving a back-link.
    pub on_github_com: bool,
    pub pr: Option<PrNumber>,
    pub head: Option<CommitId>,
    pub target: Option<CommitId>,
    pub target_branch: Option<String>,
    /// The pin file.
    pub set_path: String,
    /// Which of a git-aggregator file's lists this is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list: Option<String>,
    /// Other pull requests whose edits were applied too.
    pub with: Vec<PrNumber>,
    /// For a run on a clone: the flags that chose its clone, set and configuration. Null for a
    /// run on a GitHub repository.
    pub local_flags: Option<Vec<String>>,
    /// No merge check is configured, so an empty list of findings proves nothing.
    pub merge_checks_off: bool,
    /// The nightly has no pin contract, so none was checked.
    #[serde(default)]
    pub contract_off: bool,
    /// The time taken.
    pub seconds: f64,
    /// The version of the git that merged. Another can find other conflicts.
    #[serde(default)]
    pub git_version: Option<String>,
    pub bases: Vec<SelectedBase>,
}

/// One pin of the set under test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReportedPin {
    pub pin: PinName,
    pub repo: RepoName,
    pub sha: CommitId,
    /// The entry names a ref, and `sha` is where that stood.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows: bool,
    pub required: bool,
    /// Where it stands in the pin file, counted from 1.
    pub line: u32,
}

impl From<&Pin> for ReportedPin {
    fn from(pin: &Pin) -> Self {
        Self {
            pin: pin.name(),
            repo: pin.repo.clone(),
            sha: pin.commit,
            follows: pin.follows,
            required: pin.required,
            line: pin.line,
        }
    }
}

impl ReportMeta {
    pub fn base(&self, tag: &TagName) -> Option<&SelectedBase> {
        self.bases.iter().find(|base| base.tag == *tag)
    }

    /// What a reader of the fork calls a pin: `#70` for one of its own, else `OWNER#70`.
    pub fn pin_label(&self, pin: &PinName) -> String {
        match self.repo.as_ref().zip(pin.pull()) {
            Some((fork, number))
                if self.list.is_none()
                    && pin.repo.is_none()
                    && fork.owner().eq_ignore_ascii_case(&pin.owner) =>
            {
                format!("#{number}")
            }
            _ => pin.to_string(),
        }
    }

    pub fn upstream_label(&self, number: PrNumber) -> String {
        let owner = self.upstream.as_ref().map_or("upstream", RepoName::owner);
        format!("{owner}#{number}")
    }

    pub fn tag_label(&self, tag: &TagName) -> String {
        let base = self.base(tag);
        base.map_or_else(
            || tag.to_string(),
            |base| tag_label(tag, base.aged, base.newest),
        )
    }
}

/// A tag with its place in the window: `b11724 (aged)`.
pub fn tag_label(tag: &TagName, aged: bool, newest: bool) -> String {
    match (aged, newest) {
        (true, true) => format!("{tag} (aged, newest)"),
        (true, false) => format!("{tag} (aged)"),
        (false, true) => format!("{tag} (newest)"),
        (false, false) => tag.to_string(),
    }
}
