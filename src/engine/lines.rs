//! Comparing lines whatever their spacing, and finding the line that another was rewritten as.

use std::collections::{HashMap, HashSet};

/// A shorter part of a line, such as `return true`, could be part of any.
const MIN_PART_BYTES: usize = 16;

/// By `squeezed` text.
pub type LineCounts = HashMap<Vec<u8>, usize>;

/// `text` without its white space.
pub fn squeezed(text: &[u8]) -> Vec<u8> {
    let visible = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    visible.copied().collect()
}

/// How often each line that is not blank stands in `text`.
pub fn line_counts(text: &[u8]) -> LineCounts {
    let mut counts = LineCounts::new();
    let lines = text.split(|&byte| byte == b'\n').map(squeezed);
    for line in lines.filter(|line| !line.is_empty()) {
        *counts.entry(line).or_default() += 1;
    }
    counts
}

/// Lines that others may have been rewritten as.
pub struct Successors<'a>(Vec<(&'a str, HashSet<&'a str>)>);

impl<'a> FromIterator<&'a str> for Successors<'a> {
    fn from_iter<T: IntoIterator<Item = &'a str>>(lines: T) -> Self {
        let lines = lines.into_iter().map(|line| (line.trim(), words(line)));
        Self(lines.collect())
    }
}

impl<'a> Successors<'a> {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The line that keeps the most of `line`'s words, if it keeps three in five, or is one part
    /// of a line that was split.
    pub fn of(&self, line: &str) -> Option<&'a str> {
        let own = words(line);
        let likely = self.0.iter().filter_map(|(text, theirs)| {
            let kept = own.iter().filter(|word| theirs.contains(**word));
            let (kept, bytes) = kept.fold((0, 0), |(count, bytes), word| {
                (count + 1, bytes + word.len())
            });
            let is_part = kept == theirs.len() && bytes >= MIN_PART_BYTES;
            (kept > 0 && (5 * kept >= 3 * own.len() || is_part)).then_some((bytes, *text))
        });
        likely.max_by_key(|(bytes, _)| *bytes).map(|(_, text)| text)
    }
}

pub fn words(line: &str) -> HashSet<&str> {
    let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).collect()
}
