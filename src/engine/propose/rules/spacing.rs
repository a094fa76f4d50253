//! One side changed only white space, or both made the same change but for white space.

use super::tokens;
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::versions::Side;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let meaning = |text| hunk.file.language.meaning(text);
    if meaning(hunk.text.upstream) == meaning(hunk.text.pin) {
        return Some(Candidate::new(Rule::Contained, true, hunk.text.upstream));
    }
    let base = meaning(hunk.text.base);
    let respaced = Side::BOTH
        .into_iter()
        .find(|&side| meaning(&hunk.text[side]) == base)?;
    let changed = &hunk.text[respaced.other()];
    let text = tokens::respace(hunk.text.base, &hunk.text[respaced], changed);
    let intact = meaning(&text) == meaning(changed);
    let text = if intact { text } else { changed.into() };
    Some(Candidate::new(Rule::Spacing, true, text))
}
