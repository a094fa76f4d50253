//! The sides edited different lines with no unchanged line between them, which git calls one
//! conflict. Parts that both edited go to the other rules.

use std::ops::Range;

use super::super::align::{Edit, Region, line_edits, regions};
use super::super::hunk::{Candidate, Hunk, Side, Versions};
use super::super::text::{
    has_word, indent, is_blank, is_subsequence, lines, reindent, squeeze, token_texts, weight,
};
use super::{Rule, settle, tokens};

/// A line that says less than this is repeated by chance.
const LEAST_COPY_WEIGHT: usize = 16;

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
    let mut whole = Candidate::new(Rule::Adjacent, true, "");
    let mut done = 0;
    for region in &regions {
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
            part.append(self.as_copy(side, line)?);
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

    /// `line`, with the other side's edit if it repeats a line that the other side edited.
    fn as_copy(&self, side: Side, line: &[u8]) -> Option<Candidate> {
        let copy = token_texts(line);
        let original = self.edited_lines(side.other()).find(|&(_, old, new)| {
            weight(old) >= LEAST_COPY_WEIGHT
                && squeeze(old) != squeeze(new)
                && is_subsequence(&token_texts(old), &copy)
        });
        let Some((_, old, new)) = original else {
            return Some(Candidate::new(Rule::Adjacent, true, line));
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
