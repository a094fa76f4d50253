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
use crate::engine::ProblemKind;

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
                let (pin, problems) = (&outcome.pin, outcome.contract.problems.iter());
                for problem in problems.filter(|problem| problem.rewritten_by.is_some()) {
                    let path = Text::code(&problem.path);
                    if problem.kind == ProblemKind::File {
                        let lacks = Text::new("The set lacks ").and(path);
                        parts.push(Part::Line(lacks.then(format!(", which {pin} adds."))));
                    } else {
                        let lacks = Text::new(format!("The set lacks these of {pin}, in "));
                        parts.extend([
                            Part::Line(lacks.and(path).then(":")),
                            Part::Block(Block::new("", problem.missing.join("\n"))),
                        ]);
                    }
                }
                let mut heirs = outcome.rewriters().into_iter();
                let heir = heirs
                    .next_back()
                    .and_then(|heir| self.pins.iter().find(|listed| listed.pin == heir));
                parts.extend(heir.map(|heir| {
                    Part::line(format!(
                        "That is only what the pin contract looks for. `git diff {:.7} {:.7}` shows all that {} changed.",
                        outcome.sha, heir.sha, heir.pin
                    ))
                }));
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
