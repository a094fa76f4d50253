//! Identifiers, and the fragments that several of GitHub's answers share.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{PrNumber, RepoName};

macro_rules! identifier {
    ($($(#[$doc:meta])* $name:ident($number:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

identifier! {
    AppId(u64);
    InstallationId(u64);
    /// Unlike its name, a repository's id survives a rename and is never reused.
    RepoId(u64);
    CheckRunId(u64);
    CommentId(u64);
    WorkflowRunId(u64);
    /// Issues and pull requests share one series of numbers, and one API for comments.
    IssueNumber(u32);
}

impl From<PrNumber> for IssueNumber {
    fn from(number: PrNumber) -> Self {
        Self(number.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepoRef {
    pub id: RepoId,
    #[serde(rename = "full_name")]
    pub name: RepoName,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub(super) fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot")
    }
}

/// An object of which only the id matters.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct WithId<T> {
    pub id: T,
}

/// An object that matters only by being there.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Present {}
