//! A proposal is sure only where its rule proves it, or a parser has checked it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Rule;
use super::file::Decision;
use super::hunk::{Candidate, Versions};
use super::text::{filled_lines, line_set};

/// `is_parsed` says whether a parser passed the file with all proposals in place.
pub fn withdraw_unproved(decisions: &mut [Decision<'_>], is_parsed: bool) {
    for Decision { text, outcome, .. } in decisions {
        if let Ok(candidate) = outcome {
            candidate.sure &=
                (is_parsed || is_one_side(*text, candidate) || candidate.rule == Rule::Spacing)
                    && !respaces_a_literal(*text, candidate)
                    && !drops_upstreams_work(*text, candidate);
        }
    }
}

fn is_one_side(text: Versions<'_>, candidate: &Candidate) -> bool {
    [text.upstream, text.pin].contains(&&candidate.text[..])
}

/// White space inside quotation marks is no layout.
fn respaces_a_literal(text: Versions<'_>, candidate: &Candidate) -> bool {
    static LITERAL: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\\n]|\\.)*""#).ok());
    let literals = |text| {
        Vec::from_iter(
            LITERAL
                .iter()
                .flat_map(|literal| literal.find_iter(text))
                .map(|found| found.as_bytes()),
        )
    };
    candidate.rule == Rule::Spacing
        && [text.upstream, text.pin]
            .into_iter()
            .all(|side| literals(side) != literals(text.base))
}

/// That the pin once had a line which upstream adds, and gave it up, does not show that upstream
/// can do without it.
fn drops_upstreams_work(text: Versions<'_>, candidate: &Candidate) -> bool {
    let (kept, old) = (line_set(&candidate.text), line_set(text.base));
    let mut lines = filled_lines(text.upstream).map(<[u8]>::trim_ascii);
    candidate.rule == Rule::History && lines.any(|line| !kept.contains(line) && !old.contains(line))
}
