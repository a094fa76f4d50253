//! Notes for the check run, each on the line of the pin that it is about.

use super::Report;
use super::wording::{Culprit, clip, list};
use crate::decide::{Failure, Fault};
use crate::engine::Standing;
use crate::engine::audit::{AuditRow, Level};
use crate::model::PinName;
use crate::report::Subject;

/// GitHub takes this many in one request, and adds those of a second to the first.
const MOST: usize = 50;
const TITLE_BYTES: usize = 250;
const MESSAGE_BYTES: usize = 2000;

/// GitHub shows `title` and `message` as plain text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Annotation {
    pub path: String,
    pub line: u32,
    /// `Error` only for what fails the check.
    pub level: Level,
    pub title: String,
    pub message: String,
}

impl Annotation {
    fn new((path, line): (&str, u32), level: Level, title: &str, message: &str) -> Self {
        Self {
            path: path.into(),
            line: line.max(1),
            level,
            title: clip(title, TITLE_BYTES),
            message: clip(message, MESSAGE_BYTES),
        }
    }
}

impl Report {
    /// Gravest first.
    pub fn annotations(&self) -> Vec<Annotation> {
        if let Subject::Lists(lists) = self.subject() {
            let mut all: Vec<_> = lists
                .iter()
                .flat_map(|list| list.report.annotations())
                .collect();
            all.sort_by_key(|annotation| annotation.level);
            all.truncate(MOST);
            return all;
        }
        if let Some(problem) = &self.problem {
            let place = (problem.path.as_str(), problem.line);
            let message = format!("{}; {}", problem.cause, problem.fix);
            let title = &self.verdict.title;
            return vec![Annotation::new(place, Level::Error, title, &message)];
        }
        let failures = self.failures();
        let warnings = self
            .audit
            .iter()
            .filter(|row| row.level == Level::Warning && row.standing != Some(Standing::Inherited))
            .map(|row| {
                let message = format!("{}; {}", row.message, row.fix);
                Annotation::new(self.place_of_row(row), row.level, &row.rule, &message)
            });
        failures
            .iter()
            .map(|failure| self.annotate(failure))
            .chain(warnings)
            .take(MOST)
            .collect()
    }

    fn annotate(&self, failure: &Failure) -> Annotation {
        let fault = failure.fault;
        let place = match fault {
            Fault::Audit(row) => self.place_of_row(row),
            _ => {
                // Of the pins involved, the one that the author touched is the one in their diff.
                let changed = fault.pins().iter().find(|pin| self.change(pin).is_some());
                self.place_of_pin(changed.or(fault.pins().last()))
            }
        };
        let level = if failure.weight.blocks() {
            Level::Error
        } else {
            Level::Warning
        };
        let mut title = self.describe(failure);
        if fault.standing() == Some(Standing::Inherited) {
            title.push_str(" (inherited)");
        }
        let seen = match fault {
            Fault::Finding(finding) => {
                format!("{}:{}: {}", finding.path, finding.line, finding.message)
            }
            Fault::Audit(row) => row.message.clone(),
            _ => {
                let name = |culprit| match culprit {
                    Culprit::UpstreamPull(number) => self.about.upstream_label(number),
                    Culprit::Other(words) => words,
                };
                let culprits: Vec<_> = self.broken_by(fault).into_iter().map(name).collect();
                let mut seen = format!("Broken by {}", list(&culprits, 10));
                if let files @ [_, ..] = &fault.files()[..] {
                    seen = format!("{seen}, in {}", list(files, 10));
                }
                seen
            }
        };
        let message = format!("{seen}. Next step: {}.", self.next_step(failure));
        Annotation::new(place, level, &title, &message)
    }

    fn place_of_pin(&self, pin: Option<&PinName>) -> (&str, u32) {
        let entry = pin.and_then(|pin| self.entry(pin));
        (&self.about.set_path, entry.map_or(1, |entry| entry.line))
    }

    fn place_of_row<'a>(&'a self, row: &'a AuditRow) -> (&'a str, u32) {
        let (set_path, pin_line) = self.place_of_pin(row.pin.as_ref());
        match row.path.as_deref() {
            Some(path) if path != set_path => (path, row.line.unwrap_or(1)),
            _ => (set_path, row.line.unwrap_or(pin_line)),
        }
    }
}
