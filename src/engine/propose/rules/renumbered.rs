//! Both sides added constants with the same numbers. Upstream's keep theirs.

use std::collections::HashSet;

use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{filled_lines, is_blank, lines, words};

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let (upstream, pin) = (hunk.text.upstream, hunk.text.pin);
    let names = |text| {
        filled_lines(text)
            .filter_map(|line| words(line).next())
            .collect::<HashSet<_>>()
    };
    if !is_blank(hunk.text.base) || !names(upstream).is_disjoint(&names(pin)) {
        return None;
    }
    let text = [upstream, &renumbered(upstream, pin)?].concat();
    Some(Candidate::new(Rule::Renumbered, false, text))
}

/// The pin's `NAME = 7,` lines with the numbers after upstream's, if both took the same ones.
fn renumbered(upstream: &[u8], pin: &[u8]) -> Option<Vec<u8>> {
    let numbers = |text| -> Option<Vec<u64>> {
        let numbers: Vec<_> = filled_lines(text)
            .map(|line| Some(numbered(line)?.1))
            .collect::<Option<_>>()?;
        let counts_up = numbers
            .windows(2)
            .all(|pair| pair[0].checked_add(1) == Some(pair[1]));
        counts_up.then_some(numbers)
    };
    let (taken, wanted) = (numbers(upstream)?, numbers(pin)?);
    if taken.first() != wanted.first() || *taken.first()? < 2 {
        return None;
    }
    let mut text = Vec::new();
    for line in lines(pin) {
        match numbered(line) {
            Some((before, number, after)) => {
                let number = number.checked_add(taken.len() as u64)?.to_string();
                text.extend([before, number.as_bytes(), after].concat());
            }
            None => text.extend(line),
        }
    }
    Some(text)
}

/// Splits a line such as `TYPE_A = 7, // note` at its number.
fn numbered(line: &[u8]) -> Option<(&[u8], u64, &[u8])> {
    let equals = memchr::memchr(b'=', line)?;
    let name = line[..equals].trim_ascii();
    let in_constant = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    if !name.first()?.is_ascii_uppercase() || !name.iter().all(in_constant) {
        return None;
    }
    let (before, rest) = line.split_at(line.len() - line[equals + 1..].trim_ascii_start().len());
    let (digits, after) =
        rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let ends_there = matches!(after.trim_ascii().first(), None | Some(b',' | b'#'));
    let number = str::from_utf8(digits).ok()?.parse().ok()?;
    ends_there.then_some((before, number, after))
}
