//! Which lines or tokens of one text became which of another.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

use super::text::{Bag, has_word, is_blank, lines, squeeze};

/// Lines this much alike, of 100, are taken for one line before and after an edit.
const SAME_LINE_LIKENESS: usize = 55;

/// Pairing lines by likeness takes time for every pair, so larger rewrites stay in one piece.
const MAX_PAIRS: usize = 40_000;

/// `old` items gave way to `new` items. Either may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Edit {
    pub fn is_one_for_one(&self) -> bool {
        self.old.len() == 1 && self.new.len() == 1
    }
}

/// A short way from `old` to `new`, with each edit as far down as it can slide.
pub fn diff<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Edit> {
    let mut input = InternedInput {
        before: Vec::new(),
        after: Vec::new(),
        interner: Interner::new(old.len() + new.len()),
    };
    input.update_before(old.iter());
    input.update_after(new.iter());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let range = |range: Range<u32>| range.start as usize..range.end as usize;
    let edits = diff.hunks().map(|hunk| Edit {
        old: range(hunk.before),
        new: range(hunk.after),
    });
    edits.collect()
}

/// The indices of the items that `edits` keep, in the old text and in the new.
pub fn kept(edits: &[Edit], old_length: usize) -> Vec<(usize, usize)> {
    let (mut pairs, mut old, mut new) = (Vec::new(), 0, 0);
    for edit in edits {
        pairs.extend((old..edit.old.start).zip(new..));
        (old, new) = (edit.old.end, edit.new.end);
    }
    pairs.extend((old..old_length).zip(new..));
    pairs
}

/// The edits between two lists of lines, as small as they can be made: each line that was edited
/// or respaced is an edit of its own, apart from the lines added or removed around it.
pub fn line_edits(old: &[&[u8]], new: &[&[u8]]) -> Vec<Edit> {
    let keys = |lines: &[&[u8]]| lines.iter().map(|line| squeeze(line)).collect::<Vec<_>>();
    let blocks = join_rewrites(diff(&keys(old), &keys(new)), old);
    let mut pairs = kept(&blocks, old.len());
    for block in &blocks {
        let similar = pair_similar(&old[block.old.clone()], &new[block.new.clone()]);
        pairs.extend(
            similar
                .iter()
                .map(|(i, j)| (block.old.start + i, block.new.start + j)),
        );
    }
    pairs.sort_unstable();
    let (mut edits, mut from) = (Vec::new(), (0, 0));
    for (i, j) in pairs.into_iter().chain([(old.len(), new.len())]) {
        if from != (i, j) {
            // A blank line that goes with a block must not hide an insertion next to that block.
            let blank = |at: &usize| from.1 == j && is_blank(old[*at]);
            let start = from.0 + (from.0..i).take_while(blank).count();
            let end = i - (start..i).rev().take_while(blank).count();
            let parts = [
                (from.0..start, from.1..from.1),
                (start..end, from.1..j),
                (end..i, j..j),
            ];
            let parts = parts.into_iter().map(|(old, new)| Edit { old, new });
            edits.extend(parts.filter(|edit| !edit.old.is_empty() || !edit.new.is_empty()));
        }
        if old.get(i) != new.get(j) {
            let (old, new) = (i..i + 1, j..j + 1);
            edits.push(Edit { old, new });
        }
        from = (i + 1, j + 1);
    }
    join_wrapped(edits, old, new)
}

/// A statement that now takes more lines, or fewer, is one edit.
fn join_wrapped(edits: Vec<Edit>, old: &[&[u8]], new: &[&[u8]]) -> Vec<Edit> {
    let open = |lines: &[&[u8]]| -> isize {
        let step =
            |byte: &u8| isize::from(b"([".contains(byte)) - isize::from(b")]".contains(byte));
        lines.iter().copied().flatten().map(step).sum()
    };
    let mut joined: Vec<Edit> = Vec::new();
    let mut left_open = 0;
    for edit in edits {
        let opens = open(&new[edit.new.clone()]) - open(&old[edit.old.clone()]);
        match joined.last_mut() {
            Some(last) if left_open != 0 && last.old.end == edit.old.start => {
                (last.old.end, last.new.end) = (edit.old.end, edit.new.end);
                left_open += opens;
            }
            _ => {
                joined.push(edit);
                left_open = opens;
            }
        }
    }
    joined
}

/// Blank lines and braces in the middle of rewritten code match only by chance.
fn join_rewrites(edits: Vec<Edit>, old: &[&[u8]]) -> Vec<Edit> {
    let mut joined: Vec<Edit> = Vec::new();
    for edit in edits {
        match joined.last_mut() {
            Some(last)
                if !last.old.is_empty()
                    && !edit.old.is_empty()
                    && !old[last.old.end..edit.old.start]
                        .iter()
                        .any(|line| has_word(line)) =>
            {
                (last.old.end, last.new.end) = (edit.old.end, edit.new.end);
            }
            _ => joined.push(edit),
        }
    }
    joined
}

/// The pairs of lines, in order, that are most alike in sum.
fn pair_similar(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    if old.len() * new.len() > MAX_PAIRS {
        return Vec::new();
    }
    let new_bags: Vec<_> = new.iter().map(|line| Bag::of(line)).collect();
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for (i, line) in old.iter().enumerate().rev() {
        let bag = Bag::of(line);
        for (j, other) in new_bags.iter().enumerate().rev() {
            let likeness = bag.likeness(other);
            let alike = likeness >= SAME_LINE_LIKENESS && has_word(line);
            let paired = best[i + 1][j + 1] + if alike { likeness } else { 0 };
            best[i][j] = paired.max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut pairs, mut i, mut j) = (Vec::new(), 0, 0);
    while i < old.len() && j < new.len() {
        if best[i][j] == best[i + 1][j] {
            i += 1;
        } else if best[i][j] == best[i][j + 1] {
            j += 1;
        } else {
            pairs.push((i, j));
            (i, j) = (i + 1, j + 1);
        }
    }
    pairs
}

/// A stretch of the base that either side edited, and what each side has in its place.
#[derive(Debug)]
pub struct Region {
    pub base: Range<usize>,
    /// Upstream's, then the pin's.
    pub sides: [Range<usize>; 2],
    pub edited: [bool; 2],
}

/// Groups the edits of two sides wherever they overlap, or insert at one place.
pub fn regions(edits: [&[Edit]; 2]) -> Vec<Region> {
    let mut all: Vec<_> = (0..2)
        .flat_map(|side| edits[side].iter().map(move |edit| (side, edit)))
        .collect();
    all.sort_by_key(|(_, edit)| (edit.old.start, edit.old.end));
    let mut regions: Vec<Region> = Vec::new();
    // Where each side's latest edit ended, in the base and in that side.
    let mut ends = [(0, 0); 2];
    for (side, edit) in all {
        let place = |ends: [(usize, usize); 2], at: usize| ends.map(|(old, new)| new + (at - old));
        let joins = |last: &Region| edit.old.start < last.base.end || edit.old == last.base;
        if !regions.last().is_some_and(joins) {
            regions.push(Region {
                base: edit.old.clone(),
                sides: place(ends, edit.old.start).map(|start| start..start),
                edited: [false; 2],
            });
        }
        ends[side] = (edit.old.end, edit.new.end);
        if let Some(region) = regions.last_mut() {
            region.base.end = region.base.end.max(edit.old.end);
            region.edited[side] = true;
            [region.sides[0].end, region.sides[1].end] = place(ends, region.base.end);
        }
    }
    regions
}

/// The edits between two lists of lines, taking no notice of white space or blank lines.
pub fn real_edits(old: &[&[u8]], new: &[&[u8]]) -> Vec<Edit> {
    let keys = |lines: &[&[u8]]| lines.iter().map(|line| squeeze(line)).collect::<Vec<_>>();
    let blank = |lines: &[&[u8]]| lines.iter().all(|line| is_blank(line));
    let mut edits = diff(&keys(old), &keys(new));
    edits.retain(|edit| !blank(&old[edit.old.clone()]) || !blank(&new[edit.new.clone()]));
    edits
}

/// The lines that `new` has and `old` lacks.
pub fn added_lines(old: &[u8], new: &[u8]) -> Vec<u8> {
    let new = lines(new);
    let edits = real_edits(&lines(old), &new).into_iter();
    edits.flat_map(|edit| new[edit.new].concat()).collect()
}
