//! Logs, on standard error: text for a terminal, otherwise one JSON object a line.

use std::io::IsTerminal;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::settings::Settings;
use crate::error::{Error, Result};

pub fn start(settings: &Settings) -> Result<()> {
    let level = settings.log_level;
    // Libraries never get more than warnings: their detail can hold headers and bodies.
    let filter = Targets::new()
        .with_default(level.min(tracing::Level::WARN))
        .with_target("pinset", level);
    let terminal = std::io::stderr().is_terminal();
    let logs = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(std::io::stderr)
        // A closed or full standard error must not stop the server.
        .log_internal_errors(false)
        .with_target(false)
        .with_ansi(terminal);
    if settings.log_as_json.unwrap_or(!terminal) {
        let json = logs.json().flatten_event(true);
        json.with_span_list(false).finish().with(filter).try_init()
    } else {
        logs.finish().with(filter).try_init()
    }
    .map_err(Error::bug)
}
