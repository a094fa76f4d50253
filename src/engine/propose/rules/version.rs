//! One side raised a version number, and the other gave it a suffix, as forks do.

use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::versions::Side;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let (before, old, after) = split(hunk.text.base)?;
    Side::BOTH.into_iter().find_map(|side| {
        let (start, new, end) = split(&hunk.text[side])?;
        let rest = hunk.text[side.other()].strip_prefix(before)?.strip_prefix(old)?;
        let suffix = rest.strip_suffix(after)?;
        let is_suffix = suffix.iter().any(u8::is_ascii_alphabetic)
            && matches!(suffix, [b'-' | b'+' | b'.' | b'~' | b'_', next, ..] if !next.is_ascii_digit())
            // A count of the fork's own releases may have to start again.
            && !suffix.iter().any(|byte| byte.is_ascii_whitespace() || (b'1'..=b'9').contains(byte));
        ((start, end) == (before, after) && is_suffix)
            .then(|| Candidate::new(Rule::Version, false, [before, new, suffix, after].concat()))
    })
}

/// Splits a line that speaks of a version at its first number with a dot.
fn split(line: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let in_number = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let word = memchr::memmem::find(&line.to_ascii_lowercase(), b"version")?;
    let (before, rest) = line.split_at(word + line[word..].iter().position(u8::is_ascii_digit)?);
    let (number, after) = rest.split_at(rest.iter().take_while(|byte| in_number(byte)).count());
    number.contains(&b'.').then_some((before, number, after))
}
