//! What a nightly will publish, given the time at which it starts.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::builds::GateRun;
use crate::engine::audit::AuditRow;
use crate::engine::{Effect, TagAnswer, TagOutcome};
use crate::model::{Candidate, TagName};

/// `tag` is the one that the nightly tries first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Forecast {
    Builds {
        tag: TagName,
        release: String,
    },
    FallsBack {
        tag: TagName,
        to: TagName,
        release: String,
    },
    /// For a list, whose build has no name.
    Merges {
        tag: TagName,
    },
    /// It publishes nothing. There is no tag if the set cannot be read.
    Fails {
        tag: Option<TagName>,
    },
    /// The answer rests on a tag that was not simulated.
    Untried {
        tag: TagName,
    },
    /// pinset could not tell. There is no tag if nothing could be tried.
    Unknown {
        tag: Option<TagName>,
        why: String,
    },
}

impl Forecast {
    /// For a list, which has one base and no fallback.
    pub fn of_list(outcome: &TagOutcome) -> Self {
        let tag = outcome.tag.clone();
        match outcome.answer() {
            TagAnswer::Passes | TagAnswer::FailsAdvisory => Self::Merges { tag },
            TagAnswer::Unknown => Self::unknown(tag, outcome),
            TagAnswer::Fails => Self::Fails { tag: Some(tag) },
        }
    }

    fn unknown(tag: TagName, outcome: &TagOutcome) -> Self {
        let doubts = outcome.findings.iter();
        let doubts = doubts.filter(|finding| finding.effect == Effect::Unknown);
        let mut doubts = doubts.map(|doubt| format!("`{}`: {}", doubt.path, doubt.message));
        Self::Unknown {
            tag: Some(tag),
            why: doubts.next().unwrap_or_default(),
        }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self, Self::Untried { .. } | Self::Unknown { .. })
    }

    pub fn tag(&self) -> Option<&TagName> {
        match self {
            Self::Builds { tag, .. }
            | Self::FallsBack { tag, .. }
            | Self::Merges { tag }
            | Self::Untried { tag } => Some(tag),
            Self::Fails { tag } | Self::Unknown { tag, .. } => tag.as_ref(),
        }
    }

    pub fn release(&self) -> Option<&str> {
        match self {
            Self::Builds { release, .. } | Self::FallsBack { release, .. } => Some(release),
            _ => None,
        }
    }
}

/// A run of the default branch, with what is needed to look ahead from it.
#[derive(Clone, Copy)]
pub struct Outlook<'a> {
    /// Oldest first.
    pub candidates: &'a [Candidate],
    pub aged: Option<&'a TagName>,
    pub min_age: Duration,
    pub max_fallback: usize,
    pub tags: &'a [TagOutcome],
    pub audit: &'a [AuditRow],
    /// What the nightly falls back to from the aged tag.
    pub fallback_tag: Option<&'a TagName>,
    pub gates: &'a [GateRun],
}

impl Outlook<'_> {
    pub fn stops_at_an_entry(self) -> bool {
        self.audit.iter().any(AuditRow::stops_the_nightly)
    }

    /// For a nightly that starts at `start`, if upstream publishes nothing more.
    pub fn at(self, start: Timestamp) -> Forecast {
        match self.merging_at(start) {
            // It has chosen its tag by then, and does not choose again.
            Forecast::Builds { tag, .. } | Forecast::FallsBack { to: tag, .. }
                if self.does_not_compile(&tag) =>
            {
                Forecast::Fails { tag: Some(tag) }
            }
            forecast => forecast,
        }
    }

    pub fn does_not_compile(self, tag: &TagName) -> bool {
        self.gates
            .iter()
            .any(|run| run.tag == *tag && run.does_not_compile())
    }

    /// As far as the merges and their checks decide it.
    pub fn merging_at(self, start: Timestamp) -> Forecast {
        let Some(aged) = self.aged.and_then(|tag| self.position(tag)) else {
            return Forecast::Fails { tag: None };
        };
        let has_aged =
            |candidate: &Candidate| self.aged_at(candidate).is_some_and(|at| at <= start);
        let first = self.candidates.iter().rposition(has_aged);
        let first = first.unwrap_or(aged).max(aged);
        let tag = self.candidates[first].base.tag.clone();
        if self.stops_at_an_entry() {
            return Forecast::Fails { tag: Some(tag) };
        }

        let lowest = first.saturating_sub(self.max_fallback);
        let mut release_on = String::new();
        for index in (aged.max(lowest)..=first).rev() {
            let tried = &self.candidates[index].base.tag;
            let Some(outcome) = self.tags.iter().find(|outcome| outcome.tag == *tried) else {
                return Forecast::Untried { tag };
            };
            let release = outcome.mix_tag.clone();
            if outcome.answer() == TagAnswer::Unknown {
                return Forecast::unknown(tag, outcome);
            }
            match (outcome.answer().nightly_builds(), index == first) {
                (true, true) => return Forecast::Builds { tag, release },
                (true, false) => {
                    let to = tried.clone();
                    return Forecast::FallsBack { tag, to, release };
                }
                (false, _) => release_on = release.replacen(tried.as_str(), "", 1),
            }
        }
        let in_reach = |to: &&TagName| first == aged || self.position(to) >= Some(lowest);
        match self.fallback_tag.filter(in_reach) {
            Some(to) => Forecast::FallsBack {
                tag,
                to: to.clone(),
                release: format!("{to}{release_on}"),
            },
            None => Forecast::Fails { tag: Some(tag) },
        }
    }

    /// The times at which the known tags become old enough, in order.
    pub fn arrivals(self) -> impl Iterator<Item = Timestamp> {
        self.candidates
            .iter()
            .filter_map(move |candidate| self.aged_at(candidate))
    }

    /// A tag that is published up to this time still changes what the nightly at `start` builds.
    pub fn cutoff(self, start: Timestamp) -> Option<Timestamp> {
        self.candidates.last()?.published?;
        start.checked_sub(self.min_age).ok()
    }

    fn aged_at(self, candidate: &Candidate) -> Option<Timestamp> {
        let published = Timestamp::from_second(candidate.published?).ok()?;
        published.checked_add(self.min_age).ok()
    }

    fn position(self, tag: &TagName) -> Option<usize> {
        self.candidates
            .iter()
            .rposition(|candidate| candidate.base.tag == *tag)
    }
}
