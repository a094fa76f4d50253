//! Where a statement of C or C++ begins and ends, by its lines.

use std::ops::Range;

const MAX_LINES: usize = 12;

/// The lines of the statements that `range` touches. `None` if those are many.
pub fn around(lines: &[&str], range: Range<usize>) -> Option<Range<usize>> {
    let ends_one = |line: &&str| {
        let code = line.split("//").next().unwrap_or_default().trim();
        code.is_empty() || code.starts_with('#') || code.ends_with([';', '{', '}'])
    };
    let start = lines
        .get(..range.start)?
        .iter()
        .rposition(ends_one)
        .map_or(0, |last| last + 1);
    let last = range.end.max(start + 1) - 1;
    let end = last + lines.get(last..)?.iter().position(ends_one)? + 1;
    (end - start <= MAX_LINES).then_some(start..end)
}

/// Each statement of `text` that has the line `code`, with the number of its first line.
pub fn with_line<'a>(text: &'a str, code: &str) -> Vec<(u32, &'a str)> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let offset = |line: usize| lines[..line].iter().map(|line| line.len()).sum::<usize>();
    let places = (0..lines.len()).filter(|&place| !code.is_empty() && lines[place].trim() == code);
    let statements = places.filter_map(|place| around(&lines, place..place + 1));
    statements
        .map(|range| {
            (
                range.start as u32 + 1,
                &text[offset(range.start)..offset(range.end)],
            )
        })
        .collect()
}
