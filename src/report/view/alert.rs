//! What the alert shows of a report. The alert lists the failures itself, so nothing here does.

use super::broken::{files, since};
use super::{Detail, View, fallback, place, section};
use crate::decide::{Failure, Fault};
use crate::error::Result;
use crate::report::Subject;
use crate::report::markup::{Part, Text, Tone};
use crate::report::{Report, render};

impl Report {
    /// The sentence that says where a failure comes from. An audit error's own words do that.
    pub fn origin(&self, failure: &Failure) -> Text {
        let (viewer, fault) = (self.viewer(Detail::TERMINAL), failure.fault);
        let words = match fault {
            Fault::Audit(_) => return Text::default(),
            Fault::Finding(finding) => {
                let from = if finding.upstream {
                    Text::new("upstream")
                } else {
                    viewer.pins(&finding.pins)
                };
                let seen = place(&finding.path, finding.line).then(": ");
                Text::join([seen.then(&finding.message), from], "; from ")
            }
            _ => {
                let since = since(self, fault, failure.tags.first().copied());
                let by = Text::new("Broken by ").and(viewer.culprits(self, fault));
                Text::join([by.then(format!(", since {since}")), files(fault)], ", in ")
            }
        };
        words.then(".")
    }

    /// The plan and the proof, in at most `limit` bytes.
    pub fn alert_markdown(&self, limit: usize) -> Result<String> {
        render::markdown(|detail| self.alert_view(detail), &self.inputs(), limit)
    }

    fn alert_view(&self, detail: Detail) -> View {
        if let Subject::List(_) | Subject::Lists(_) = self.subject() {
            let viewer = self.viewer(detail);
            let sections = vec![viewer.advice(self), viewer.conflicts(self)];
            return View::new(Tone::Bad, Text::default(), sections, Vec::new());
        }
        let (viewer, failures) = (self.viewer(detail), self.failures());
        let details = viewer.broken_details(self, &Vec::from_iter(&failures));
        let sections = vec![
            section("", fallback(self).map(Part::Line)),
            viewer.whole_plan(self),
            section("Details", details),
            viewer.verify(self.verify.as_ref()),
            viewer.compare(&self.compare),
            viewer.not_covered(self.not_covered.iter()),
        ];
        View::new(Tone::Bad, Text::default(), sections, Vec::new())
    }
}
