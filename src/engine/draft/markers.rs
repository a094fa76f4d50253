//! Finding the conflict markers that are left in a file.

use std::collections::HashMap;

use crate::engine::merge::markers::{Piece, split};

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

/// The sign that `line` repeats, if it has the form of a conflict marker. Attributes and nested
/// merges make markers longer than seven.
fn marker(line: &[u8]) -> Option<u8> {
    let sign = *line.first().filter(|sign| b"<|=>".contains(sign))?;
    let length = line.iter().take_while(|&&byte| byte == sign).count();
    let rest = line.get(length..)?;
    let is_bare = rest.trim_ascii().is_empty();
    (length >= 7 && (is_bare || (sign != b'=' && rest.starts_with(b" ")))).then_some(sign)
}

/// `text` with the proposer's labels on git's markers.
pub fn relabelled(text: &[u8]) -> Vec<u8> {
    let relabel = |line: &[u8]| {
        let labelled: &[u8] = match marker(line) {
            Some(b'<') => b"<<<<<<< upstream",
            Some(b'|') => b"||||||| base",
            Some(b'>') => b">>>>>>> pin",
            _ => return line.to_vec(),
        };
        [labelled, if line.ends_with(b"\r") { b"\r" } else { b"" }].concat()
    };
    lines(text).map(relabel).collect::<Vec<_>>().join(&b'\n')
}

/// `marked` with upstream's side in place of each conflict, and those conflicts.
pub fn parted(marked: &[u8]) -> (Vec<u8>, String) {
    let (mut upstreams, mut conflicts) = (Vec::new(), String::new());
    for piece in split(marked).unwrap_or_else(|| vec![Piece::Settled(marked)]) {
        match piece {
            Piece::Settled(text) => upstreams.extend(text),
            Piece::Hunk(hunk) => {
                upstreams.extend(hunk.ours);
                let [ours, base, theirs] =
                    [hunk.ours, hunk.base, hunk.theirs].map(String::from_utf8_lossy);
                conflicts += &format!(
                    "<<<<<<< upstream\n{ours}||||||| base\n{base}=======\n{theirs}>>>>>>> pin\n"
                );
            }
        }
    }
    (upstreams, conflicts)
}

/// The line of each opening marker or, if there is none, of each other marker. Lines that only
/// look like markers, such as a heading's underline, pass as often as the two sides have them.
pub fn stray_markers(text: &[u8], pin: &[u8], upstream: &[u8]) -> Vec<u32> {
    let count = |text, line: &[u8]| {
        let is_same = |other: &&[u8]| other.trim_ascii_end() == line.trim_ascii_end();
        lines(text).filter(is_same).count()
    };
    let mut verdicts = HashMap::new();
    let stray: Vec<_> = (1..)
        .zip(lines(text))
        .filter_map(|(number, line)| Some((number, marker(line)?, line)))
        .filter(|(_, _, line)| {
            *verdicts
                .entry(*line)
                .or_insert_with(|| count(text, line) > count(pin, line) + count(upstream, line))
        })
        .collect();
    let has_opening = stray.iter().any(|(_, sign, _)| *sign == b'<');
    stray
        .into_iter()
        .filter(|(_, sign, _)| *sign == b'<' || !has_opening)
        .map(|(number, ..)| number)
        .collect()
}
