//! What a rule is given, and what it answers.

use std::ops::{Index, Range};
use std::rc::Rc;
use std::time::Instant;

use super::Rule;
use super::language::Language;
use super::names::Names;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Upstream,
    Pin,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Upstream, Self::Pin];

    pub fn other(self) -> Self {
        match self {
            Self::Upstream => Self::Pin,
            Self::Pin => Self::Upstream,
        }
    }
}

/// The three versions of a file, or of a part of one.
#[derive(Debug, Clone, Copy)]
pub struct Versions<'a> {
    pub upstream: &'a [u8],
    pub base: &'a [u8],
    pub pin: &'a [u8],
}

impl<'a> Versions<'a> {
    /// With `text` as the version of `side`, and `other` as the other side's.
    pub fn from_side(side: Side, text: &'a [u8], base: &'a [u8], other: &'a [u8]) -> Self {
        let (upstream, pin) = match side {
            Side::Upstream => (text, other),
            Side::Pin => (other, text),
        };
        Self {
            upstream,
            base,
            pin,
        }
    }
}

impl Index<Side> for Versions<'_> {
    type Output = [u8];

    fn index(&self, side: Side) -> &[u8] {
        match side {
            Side::Upstream => self.upstream,
            Side::Pin => self.pin,
        }
    }
}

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
