//! Whether a resolved file is as well formed as the two files that it was made from.

use std::collections::HashSet;

use super::data::{DataFile, DataFormat};
use super::grammars::{self, grammar_of};
use super::language::Language;
use super::review::{NESTING_KINDS, Nesting};
use super::text::{is_blank, is_word_byte, lines, squeeze};
use super::versions::Versions;
use crate::engine::checks::syntax::{descendants, parse_cpp, parse_python};
use crate::error::Result;

/// What is wrong with `resolved` that was wrong with neither side, each as a clause.
pub fn syntax_problems(
    path: &str,
    resolved: &[u8],
    upstream: &[u8],
    pin: &[u8],
) -> Result<Vec<String>> {
    if resolved == upstream || resolved == pin {
        return Ok(Vec::new());
    }
    if let Some((format, [upstream, pin])) = readable_data(path, [upstream, pin]) {
        return Ok(match format.read(resolved) {
            Ok(data) => data.problems([&upstream, &pin]),
            Err(why) => vec![format!("it does not parse: {why:.200}")],
        });
    }
    if let Some(grammar) = grammar_of(path) {
        return grammars::problems(&grammar, resolved, [upstream, pin]);
    }
    let language = Language::of(path);
    let nesting = |text| Nesting::of(language, text).change();
    let open = nesting(resolved);
    let mut problems = Vec::new();
    for (kind, name) in NESTING_KINDS.iter().enumerate() {
        // Branches of an #if can each open a brace, so a side need not be level itself.
        if open[kind] != 0
            && [upstream, pin]
                .iter()
                .all(|side| nesting(side)[kind] != open[kind])
        {
            problems.push(format!("its {name} don't pair up"));
        }
    }
    if problems.is_empty()
        && let Some(line) = new_error(language, resolved, [upstream, pin])?
    {
        problems.push(format!(
            "line {line} has a syntax error that neither side has"
        ));
    }
    Ok(problems)
}

/// Whether a parser has a say in `syntax_problems`.
pub fn is_parsed(path: &str, sides: [&[u8]; 2]) -> bool {
    matches!(Language::of(path), Language::C | Language::Python)
        || grammar_of(path).is_some()
        || readable_data(path, sides).is_some()
}

/// The first key that a side added to a data file, and that `resolved` lacks.
pub fn lost_key(path: &str, resolved: &[u8], versions: Versions<'_>) -> Option<String> {
    let (format, [upstream, pin]) = readable_data(path, [versions.upstream, versions.pin])?;
    let base = format.read(versions.base).unwrap_or_default();
    format
        .read(resolved)
        .ok()?
        .lost_key(&base, [&upstream, &pin])
}

/// `None` also for a template, which no library reads.
fn readable_data(path: &str, [upstream, pin]: [&[u8]; 2]) -> Option<(DataFormat, [DataFile; 2])> {
    let format = DataFormat::of(path)?;
    Some((
        format,
        [format.read(upstream).ok()?, format.read(pin).ok()?],
    ))
}

/// The C++ grammar knows no macros and stumbles over correct code too, so an error counts only if
/// there are more than on either side, and it is on a line where neither side has one.
fn new_error(language: Language, resolved: &[u8], sides: [&[u8]; 2]) -> Result<Option<usize>> {
    if !matches!(language, Language::C | Language::Python) {
        return Ok(None);
    }
    let own = sections(language, resolved);
    let sides = sides.map(|side| sections(language, side));
    let found = errors(language, &own, &sides.concat())?;
    if found.is_empty() {
        return Ok(None);
    }
    let [upstream, pin] = [
        errors(language, &sides[0], &own)?,
        errors(language, &sides[1], &own)?,
    ];
    let known: HashSet<_> = upstream.iter().chain(&pin).map(|(_, text)| text).collect();
    let new = found.iter().find(|(_, text)| !known.contains(text));
    Ok(new
        .filter(|_| found.len() > upstream.len().max(pin.len()))
        .map(|(line, _)| *line))
}

/// A run of whole top-level declarations, and the number of its first line.
type Section<'a> = (usize, &'a [u8]);

/// Parsing is slow, so a file is cut up and only the sections that differ are parsed.
fn sections(language: Language, text: &[u8]) -> Vec<Section<'_>> {
    let code = language.code(text);
    let (mut sections, mut start, mut first_line) = (Vec::new(), 0, 1);
    let (mut at, mut open, mut after_blank) = (0, [0; 4], false);
    for (number, (line, source)) in (1..).zip(lines(&code).into_iter().zip(lines(text))) {
        let begins = match language {
            Language::Python => [&b"class "[..], b"def ", b"@"]
                .iter()
                .any(|word| line.starts_with(word)),
            _ => line.first().copied().is_some_and(is_word_byte) || source.starts_with(b"//"),
        };
        if begins && after_blank && open == [0; 4] {
            sections.push((first_line, &text[start..at]));
            (start, first_line) = (at, number);
        }
        for (open, change) in open
            .iter_mut()
            .zip(Nesting::of_code(language, line).change())
        {
            *open += change;
        }
        after_blank = is_blank(source);
        at += line.len();
    }
    sections.push((first_line, &text[start..]));
    sections
}

/// The number and the text of each line with a syntax error, in the sections that `others` lack.
fn errors(
    language: Language,
    sections: &[Section<'_>],
    others: &[Section<'_>],
) -> Result<Vec<(usize, Vec<u8>)>> {
    let others: HashSet<_> = others.iter().map(|(_, text)| text).collect();
    let mut errors = Vec::new();
    for (first_line, text) in sections.iter().filter(|(_, text)| !others.contains(text)) {
        // How the parser recovers depends on lengths, and so would on line endings.
        let text: &Vec<_> = &text.iter().copied().filter(|&byte| byte != b'\r').collect();
        let tree = match language {
            Language::Python => parse_python(text)?,
            _ => parse_cpp(text)?,
        };
        if !tree.root_node().has_error() {
            continue;
        }
        let lines = lines(text);
        for node in
            descendants(tree.root_node()).filter(|node| node.is_error() || node.is_missing())
        {
            let row = node.start_position().row;
            errors.push((
                first_line + row,
                squeeze(lines.get(row).copied().unwrap_or_default()),
            ));
        }
    }
    Ok(errors)
}
