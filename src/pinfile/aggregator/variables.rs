//! `$NAME` and `${NAME}`, as `gitaggregate --expand-env` reads them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::FileProblem;
use crate::model::text::TextFile;

/// Keeps a value that is named many times from filling the memory.
const MAX_VALUE_BYTES: usize = 1000;

#[expect(clippy::unwrap_used, reason = "the patterns are fixed")]
static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let name = "([A-Za-z_][A-Za-z0-9_]*)";
    [
        format!(r"\$\{{{name}\}}"),
        format!(r"\$(?:\$|{name}|<{name}>)"),
    ]
    .map(|pattern| Regex::new(&pattern).unwrap())
});

#[derive(Clone, Default)]
pub struct Variables {
    values: BTreeMap<String, String>,
    /// A variable that is not set stands for itself.
    keeps_unset: bool,
}

impl std::fmt::Debug for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}

impl Variables {
    /// A file's refs are shown in reports and sent to remotes, so it gets no credential.
    pub fn from_environment() -> Self {
        let is_secret = |name: &str| {
            let name = name.to_ascii_uppercase();
            let mut words = name.split('_');
            name.starts_with("PINSET_")
                || ["TOKEN", "SECRET", "PASSWORD"]
                    .iter()
                    .any(|it| name.contains(it))
                || words.any(|word| word == "KEY")
        };
        let readable = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::default().or(readable.filter(|(name, _)| !is_secret(name)))
    }

    /// Adds those of `more` that are not set yet.
    pub fn or(mut self, more: impl IntoIterator<Item = (String, String)>) -> Self {
        for (name, value) in more {
            if value.len() <= MAX_VALUE_BYTES {
                self.values.entry(name).or_insert(value);
            }
        }
        self
    }

    /// Adds the `NAME=VALUE` lines of an env file.
    pub fn or_file(self, path: &str, bytes: &[u8]) -> Result<Self, FileProblem> {
        let file = TextFile::decode(path, bytes)?;
        let (mut values, mut offset) = (BTreeMap::new(), 0);
        for whole in file.text.split_inclusive('\n') {
            let line = whole.trim();
            if !line.is_empty() && !line.starts_with('#') {
                let (name, value) = line.split_once('=').ok_or_else(|| {
                    file.problem(offset, "this line sets no variable", "write NAME=VALUE")
                })?;
                values.insert(name.trim().into(), value.trim().into());
            }
            offset += whole.len();
        }
        Ok(self.or(values))
    }

    /// For an edit, which needs no value.
    pub fn keeping_unset(self) -> Self {
        Self {
            keeps_unset: true,
            ..self
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub(super) fn lacks(&self, name: &str) -> bool {
        !self.keeps_unset && self.get(name).is_none()
    }

    /// `text` is from a masked file.
    pub(super) fn expand(&self, text: &str) -> String {
        let value = |found: &Captures| match name_in(found) {
            None => "$".into(),
            Some(name) => (self.get(name)).map_or_else(|| format!("${name}"), str::to_owned),
        };
        PATTERNS[1].replace_all(text, value).into()
    }
}

/// Each `$` in `text` that `--expand-env` would stop at, by its line.
pub(super) fn unexpandable(text: &str, variables: &Variables) -> Vec<usize> {
    let stops = |line: &str| {
        names(line).any(|name| variables.lacks(name))
            || PATTERNS[1].replace_all(line, "").contains('$')
    };
    let masked = mask(text);
    let lines = (1..).zip(masked.lines()).filter(|(_, line)| stops(line));
    lines.map(|(number, _)| number).collect()
}

/// git-aggregator expands the text before it reads it as YAML, so `[up ${VERSION}]` is valid there.
/// `$<VERSION>` is valid YAML as it stands, and moves no other character.
pub(super) fn mask(text: &str) -> Cow<'_, str> {
    PATTERNS[0].replace_all(text, "$$<$1>")
}

/// The variables that `text`, from a masked file, uses.
pub(super) fn names(text: &str) -> impl Iterator<Item = &str> {
    (PATTERNS[1].captures_iter(text)).filter_map(|found| name_in(&found))
}

fn name_in<'a>(found: &Captures<'a>) -> Option<&'a str> {
    Some(found.get(1).or(found.get(2))?.as_str())
}
