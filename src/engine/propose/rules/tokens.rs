//! The sides edited different tokens of the same lines, or both edited one list or condition.

use std::ops::Range;

use crate::engine::propose::align::{Edit, Region, diff, kept, regions};
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::language::Language;
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{Token, filled_lines, has_word, likeness, tokens};
use crate::engine::propose::versions::Versions;

/// In a longer text, tokens line up by chance too often.
const MAX_TOKENS: usize = 600;

/// A side less like the base than this, of 100, is a rewrite.
const LEAST_LIKENESS: usize = 40;

const SEPARATORS: [&[u8]; 6] = [b",", b"&&", b"||", b"|", b"and", b"or"];

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    // Tokens of different statements, or of code and a comment, line up only by chance.
    let shape = |text| statements(hunk.file.language, text);
    let base = shape(hunk.text.base);
    let same_shape = shape(hunk.text.upstream) == base && shape(hunk.text.pin) == base;
    same_shape.then(|| merge(hunk.text))?
}

/// About how many statements `text` holds. A line that ends in the middle of one doesn't count.
fn statements(language: Language, text: &[u8]) -> usize {
    let code = language.code(text);
    let mut lines: Vec<_> = filled_lines(&code).map(<[u8]>::trim_ascii).collect();
    let unfinished = usize::from(lines.pop().is_some());
    let ends = |line: &&&[u8]| match language {
        Language::C | Language::Braces => {
            matches!(line.last(), Some(b';' | b'{' | b'}'))
                || (line.starts_with(b"#") && !line.ends_with(b"\\"))
        }
        _ => !matches!(line.last(), Some(b',' | b'(' | b'[' | b'{' | b'\\')),
    };
    unfinished + lines.iter().filter(ends).count()
}

/// One side's tokens, and how they came from the base's.
struct Edited<'a> {
    tokens: Vec<Token<'a>>,
    texts: Vec<&'a [u8]>,
    edits: Vec<Edit>,
    /// Where each token of the base is in `tokens`, if it is.
    places: Vec<Option<usize>>,
}

impl<'a> Edited<'a> {
    fn new(base: &[Token<'_>], text: &'a [u8]) -> Self {
        let tokens = tokens(text);
        let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
        let base: Vec<_> = base.iter().map(|token| token.text).collect();
        let mut edits = join_close(diff(&base, &texts), &base);
        let mut floor = 0;
        for edit in &mut edits {
            slide_to_separator(edit, floor, &base, &texts);
            floor = edit.old.end + 1;
        }
        let mut places = vec![None; base.len()];
        for (old, new) in kept(&edits, base.len()) {
            places[old] = Some(new);
        }
        Self {
            tokens,
            texts,
            edits,
            places,
        }
    }

    fn write(&self, range: &Range<usize>, out: &mut Vec<u8>) {
        for token in &self.tokens[range.clone()] {
            out.extend([token.space, token.text].concat());
        }
    }
}

/// Punctuation in the middle of replaced tokens matches only by chance.
fn join_close(edits: Vec<Edit>, base: &[&[u8]]) -> Vec<Edit> {
    let mut joined: Vec<Edit> = Vec::new();
    for edit in edits {
        match joined.last_mut() {
            Some(last)
                if !last.old.is_empty()
                    && !edit.old.is_empty()
                    && base[last.old.end..edit.old.start]
                        .iter()
                        .all(|token| !has_word(token) && !SEPARATORS.contains(token)) =>
            {
                (last.old.end, last.new.end) = (edit.old.end, edit.new.end);
            }
            _ => joined.push(edit),
        }
    }
    joined
}

/// Moves an insertion or a removal back, as far as `floor`, until it is made of whole list items.
fn slide_to_separator(edit: &mut Edit, floor: usize, old: &[&[u8]], new: &[&[u8]]) {
    let (texts, range) = match (edit.old.is_empty(), edit.new.is_empty()) {
        (true, _) => (new, edit.new.clone()),
        (_, true) => (old, edit.old.clone()),
        _ => return,
    };
    let can_slide = |by: &usize| *by == 0 || texts[range.start - by] == texts[range.end - by];
    let mut steps = (0..=edit.old.start.saturating_sub(floor)).take_while(can_slide);
    if let Some(by) = steps.find(|by| items(&texts[range.start - by..range.end - by]).is_some()) {
        edit.old = edit.old.start - by..edit.old.end - by;
        edit.new = edit.new.start - by..edit.new.end - by;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Items<'a> {
    /// As in `|| b`.
    After(&'a [u8]),
    /// As in `b ||`.
    Before(&'a [u8]),
}

/// How `texts` join a list, if they are whole items of one.
fn items<'a>(texts: &[&'a [u8]]) -> Option<Items<'a>> {
    let mut depth = 0_usize;
    for text in texts {
        match *text {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth = depth.checked_sub(1)?,
            b";" => return None,
            _ => {}
        }
    }
    let ends = [texts.first()?, texts.last()?];
    match ends.map(|end| SEPARATORS.contains(end)) {
        [true, false] if depth == 0 => Some(Items::After(ends[0])),
        [false, true] if depth == 0 => Some(Items::Before(ends[1])),
        _ => None,
    }
}

pub fn merge(text: Versions<'_>) -> Option<Candidate> {
    let base = tokens(text.base);
    let rewritten = |side| likeness(text.base, side) < LEAST_LIKENESS;
    if base.len() > MAX_TOKENS || rewritten(text.upstream) || rewritten(text.pin) {
        return None;
    }
    let sides = [text.upstream, text.pin].map(|side| Edited::new(&base, side));
    let regions = regions([&sides[0].edits, &sides[1].edits]);
    let mut merged = Candidate::new(Rule::Tokens, false, "");
    let mut done = 0;
    for (index, region) in regions.iter().enumerate() {
        write_kept(&base, &sides, done..region.base.start, &mut merged.text);
        done = region.base.end;
        let [upstream, pin] = [0, 1].map(|side| &sides[side].texts[region.sides[side].clone()]);
        let written: &[usize] = match region.edited {
            [true, false] => &[0],
            [false, true] => &[1],
            _ if upstream == pin => &[0],
            _ if region.base.is_empty() => {
                merged.rule = Rule::List;
                both_insert(upstream, pin)?
            }
            _ => return None,
        };
        let next = regions.get(index + 1);
        if let Some(next) = next.filter(|next| next.base.start == region.base.end) {
            may_touch(region, next, &sides).then_some(())?;
            merged.rule = Rule::List;
        }
        for &side in written {
            sides[side].write(&region.sides[side], &mut merged.text);
        }
    }
    write_kept(&base, &sides, done..base.len(), &mut merged.text);
    Some(merged)
}

/// Which sides to write, where both inserted tokens at one place.
fn both_insert(upstream: &[&[u8]], pin: &[&[u8]]) -> Option<&'static [usize]> {
    let holds = |whole: &[&[u8]], part: &[&[u8]]| whole.windows(part.len()).any(|run| run == part);
    let (of_upstream, of_pin) = (items(upstream)?, items(pin)?);
    let (Items::After(separator) | Items::Before(separator)) = of_upstream;
    let split =
        |texts| <[_]>::split(texts, move |text| *text == separator).filter(|item| !item.is_empty());
    if of_upstream != of_pin {
        None
    } else if holds(upstream, pin) {
        Some(&[0])
    } else if holds(pin, upstream) {
        Some(&[1])
    } else {
        let shared = split(upstream).any(|item| split(pin).any(|other| other == item));
        (!shared).then_some(&[0, 1])
    }
}

/// Edits with no token between them are independent only if one adds or removes items beside the other.
fn may_touch(first: &Region, second: &Region, sides: &[Edited<'_>; 2]) -> bool {
    let whole = |region: &Region| {
        // Where one side has nothing, the other has the items that were added or removed.
        match [0, 1].map(|side| &sides[side].texts[region.sides[side].clone()]) {
            [[], texts] | [texts, []] => items(texts),
            _ => None,
        }
    };
    matches!(whole(first), Some(Items::Before(_))) || matches!(whole(second), Some(Items::After(_)))
}

/// Writes tokens that both sides kept, each with the white space of the side that changed it.
fn write_kept(base: &[Token<'_>], sides: &[Edited<'_>], range: Range<usize>, out: &mut Vec<u8>) {
    for index in range {
        let token = base[index];
        let mut spaces = sides
            .iter()
            .filter_map(|side| Some(side.tokens[side.places[index]?].space));
        let space = spaces.find(|&space| space != token.space);
        out.extend([space.unwrap_or(token.space), token.text].concat());
    }
}

/// `changed`, with the white space that `respaced` gave to the tokens that it kept of `base`.
pub fn respace(base: &[u8], respaced: &[u8], changed: &[u8]) -> Vec<u8> {
    let (base, respaced) = (tokens(base), tokens(respaced));
    let mut changed = Edited::new(&base, changed);
    if base.len() == respaced.len() && base.len() <= MAX_TOKENS {
        for ((old, new), place) in base.iter().zip(respaced).zip(&changed.places) {
            let Some(token) = place.map(|place| &mut changed.tokens[place]) else {
                continue;
            };
            // Blank lines are left as the side with the change has them.
            let breaks = |space: &[u8]| memchr::memchr_iter(b'\n', space).count();
            if token.space == old.space && breaks(old.space) == breaks(new.space) {
                token.space = new.space;
            }
        }
    }
    let mut text = Vec::new();
    changed.write(&(0..changed.tokens.len()), &mut text);
    text
}
