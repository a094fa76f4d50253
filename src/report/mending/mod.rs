//! How mends read, in a terminal and on GitHub.

mod fix;
mod next;
mod obstacles;
mod offers;
mod recut;
mod repin;
mod review;

pub use fix::{FixFault, FixMessage};
pub use next::MendingProgress;
pub use obstacles::{pushed_text, unmirrored_text};
pub use offers::how_to_pin;
pub use recut::carry_text;

use super::{Block, Part, Report, Text};
use crate::decide::{Due, Step};

/// Keeps a list or a table well within a body's size limit.
const MAX_ROWS: usize = 60;

fn files(paths: &[String]) -> Text {
    Text::list(paths.iter().map(Text::code), 3)
}

impl Report {
    /// For each of `steps` that drops a pin in favour of another, the lines that then go unchecked.
    pub(super) fn lines_given_up<'a>(
        &self,
        steps: impl IntoIterator<Item = &'a Step>,
    ) -> Vec<Part> {
        let tonight = self
            .tags
            .iter()
            .filter(|tag| Some(&tag.tag) == self.plan.tag.as_ref());
        let mut parts = Vec::new();
        for step in steps.into_iter().filter(|step| step.drops()) {
            let outcomes = tonight.clone().flat_map(|tag| &tag.pins);
            for outcome in outcomes.filter(|outcome| step.is_about(&outcome.pin)) {
                for problem in &outcome.contract.problems {
                    if let Some(heir) = &problem.rewritten_by {
                        let lacks = format!("{heir} lacks these of {}, in ", outcome.pin);
                        parts.extend([
                            Part::Line(Text::new(lacks).and(Text::code(&problem.path)).then(":")),
                            Part::Block(Block::new("", problem.missing.join("\n"))),
                        ]);
                    }
                }
            }
        }
        parts
    }

    /// Steps of its plan, one on each line.
    pub fn steps_list<'a>(&self, steps: impl IntoIterator<Item = &'a Step>) -> Part {
        let line = |step: &Step| {
            let pin = step.pin.as_ref().map(|pin| format!("{pin}: "));
            let due = match &step.due {
                Due::OnceAged { wait_for } => format!("once {wait_for} has aged, "),
                _ => String::new(),
            };
            Text::new(format!(
                "{}{due}{}{}",
                pin.unwrap_or_default(),
                self.step_words(step),
                self.step_time(step)
                    .map(|time| format!(" ({time})"))
                    .unwrap_or_default()
            ))
        };
        Part::List(steps.into_iter().take(MAX_ROWS).map(line).collect())
    }
}
