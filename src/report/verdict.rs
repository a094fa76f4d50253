//! The conclusion of the required check.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Report;
use super::failures::Weight;
use super::wording::{clip, count};
use crate::engine::Merge;
use crate::engine::audit::Level;

/// GitHub does not document its limit.
pub const TITLE_BYTES: usize = 240;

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

pub fn decide(report: &Report) -> Verdict {
    let (conclusion, title) = conclude(report);
    Verdict {
        conclusion,
        title: clip(&title, TITLE_BYTES),
    }
}

fn conclude(report: &Report) -> (Conclusion, String) {
    use Conclusion::{Failure, Neutral, Success};
    if let Some(problem) = &report.problem {
        return (Failure, format!("Cannot use {}", problem.path));
    }
    let failures = report.failures();
    let explained = |tag| failures.iter().any(|failure| failure.tags.contains(&tag));
    if let Some(tag) = (report.tags.iter()).find(|tag| !tag.ok && !explained(&tag.tag)) {
        return (Failure, format!("The set fails on {}", tag.tag));
    }
    let Some(gravest) = failures.first() else {
        return (Success, passing_title(report));
    };

    let mut what = report.describe(gravest);
    let as_grave = (failures.iter().skip(1)).filter(|other| other.weight == gravest.weight);
    if let more @ 1.. = as_grave.count() {
        what = format!("{what}, and {}", count(more, "more failure"));
    }
    match gravest.weight {
        Weight::Blocks => (Failure, what),
        Weight::BlocksByPolicy => (Failure, format!("Inherited, and blocked by policy: {what}")),
        Weight::AfterAged => (Neutral, format!("Fails only after the aged tag: {what}")),
        Weight::Inherited => (Neutral, format!("Only inherited failures: {what}")),
    }
}

fn passing_title(report: &Report) -> String {
    let Some(first) = report.tags.first() else {
        let warnings = (report.audit.iter()).filter(|row| row.level == Level::Warning);
        let pins = count(report.pins.len(), "pin");
        return match warnings.count() {
            0 => format!("No audit error in {pins}"),
            warnings => format!("No audit error in {pins}; {}", count(warnings, "warning")),
        };
    };
    let tags: Vec<_> = report.tags.iter().map(|tag| &tag.tag).collect();
    let tags = report.tag_span(&tags);
    let merged = first.pins.iter().filter(|pin| pin.merge != Merge::Skipped);
    match merged.count() {
        0 => format!("No pins to merge: a plain upstream build of {tags}"),
        1 => format!("The one pin merges intact on {tags}"),
        2 => format!("Both pins merge intact on {tags}"),
        pins => format!("All {pins} pins merge intact on {tags}"),
    }
}
