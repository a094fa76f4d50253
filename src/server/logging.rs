//! Logs, on standard error: text for a terminal, otherwise one JSON object a line.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

use crate::error::{Error, Result};

pub fn start() -> Result<()> {
    let setting = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let level = setting("PINSET_LOG").unwrap_or("info".into());
    let level: tracing::Level = level.parse().map_err(|_| {
        Error::input(
            format!("PINSET_LOG is {level:?}"),
            "set it to error, warn, info or debug",
        )
    })?;
    // Libraries never get more than warnings: their detail can hold headers and bodies. The
    // GitHub client reports what octocrab would, with the cause.
    let filter = EnvFilter::new(format!(
        "{},octocrab=off,pinset={level}",
        level.min(tracing::Level::WARN)
    ));
    let terminal = std::io::stderr().is_terminal();
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        // A closed or full standard error must not stop the server.
        .log_internal_errors(false)
        .with_target(false)
        .with_ansi(terminal);
    match (setting("PINSET_LOG_FORMAT").as_deref(), terminal) {
        (Some("text"), _) | (None, true) => logs.try_init(),
        (Some("json"), _) | (None, false) => {
            let json = logs.json().flatten_event(true);
            json.with_span_list(false).try_init()
        }
        (Some(other), _) => {
            return Err(Error::input(
                format!("PINSET_LOG_FORMAT is {other:?}"),
                "set it to text or json",
            ));
        }
    }
    .map_err(Error::bug)
}
