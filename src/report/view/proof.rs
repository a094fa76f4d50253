//! The folded record: every pin on every tag, the trees, and each additive resolution.

use super::Viewer;
use crate::engine::{Conflict, Merge, PinOutcome, TagAnswer, TagOutcome};
use crate::model::PinName;
use crate::report::Report;
use crate::report::markup::{Part, Text};
use crate::report::wording::{State, count};

impl Viewer<'_> {
    pub(super) fn proof(self, report: &Report) -> Vec<Part> {
        if report.tags.is_empty() {
            return Vec::new();
        }
        let trees = report.tags.iter().map(|tag| {
            vec![
                Text::new(tag.tag.as_str()),
                Text::code(tag.commit.short()),
                Text::code(tag.tree),
                match tag.answer() {
                    TagAnswer::Passes | TagAnswer::FailsAdvisory => Text::code(&tag.mix_tag),
                    TagAnswer::Unknown => Text::new("not known"),
                    TagAnswer::Fails => Text::new("not released"),
                },
            ]
        });
        let trees = self.table(["tag", "commit", "tree", "mix tag"], trees);
        let record = self.grid(report).into_iter().chain(trees).collect();
        let summary = Text::new("Every pin on every tag, trees and mix tags");
        let mut parts = vec![Part::Fold(summary, record)];
        parts.extend(self.resolutions(report));
        parts
    }

    /// Neighbouring tags with the same results share a column.
    fn grid(self, report: &Report) -> Option<Part> {
        let states = |tag: &TagOutcome| -> Vec<_> {
            tag.pins.iter().map(|pin| State::on(tag, pin)).collect()
        };
        let alike = |a: &TagOutcome, b: &TagOutcome| states(a) == states(b);
        let columns: Vec<_> = report
            .tags
            .chunk_by(alike)
            .filter_map(|tags| Some((tags.first()?, tags.last()?, tags.len())))
            .collect();
        let tags = columns
            .iter()
            .map(|&(first, last, tags)| self.tag_range(first, last, tags));
        let header = ["pin".to_owned(), "commit".to_owned()]
            .into_iter()
            .chain(tags);
        let pins = report.tags.first()?.pins.iter().enumerate();
        let rows = pins.map(|(index, outcome)| {
            let states = columns
                .iter()
                .filter_map(|(tag, ..)| Some(State::on(tag, tag.pins.get(index)?)));
            let mut row = vec![self.pin(&outcome.pin), Text::code(outcome.sha.short())];
            row.extend(states.map(State::text));
            row
        });
        self.table(header, rows)
    }

    /// A resolution that several tags share is shown once, and the changed pins' come first.
    fn resolutions(self, report: &Report) -> Option<Part> {
        let same_text = |a: &Conflict, b: &Conflict| {
            let mut hunks = a.hunks.iter().zip(&b.hunks);
            a.path == b.path
                && a.hunks.len() == b.hunks.len()
                && hunks.all(|(a, b)| a.ours == b.ours && a.theirs == b.theirs)
        };
        let mut distinct: Vec<(&PinOutcome, &Conflict, Vec<_>)> = Vec::new();
        for tag in &report.tags {
            for outcome in tag.pins.iter().filter(|pin| pin.merge == Merge::Additive) {
                for file in &outcome.conflicts {
                    match distinct
                        .iter_mut()
                        .find(|known| known.0.pin == outcome.pin && same_text(known.1, file))
                    {
                        Some((.., tags)) => tags.push(&tag.tag),
                        None => distinct.push((outcome, file, vec![&tag.tag])),
                    }
                }
            }
        }
        let place_in_set = |pin: &PinName| report.pins.iter().position(|entry| entry.pin == *pin);
        distinct.sort_by_cached_key(|&(outcome, _, ref tags)| {
            let unchanged = report.change(&outcome.pin).is_none();
            (unchanged, place_in_set(&outcome.pin), report.tag_span(tags))
        });

        let mut parts = Vec::new();
        let mut heading = Text::default();
        let most = self.detail.failures * 2;
        for (outcome, file, tags) in distinct.iter().take(most) {
            let subject = self
                .pin(&outcome.pin)
                .then(format!(" on {}:", report.tag_span(tags)));
            if subject != heading {
                heading = subject.clone();
                parts.push(Part::Line(subject));
            }
            parts.extend(self.resolution(file));
        }
        if let more @ 1.. = distinct.len().saturating_sub(most) {
            let more = count(more, "more file");
            parts.push(Part::line(format!("The JSON report has {more}.")));
        }
        let summary = format!("Additive resolutions in {}", count(distinct.len(), "file"));
        (!parts.is_empty()).then(|| Part::Fold(Text::new(summary), parts))
    }
}
