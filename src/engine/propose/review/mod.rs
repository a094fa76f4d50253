//! Reasons to refuse a candidate, whichever rule made it.

mod definitions;
mod nesting;

pub use definitions::{defined_names, defined_twice, repeated_definitions};
pub use nesting::{KINDS as NESTING_KINDS, Nesting};

use super::Rule;
use super::hunk::{Candidate, Hunk, Side};

/// What is wrong with `candidate` that its hunk alone shows.
pub fn objection(hunk: &Hunk<'_>, candidate: &Candidate) -> Option<String> {
    if candidate.rule == Rule::History {
        return None;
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
    if !hunk.is_whole() {
        return None;
    }
    let stale = |side| hunk.file.names.stale(side, &candidate.text);
    let name = String::from_utf8_lossy(Side::BOTH.into_iter().find_map(stale)?);
    Some(format!(
        "one side uses {name}, which the other removed from this file"
    ))
}
