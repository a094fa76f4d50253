//! How mends read, in a terminal and on GitHub.

mod obstacles;
mod offers;
mod repin;
mod review;

pub use obstacles::{pushed_text, unmirrored_text};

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
                "{}{due}{}",
                pin.unwrap_or_default(),
                self.step_words(step)
            ))
        };
        Part::List(steps.into_iter().take(MAX_ROWS).map(line).collect())
    }
}
