//! The audit's findings, new ones apart from inherited ones.

use super::{Viewer, place, section};
use crate::engine::Standing;
use crate::engine::audit::{AuditRow, Coverage, Level};
use crate::model::PinName;
use crate::report::Report;
use crate::report::markup::{Part, Section, Text, Tone};
use crate::report::wording::count;

impl Viewer<'_> {
    pub(super) fn audit(self, report: &Report) -> Section {
        let mut rows: Vec<_> = report.audit.iter().collect();
        rows.retain(|row| self.detail.context || row.level == Level::Error);
        // The table of changes has said this already.
        rows.retain(|row| {
            row.rule != "stacked" || row.pin.iter().all(|pin| report.change(pin).is_none())
        });
        rows.sort_by_key(|row| row.level);
        let inherited = |row: &&AuditRow| row.standing == Some(Standing::Inherited);
        let (old, new): (Vec<_>, Vec<_>) = rows.into_iter().partition(inherited);
        let (old_errors, old_rest): (Vec<_>, Vec<_>) =
            old.into_iter().partition(|row| row.level == Level::Error);

        let mut parts = Vec::from_iter(self.audit_table(report, &new));
        if let Some(table) = self.audit_table(report, &old_errors) {
            parts.extend([Part::line("Inherited:"), table]);
        }
        if let Some(table) = self.audit_table(report, &old_rest) {
            let summary = format!(
                "{}, none an error",
                count(old_rest.len(), "inherited finding")
            );
            parts.push(Part::Fold(Text::new(summary), vec![table]));
        }
        parts.extend(
            report
                .coverage
                .filter(|_| self.detail.context)
                .map(coverage),
        );
        section("Audit", parts)
    }

    fn audit_table(self, report: &Report, rows: &[&AuditRow]) -> Option<Part> {
        let rows = alike(rows).into_iter().map(|(row, pins)| {
            let level = match row.level {
                _ if row.accepted.is_some() => Text::new("accepted"),
                Level::Error => Text::toned(Tone::Bad, "error"),
                Level::Warning => Text::toned(Tone::Warning, "warning"),
                Level::Notice => Text::new("notice"),
            };
            let subject = match (&row.pin, &row.path, row.line) {
                (Some(_), ..) => Text::list(pins.iter().map(|pin| self.linked_pin(report, pin)), 4),
                (None, Some(path), Some(line)) => place(path, line),
                (None, path, _) => path.as_ref().map(Text::code).unwrap_or_default(),
            };
            let fix = match &row.accepted {
                Some(reason) => Text::new("nothing; accepted because: ").then(reason),
                None => Text::new(&row.fix),
            };
            let rule = level.then(" ").and(Text::code(&row.rule));
            vec![rule, subject, Text::new(&row.message), fix]
        });
        self.table(["rule", "pin", "seen", "what to do"], rows)
    }
}

/// One row for all the pins of which a rule says the same.
fn alike<'a>(rows: &[&'a AuditRow]) -> Vec<(&'a AuditRow, Vec<&'a PinName>)> {
    let words = |row: &'a AuditRow| (&row.rule, &row.message, &row.fix, &row.accepted);
    let mut groups: Vec<(&AuditRow, Vec<_>)> = Vec::new();
    for &row in rows {
        let same = groups
            .iter_mut()
            .find(|group| group.0.pin.is_some() && words(group.0) == words(row));
        match (same, &row.pin) {
            (Some((_, pins)), Some(pin)) => pins.push(pin),
            _ => groups.push((row, Vec::from_iter(&row.pin))),
        }
    }
    groups
}

fn coverage(coverage: Coverage) -> Part {
    let Coverage {
        pins,
        checked,
        unchecked,
    } = coverage;
    let pins = count(pins, "pin");
    Part::line(format!(
        "{pins}, {checked} with a feature check, {unchecked} knowingly unchecked."
    ))
}
