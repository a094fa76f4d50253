//! The sides edited different lines with no unchanged line between them, which git calls one
//! conflict. Parts that both edited go to the other rules.

use std::collections::HashSet;
use std::ops::Range;

use super::{settle, tokens};
use crate::engine::propose::align::{Edit, Region, diff, kept, line_edits, regions};
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{
    filled_lines, has_word, indent, is_blank, is_subsequence, likeness, lines, reindent, squeeze,
    token_texts, weight,
};
use crate::engine::propose::versions::{Side, Versions};

/// A line that says less than this is repeated by chance.
const LEAST_COPY_WEIGHT: usize = 16;

/// Of 100.
const LEAST_MODEL_LIKENESS: usize = 50;

struct Split<'a> {
    hunk: &'a Hunk<'a>,
    base: Vec<&'a [u8]>,
    sides: [Vec<&'a [u8]>; 2],
    edits: [Vec<Edit>; 2],
}

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let base = lines(hunk.text.base);
    let sides = [hunk.text.upstream, hunk.text.pin].map(lines);
    let edits = sides.each_ref().map(|side| line_edits(&base, side));
    let regions = regions([&edits[0], &edits[1]]);
    if regions.len() < 2 && edits.iter().all(|edits| edits.len() < 2) && base.len() < 2 {
        return None;
    }
    let split = Split {
        hunk,
        base,
        sides,
        edits,
    };
    if Side::BOTH
        .into_iter()
        .any(|side| split.builds_on_lost_lines(side))
    {
        return None;
    }
    let mut whole = Candidate::new(Rule::Adjacent, false, "");
    let mut done = 0;
    for region in &regions {
        hunk.file.has_time().then_some(())?;
        whole
            .text
            .extend(split.base[done..region.base.start].concat());
        whole.append(match region.edited {
            [true, false] => split.one_side(Side::Upstream, region)?,
            [false, true] => split.one_side(Side::Pin, region)?,
            _ => split.both_sides(region, &whole.text)?,
        });
        done = region.base.end;
    }
    whole.text.extend(split.base[done..].concat());
    Some(whole)
}

impl Split<'_> {
    fn text(&self, side: Side, range: &Range<usize>) -> Vec<u8> {
        self.sides[side as usize][range.clone()].concat()
    }

    /// What each edit of `side` took out and put in.
    fn changes(&self, side: Side) -> impl Iterator<Item = (&Edit, Vec<u8>, Vec<u8>)> {
        self.edits[side as usize].iter().map(move |edit| {
            (
                edit,
                self.base[edit.old.clone()].concat(),
                self.text(side, &edit.new),
            )
        })
    }

    /// Whether `side` wrote something beside lines that the other side deleted or rewrote. Such
    /// code most often belongs to those lines.
    fn builds_on_lost_lines(&self, side: Side) -> bool {
        let is_code = |text: &[u8]| has_word(&self.hunk.file.language.without_comments(text));
        let own = self.edits[side as usize]
            .iter()
            .filter(|edit| !edit.is_one_for_one());
        let replaced: HashSet<_> = own.map(|edit| &edit.old).collect();
        let writes = self.changes(side).any(|(_, old, new)| {
            has_word(&new)
                && squeeze(&old) != squeeze(&new)
                && !(old.is_empty() && stands_alone(&new))
        });
        writes
            && self.changes(side.other()).any(|(edit, old, new)| {
                let survives =
                    edit.is_one_for_one() || is_subsequence(&token_texts(&old), &token_texts(&new));
                is_code(&old) && !survives && !replaced.contains(&edit.old)
            })
    }

    fn both_sides(&self, region: &Region, before: &[u8]) -> Option<Candidate> {
        let [upstream, pin] = Side::BOTH.map(|side| self.text(side, &region.sides[side as usize]));
        let base = self.base[region.base.clone()].concat();
        let after = self.base[region.base.end..].concat();
        let text = Versions {
            upstream: &upstream,
            base: &base,
            pin: &pin,
        };
        let mut part = self.hunk.derived(Rule::Adjacent, text);
        part.before = if is_blank(before) {
            part.before
        } else {
            before
        };
        part.after = if is_blank(&after) { part.after } else { &after };
        settle(&part).ok()
    }

    /// Lines that only `side` wrote, brought up to date with what the other side did around them.
    fn one_side(&self, side: Side, region: &Region) -> Option<Candidate> {
        let mut part = Candidate::new(Rule::Adjacent, true, "");
        let written = self.text(side, &region.sides[side as usize]);
        for line in lines(&written) {
            self.hunk.file.has_time().then_some(())?;
            part.append(self.as_copy(side, line, region.base.is_empty())?);
        }
        if let Some((from, to)) = self.shift(side.other(), &region.base) {
            part.text = reindent(&part.text, from, to);
        }
        Some(part)
    }

    /// Each line of the base that `side` edited in place, with its index and what it became.
    fn edited_lines(&self, side: Side) -> impl Iterator<Item = (usize, &[u8], &[u8])> {
        let edits = self.edits[side as usize].iter();
        edits.filter(|edit| edit.is_one_for_one()).map(move |edit| {
            let new = self.sides[side as usize][edit.new.start];
            (edit.old.start, self.base[edit.old.start], new)
        })
    }

    /// `line`, with the other side's edit if it repeats a line that the other side edited. `None`
    /// if it is only modelled on such a line, and may need the edit or not.
    fn as_copy(&self, side: Side, line: &[u8], is_added: bool) -> Option<Candidate> {
        let copy = token_texts(line);
        let original = self.edited_lines(side.other()).find(|&(_, old, new)| {
            weight(old) >= LEAST_COPY_WEIGHT
                && squeeze(old) != squeeze(new)
                && is_subsequence(&token_texts(old), &copy)
        });
        let Some((_, old, new)) = original else {
            let may_need_edit = is_added
                && self
                    .edited_lines(side.other())
                    .any(|(_, old, new)| has_edited_part(line, old, new));
            return (!may_need_edit).then(|| Candidate::new(Rule::Adjacent, true, line));
        };
        let merged = tokens::merge(Versions::from_side(side, line, old, new))?;
        Some(Candidate::new(Rule::Copied, false, merged.text))
    }

    /// How `side` changed the indentation on both sides of `range`, if it did so alike.
    fn shift(&self, side: Side, range: &Range<usize>) -> Option<(&[u8], &[u8])> {
        let worded = |index: &usize| has_word(self.base[*index]);
        let before = (0..range.start).rev().find(worded);
        let after = (range.end..self.base.len()).find(worded);
        let mut shifts = [before, after].into_iter().flatten().map(|index| {
            let (_, old, new) = self.edited_lines(side).find(|(at, ..)| *at == index)?;
            Some((indent(old), indent(new)))
        });
        let (from, to) = shifts.next()??;
        let alike = |(old, new): (&[u8], &[u8])| old.len() + to.len() == new.len() + from.len();
        let agreed = shifts.next().is_some_and(|shift| shift.is_some_and(alike));
        agreed.then_some((from, to))
    }
}

/// Whether `text` is an `#include` or a whole top-level definition, which needs no neighbour.
fn stands_alone(text: &[u8]) -> bool {
    let mut lines = filled_lines(text);
    let at_top = lines.next().is_some_and(|line| indent(line).is_empty());
    at_top
        && (text.starts_with(b"#include")
            || lines.next_back().is_some_and(|line| line.starts_with(b"}")))
}

/// Whether `line` is modelled on `old`, down to a place that was edited to make `new`.
fn has_edited_part(line: &[u8], old: &[u8], new: &[u8]) -> bool {
    let (tokens, old_tokens) = (token_texts(line), token_texts(old));
    let kept: Vec<_> = kept(&diff(&old_tokens, &tokens), old_tokens.len())
        .into_iter()
        .map(|(old, _)| old)
        .collect();
    let has = |at: usize| kept.binary_search(&at).is_ok();
    let has_place = |edit: &Edit| {
        if edit.old.is_empty() {
            has(edit.old.start.saturating_sub(1)) || has(edit.old.start)
        } else {
            edit.old.clone().all(has)
        }
    };
    likeness(line, old) >= LEAST_MODEL_LIKENESS
        && diff(&old_tokens, &token_texts(new)).iter().any(has_place)
}
