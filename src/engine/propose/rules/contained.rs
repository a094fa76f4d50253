//! One side made every change that the other made, and more.

use crate::engine::propose::align::{Edit, diff};
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{filled_lines, has_word, is_subsequence, weight};
use crate::engine::propose::versions::Side;

/// Added lines that say less than this can be part of the other side's change by chance.
const LEAST_WEIGHT: usize = 12;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let larger = Side::BOTH.into_iter().find(|&side| contains(hunk, side))?;
    Some(Candidate::new(Rule::Contained, true, &hunk.text[larger]))
}

fn contains(hunk: &Hunk<'_>, larger: Side) -> bool {
    let texts = [
        hunk.text.base,
        &hunk.text[larger.other()],
        &hunk.text[larger],
    ];
    let [base, small, large] = texts.map(|text| {
        let meaning = |line| hunk.file.language.meaning(line);
        filled_lines(text).map(meaning).collect::<Vec<_>>()
    });
    let (to_small, to_large) = (diff(&base, &small), diff(&base, &large));
    let added = |edits: &[Edit], lines: &[Vec<u8>]| -> Vec<Vec<u8>> {
        edits
            .iter()
            .flat_map(|edit| &lines[edit.new.clone()])
            .cloned()
            .collect()
    };
    let (small_added, large_added) = (added(&to_small, &small), added(&to_large, &large));
    // The smaller side lies on a shortest way from the base to the larger.
    let distance = |edits: &[Edit], old: &[Vec<u8>], new: &[Vec<u8>]| {
        let worded = |lines: &[Vec<u8>]| lines.iter().filter(|line| has_word(line)).count();
        let size = |edit: &Edit| worded(&old[edit.old.clone()]) + worded(&new[edit.new.clone()]);
        edits.iter().map(size).sum::<usize>()
    };
    let first = distance(&to_small, &base, &small);
    let second = distance(&diff(&small, &large), &small, &large);
    if first == 0 || first + second != distance(&to_large, &base, &large) {
        return false;
    }
    if !small_added.is_empty() {
        return weight(&small_added.concat()) >= LEAST_WEIGHT
            && is_subsequence(&small_added, &large);
    }
    large_added.is_empty()
}
