//! A command as it travels in jobs and records.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::github::{CommentId, IssueNumber};
use crate::model::{CommitId, PrNumber};
use crate::server::target::CommandTarget;

/// A command from someone with write access.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CommandRef {
    /// The pull request or the alert that it was given on.
    #[serde(rename = "pr")]
    pub thread: IssueNumber,
    #[serde(default)]
    pub on_alert: bool,
    pub comment: CommentId,
    /// Which of the comment's commands it is.
    pub position: usize,
    pub author: String,
    /// For `verify` and `compare`, this was the head before the comment was written.
    pub head: CommitId,
    /// When pinset read it. It is carried out on inputs that are no older.
    #[serde(default)]
    pub at: Timestamp,
}

impl CommandRef {
    pub fn target(&self) -> CommandTarget {
        if self.on_alert {
            CommandTarget::DefaultBranch
        } else {
            CommandTarget::Pull(PrNumber(self.thread.0))
        }
    }

    pub fn key(&self) -> String {
        format!("{}/{}", self.comment, self.position)
    }
}

/// A command that is answered with a report, and leaves the required check as it is.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Question {
    Sim {
        tags: Option<String>,
        with: Vec<PrNumber>,
    },
    Audit,
}
