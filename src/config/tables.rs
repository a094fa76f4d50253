//! The configuration's small tables.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checked;
use crate::model::{CommitId, PinName, RepoName};

/// The `[base]` table: what the pins are merged onto.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Base")]
pub struct BaseRules {
    /// Upstream, as OWNER/REPO. By default, the fork's parent.
    pub repo: Option<RepoName>,
    pub source: BaseSource,
    /// The branch for `source = "branch"`. By default, that repository's default branch.
    #[serde(deserialize_with = "checked::optional_branch")]
    pub branch: Option<String>,
    /// A regular expression for the tags that can be a base.
    #[serde(deserialize_with = "checked::pattern")]
    pub tag_pattern: String,
    /// How old a tag must be before the nightly builds it.
    #[serde(with = "checked::duration")]
    #[schemars(with = "String")]
    pub min_age: Duration,
    /// The most tags that one window holds.
    #[serde(deserialize_with = "checked::tag_count")]
    pub max_tags: usize,
    /// How many earlier tags the nightly tries when the aged one fails.
    pub max_fallback: usize,
}

impl Default for BaseRules {
    fn default() -> Self {
        Self {
            repo: None,
            source: BaseSource::default(),
            branch: None,
            // v1.2.3, 1.2, b1234 and release-1_2, but not v1.2-rc1 or nightly.
            tag_pattern: r"^[A-Za-z]*[-_]?\d+([._]\d+)*$".into(),
            min_age: Duration::from_secs(6 * 3600),
            max_tags: 16,
            max_fallback: 6,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Source")]
pub enum BaseSource {
    /// Published releases, in order of publication.
    #[default]
    Releases,
    /// Tags, in order of commit date.
    Tags,
    /// The head of one branch.
    Branch,
}

/// The `[lists]` table, for a git-aggregator file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ListRules {
    /// The folders whose lists are not checked.
    #[serde(deserialize_with = "checked::words")]
    pub skip: Vec<String>,
    /// Commands of `shell_command_after` that pinset does not run, and that a pull request may add.
    pub accept_commands: Vec<String>,
    /// The values of the file's `$NAME`s. For a command, the environment outranks them.
    pub variables: BTreeMap<String, String>,
}

/// The `[policy]` table: which failures block a pull request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub inherited: Inherited,
    pub tags: TagPolicy,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Inherited {
    /// A failure that the target branch has too does not block.
    #[default]
    Allow,
    /// Any failure blocks.
    Block,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TagPolicy {
    /// A failure on any tag of the window blocks.
    #[default]
    Window,
    /// A failure on a tag after the aged one only warns.
    Aged,
}

/// The `[blame]` table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Blame {
    /// How long one run may spend tracing refusals to their causes.
    #[serde(with = "checked::duration")]
    #[schemars(with = "String")]
    pub budget: Duration,
}

impl Default for Blame {
    fn default() -> Self {
        Self {
            budget: Duration::from_secs(20),
        }
    }
}

/// An `[[accept]]` table: an audit finding that is accepted for one pin at one commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    pub rule: String,
    pub pin: PinName,
    pub commit: CommitId,
    #[serde(deserialize_with = "checked::reason")]
    pub reason: String,
}

/// The `[watch]` table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WatchRules {
    /// Check the default branch's set whenever upstream or a pinned pull request changes.
    pub enabled: bool,
}

impl Default for WatchRules {
    fn default() -> Self {
        Self { enabled: true }
    }
}

/// The `[repin]` table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RepinRules {
    /// Repin and retire whenever the watch finds a reason, without being asked.
    pub auto: bool,
    /// The users and organisations whose branches pinset may push to. By default, the fork's owner.
    #[serde(deserialize_with = "checked::owners")]
    pub owners: Vec<String>,
    /// The fork's branch that carries the rolling pull request.
    #[serde(deserialize_with = "checked::branch")]
    pub branch: String,
}

impl Default for RepinRules {
    fn default() -> Self {
        Self {
            auto: false,
            owners: Vec::new(),
            branch: "pinset/repin".into(),
        }
    }
}

/// The `[mirror]` table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MirrorRules {
    /// Keep each pinned commit under `refs/pins/` in the fork, where no force-push can take it.
    pub enabled: bool,
}
