//! How mends read, in a terminal and on GitHub.

mod next;
mod obstacles;
mod offers;
mod recut;
mod repin;
mod review;

pub use next::MendingProgress;
pub use obstacles::{pushed_text, unmirrored_text};
pub use recut::carry_text;

use super::{Part, Report, Text};
use crate::decide::{Due, Step};

/// Keeps a list or a table well within a body's size limit.
const MAX_ROWS: usize = 60;

fn files(paths: &[String]) -> Text {
    Text::list(paths.iter().map(Text::code), 3)
}

impl Report {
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
