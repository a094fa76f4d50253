//! All that is known about one pin on one tag.

use super::hunks::in_file;
use super::tags::owed;
use super::{Detail, View, Viewer, place, section};
use crate::engine::{Finding, PinOutcome, TagOutcome};
use crate::report::Report;
use crate::report::markup::{Part, Text, Tone};
use crate::report::wording::{State, count};

impl Report {
    pub fn cell_view(&self, tag: &TagOutcome, outcome: &PinOutcome) -> View {
        let (about, detail) = (&self.about, Detail::CELL);
        let viewer = Viewer { about, detail };
        let state = State::on(tag, outcome);

        let mut advice = Vec::new();
        if let Some(failure) = self.evidence().failure_of(tag, outcome) {
            advice.extend(viewer.broken_table(self, &[&failure]));
        }
        advice.extend(viewer.reproduce(outcome, &tag.tag));
        if state == State::Skipped {
            advice.push(Part::line(
                "The pin is optional and its pull request is not open, so the nightly leaves it out.",
            ));
        }

        let findings = tag
            .findings
            .iter()
            .filter(|finding| finding.pins.contains(&outcome.pin));
        let findings: Vec<_> = findings.map(finding).collect();
        let (tone, word) = match state {
            State::Refused | State::Broken | State::Finding => (Tone::Bad, "Failed"),
            State::Unknown => (Tone::Warning, "Not known"),
            State::Skipped => (Tone::Warning, "Skipped"),
            _ if !findings.is_empty() => (Tone::Warning, "Warning"),
            _ => (Tone::Good, "Passed"),
        };
        let resolved = outcome.conflicts.iter().filter(|file| file.resolved);
        let resolved = resolved.flat_map(|file| viewer.resolution(file));
        let sections = vec![
            section("", advice),
            section("Merge checks", viewer.list(findings)),
            section("What broke", viewer.damage(outcome)),
            section("Pin contract", viewer.contract(outcome)),
            section("Additive resolutions", resolved),
        ];
        let place = format!(" on {}: {}", about.tag_label(&tag.tag), state.word());
        let title = viewer
            .linked_pin(self, &outcome.pin)
            .then(" at ")
            .and(Text::code(outcome.sha.short()))
            .then(place);
        View::new(tone, title, sections, Vec::new()).called(word)
    }
}

fn finding(finding: &Finding) -> Text {
    let line = place(&finding.path, finding.line)
        .then(": ")
        .then(&finding.message);
    if finding.upstream {
        line.then(" (the bare tag has this too)")
    } else {
        line
    }
}

impl Viewer<'_> {
    fn contract(self, outcome: &PinOutcome) -> Vec<Part> {
        let contract = &outcome.contract;
        let mut line = match contract.intact {
            Some(true) => format!("Intact: {} accounted for.", owed(outcome)),
            Some(false) => format!("Broken: {}.", count(contract.problems.len(), "problem")),
            None if self.about.contract_off => {
                "Not checked, as the nightly has no contract.".into()
            }
            None => "Not checked, as the pin was not merged.".into(),
        };
        if contract.lines > 0 {
            let (in_base, lines) = (contract.in_base, contract.lines);
            line += &format!(" The bare tag has {in_base}/{lines} of its lines.");
        }
        let notices = outcome.notices.iter();
        let notices = notices.map(|notice| in_file(notice.path.as_deref(), &notice.message));
        [Part::line(line)]
            .into_iter()
            .chain(self.list(notices))
            .collect()
    }
}
