//! The audit's rules by name and level, and the rows that they make.

use super::{AuditRow, Level};
use crate::model::Pin;

#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    level: Level,
}

macro_rules! rules {
    ($($constant:ident = $name:literal, $level:ident;)*) => {
        $(pub const $constant: Rule = Rule { name: $name, level: Level::$level };)*
        pub const ALL: &[Rule] = &[$($constant),*];
    };
}

rules! {
    ENTRY_FORM = "entry-form", Error;
    REPO_NOT_ALLOWED = "repo-not-allowed", Error;
    DUPLICATE = "duplicate", Error;
    NOT_IN_PR = "not-in-pr", Error;
    FORK_BASED = "fork-based", Error;
    STACK_ORDER = "stack-order", Warning;
    COVERAGE = "coverage", Error;
    DROPPED_EARLY = "dropped-early", Error;
    TOO_SHALLOW = "too-shallow", Error;
    PATCH = "patch", Error;
    UNRUN_COMMAND = "unrun-command", Error;
    OTHER_SERIES = "other-series", Warning;
    STACK_STALE = "stack-stale", Warning;
    HEAD_MOVED = "head-moved", Warning;
    CLOSED = "closed", Warning;
    UNAGED_COMMITS = "unaged-commits", Warning;
    SCRIPTS_CHANGED = "scripts-changed", Warning;
    ACCEPT = "accept", Warning;
    RETIRE = "retire", Notice;
    STACKED = "stacked", Notice;
}

impl Rule {
    pub fn row(self, message: impl Into<String>, fix: impl Into<String>) -> AuditRow {
        AuditRow {
            rule: self.name.into(),
            level: self.level,
            pin: None,
            sha: None,
            path: None,
            line: None,
            message: message.into(),
            fix: fix.into(),
            accepted: None,
            standing: None,
        }
    }

    /// A row about an entry of the pin file, whose path is filled in later.
    pub fn about(self, pin: &Pin, message: impl Into<String>, fix: impl Into<String>) -> AuditRow {
        AuditRow {
            pin: Some(pin.name()),
            sha: Some(pin.commit),
            line: Some(pin.line),
            ..self.row(message, fix)
        }
    }
}

/// "1 commit", "3 commits".
pub fn commits(count: usize) -> String {
    format!("{count} commit{}", if count == 1 { "" } else { "s" })
}
