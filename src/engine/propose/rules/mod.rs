//! The rules. Each is a function from a hunk to a candidate, or to nothing if it does not apply.

mod adjacent;
mod contained;
mod history;
mod insertions;
mod moved;
mod renamed;
mod spacing;
mod tokens;

use std::time::Instant;

use serde::{Deserialize, Serialize};

pub use moved::is_landmark;

use super::hunk::{Candidate, Hunk};
use super::review;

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
    Renamed,
    Copied,
    Moved,
    History,
}

impl Rule {
    pub fn name(self) -> &'static str {
        self.wording().0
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
            Self::Additive => ("additive", "the nightly's resolver settles this file"),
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
            Self::History => (
                "history",
                "one side once had the other's text, and went on from it",
            ),
        }
    }
}

type Attempt = fn(&Hunk<'_>) -> Option<Candidate>;

/// In the order in which they are tried.
const ATTEMPTS: [(Rule, Attempt); 8] = [
    (Rule::History, history::propose),
    (Rule::Spacing, spacing::propose),
    (Rule::Contained, contained::propose),
    (Rule::Insertions, insertions::propose),
    (Rule::Moved, moved::propose),
    (Rule::Adjacent, adjacent::propose),
    (Rule::Tokens, tokens::propose),
    (Rule::Renamed, renamed::propose),
];

/// The first candidate that passes review, or else why the last one did not.
pub fn settle(hunk: &Hunk<'_>) -> Result<Candidate, String> {
    let mut reason = String::from("both sides changed the same code, and no rule fits");
    for (rule, attempt) in ATTEMPTS {
        if Instant::now() >= hunk.file.deadline {
            return Err("the time limit passed before it was resolved".into());
        }
        let Some(mut candidate) = hunk.allows(rule).then(|| attempt(hunk)).flatten() else {
            continue;
        };
        if hunk.is_whole() {
            renamed::follow(hunk, &mut candidate);
        }
        match review::objection(hunk, &candidate) {
            Some(objection) => reason = objection,
            None => return Ok(candidate),
        }
    }
    Err(reason)
}
