//! Reads a compiler's errors.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::sources::Sources;
use super::unit::{Unit, in_checkout};

/// Later errors of one unit mostly follow from the first ones.
const MAX_ERRORS: usize = 20;
const MAX_MESSAGE_CHARS: usize = 400;

/// How compilers say that the fault is their own or the machine's.
const BREAKDOWNS: [&str; 6] = [
    "internal compiler error",
    "signal terminated program",
    "out of memory",
    "memory exhausted",
    "PLEASE submit a bug report",
    "No space left on device",
];

const COMPARISONS: [&str; 2] = ["comparison reduces to", "expression evaluates to"];

/// `path:12:3: error: text`, or nvcc's `path(12): error: text`. Without the last part it is a line
/// that only says where something was included or instantiated.
static PLACE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let place =
        r"^(?:In file included from | +from )?([^\s:(][^:(]*)(?::(\d+)(?::\d+)?|\((\d+)\))[:,]";
    Regex::new(&format!(
        r"{place}(?: (?:fatal |catastrophic )?error(?: #[\w-]+)?: (.*))?"
    ))
    .ok()
});

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// From the root of the tree.
    pub path: String,
    pub line: u32,
    pub message: String,
    /// The text of that line.
    pub code: String,
    /// What a failed comparison came to, if the compiler said.
    pub note: String,
}

impl Diagnostic {
    fn at(sources: &Sources, path: &str, line: u32, message: &str) -> Self {
        Self {
            path: path.into(),
            line,
            message: message.chars().take(MAX_MESSAGE_CHARS).collect(),
            code: sources.line(path, line).unwrap_or_default(),
            note: String::new(),
        }
    }

    /// Lines shift from one tree to another.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.path, &self.message) == (&other.path, &other.message)
    }
}

/// The line in which the compiler says that it broke down, if it did.
pub fn breakdown(output: &str) -> Option<&str> {
    // Quoted source is indented.
    let mut lines = output.lines().filter(|line| !line.starts_with(' '));
    lines.find(|line| BREAKDOWNS.iter().any(|words| line.contains(words)))
}

/// An error in a system header is placed at the last line of the tree that led to it.
pub fn errors(unit: &Unit, sources: &Sources, output: &str) -> Vec<Diagnostic> {
    let (mut errors, mut last_place) = (Vec::<Diagnostic>::new(), (unit.file.clone(), 1));
    for text in output.lines() {
        let Some(found) = PLACE.as_ref().and_then(|place| place.captures(text)) else {
            // The compiler names itself in place of a line when it refuses an option.
            let refusal = text
                .split_once(": error: ")
                .filter(|(program, _)| !program.contains(' '));
            errors.extend(
                refusal.map(|(_, message)| Diagnostic::at(sources, &unit.file, 1, message)),
            );
            continue;
        };
        if let Some(((_, note), error)) = text.split_once(" note: ").zip(errors.last_mut())
            && COMPARISONS.iter().any(|words| note.contains(words))
        {
            error.note = note.chars().take(MAX_MESSAGE_CHARS).collect();
        }
        let line = found
            .get(2)
            .or(found.get(3))
            .and_then(|line| line.as_str().parse().ok());
        if let Some(place) = in_checkout(&unit.directory, &found[1]).zip(line) {
            last_place = place;
        }
        let (path, line) = &last_place;
        let error = found
            .get(4)
            .map(|message| Diagnostic::at(sources, path, *line, message.as_str()));
        errors.extend(error.filter(|error| !errors.contains(error)));
    }
    errors.truncate(MAX_ERRORS);
    errors
}
