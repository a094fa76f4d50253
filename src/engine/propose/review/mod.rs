//! Reasons to refuse a candidate, whichever rule made it.

mod definitions;
mod nesting;

pub use definitions::{defined_names, defined_twice, repeated_definitions};
pub use nesting::{KINDS as NESTING_KINDS, Nesting};

use std::collections::HashSet;

use super::Rule;
use super::hunk::{Candidate, Hunk, hunks};
use super::text::{filled_lines, has_word, is_blank, line_set, lines, squeeze, weight};
use super::versions::{Side, Versions};

pub const STALE_NAME: &str = "which the other removed from this file";

/// Where both sides of a conflict in `marked` added the same lines in another order, and `result`
/// has them from both. They would run twice.
pub fn doubled_lines(marked: &[u8], result: &[u8], upstream: &[u8], pin: &[u8]) -> Option<String> {
    hunks(marked).into_iter().find_map(|(_, text)| {
        let shared = same_additions(text)?;
        let times = |file, line: &[u8]| {
            filled_lines(file)
                .filter(|other| other.trim_ascii() == line)
                .count()
        };
        let is_doubled =
            |line: &&[u8]| times(result, line) > times(upstream, line).max(times(pin, line));
        let first = String::from_utf8_lossy(shared.iter().min()?);
        shared
            .iter()
            .all(is_doubled)
            .then(|| format!("both sides added `{first:.80}`, and it is there twice; remove one"))
    })
}

/// The lines that say something, if both sides added just those.
fn same_additions(text: Versions<'_>) -> Option<HashSet<&[u8]>> {
    let (upstream, pin) = (line_set(text.upstream), line_set(text.pin));
    (is_blank(text.base) && upstream.len() > 1 && upstream == pin).then_some(upstream)
}

/// What is wrong with `candidate` that its hunk alone shows.
pub fn objection(hunk: &Hunk<'_>, candidate: &Candidate) -> Option<String> {
    if candidate.rule == Rule::History {
        return None;
    }
    let is_both = weight(&candidate.text) >= weight(hunk.text.upstream) + weight(hunk.text.pin);
    if is_both && same_additions(hunk.text).is_some() {
        return Some("both sides added the same lines, in another order".into());
    }
    let nesting = |text| Nesting::of(hunk.file.language, text).change();
    let text = hunk.text;
    let [upstream, base, pin, merged] =
        [text.upstream, text.base, text.pin, &candidate.text].map(nesting);
    let fits = |kind: usize| {
        merged[kind] == upstream[kind] + pin[kind] - base[kind]
            || (upstream[kind] == pin[kind] && merged[kind] == pin[kind])
    };
    if !(0..merged.len()).all(fits) {
        return Some("merging both edits would unbalance brackets or #if".into());
    }
    let outdates = |side| outdates_comment(hunk, side, candidate);
    if hunk.is_whole() && Side::BOTH.into_iter().any(outdates) {
        return Some("one side wrote a comment on a statement that the other changed".into());
    }
    if !hunk.is_whole() || hunk.file.keeps_old_names {
        return None;
    }
    let stale = |side| hunk.file.names.stale(side, &candidate.text);
    let name = String::from_utf8_lossy(Side::BOTH.into_iter().find_map(stale)?);
    Some(format!("one side uses {name}, {STALE_NAME}"))
}

/// Whether `side` explained a statement, and the candidate has the explanation above another version
/// of it. The comment may say why it must stay as it was, and no compiler would tell.
fn outdates_comment(hunk: &Hunk<'_>, side: Side, candidate: &Candidate) -> bool {
    let has = |text, line: &[u8]| filled_lines(text).any(|other| squeeze(other) == squeeze(line));
    let (base, written, merged) = (hunk.text.base, &hunk.text[side], &candidate.text[..]);
    let code = hunk.file.language.without_comments(written);
    let (mut offset, mut is_explained) = (0, false);
    lines(written).into_iter().any(|line| {
        offset += line.len();
        let code = code.get(offset - line.len()..offset).unwrap_or(line);
        if is_blank(code) && !is_blank(line) {
            is_explained |= has_word(line) && !has(base, line) && has(merged, line);
            return false;
        }
        // Other rules change a new statement only as the other side changed all that are like it.
        let is_shared = has(base, line) || candidate.rule == Rule::Tokens;
        std::mem::take(&mut is_explained) && has_word(line) && is_shared && !has(merged, line)
    })
}
