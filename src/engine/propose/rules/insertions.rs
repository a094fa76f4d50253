//! Both sides added something at one place, and removed nothing.

use crate::engine::propose::align::real_edits;
use crate::engine::propose::hunk::{Candidate, Hunk};
use crate::engine::propose::language::Language;
use crate::engine::propose::review::{Nesting, defined_names};
use crate::engine::propose::rule::Rule;
use crate::engine::propose::text::{
    filled_lines, indent, is_blank, line_set, lines, outermost_lines, weight, words,
};

/// Lines that say less than this, such as `return true;`, are shared by unrelated code.
const LEAST_WEIGHT: usize = 14;

pub fn propose(hunk: &Hunk<'_>) -> Option<Candidate> {
    if !is_blank(hunk.text.base) {
        return None;
    }
    let (language, sides) = (hunk.file.language, [hunk.text.upstream, hunk.text.pin]);
    let [of_upstream, of_pin] = sides.map(|text| defined_names(language, text));
    let define_one_name = !of_upstream.is_disjoint(&of_pin);
    let define_others = !of_upstream.is_empty() && !of_pin.is_empty() && !define_one_name;
    if !define_others && share_new_lines(hunk) {
        return union(hunk);
    }
    let [first, second] = in_order(hunk)?;
    if define_one_name || lacks_separator(hunk, first) {
        return None;
    }
    let sure = !sides.iter().all(|text| has_control_flow(language, text))
        && !ends_with_comment(language, first);
    Some(Candidate::new(
        Rule::Insertions,
        sure,
        [first, second].concat(),
    ))
}

/// Lines that the file had before are its idiom, which unrelated additions share.
fn share_new_lines(hunk: &Hunk<'_>) -> bool {
    let [upstream, pin] = [hunk.text.upstream, hunk.text.pin].map(line_set);
    upstream
        .intersection(&pin)
        .any(|line| weight(line) >= LEAST_WEIGHT && hunk.file.names.is_new_line(line))
}

/// Each line of either side once, if every line is an entry of its own.
fn union(hunk: &Hunk<'_>) -> Option<Candidate> {
    let (language, names) = (hunk.file.language, &hunk.file.names);
    let [upstream, pin] = [hunk.text.upstream, hunk.text.pin].map(lines);
    let depth = indent(filled_lines(hunk.text.upstream).next()?);
    let is_entry = |line: &&[u8]| {
        is_blank(line) || (indent(line) == depth && Nesting::of(language, line).is_level())
    };
    if !upstream.iter().chain(&pin).all(is_entry) {
        return None;
    }
    let (mut text, mut done) = (Vec::new(), 0);
    let [mut only_upstream, mut only_pin] = [Vec::new(), Vec::new()];
    for edit in real_edits(&upstream, &pin) {
        text.extend(upstream[done..edit.old.start].concat());
        text.extend(pin[edit.new.clone()].concat());
        only_upstream.extend(upstream[edit.old.clone()].concat());
        only_pin.extend(pin[edit.new].concat());
        done = edit.old.start;
    }
    text.extend(upstream[done..].concat());
    let (of_upstream, of_pin) = (
        names.introduced(&only_upstream),
        names.introduced(&only_pin),
    );
    let differ = !of_pin.is_empty()
        && of_pin.is_disjoint(&of_upstream)
        && defined_names(language, &only_upstream).is_disjoint(&defined_names(language, &only_pin));
    differ.then(|| Candidate::new(Rule::Insertions, false, text))
}

/// The last item of a list has no separator after it, so nothing can follow it.
fn lacks_separator(hunk: &Hunk<'_>, first: &[u8]) -> bool {
    let language = hunk.file.language;
    let ending = |text: &[u8]| language.code(text).trim_ascii_end().last().copied();
    let before = filled_lines(hunk.before).next_back().and_then(ending);
    language != Language::Text
        && !hunk.is_whole()
        && matches!(before, Some(b',' | b'&' | b'|' | b'\\'))
        && ending(first).is_some_and(|last| Some(last) != before && !b"({[".contains(&last))
}

/// The order of two such texts can matter, unlike that of declarations and entries.
fn has_control_flow(language: Language, text: &[u8]) -> bool {
    const KEYWORDS: [&[u8]; 4] = [b"if", b"for", b"while", b"return"];
    let code = language.code(text);
    let mut first_words = outermost_lines(&code).filter_map(|line| words(line).next());
    first_words.any(|word| KEYWORDS.contains(&word))
}

/// The pin's first, as the nightly has it, unless upstream's continues the scope that the pin's ends,
/// or the pin's ends with a comment on what follows.
fn in_order<'a>(hunk: &Hunk<'a>) -> Option<[&'a [u8]; 2]> {
    let (upstream, pin) = (hunk.text.upstream, hunk.text.pin);
    let language = hunk.file.language;
    let level = [upstream, pin].map(|text| Nesting::of(language, text).is_level());
    // Beside a line that opens a block, there is no telling whether the other text belongs in it.
    if level == [false; 2] || (level != [true; 2] && !hunk.is_whole()) {
        return None;
    }
    let lateness = |text| {
        (
            scopes_left(language, text),
            ends_with_comment(language, text),
        )
    };
    Some(if lateness(upstream) < lateness(pin) {
        [upstream, pin]
    } else {
        [pin, upstream]
    })
}

fn ends_with_comment(language: Language, text: &[u8]) -> bool {
    let last_line = lines(text).last().map_or(0, |line| line.len());
    let start = text.len() - last_line;
    let code = language.without_comments(text);
    !is_blank(&text[start..]) && code.get(start..).is_some_and(is_blank)
}

/// Greater for a text that goes further out of the scope that it starts in.
fn scopes_left(language: Language, text: &[u8]) -> (isize, isize) {
    if language.indentation_counts() {
        let depths = || filled_lines(text).map(|line| indent(line).len() as isize);
        return (-depths().min().unwrap_or(0), -depths().next().unwrap_or(0));
    }
    const LABELS: [&[u8]; 3] = [b"public:", b"protected:", b"private:"];
    let first = outermost_lines(text).next();
    let changes_access = first.is_some_and(|line| LABELS.contains(&line.trim_ascii()));
    (
        Nesting::of(language, text).closed_from_outside(),
        changes_access.into(),
    )
}
