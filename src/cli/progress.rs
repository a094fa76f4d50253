//! One line on a terminal that says what pinset is doing.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;

use crate::builds::FOUND_AN_ERROR;
use crate::collect::{self, Snapshot, Source};
use crate::error::Result;
use crate::report::Report;

/// Evaluates, and shows a terminal what the built-in rules say while the fork's scripts run.
pub async fn evaluate(source: &Source, snapshot: &Snapshot) -> Result<Report> {
    if !std::io::stderr().is_terminal() {
        return collect::evaluate(source, snapshot).await;
    }
    let show = async |title| {
        source.say(format!("Running the fork's scripts. Provisional: {title}"));
        Ok(())
    };
    collect::evaluate_showing(source, snapshot, show).await
}

/// Shown until it is dropped, and only if standard error is a terminal.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start() -> Self {
        if !std::io::stderr().is_terminal() {
            return Self(ProgressBar::hidden());
        }
        let spinner = ProgressBar::new_spinner();
        spinner.enable_steady_tick(Duration::from_millis(100));
        Self(spinner)
    }

    pub fn reporter(&self) -> Arc<dyn Fn(String) + Send + Sync> {
        let spinner = self.0.clone();
        Arc::new(move |step| {
            let step = super::terminal::plain(&step);
            // Whoever waits for the rest can start on it.
            if step.contains(FOUND_AN_ERROR) {
                spinner.println(&step);
            }
            spinner.set_message(step);
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
