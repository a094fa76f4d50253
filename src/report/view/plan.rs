//! The plan, as numbered steps.

use super::{Detail, Viewer, section};
use crate::decide::{Action, Due, Step};
use crate::report::Report;
use crate::report::markup::{Part, Section, Text};

impl Viewer<'_> {
    pub(super) fn plan(self, report: &Report) -> Section {
        match &report.plan.steps[..] {
            // The table of the failure has said all there is to such a step.
            [only] if report.step_command(only).is_none() => section("Plan", None),
            _ => self.whole_plan(report),
        }
    }

    pub(super) fn whole_plan(self, report: &Report) -> Section {
        let steps = &report.plan.steps;
        let rows = (1..).zip(steps).map(|(number, step): (usize, _)| {
            vec![
                Text::new(number.to_string()),
                Text::new(self.due(report, step)),
                self.subjects(step),
                Text::new(report.step_words(step)),
                report
                    .step_command(step)
                    .map(Text::code)
                    .unwrap_or_default(),
            ]
        });
        let detail = Detail {
            rows: self.detail.rows.min(self.detail.steps),
            ..self.detail
        };
        let mut parts = Vec::from_iter(
            Self { detail, ..self }.table(["step", "when", "pin", "do", "with"], rows),
        );
        if report.tags.is_empty() && !parts.is_empty() {
            parts.push(Part::line(
                "The audit merges nothing; `pinset sim` adds the steps for conflicts.",
            ));
        }
        section("Plan", parts)
    }

    fn due(self, report: &Report, step: &Step) -> String {
        let base = report
            .plan
            .tag
            .as_ref()
            .and_then(|tag| self.about.base(tag));
        match (&step.due, base) {
            (Due::Tonight, Some(base)) if !base.aged => format!("for {}", base.tag),
            (Due::Tonight, _) => "now".into(),
            (Due::Anytime, _) => "any time".into(),
            (Due::OnceAged { wait_for }, _) => match report.step_time(step) {
                Some(time) => format!("once {wait_for} has aged: {time}"),
                None => format!("once {wait_for} has aged"),
            },
        }
    }

    fn subjects(self, step: &Step) -> Text {
        let mut pins = Vec::from_iter(step.pin.clone());
        if let Action::Correct { also, .. } = &step.action {
            pins.extend(also.iter().cloned());
        }
        self.pins(&pins)
    }
}
