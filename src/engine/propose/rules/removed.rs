//! One side deleted code that the other edited, or the pin replaced it, and the code turned up
//! nowhere else.

use memchr::memmem;

use super::is_landmark;
use crate::engine::propose::align::{Edit, real_edits};
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{has_word, indent, is_blank, likeness, line_set, lines, weight};
use crate::engine::propose::versions::Side;

/// A lone line is as likely replaced by something nearby as given up.
const LEAST_LINES: usize = 3;

/// Of 100. A replacement that is more like the code is a rewrite of it.
const MOST_LIKENESS: usize = 35;

/// How many lines on each side of an edit are looked for elsewhere, and how many in all.
const CONTEXT: usize = 3;
const MAX_LANDMARKS: usize = 24;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let gave_up = |&side: &Side| {
        let (base, text) = (hunk.text.base, &hunk.text[side]);
        // What upstream puts in the place of code often does its job, and would need the pin's edit.
        let replaced = side == Side::Pin && likeness(base, text) < MOST_LIKENESS;
        is_blank(text) || (replaced && line_set(base).is_disjoint(&line_set(text)))
    };
    let remover = Side::BOTH.into_iter().find(gave_up)?;
    let (old, new) = (lines(hunk.text.base), lines(&hunk.text[remover.other()]));
    let edits = real_edits(&old, &new);
    let added: usize = edits
        .iter()
        .map(|edit| weight(&new[edit.new.clone()].concat()))
        .sum();
    let fits = hunk.is_whole()
        && old.iter().filter(|line| has_word(line)).count() >= LEAST_LINES
        && added <= weight(hunk.text.base)
        && edits.iter().all(|edit| is_inside(edit, &old, &new));
    (fits && !may_have_moved(hunk, remover, &old, &edits)?)
        .then(|| Candidate::new(Rule::Removed, false, &hunk.text[remover]))
}

/// Something added between two deleted things is neither's part, and has to stay.
fn is_inside(edit: &Edit, old: &[&[u8]], new: &[&[u8]]) -> bool {
    let depth = |lines: &[&[u8]]| {
        let code = lines
            .iter()
            .filter(|line| has_word(line) && !line.starts_with(b"#"));
        code.map(|line| indent(line).len()).min()
    };
    let (outer, added) = (depth(&old[..edit.old.start]), depth(&new[edit.new.clone()]));
    edit.new.len() <= edit.old.len()
        || outer.is_some_and(|outer| added.is_none_or(|added| outer < added))
}

/// Whether lines at the edits have turned up in a place that the remover wrote.
fn may_have_moved(hunk: &Hunk<'_>, remover: Side, old: &[&[u8]], edits: &[Edit]) -> Option<bool> {
    let around = |edit: &Edit| {
        &old[edit.old.start.saturating_sub(CONTEXT)..(edit.old.end + CONTEXT).min(old.len())]
    };
    let landmarks = edits.iter().flat_map(around).map(|line| line.trim_ascii());
    let is_distinct = |line: &&[u8]| {
        memmem::find_iter(hunk.file.versions.base, line)
            .nth(1)
            .is_none()
    };
    let landmarks: Vec<_> = landmarks
        .filter(|line| is_landmark(line))
        .take(MAX_LANDMARKS)
        .filter(is_distinct)
        .collect();
    let others = hunk.file.evidence.changed_files(remover)?;
    let turned_up = |line: &&&[u8]| {
        let finder = memmem::Finder::new(line);
        let count = |text: &[u8]| finder.find_iter(text).count();
        let versions = hunk.file.versions;
        count(&versions[remover]) + count(hunk.text.base) > count(versions.base)
            || others
                .iter()
                .any(|file| count(&file.merged) > count(&file.base))
    };
    Some(3 * landmarks.iter().filter(turned_up).count() >= landmarks.len())
}
