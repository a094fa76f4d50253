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
static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let name = "([A-Za-z_][A-Za-z0-9_]*)";
    [
        format!(r"\$\{{{name}\}}"),
        format!(r"\$(?:\$|{name}|<{name}>)"),
        r"://[^/\s]*@".into(),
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

    /// Adds the `NAME=VALUE` lines of an env file. git-aggregator passes over any other.
    pub fn or_file(self, path: &str, bytes: &[u8]) -> Result<Self, FileProblem> {
        let file = TextFile::decode(path, bytes)?;
        let lines = file
            .text
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with('#'));
        let pairs = lines.filter_map(|line| line.split_once('='));
        let values: BTreeMap<_, _> = pairs
            .map(|(name, value)| (name.trim().into(), value.trim().into()))
            .collect();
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
            Some(name) => self
                .get(name)
                .map_or_else(|| format!("${name}"), str::to_owned),
        };
        PATTERNS[1].replace_all(text, value).into()
    }
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.starts_with("PINSET_")
        || ["TOKEN", "SECRET", "PASSWORD"]
            .iter()
            .any(|word| name.contains(word))
        || name.split('_').any(|word| word == "KEY")
}

/// The lines of `text` at which `--expand-env` would stop, each with the variable that is not set
/// there, or with none for a stray `$`. pinset reads no credential, so it takes those to be set.
pub(super) fn unexpandable(text: &str, variables: &Variables) -> Vec<(u32, Option<String>)> {
    let mut stops = Vec::new();
    for (number, line) in (1..).zip(mask(text).lines()) {
        let line = PATTERNS[2].replace_all(line, "");
        let unset = names(&line).filter(|name| variables.lacks(name) && !is_secret(name));
        stops.extend(unset.map(|name| (number, Some(name.into()))));
        stops.extend(
            PATTERNS[1]
                .replace_all(&line, "")
                .contains('$')
                .then_some((number, None)),
        );
    }
    stops
}

/// With `*` for each variable, so that it matches whatever their values are.
pub(super) fn as_glob(text: &str) -> String {
    PATTERNS[1].replace_all(text, "*").into()
}

/// git-aggregator expands the text before it reads it as YAML, so `[up ${VERSION}]` is valid there.
/// `$<VERSION>` is valid YAML as it stands, and moves no other character.
pub(super) fn mask(text: &str) -> Cow<'_, str> {
    PATTERNS[0].replace_all(text, "$$<$1>")
}

/// `text`, from a masked file, as it was written.
pub(super) fn unmask(text: &str) -> Cow<'_, str> {
    PATTERNS[1].replace_all(text, |found: &Captures| match found.get(2) {
        Some(name) => format!("${{{}}}", name.as_str()),
        None => found[0].to_owned(),
    })
}

/// The variables that `text`, from a masked file, uses.
pub(super) fn names(text: &str) -> impl Iterator<Item = &str> {
    PATTERNS[1]
        .captures_iter(text)
        .filter_map(|found| name_in(&found))
}

fn name_in<'a>(found: &Captures<'a>) -> Option<&'a str> {
    Some(found.get(1).or(found.get(2))?.as_str())
}
