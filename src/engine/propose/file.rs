//! Decides every hunk of one conflicted file, and writes the file out.

use std::ops::Range;

use super::Rule;
use super::hunk::{Candidate, Context, Decision, Hunk, Replacement};
use super::review::defined_twice;
use super::rules::settle;
use super::sureness::withdraw_unproved;
use super::syntax::{is_parsed, lost_key, syntax_problems};
use super::text::words;
use super::versions::Versions;
use crate::error::Result;

pub fn decide<'a>(
    file: &Context<'_>,
    hunks: Vec<(Range<usize>, Versions<'a>)>,
    sure_only: bool,
) -> Result<Vec<Decision<'a>>> {
    let merged = &file.own.merged;
    let mut decisions = Vec::new();
    for (index, (range, text)) in hunks.iter().enumerate() {
        let start = index.checked_sub(1).map_or(0, |last| hunks[last].0.end);
        let end = hunks
            .get(index + 1)
            .map_or(merged.len(), |next| next.0.start);
        let hunk = Hunk::new(
            *text,
            &merged[start..range.start],
            &merged[range.end..end],
            file,
        );
        decisions.push(Decision {
            range: range.clone(),
            text: *text,
            outcome: settle(&hunk),
        });
    }
    refuse_repeated_definitions(file, &mut decisions);
    hold_to_the_parser(file, &mut decisions)?;
    for decision in decisions.iter_mut().filter(|_| sure_only) {
        if let Ok(Candidate {
            sure: false, rule, ..
        }) = decision.outcome
        {
            decision.outcome = Err(format!(
                "the proposal of the rule {} is not sure",
                rule.name()
            ));
        }
    }
    Ok(decisions)
}

/// While a hunk is left, a fault may be that hunk's, so the others only lose their mark.
fn hold_to_the_parser(file: &Context<'_>, decisions: &mut [Decision<'_>]) -> Result<()> {
    let (path, merged) = (
        &String::from_utf8_lossy(&file.own.path),
        preview(file, decisions),
    );
    let Versions { upstream, pin, .. } = file.versions;
    let mut problems = syntax_problems(path, &merged, upstream, pin)?;
    let drops_on_purpose = |decision: &Decision| {
        decision
            .outcome
            .as_ref()
            .is_ok_and(|candidate| matches!(candidate.rule, Rule::History | Rule::Removed))
    };
    let is_whole = decisions.iter().all(|decision| decision.outcome.is_ok());
    if is_whole && !decisions.iter().any(drops_on_purpose) {
        problems.extend(lost_key(path, &merged, file.versions).map(|key| format!("{key} is lost")));
    }
    match problems.first() {
        Some(problem) if is_whole => {
            for decision in decisions {
                decision.outcome = Err(format!("with every proposal in place, {problem}"));
            }
        }
        _ => withdraw_unproved(
            file,
            decisions,
            problems.is_empty() && is_parsed(path, [upstream, pin]),
        ),
    }
    Ok(())
}

fn refuse_repeated_definitions(file: &Context<'_>, decisions: &mut [Decision<'_>]) {
    let candidates = decisions
        .iter()
        .filter_map(|decision| decision.outcome.as_ref().ok());
    let proposed: Vec<u8> = candidates
        .flat_map(|candidate| &candidate.text)
        .copied()
        .collect();
    let merged = preview(file, decisions);
    for name in defined_twice(file.language, file.versions, &merged, &proposed) {
        let word = words(&name).last().unwrap_or(&name);
        for decision in &mut *decisions {
            let has_name =
                |candidate: &Candidate| words(&candidate.text).any(|other| other == word);
            if decision.outcome.as_ref().is_ok_and(has_name) {
                let name = String::from_utf8_lossy(&name);
                decision.outcome = Err(format!("keeping both sides would define {name} twice"));
            }
        }
    }
}

/// The file with its proposals, and upstream's side of each hunk that has none.
fn preview(file: &Context<'_>, decisions: &[Decision<'_>]) -> Vec<u8> {
    let mut edits = Vec::new();
    for decision in decisions {
        let candidate = decision.outcome.as_ref().ok();
        let text = candidate.map_or(decision.text.upstream, |candidate| &candidate.text);
        edits.push((decision.range.clone(), text));
        let elsewhere = candidate
            .into_iter()
            .flat_map(|candidate| &candidate.elsewhere);
        let here = elsewhere.filter(|edit| edit.path == file.own.path);
        edits.extend(here.map(|Replacement { range, text, .. }| (range.clone(), &text[..])));
    }
    splice(&file.own.merged, edits)
}

/// `text` with each range replaced.
pub fn splice(text: &[u8], mut edits: Vec<(Range<usize>, &[u8])>) -> Vec<u8> {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut spliced, mut done) = (Vec::with_capacity(text.len()), 0);
    for (range, new) in edits {
        spliced.extend_from_slice(text.get(done..range.start).unwrap_or_default());
        spliced.extend_from_slice(new);
        done = range.end;
    }
    spliced.extend_from_slice(&text[done..]);
    spliced
}
