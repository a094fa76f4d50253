//! Both sides wrote the same new code, but for details: a pin that upstream took after review, or
//! a part that the pin borrowed from another pull request. Upstream's is kept.

use super::history::earlier_texts;
use super::settle;
use crate::engine::propose::align::{added_lines, diff};
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::review::defined_names;
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{likeness, token_texts, weight};
use crate::engine::propose::versions::{Side, Versions};

/// Of 100.
const LEAST_LIKENESS: usize = 75;

/// Shorter texts are alike by chance.
const LEAST_WEIGHT: usize = 40;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let (language, names) = (hunk.file.language, &hunk.file.names);
    let [upstream, pin] = Side::BOTH
        .map(|side| language.without_comments(&added_lines(hunk.text.base, &hunk.text[side])));
    // Two models written from one pattern are alike too, but each brings its own names.
    let (of_upstream, of_pin) = (names.introduced(&upstream), names.introduced(&pin));
    let shared = of_pin.intersection(&of_upstream).count();
    let defined = defined_names(language, hunk.text.upstream);
    let fits = weight(&pin) >= LEAST_WEIGHT
        && likeness(&upstream, &pin) >= LEAST_LIKENESS
        && shared > 0
        && 3 * shared >= 2 * of_pin.len()
        && defined_names(language, hunk.text.pin).is_subset(&defined);
    if !fits || !hunk.is_whole() {
        return None;
    }
    // If upstream's is more like an earlier text of the pin, what the pin changed since is kept.
    let distance = |text: &&[u8]| {
        let edits = diff(&token_texts(text), &token_texts(hunk.text.upstream));
        edits
            .iter()
            .map(|edit| edit.old.len() + edit.new.len())
            .sum::<usize>()
    };
    let earlier = earlier_texts(hunk, Side::Pin)
        .into_iter()
        .take_while(|_| hunk.file.has_time());
    let base = [hunk.text.pin]
        .into_iter()
        .chain(earlier)
        .min_by_key(distance)?;
    let text = if base == hunk.text.pin {
        hunk.text.upstream.into()
    } else {
        settle(&hunk.derived(Rule::Duplicate, Versions { base, ..hunk.text }))
            .ok()?
            .text
    };
    Some(Candidate::new(Rule::Duplicate, false, text))
}
