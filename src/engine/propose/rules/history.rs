//! One side once had the other's text, as after a squash or a cherry-pick, and went on from it.
//!
//! git's merge base is older than that, so git sees two changes where there is one.

use memchr::memmem;

use super::settle;
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{is_blank, lines, weight};
use crate::engine::propose::versions::{Side, Versions};

/// Text that says this much is not written twice by chance, so it needs no context to be known.
const DISTINCT_WEIGHT: usize = 60;

/// How much the lines must say that mark a hunk's place in another version.
const ANCHOR_WEIGHT: usize = 12;
const MAX_ANCHOR_LINES: usize = 12;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    if !hunk.is_whole() {
        return None;
    }
    let meaning = |text| hunk.file.language.meaning(text);
    let past = Side::BOTH.map(|side| earlier_texts(hunk, side));
    let base = meaning(hunk.text.base);
    // A pin also once had whatever upstream had then, and upstream may have gone back to that.
    let is_inherited = |wanted: &_| {
        let mut versions = hunk.file.evidence.inherited().iter();
        versions.any(|version| locate(hunk, version).is_some_and(|text| meaning(text) == *wanted))
    };
    let once_had = |side: Side| {
        let theirs = &hunk.text[side.other()];
        let wanted = meaning(theirs);
        wanted != base
            && (past[side as usize]
                .iter()
                .any(|text| meaning(text) == wanted)
                || had_anywhere(hunk, side, theirs))
            && !(side == Side::Pin && is_inherited(&wanted))
    };
    match Side::BOTH.map(once_had) {
        [true, false] => return Some(Candidate::new(Rule::History, true, hunk.text.upstream)),
        [false, true] => return Some(Candidate::new(Rule::History, true, hunk.text.pin)),
        [true, true] => return None,
        [false, false] => {}
    }
    // Both went on from a text that they shared, which is then the better base.
    let of_pin: Vec<_> = past[1].iter().map(|text| meaning(text)).collect();
    let shared = past[0].iter().find(|text| {
        let text = meaning(text);
        text != base && !text.is_empty() && of_pin.contains(&text) && !is_inherited(&text)
    })?;
    let text = Versions {
        base: shared,
        ..hunk.text
    };
    let mut candidate = settle(&hunk.derived(Rule::History, text)).ok()?;
    candidate.rule = Rule::History;
    Some(candidate)
}

/// What `side` has had in the hunk's place, latest first.
pub fn earlier_texts<'a>(hunk: &Hunk<'a>, side: Side) -> Vec<&'a [u8]> {
    let history = hunk.file.evidence.history(side).iter();
    let mut texts: Vec<_> = history
        .filter_map(|version| locate(hunk, version))
        .collect();
    texts.dedup();
    texts
}

/// Whether `side` had `text` somewhere in the file, and has since changed it.
fn had_anywhere(hunk: &Hunk<'_>, side: Side, text: &[u8]) -> bool {
    let finder = memmem::Finder::new(text.trim_ascii());
    let has = |version: &[u8]| finder.find(version).is_some();
    weight(text) >= DISTINCT_WEIGHT
        && !has(hunk.file.versions.base)
        && !has(&hunk.file.versions[side])
        && hunk
            .file
            .evidence
            .history(side)
            .iter()
            .any(|version| has(version))
}

/// What `version` has between the lines that surround the hunk.
fn locate<'a>(hunk: &Hunk<'_>, version: &'a [u8]) -> Option<&'a [u8]> {
    let (mut length, mut start) = (0, hunk.before.is_empty().then_some(0));
    let before = hunk.before.split_inclusive(|&byte| byte == b'\n');
    for line in before.rev().take(MAX_ANCHOR_LINES) {
        length += line.len();
        let anchor = &hunk.before[hunk.before.len() - length..];
        let mut places = memmem::find_iter(version, anchor);
        start = Some(places.next()? + length).filter(|_| places.next().is_none());
        if start.is_some() && weight(anchor) >= ANCHOR_WEIGHT {
            break;
        }
    }
    let rest = &version[start?..];
    if is_blank(hunk.after) {
        return rest.strip_suffix(hunk.after);
    }
    let mut length = 0;
    for line in lines(&hunk.after[..hunk.after.len().min(2000)]) {
        length += line.len();
        let anchor = &hunk.after[..length];
        let in_hunk = |side| memmem::find(&hunk.text[side], anchor).is_some();
        if weight(anchor) >= ANCHOR_WEIGHT && !Side::BOTH.into_iter().any(in_hunk) {
            break;
        }
    }
    let at_line_start = |&at: &usize| at == 0 || rest[at - 1] == b'\n';
    let end = memmem::find_iter(rest, &hunk.after[..length]).find(at_line_start)?;
    Some(&rest[..end])
}
