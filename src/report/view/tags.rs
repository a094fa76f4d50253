//! The table with a row for each tag.

use super::hunks::in_file;
use super::{Viewer, section};
use crate::engine::{Merge, NoticeKind, PinOutcome, Standing, TagOutcome};
use crate::report::Report;
use crate::report::markup::{Part, Section, Text, Tone};
use crate::report::wording::{State, count};

/// More pins than this in one state are counted rather than named.
const NAMED: usize = 3;
/// More changed pins than this are summed up, with a table under the sum.
const PINS_IN_A_LINE: usize = 4;

impl State {
    pub(in crate::report) fn text(self) -> Text {
        match self {
            Self::Refused | Self::Broken | Self::Finding => Text::toned(Tone::Bad, self.word()),
            _ => Text::new(self.word()),
        }
    }
}

impl Viewer<'_> {
    pub(super) fn tags(self, report: &Report) -> Section {
        let cells = |tag| (tag, self.tag_cells(report, tag));
        let rows: Vec<_> = report.tags.iter().map(cells).collect();
        let rows = rows.chunk_by(|a, b| a.1 == b.1).filter_map(|alike| {
            let ((first, cells), (last, _)) = (alike.first()?, alike.last()?);
            let mut row = vec![Text::new(self.tag_range(first, last, alike.len()))];
            row.extend(cells.iter().cloned());
            Some(row)
        });
        let some_changed = report
            .pins
            .iter()
            .any(|entry| report.change(&entry.pin).is_some());
        let others = if some_changed { "other pins" } else { "pins" };
        let header = [
            "tag",
            "merge",
            "changed pins",
            others,
            "pin_contract",
            "merge_checks",
        ];

        let mut parts = Vec::from_iter(self.table(header, rows));
        parts.extend(self.accounted(report));
        parts.extend(self.list(self.notices(report)));
        if self.detail.proof {
            parts.extend(self.proof(report));
        }
        section("Per tag", parts)
    }

    pub(super) fn tag_range(self, first: &TagOutcome, last: &TagOutcome, tags: usize) -> String {
        let [first, last] = [first, last].map(|tag| self.about.tag_label(&tag.tag));
        match tags {
            1 => first,
            2 => format!("{first}, {last}"),
            _ => format!("{first} to {last}, {tags} tags"),
        }
    }

    fn tag_cells(self, report: &Report, tag: &TagOutcome) -> Vec<Text> {
        let in_state = |test: fn(&PinOutcome) -> bool| tag.pins.iter().filter(move |pin| test(pin));
        let merged = in_state(|pin| pin.merge.in_mix()).count();
        let tried = in_state(|pin| pin.merge != Merge::Skipped).count();
        let intact = in_state(|pin| pin.contract.intact == Some(true)).count();
        let (changed, others): (Vec<_>, Vec<_>) = tag
            .pins
            .iter()
            .partition(|outcome| report.change(&outcome.pin).is_some());

        let merge = if merged == tried {
            count(tried, "pin")
        } else {
            format!("{merged} of {}", count(tried, "pin"))
        };
        let contract = match (intact, merged - intact.min(merged)) {
            (0, 0) => Text::new("–"),
            _ if self.about.contract_off => Text::new("off"),
            (3.., 0) if merged == tried => Text::new(format!("all {intact} intact")),
            (_, 0) => Text::new(format!("{intact} intact")),
            (_, broken) => Text::new(format!("{intact} intact, {broken} "))
                .and(Text::toned(Tone::Bad, "broken")),
        };
        let checks = match tag.findings.len() {
            0 if merged == 0 => Text::new("–"),
            0 if self.about.merge_checks_off => Text::new("off"),
            0 if !tag.unmatched_patterns.is_empty() => {
                let patterns = count(tag.unmatched_patterns.len(), "pattern");
                Text::new(format!("no file for {patterns}"))
            }
            0 => Text::new("clean"),
            1 => Text::new("1 ").and(Text::toned(Tone::Bad, "finding")),
            many => Text::new(format!("{many} ")).and(Text::toned(Tone::Bad, "findings")),
        };
        vec![
            Text::new(merge),
            self.states(&changed, true),
            self.other_pins(report, tag, &others),
            contract,
            checks,
        ]
    }

    fn other_pins(self, report: &Report, tag: &TagOutcome, others: &[&PinOutcome]) -> Text {
        let mut baseline = report.baseline.iter().flatten();
        let Some(before) = baseline.find(|before| before.tag == tag.tag) else {
            return self.states(others, false);
        };
        let as_before = |now: &&PinOutcome| {
            before
                .pins
                .iter()
                .any(|old| old.pin == now.pin && old.merge == now.merge)
                && (!now.failed() || now.standing == Some(Standing::Inherited))
        };
        let (same, moved): (Vec<_>, Vec<_>) = others.iter().copied().partition(as_before);
        match (same.is_empty(), moved.is_empty()) {
            (true, true) => Text::default(),
            (false, true) => Text::new("unchanged (")
                .and(self.states(others, false))
                .then(")"),
            (true, false) => Text::new("now ").and(self.states(&moved, true)),
            (false, false) => Text::new("now ")
                .and(self.states(&moved, true))
                .then("; rest unchanged"),
        }
    }

    /// `#70 additive, rest clean`, worst first.
    fn states(self, outcomes: &[&PinOutcome], name_clean: bool) -> Text {
        let clauses = State::ALL.into_iter().filter_map(|state| {
            let pins = outcomes
                .iter()
                .filter(|outcome| State::of_merge(outcome) == state);
            let pins: Vec<_> = pins.map(|outcome| self.pin(&outcome.pin)).collect();
            let all = pins.len() == outcomes.len();
            let subject = match pins.len() {
                0 => return None,
                few if few <= NAMED && (state != State::Clean || (name_clean && all)) => {
                    Text::join(pins, ", ")
                }
                _ if state == State::Clean => Text::new(if all { "all" } else { "rest" }),
                many => Text::new(many.to_string()),
            };
            Some(subject.then(" ").and(state.text()))
        });
        Text::join(clauses, "; ")
    }

    /// For each changed pin, what the contract checked on the last tag where it held.
    fn accounted(self, report: &Report) -> Option<Part> {
        let pins = report.changes.iter().filter_map(|change| {
            let mut outcomes = report.tags.iter().rev().flat_map(|tag| &tag.pins);
            let held = outcomes.find(|outcome| {
                outcome.pin == change.pin && outcome.contract.intact == Some(true)
            })?;
            (held.contract.lines > 0).then_some(held)
        });
        let pins: Vec<_> = pins.collect();
        if pins.len() > PINS_IN_A_LINE {
            let lines: usize = pins.iter().map(|held| held.contract.lines).sum();
            let summary = format!(
                "Accounted for: {lines}/{lines} lines of {} pins",
                pins.len()
            );
            let row = |held: &&PinOutcome| vec![self.pin(&held.pin), Text::new(owed(held))];
            let table = self.table(["pin", "accounted for"], pins.iter().map(row));
            return Some(match table.filter(|_| self.detail.proof) {
                Some(table) => Part::Fold(Text::new(summary), vec![table]),
                None => Part::line(summary + "."),
            });
        }
        let clause = |held: &&PinOutcome| self.pin(&held.pin).then(" ").then(owed(held));
        let line = Text::join(pins.iter().map(clause), ", ");
        (!line.is_empty()).then(|| Part::Line(Text::new("Accounted for: ").and(line).then(".")))
    }

    /// Each notice once, as the last tag that has it words it.
    fn notices(self, report: &Report) -> Vec<Text> {
        let mut seen = Vec::new();
        let mut lines = Vec::new();
        for tag in report.tags.iter().rev() {
            for outcome in &tag.pins {
                let retired = report
                    .audit
                    .iter()
                    .any(|row| row.rule == "retire" && row.pin.as_ref() == Some(&outcome.pin));
                for notice in &outcome.notices {
                    let taken = matches!(
                        notice.kind,
                        NoticeKind::TakenUpstream | NoticeKind::MostlyTakenUpstream
                    );
                    let said_elsewhere = taken && (retired || outcome.cause.is_some());
                    let key = (&outcome.pin, notice.kind, &notice.path);
                    if !said_elsewhere && !seen.contains(&key) {
                        seen.push(key);
                        let subject = self.pin(&outcome.pin).then(format!(" on {}, ", tag.tag));
                        lines.push(subject.and(in_file(notice.path.as_deref(), &notice.message)));
                    }
                }
            }
        }
        let most = self.detail.files.max(4);
        if let more @ 1.. = lines.len().saturating_sub(most) {
            lines.truncate(most);
            lines.push(Text::new(format!("and {}", count(more, "more notice"))));
        }
        lines
    }
}

/// What the contract of an intact pin covers.
pub(super) fn owed(outcome: &PinOutcome) -> String {
    let contract = &outcome.contract;
    let mut text = format!("{0}/{0} lines", contract.lines);
    if contract.symbol_files > 0 {
        let files = count(contract.symbol_files, "file");
        text = format!("{text} (new symbols in {files})");
    }
    text
}
