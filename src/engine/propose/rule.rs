//! The names of the proposer's rules.

use serde::{Deserialize, Serialize};

/// From the most cautious to the boldest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Spacing,
    Contained,
    Adjacent,
    Additive,
    Insertions,
    Tokens,
    List,
    Renumbered,
    Version,
    Renamed,
    Copied,
    Moved,
    Absorbed,
    Duplicate,
    Removed,
    History,
}

impl Rule {
    pub fn name(self) -> &'static str {
        self.wording().0
    }

    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    /// What the rule saw and did, as a clause.
    pub fn explanation(self) -> &'static str {
        self.wording().1
    }

    fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::Spacing => ("spacing", "one side changed only white space"),
            Self::Contained => ("contained", "one side already has the other's change"),
            Self::Adjacent => ("adjacent", "the sides edited different lines"),
            Self::Additive => ("additive", "both sides only added lines, so both are kept"),
            Self::Insertions => ("insertions", "both sides added different things here"),
            Self::Tokens => ("tokens", "the sides edited different parts of a line"),
            Self::List => ("list", "both sides edited one list or condition"),
            Self::Renumbered => (
                "renumbered",
                "both sides took one number, so the pin gets the next",
            ),
            Self::Renamed => ("renamed", "one side renamed something that the other uses"),
            Self::Copied => (
                "copied",
                "one side repeated a line, so each copy gets the other's edit",
            ),
            Self::Moved => (
                "moved",
                "one side moved the code, so the other's edit follows it",
            ),
            Self::Version => (
                "version",
                "one side raised a version that the other gave a suffix",
            ),
            Self::Duplicate => (
                "duplicate",
                "both sides wrote nearly the same code, so the pin's is dropped",
            ),
            Self::Removed => (
                "removed",
                "one side deleted or replaced the code, so the other's edit to it is dropped",
            ),
            Self::Absorbed => (
                "absorbed",
                "one side has, or once had, every line that the other added",
            ),
            Self::History => (
                "history",
                "one side once had the other's text, and went on from it",
            ),
        }
    }
}
