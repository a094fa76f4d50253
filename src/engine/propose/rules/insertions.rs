//! Both sides added something at one place, and removed nothing.

use std::collections::HashSet;

use super::super::hunk::{Candidate, Hunk};
use super::super::review::{Nesting, defined_names};
use super::super::text::{filled_lines, indent, is_blank, lines, weight, worded_lines};
use super::Rule;

/// Lines that say less than this, such as `return true;`, are shared by unrelated code.
const LEAST_WEIGHT: usize = 14;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    let (upstream, pin) = (hunk.text.upstream, hunk.text.pin);
    if !is_blank(hunk.text.base) {
        return None;
    }
    let language = hunk.file.language;
    let [of_upstream, of_pin] = [upstream, pin].map(|text| defined_names(language, text));
    if of_upstream.iter().any(|name| of_pin.contains(name)) {
        return None;
    }
    let define_things = !of_upstream.is_empty() && !of_pin.is_empty();
    if !define_things && share_lines(upstream, pin) {
        return None;
    }
    if let Some(pin) = renumbered(upstream, pin) {
        return Some(Candidate::new(
            Rule::Renumbered,
            false,
            [upstream, &pin].concat(),
        ));
    }
    let [first, second] = in_order(hunk)?;
    Some(Candidate::new(
        Rule::Insertions,
        true,
        [first, second].concat(),
    ))
}

fn share_lines(upstream: &[u8], pin: &[u8]) -> bool {
    let of_upstream: HashSet<_> = worded_lines(upstream).into_iter().collect();
    (worded_lines(pin).iter())
        .any(|line| weight(line) >= LEAST_WEIGHT && of_upstream.contains(line))
}

/// The pin's first, as the nightly has it, unless upstream's continues the scope that the pin's ends.
fn in_order<'a>(hunk: &Hunk<'a>) -> Option<[&'a [u8]; 2]> {
    let (upstream, pin) = (hunk.text.upstream, hunk.text.pin);
    let language = hunk.file.language;
    let leaves = |text: &[u8]| {
        if language.indentation_counts() {
            let depths = || filled_lines(text).map(|line| indent(line).len() as isize);
            (-depths().min().unwrap_or(0), -depths().next().unwrap_or(0))
        } else {
            (Nesting::of(language, text).closed_from_outside(), 0)
        }
    };
    let [of_upstream, of_pin] = [upstream, pin].map(|text| Nesting::of(language, text));
    if !of_upstream.is_level() && !of_pin.is_level() {
        return None;
    }
    Some(if leaves(upstream) < leaves(pin) {
        [upstream, pin]
    } else {
        [pin, upstream]
    })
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
