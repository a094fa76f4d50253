//! A proposal is sure only where its rule proves it, or a parser has checked it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Rule;
use super::file::Decision;
use super::hunk::{Candidate, Context, Versions};
use super::text::{filled_lines, line_set, words};

/// `merged` is the file with all proposals in place, and `is_parsed` whether a parser passed that.
pub fn withdraw_unproved(
    file: &Context<'_>,
    decisions: &mut [Decision<'_>],
    merged: &[u8],
    is_parsed: bool,
) {
    for Decision { text, outcome, .. } in decisions {
        if let Ok(candidate) = outcome {
            candidate.sure &=
                (is_parsed || is_one_side(*text, candidate) || candidate.rule == Rule::Spacing)
                    && !respaces_a_literal(*text, candidate)
                    && !drops_upstreams_work(file, *text, candidate, merged);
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

/// That the pin once had upstream's lines and gave them up does not show that upstream can do
/// without them: not if the file still uses a name that only those lines brought.
fn drops_upstreams_work(
    file: &Context<'_>,
    text: Versions<'_>,
    candidate: &Candidate,
    merged: &[u8],
) -> bool {
    let kept = line_set(&candidate.text);
    let dropped: Vec<_> = filled_lines(text.upstream)
        .filter(|line| !kept.contains(line.trim_ascii()))
        .collect();
    let mut names = file.names.introduced(&dropped.concat());
    for word in words(file.versions.pin) {
        names.remove(word);
    }
    candidate.rule == Rule::History && words(merged).any(|word| names.contains(word))
}
