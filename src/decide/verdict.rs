//! The conclusion of the required check.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Evidence, Failure};
use crate::model::TagName;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub conclusion: Conclusion,
    /// One line of plain text.
    pub title: String,
}

/// Both `success` and `neutral` satisfy a required check.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Conclusion {
    Success,
    Neutral,
    #[default]
    Failure,
}

/// What decides the conclusion.
pub enum Ruling<'a> {
    Passes,
    /// A tag fails, and no failure on it says why.
    Unexplained(&'a TagName),
    /// The gravest failure, and how many more are as grave.
    Gravest(Failure<'a>, usize),
}

impl Ruling<'_> {
    pub fn conclusion(&self) -> Conclusion {
        match self {
            Self::Passes => Conclusion::Success,
            Self::Gravest(failure, _) if !failure.weight.blocks() => Conclusion::Neutral,
            Self::Gravest(..) | Self::Unexplained(_) => Conclusion::Failure,
        }
    }
}

impl<'a> Evidence<'a> {
    pub fn ruling(self) -> Ruling<'a> {
        let failures = self.failures();
        let explained = |tag| failures.iter().any(|failure| failure.tags.contains(&tag));
        if let Some(tag) = self.tags.iter().find(|tag| !tag.ok && !explained(&tag.tag)) {
            return Ruling::Unexplained(&tag.tag);
        }
        let mut failures = failures.into_iter();
        let Some(gravest) = failures.next() else {
            return Ruling::Passes;
        };
        let as_grave = failures.filter(|other| other.weight == gravest.weight);
        let more = as_grave.count();
        Ruling::Gravest(gravest, more)
    }
}

/// The verdict on several sets is that of the gravest. Gives it, the place of the first set that has
/// it, and how many do. `None` if all succeed.
pub fn gravest_of(conclusions: &[Conclusion]) -> Option<(Conclusion, usize, usize)> {
    [Conclusion::Failure, Conclusion::Neutral]
        .into_iter()
        .find_map(|grave| {
            let first = conclusions
                .iter()
                .position(|conclusion| *conclusion == grave)?;
            Some((
                grave,
                first,
                conclusions
                    .iter()
                    .filter(|conclusion| **conclusion == grave)
                    .count(),
            ))
        })
}
