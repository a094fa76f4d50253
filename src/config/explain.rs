//! Turns what the TOML reader objects to into a place, a cause and a fix.

use toml::de::Error;

use crate::model::FileProblem;
use crate::model::text::{TextFile, nearest};

const SEE_SCHEMA: &str = "`pinset schema config` lists every key and its type";

pub fn syntax(file: &TextFile, error: &Error) -> FileProblem {
    let message = error.message();
    let fix = if message.contains("escape") {
        "put text with backslashes in single quotation marks, like '^v\\d+$'"
    } else if message.contains("duplicate key") {
        "keep one of the two, or join the two tables"
    } else {
        "write each line as key = value, with text in quotation marks"
    };
    file.syntax_problem(offset(error), format!("not valid TOML: {message}"), fix)
}

/// For well-formed TOML that is not a configuration. serde gives its reasons only as text.
pub fn meaning(file: &TextFile, error: &Error) -> FileProblem {
    let message = error.message();
    let (cause, fix) = if let Some(rest) = message.strip_prefix("unknown field ") {
        let (cause, fix) = unknown("key", rest);
        (cause, misplaced(rest).unwrap_or(fix))
    } else if let Some(rest) = message.strip_prefix("unknown variant ") {
        unknown("value", rest)
    } else if let Some(key) = message.strip_prefix("missing field ") {
        (format!("this table has no {key}"), format!("add {key}"))
    } else if let Some((cause, fix)) = message.rsplit_once("; ") {
        // pinset's own checks write "cause; fix".
        (cause.into(), fix.into())
    } else {
        let fix = match message.rsplit_once(", expected ").map(|(_, wanted)| wanted) {
            Some("a boolean") => "write true or false, without quotation marks",
            Some("a string") => "put the value in quotation marks",
            Some("a sequence") => "write a list: [\"a\", \"b\"], or [[name]] above each table",
            Some("usize" | "u32" | "u64") => "write a whole number, without quotation marks",
            _ => SEE_SCHEMA,
        };
        (message.into(), fix.into())
    };
    file.problem(offset(error), cause, fix)
}

fn offset(error: &Error) -> usize {
    error.span().map_or(0, |span| span.start)
}

/// `rest` reads like "`nmae`, expected one of `name`, `run`".
fn unknown(what: &str, rest: &str) -> (String, String) {
    let (word, expected) = rest.rsplit_once(", expected ").unwrap_or((rest, ""));
    let known: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
    let fix = match nearest(word.trim_matches('`'), known.iter().copied()) {
        Some(best) => format!("did you mean `{best}`? Known here: {}", known.join(", ")),
        None => format!("write one of {}", known.join(", ")),
    };
    (format!("unknown {what} {word}"), fix)
}

/// For a key that is spelled well but stands under the wrong heading, which TOML makes easy.
fn misplaced(rest: &str) -> Option<String> {
    let key = rest.split('`').nth(1)?;
    let defaults = serde_json::to_value(super::Config::default()).ok()?;
    let top = defaults.as_object()?;
    match top.get(key) {
        Some(value) if !value.is_object() => {
            Some("it is a top-level key: move it above the first [table]".into())
        }
        _ => {
            let (table, _) = top.iter().find(|(_, table)| table.get(key).is_some())?;
            Some(format!("move it under [{table}]"))
        }
    }
}
