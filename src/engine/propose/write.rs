//! Writes a decided file, and describes it.

use std::ops::Range;

use super::file::splice;
use super::hunk::{Decision, Replacement};
use super::loaded::Loaded;
use super::{HunkOutcome, ProposedFile, ProposedHunk, Rule};
use crate::engine::resolve;
use crate::error::Result;
use crate::git::{File, Objects, TreePath};

/// `moved` are the edits that followed code into this file.
pub fn write_file(
    objects: &Objects,
    file: &Loaded,
    decisions: &[Decision<'_>],
    moved: &[Replacement],
) -> Result<ProposedFile> {
    let mut described = file.described.clone();
    let Some(conflicted) = described
        .conflicted
        .filter(|_| !decisions.is_empty() || !moved.is_empty())
    else {
        return Ok(described);
    };
    let merged = &file.own.merged;
    let texts: Vec<_> = decisions
        .iter()
        .map(|decision| hunk_text(file, decision))
        .collect();
    let in_place = decisions
        .iter()
        .zip(&texts)
        .map(|(decision, text)| (decision.range.clone(), &text[..]));
    let elsewhere = moved
        .iter()
        .map(|edit| (edit.range.clone(), &edit.text[..]));
    let mut edits: Vec<_> = in_place.chain(elsewhere).collect();
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let lines = lines_of(merged, &edits);
    let content = splice(merged, edits);
    let additive = resolve("", merged)
        .content
        .is_some_and(|nightly| nightly == content);
    for decision in decisions {
        let line = lines.iter().find(|(range, _)| *range == decision.range);
        described.hunks.push(describe(
            decision,
            line.map_or(1, |(_, line)| *line),
            additive,
        ));
    }
    let blob = objects.write_blob(&content)?;
    described.proposed = Some(File { blob, ..conflicted });
    Ok(described)
}

/// The proposal, or the hunk between markers that name its sides.
fn hunk_text(file: &Loaded, decision: &Decision<'_>) -> Vec<u8> {
    let merged = &file.own.merged;
    let crlf = merged[decision.range.clone()].ends_with(b"\r\n");
    let newline: &[u8] = if crlf { b"\r\n" } else { b"\n" };
    let Ok(candidate) = &decision.outcome else {
        let sections: [(&[u8], &[u8]); 4] = [
            (b"<<<<<<< upstream", decision.text.upstream),
            (b"||||||| base", decision.text.base),
            (b"=======", decision.text.pin),
            (b">>>>>>> pin", b""),
        ];
        return sections
            .map(|(marker, text)| [marker, newline, text].concat())
            .concat();
    };
    // git ends each side with a line break for the sake of the marker after it.
    let sides = file.versions();
    let [upstream, base, pin] = [sides.upstream, sides.base, sides.pin]
        .map(|text| text.is_empty() || text.ends_with(b"\n"));
    let ends_in_newline = if upstream == base { pin } else { upstream };
    let text = &candidate.text[..];
    if decision.range.end == merged.len() && !ends_in_newline {
        text.strip_suffix(newline).unwrap_or(text).into()
    } else {
        text.into()
    }
}

/// The line on which each of the sorted `edits` will start.
fn lines_of(text: &[u8], edits: &[(Range<usize>, &[u8])]) -> Vec<(Range<usize>, u32)> {
    let breaks = |text: &[u8]| memchr::memchr_iter(b'\n', text).count() as u32;
    let (mut starts, mut line, mut done) = (Vec::new(), 1, 0);
    for (range, new) in edits {
        line += breaks(text.get(done..range.start).unwrap_or_default());
        starts.push((range.clone(), line));
        line += breaks(new);
        done = range.end;
    }
    starts
}

fn describe(decision: &Decision<'_>, line: u32, additive: bool) -> ProposedHunk {
    let shown = |text: &[u8]| String::from_utf8_lossy(text).into_owned();
    let elsewhere = decision
        .outcome
        .iter()
        .flat_map(|candidate| &candidate.elsewhere);
    let mut also_edits: Vec<_> = elsewhere.map(|edit| TreePath(edit.path.clone())).collect();
    also_edits.sort();
    also_edits.dedup();
    ProposedHunk {
        line,
        upstream: shown(decision.text.upstream),
        base: shown(decision.text.base),
        pin: shown(decision.text.pin),
        outcome: match &decision.outcome {
            Ok(candidate) => HunkOutcome::Proposed {
                rule: if additive {
                    Rule::Additive
                } else {
                    candidate.rule
                },
                sure: candidate.sure,
                text: shown(&candidate.text),
            },
            Err(reason) => HunkOutcome::Left {
                reason: reason.clone(),
            },
        },
        also_edits,
    }
}
