//! The record of predictions against the real nightly.

use jiff::Timestamp;
use serde::Serialize;

use crate::decide::{Forecast, Night, NightOutcome, RunEnding, Score};
use crate::report::markup::{Part, Table, Text, Tone};
use crate::report::wording::count;

/// Four weeks of a daily build.
const NIGHTS_SHOWN: usize = 28;
const NIGHTS_UNFOLDED: usize = 3;

#[derive(Serialize)]
pub struct Record {
    pub summary: String,
    /// The nights that had a prediction, and how many of those went as predicted.
    pub predicted: usize,
    pub as_predicted: usize,
    /// Newest first.
    pub nights: Vec<ScoredNight>,
}

#[derive(Serialize)]
pub struct ScoredNight {
    pub start: Timestamp,
    #[serde(flatten)]
    pub score: Score,
}

impl Record {
    /// `nights` are oldest first.
    pub fn new(nights: &[Night]) -> Self {
        let scored = nights.iter().rev().filter_map(|night| {
            let (start, score) = (night.start, night.score.clone()?);
            Some(ScoredNight { start, score })
        });
        let nights: Vec<_> = scored.take(NIGHTS_SHOWN).collect();
        let with = |outcome| {
            nights
                .iter()
                .filter(|night| night.score.outcome == outcome)
                .count()
        };
        let predicted = nights.len() - with(NightOutcome::NotPredicted);
        let as_predicted = with(NightOutcome::AsPredicted);
        let mut summary = match predicted {
            0 => "No night has been scored yet".into(),
            1 => format!("{as_predicted} of 1 night as predicted"),
            _ => format!("{as_predicted} of the last {predicted} nights as predicted"),
        };
        for (outcome, noun, rest) in [
            (NightOutcome::Wrong, "wrong prediction", ""),
            (
                NightOutcome::BuildFailed,
                "build",
                " failed after the merges",
            ),
            (NightOutcome::NoRelease, "release", " did not come"),
        ] {
            if let nights @ 1.. = with(outcome) {
                summary += &format!("; {}{rest}", count(nights, noun));
            }
        }
        Self {
            summary,
            predicted,
            as_predicted,
            nights,
        }
    }

    /// The latest nights and each that needed attention, and then all of them, folded.
    pub fn parts(&self) -> Vec<Part> {
        let table = |nights: Vec<&ScoredNight>| {
            let rows = nights.into_iter().map(|ScoredNight { start, score }| {
                vec![
                    Text::time(*start),
                    score.outcome.text(),
                    score.predicted_text(),
                    score.published_text(),
                    score.run_text(),
                ]
            });
            let header = ["night", "result", "predicted", "published", "its run"];
            Part::Table(Table::new(header, rows))
        };
        let notable = self.nights.iter().enumerate().filter(|(index, night)| {
            *index < NIGHTS_UNFOLDED || night.score.outcome.needs_attention()
        });
        let notable: Vec<_> = notable.map(|(_, night)| night).collect();
        let all = (notable.len() < self.nights.len()).then(|| {
            let summary = Text::new(format!("All {} nights", self.nights.len()));
            Part::Fold(summary, vec![table(self.nights.iter().collect())])
        });
        [table(notable)].into_iter().chain(all).collect()
    }
}

impl NightOutcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::AsPredicted => "as predicted",
            Self::Wrong => "wrong prediction",
            Self::BuildFailed => "build failed after the merges",
            Self::NoRelease => "no release came",
            Self::NotPredicted => "not predicted",
        }
    }

    fn text(self) -> Text {
        match self {
            Self::AsPredicted => Text::toned(Tone::Good, self.word()),
            Self::Wrong => Text::toned(Tone::Bad, self.word()),
            Self::BuildFailed | Self::NoRelease => Text::toned(Tone::Warning, self.word()),
            Self::NotPredicted => Text::new(self.word()),
        }
    }
}

impl Score {
    fn predicted_text(&self) -> Text {
        match &self.predicted {
            Some(Forecast::Builds { release, .. }) => Text::code(release),
            Some(Forecast::FallsBack { release, .. }) => {
                Text::new("a fallback to ").and(Text::code(release))
            }
            Some(Forecast::Fails { .. }) => Text::new("no release"),
            Some(Forecast::Merges { .. } | Forecast::Untried { .. } | Forecast::Unknown { .. })
            | None => Text::default(),
        }
    }

    fn published_text(&self) -> Text {
        let was_due = self.predicted.as_ref().and_then(Forecast::release);
        match &self.published {
            Some(release) => Text::code(release),
            None if was_due.is_some() && self.outcome == NightOutcome::AsPredicted => {
                Text::new("nothing new by that name")
            }
            None => Text::new("nothing"),
        }
    }

    /// Empty if no run was seen.
    fn run_text(&self) -> Text {
        let Some(run) = &self.workflow_run else {
            return Text::default();
        };
        let ending = match run.ending {
            RunEnding::Running => "was still running",
            RunEnding::Succeeded => "succeeded",
            RunEnding::FailedInMerges => "failed in the merges",
            RunEnding::FailedAfterMerges => "failed after the merges",
            RunEnding::Cancelled => "was cancelled",
            RunEnding::Stopped => "failed",
        };
        let job = run
            .failed_job
            .iter()
            .map(|job| Text::new("at ").and(Text::code(job)));
        Text::join([Text::link(ending, &run.url)].into_iter().chain(job), ", ")
    }
}

/// What an alert says of a night that needs attention.
pub fn night_text(start: Timestamp, score: &Score) -> Text {
    let mut text = Text::new("The nightly of ")
        .and(Text::time(start))
        .then(" published ")
        .and(score.published_text())
        .then(", and pinset had predicted ")
        .and(score.predicted_text())
        .then(".");
    if score.workflow_run.is_some() {
        text = text.then(" Its run ").and(score.run_text()).then(".");
    }
    text.then(match score.outcome {
        NightOutcome::Wrong => {
            " Look for a change to its workflow, which pinset does not run, and bring `[base]` and `[nightly]` in line."
        }
        NightOutcome::BuildFailed => " The merges went as predicted.",
        _ => " See whether its workflow started, and where it stopped.",
    })
}
