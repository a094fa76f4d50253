//! The verdict in one line.

use super::Report;
use super::wording::{clip, count};
use crate::decide::{Conclusion, Ruling, Verdict, Weight};
use crate::engine::Merge;
use crate::engine::audit::{BACKED_OUT, Level};

/// GitHub does not document its limit.
pub const TITLE_BYTES: usize = 240;

pub fn verdict(report: &Report) -> Verdict {
    let (conclusion, title) = match &report.problem {
        Some(problem) => (Conclusion::Failure, format!("Cannot use {}", problem.path)),
        None => {
            let ruling = report.evidence().ruling();
            (ruling.conclusion(), title(report, &ruling))
        }
    };
    Verdict {
        conclusion,
        title: clip(&title, TITLE_BYTES),
    }
}

fn title(report: &Report, ruling: &Ruling) -> String {
    let (gravest, more) = match ruling {
        Ruling::Passes => {
            return report
                .passing_list_title()
                .unwrap_or_else(|| passing_title(report));
        }
        Ruling::Unexplained(tag) => return format!("The set fails on {tag}"),
        Ruling::Gravest(gravest, more) => (gravest, *more),
    };
    let mut what = report.describe(gravest);
    if more > 0 {
        what = format!("{what}, and {}", count(more, "more failure"));
    }
    match gravest.weight {
        Weight::Blocks => what,
        Weight::BlocksByPolicy => format!("Inherited, and blocked by policy: {what}"),
        Weight::AfterRepair => format!("Mends the aged tag, and fails only after it: {what}"),
        Weight::AfterAged => format!("Fails only after the aged tag: {what}"),
        Weight::Inherited => format!("Only inherited failures: {what}"),
    }
}

fn passing_title(report: &Report) -> String {
    let Some(first) = report.tags.first() else {
        let warnings = report
            .audit
            .iter()
            .filter(|row| row.level == Level::Warning);
        let pins = count(report.pins.len(), "pin");
        return match warnings.count() {
            0 => format!("No audit error in {pins}"),
            warnings => format!("No audit error in {pins}; {}", count(warnings, "warning")),
        };
    };
    let tags: Vec<_> = report.tags.iter().map(|tag| &tag.tag).collect();
    let tags = report.tag_span(&tags);
    if let Some(but) = reservation(report) {
        return format!("The set merges on {tags}, but {but}");
    }
    let merged = first.pins.iter().filter(|pin| pin.merge != Merge::Skipped);
    match merged.count() {
        0 => format!("No pins to merge: a plain upstream build of {tags}"),
        1 => format!("The one pin merges intact on {tags}"),
        2 => format!("Both pins merge intact on {tags}"),
        pins => format!("All {pins} pins merge intact on {tags}"),
    }
}

/// What keeps a set that merges from shipping all of its pins.
fn reservation(report: &Report) -> Option<String> {
    report.audit.iter().find_map(|row| {
        let pin = row.pin.as_ref()?;
        let label = report.about.pin_label(pin);
        let mut outcomes = report.tags.iter().flat_map(|tag| &tag.pins);
        if row.stops_the_nightly() {
            Some(format!(
                "the nightly stops at {label}, whose {} is accepted",
                row.rule
            ))
        } else if row.message == BACKED_OUT
            && outcomes.any(|on_tag| on_tag.pin == *pin && on_tag.noop)
        {
            Some(format!(
                "upstream backed out {label}, and merging it ships nothing"
            ))
        } else {
            None
        }
    })
}
