//! One side moved the code away, within the file or to another, and the other side edited it.
//!
//! The hunk gets the mover's side, and each edit is made again where its lines went. If one edit
//! cannot be placed, nothing is proposed: taking the mover's side alone would lose it.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use memchr::memmem;

use super::settle;
use crate::engine::propose::align::{Edit, diff, kept, real_edits};
use crate::engine::propose::hunk::{Candidate, ChangedFile, Hunk, Replacement};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{
    has_word, indent, lines, reindent, squeeze, weight, worded_lines,
};
use crate::engine::propose::versions::{Side, Versions};

/// How many lines on each side of an edit are looked for at the destination.
const CONTEXT: usize = 8;

/// A line that says this much is worth searching for.
const LANDMARK_WEIGHT: usize = 12;

/// How much the lines found at the destination must say.
const LEAST_FOUND_WEIGHT: usize = 50;

/// A line found more often than this in one file marks no place.
const MAX_PLACES: usize = 8;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let base = worded_lines(hunk.text.base);
    let keeps = |side: Side| {
        let own: HashSet<_> = worded_lines(&hunk.text[side]).into_iter().collect();
        base.iter().filter(|line| own.contains(*line)).count()
    };
    let mover = Side::BOTH
        .into_iter()
        .min_by_key(|&side| (keeps(side), hunk.text[side].len()))?;
    if base.is_empty()
        || 4 * keeps(mover) > base.len()
        || 2 * weight(&hunk.text[mover]) > weight(hunk.text.base)
    {
        return None;
    }
    let (old, new) = (lines(hunk.text.base), lines(&hunk.text[mover.other()]));
    let edits = real_edits(&old, &new);
    let mut files = vec![Rc::clone(&hunk.file.own)];
    files.extend(hunk.file.evidence.changed_files(mover)?);
    let search = Search {
        hunk,
        mover,
        old,
        new,
        files,
    };
    let mut candidate = Candidate::new(Rule::Moved, false, &hunk.text[mover]);
    // Edits that are close together are placed as one.
    for group in edits.chunk_by(|a, b| b.old.start - a.old.end < 3) {
        let (first, last) = (group.first()?, group.last()?);
        let edit = Edit {
            old: first.old.start..last.old.end,
            new: first.new.start..last.new.end,
        };
        candidate.elsewhere.push(search.replay(&edit)?);
    }
    Some(candidate)
}

struct Search<'a> {
    hunk: &'a Hunk<'a>,
    mover: Side,
    /// The base's lines, and those of the side that edited them.
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    files: Vec<Rc<ChangedFile>>,
}

/// Where some lines of the base are now.
struct Place<'a> {
    file: &'a ChangedFile,
    /// The index of each line that was found, and its bytes in the file.
    found: Vec<(usize, Range<usize>)>,
    weight: usize,
}

impl Search<'_> {
    fn replay(&self, edit: &Edit) -> Option<Replacement> {
        let around =
            edit.old.start.saturating_sub(CONTEXT)..(edit.old.end + CONTEXT).min(self.old.len());
        let place = self.best_place(&around)?;
        let found = |index| {
            place
                .found
                .iter()
                .find(|(at, _)| *at == index)
                .map(|(_, bytes)| bytes)
        };
        // The nearest lines that were found bound the edit; its own lines do at the edge of the code.
        let before = place
            .found
            .iter()
            .rfind(|(at, _)| *at < edit.old.start && *at + 3 > edit.old.start);
        let after = place
            .found
            .iter()
            .find(|(at, _)| *at >= edit.old.end && *at < edit.old.end + 2);
        let mut start = before.map(|(at, bytes)| (at + 1, bytes.end));
        let mut end = after.map(|(at, bytes)| (*at, bytes.start));
        if edit.old.is_empty() {
            let touching = |(at, _): &(usize, usize)| *at == edit.old.start;
            if let Some(gap) = start.filter(touching).or(end.filter(touching)) {
                (start, end) = (Some(gap), Some(gap));
            }
        } else {
            start = found(edit.old.start)
                .map(|bytes| (edit.old.start, bytes.start))
                .or(start);
            end = found(edit.old.end - 1)
                .map(|bytes| (edit.old.end, bytes.end))
                .or(end);
        }
        let ((first, from), (last, to)) = (start?, end?);
        let there = place.file.merged.get(from..to)?;
        if lines(there).into_iter().any(is_marker) {
            return None;
        }
        let (anchor, bytes) = place
            .found
            .iter()
            .filter(|(at, _)| has_word(self.old[*at]))
            .min_by_key(|(at, _)| at.abs_diff(first))?;
        let shifted = |parts: &[&[&[u8]]]| {
            let to = indent(&place.file.merged[bytes.clone()]);
            reindent(&parts.concat().concat(), indent(self.old[*anchor]), to)
        };
        let base = shifted(&[&self.old[first..last]]);
        let edited = shifted(&[
            &self.old[first..edit.old.start],
            &self.new[edit.new.clone()],
            &self.old[edit.old.end..last],
        ]);
        let text = Versions::from_side(self.mover, there, &base, &edited);
        let mut part = self.hunk.derived(Rule::Moved, text);
        (part.before, part.after) = (&place.file.merged[..from], &place.file.merged[to..]);
        Some(Replacement {
            path: place.file.path.clone(),
            range: from..to,
            text: settle(&part).ok()?.text,
        })
    }

    /// The one place that the mover wrote with most of the lines `around`.
    fn best_place(&self, around: &Range<usize>) -> Option<Place<'_>> {
        let wanted = &self.old[around.clone()];
        let mut landmarks: Vec<_> = wanted.iter().map(|line| line.trim_ascii()).collect();
        landmarks.retain(|line| is_landmark(line));
        landmarks.sort_by_key(|line| std::cmp::Reverse(line.len()));
        let finders: Vec<_> = landmarks.iter().take(6).map(memmem::Finder::new).collect();
        let mut places: Vec<Place<'_>> = Vec::new();
        for file in &self.files {
            if !self.hunk.file.has_time() {
                return None;
            }
            let own = Rc::ptr_eq(file, &self.hunk.file.own);
            for finder in &finders {
                let count = |text| finder.find_iter(text).count();
                let spots: Vec<_> = finder
                    .find_iter(&file.merged)
                    .take(MAX_PLACES + 1)
                    .collect();
                let is_new = || {
                    if own {
                        count(&self.hunk.file.versions[self.mover]) >= count(&file.base)
                    } else {
                        spots.len() > count(&file.base)
                    }
                };
                if spots.is_empty() || spots.len() > MAX_PLACES || !is_new() {
                    continue;
                }
                for spot in spots {
                    let covers = |place: &Place<'_>| {
                        place.file.path == file.path
                            && place.found.iter().any(|(_, bytes)| bytes.contains(&spot))
                    };
                    if !places.iter().any(covers) && !in_conflict(&file.merged, spot) {
                        places.push(self.place_at(file, spot, around));
                    }
                }
            }
        }
        places.sort_by_key(|place| place.weight);
        let best = places.pop()?;
        let clear = places
            .last()
            .is_none_or(|second| second.weight < best.weight);
        let enough = best.weight >= LEAST_FOUND_WEIGHT.min(weight(&wanted.concat()))
            && 2 * best.weight >= weight(&wanted.concat());
        (clear && enough).then_some(best)
    }

    fn place_at<'a>(&self, file: &'a ChangedFile, spot: usize, around: &Range<usize>) -> Place<'a> {
        let reach = around.len() + CONTEXT;
        let start = memchr::memrchr_iter(b'\n', &file.merged[..spot]).nth(reach);
        let mut at = start.map_or(0, |newline| newline + 1);
        let (mut keys, mut ranges) = (Vec::new(), Vec::new());
        for line in file.merged[at..]
            .split_inclusive(|&byte| byte == b'\n')
            .take(2 * reach + 1)
        {
            if is_marker(line) && at > spot {
                break;
            }
            keys.push(squeeze(line));
            ranges.push(at..at + line.len());
            at += line.len();
            if is_marker(line) {
                (keys, ranges) = (Vec::new(), Vec::new());
            }
        }
        let wanted: Vec<_> = self.old[around.clone()]
            .iter()
            .map(|line| squeeze(line))
            .collect();
        let pairs = kept(&diff(&wanted, &keys), wanted.len());
        Place {
            file,
            weight: pairs.iter().map(|&(old, _)| weight(&wanted[old])).sum(),
            found: pairs
                .iter()
                .map(|&(old, new)| (around.start + old, ranges[new].clone()))
                .collect(),
        }
    }
}

pub fn is_landmark(line: &[u8]) -> bool {
    weight(line) >= LANDMARK_WEIGHT
}

fn is_marker(line: &[u8]) -> bool {
    line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ")
}

fn in_conflict(file: &[u8], at: usize) -> bool {
    let last = |marker: &str| memmem::rfind(&file[..at], marker.as_bytes());
    last("<<<<<<< ") > last("\n>>>>>>> ")
}
