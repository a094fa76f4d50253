//! One side renamed something throughout the file, and the other side's lines use the old name.

use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::versions::Side;

/// One side did nothing here but rename.
pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let names = &hunk.file.names;
    let meaning = |text: &[u8]| hunk.file.language.meaning(text);
    let only_renamed =
        |&side: &Side| meaning(&names.renamed(side, hunk.text.base)) == meaning(&hunk.text[side]);
    let side = Side::BOTH.into_iter().find(only_renamed)?;
    let text = names.renamed(side, &hunk.text[side.other()]);
    Some(Candidate::new(Rule::Renamed, false, text))
}

/// Puts the new names into what another rule proposed.
pub fn follow(hunk: &Hunk<'_>, candidate: &mut Candidate) {
    if candidate.rule == Rule::History {
        return;
    }
    for side in Side::BOTH {
        let text = hunk.file.names.renamed(side, &candidate.text);
        if text != candidate.text {
            candidate.text = text;
            candidate.sure = false;
            candidate.rule = candidate.rule.max(Rule::Renamed);
        }
    }
}
