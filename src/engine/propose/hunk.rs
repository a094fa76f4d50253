//! What a rule is given, and what it answers.

use std::ops::Range;
use std::rc::Rc;
use std::time::Instant;

use super::Rule;
use super::language::Language;
use super::names::Names;
use super::versions::{Side, Versions};
use crate::engine::merge::markers;
use crate::engine::merge::markers::Piece;
use crate::error::Result;

/// What the repository knows beyond the three versions of a file.
pub trait Evidence {
    /// The versions that the file had on `side` since the two sides parted, latest first.
    fn history(&self, side: Side) -> &[Vec<u8>];

    /// The versions that both sides shared before their merge base, where one forked from the other.
    fn inherited(&self) -> &[Vec<u8>];

    /// The other files in this language that `side` added or changed, if all could be read.
    fn changed_files(&self, side: Side) -> Option<Vec<Rc<ChangedFile>>>;
}

pub struct ChangedFile {
    pub path: Vec<u8>,
    /// Empty for a new file.
    pub base: Vec<u8>,
    /// As git merged it.
    pub merged: Vec<u8>,
}

/// A conflicted file.
pub struct Context<'a> {
    pub language: Language,
    pub versions: Versions<'a>,
    /// The file itself, as a place that code may have moved to.
    pub own: Rc<ChangedFile>,
    pub names: Names<'a>,
    pub evidence: &'a dyn Evidence,
    pub deadline: Instant,
    pub keeps_old_names: bool,
}

impl Context<'_> {
    pub fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }
}

/// One of git's conflict hunks, or a part of one.
#[derive(Clone, Copy)]
pub struct Hunk<'a> {
    pub text: Versions<'a>,
    /// The lines before it and after it that are not in conflict.
    pub before: &'a [u8],
    pub after: &'a [u8],
    pub file: &'a Context<'a>,
    /// One bit for each rule that is not to be tried on it.
    barred: u32,
}

impl<'a> Hunk<'a> {
    pub fn new(text: Versions<'a>, before: &'a [u8], after: &'a [u8], file: &'a Context) -> Self {
        Self {
            text,
            before,
            after,
            file,
            barred: 0,
        }
    }

    /// A hunk that `rule` made out of this one. `rule` is not tried on it, so rules that call on
    /// each other come to an end.
    pub fn derived<'b>(&self, rule: Rule, text: Versions<'b>) -> Hunk<'b>
    where
        'a: 'b,
    {
        Hunk {
            text,
            barred: self.barred | 1 << rule as u32,
            ..*self
        }
    }

    pub fn allows(&self, rule: Rule) -> bool {
        self.barred & 1 << rule as u32 == 0
    }

    /// Whether git reported it just so.
    pub fn is_whole(&self) -> bool {
        self.barred == 0
    }
}

/// A rule's resolution of a hunk.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub rule: Rule,
    pub sure: bool,
    pub text: Vec<u8>,
    /// Edits that belong to it, at the places that the hunk's code moved to.
    pub elsewhere: Vec<Replacement>,
}

/// New text for a range of a file as git merged it.
#[derive(Debug, Clone)]
pub struct Replacement {
    pub path: Vec<u8>,
    pub range: Range<usize>,
    pub text: Vec<u8>,
}

impl Candidate {
    pub fn new(rule: Rule, sure: bool, text: impl Into<Vec<u8>>) -> Self {
        Self {
            rule,
            sure,
            text: text.into(),
            elsewhere: Vec::new(),
        }
    }

    /// Adds the resolution of the next part of a hunk. The whole is named after its boldest rule.
    pub fn append(&mut self, part: Self) {
        self.rule = self.rule.max(part.rule);
        self.sure &= part.sure;
        self.text.extend(part.text);
        self.elsewhere.extend(part.elsewhere);
    }
}

/// Each hunk's bytes in a file as git merged it, and its sides.
pub fn hunks(merged: &[u8]) -> Vec<(Range<usize>, Versions<'_>)> {
    let (mut hunks, mut at) = (Vec::new(), 0);
    for piece in markers::split(merged).unwrap_or_default() {
        let sides = match piece {
            Piece::Settled(text) => {
                at += text.len();
                continue;
            }
            Piece::Hunk(sides) => sides,
        };
        let start = at;
        for section in [sides.ours, sides.base, sides.theirs, b""] {
            let rest = &merged[at..];
            let marker = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
            at += marker + section.len();
        }
        let text = Versions {
            upstream: sides.ours,
            base: sides.base,
            pin: sides.theirs,
        };
        hunks.push((start..at, text));
    }
    hunks
}

/// One of git's hunks, and what became of it.
pub struct Decision<'a> {
    /// Its bytes in the file as git merged it, markers included.
    pub range: Range<usize>,
    pub text: Versions<'a>,
    /// The proposal, or why there is none.
    pub outcome: Result<Candidate, String>,
}
