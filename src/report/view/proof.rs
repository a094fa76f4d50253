//! The folded record: every pin on every tag, the trees, and each additive resolution.

use super::hunks::in_file;
use super::tags::owed;
use super::{Detail, View, Viewer, place, section};
use crate::engine::{Conflict, Merge, PinOutcome, TagOutcome};
use crate::model::PinName;
use crate::report::Report;
use crate::report::markup::{Part, Text, Tone};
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
                match tag.ok {
                    true => Text::code(&tag.mix_tag),
                    false => Text::new("not released"),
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
        let alike = |a: &TagOutcome, b: &TagOutcome| {
            a.pins
                .iter()
                .map(State::of)
                .eq(b.pins.iter().map(State::of))
        };
        let columns: Vec<_> = (report.tags.chunk_by(alike))
            .filter_map(|tags| Some((tags.first()?, tags.last()?, tags.len())))
            .collect();
        let tags = (columns.iter()).map(|&(first, last, tags)| self.tag_range(first, last, tags));
        let header = ["pin".to_owned(), "commit".to_owned()]
            .into_iter()
            .chain(tags);
        let pins = report.tags.first()?.pins.iter().enumerate();
        let rows = pins.map(|(index, outcome)| {
            let outcomes = columns.iter().filter_map(|(tag, ..)| tag.pins.get(index));
            let mut row = vec![self.pin(&outcome.pin), Text::code(outcome.sha.short())];
            row.extend(outcomes.map(|outcome| State::of(outcome).text()));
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
                    match (distinct.iter_mut())
                        .find(|it| it.0.pin == outcome.pin && same_text(it.1, file))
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

impl Report {
    /// All that is known about one pin on one tag.
    pub fn cell_view(&self, tag: &TagOutcome, outcome: &PinOutcome) -> View {
        let (about, detail) = (&self.about, Detail::PAGE);
        let viewer = Viewer { about, detail };
        let state = State::of(outcome);

        let mut advice = Vec::new();
        if let Some(failure) = self.evidence().failure_of(tag, outcome) {
            advice.extend(viewer.broken_table(self, &[&failure]));
        }
        advice.extend(viewer.reproduce(outcome, &tag.tag));

        let contract = &outcome.contract;
        let verdict = match contract.intact {
            Some(true) => format!("Intact: {} accounted for.", owed(outcome)),
            Some(false) => format!("Broken: {}.", count(contract.problems.len(), "problem")),
            None if about.contract_off => "Not checked, as the nightly has no contract.".into(),
            None => "Not checked, as the pin was not merged.".into(),
        };
        let in_base = format!(
            "The bare tag has {}/{} of its lines.",
            contract.in_base, contract.lines
        );
        let mut contract = vec![Part::line(format!("{verdict} {in_base}"))];
        contract.extend(
            viewer.list(
                outcome
                    .notices
                    .iter()
                    .map(|it| in_file(it.path.as_deref(), &it.message)),
            ),
        );

        let resolved = outcome.conflicts.iter().filter(|file| file.resolved);
        let resolved = resolved
            .take(detail.files)
            .flat_map(|file| viewer.resolution(file));
        let findings = (tag
            .findings
            .iter()
            .filter(|it| it.pins.contains(&outcome.pin)))
        .map(|it| place(&it.path, it.line).then(": ").then(&it.message));
        let sections = vec![
            section("", advice),
            section("What broke", viewer.damage(outcome)),
            section("Pin contract", contract),
            section("Additive resolutions", resolved),
            section("Merge checks", viewer.list(findings)),
        ];
        let tone = if outcome.failed() {
            Tone::Bad
        } else {
            Tone::Good
        };
        let title = (viewer.linked_pin(self, &outcome.pin).then(" at "))
            .and(Text::code(outcome.sha.short()))
            .then(format!(
                " on {}: {}",
                about.tag_label(&tag.tag),
                state.word()
            ));
        View::new(tone, title, sections, Vec::new())
    }
}
