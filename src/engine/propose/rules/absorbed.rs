//! Every line that one side added is in some version of the other side's file, though not in the
//! same place or company.

use memchr::memmem;

use crate::engine::propose::align::added_lines;
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{line_set, weight};
use crate::engine::propose::versions::Side;

/// How much the lines must say that are new to the file.
const LEAST_WEIGHT: usize = 40;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    if !hunk.is_whole() {
        return None;
    }
    let side = match Side::BOTH.map(|side| absorbed(hunk, side)) {
        [true, false] => Side::Upstream,
        [false, true] => Side::Pin,
        _ => return None,
    };
    Some(Candidate::new(Rule::Absorbed, false, &hunk.text[side]))
}

/// Whether `side` has made the other side's change at some time.
fn absorbed(hunk: &Hunk<'_>, side: Side) -> bool {
    let (base, other) = (hunk.text.base, &hunk.text[side.other()]);
    let own = line_set(&hunk.text[side]);
    let (removed, added) = (added_lines(other, base), added_lines(base, other));
    let mut new = line_set(&added);
    new.retain(|line| hunk.file.names.is_new_line(line));
    // Most versions fail the quick search, and are never cut into lines.
    let has_all = |version: &[u8]| {
        new.iter()
            .take(4)
            .all(|line| memmem::find(version, line).is_some())
            && new.is_subset(&line_set(version))
    };
    let history = || hunk.file.evidence.history(side).iter();
    new.iter().map(|line| weight(line)).sum::<usize>() >= LEAST_WEIGHT
        && line_set(&removed).is_disjoint(&own)
        && (has_all(&hunk.file.versions[side]) || history().any(|version| has_all(version)))
}
