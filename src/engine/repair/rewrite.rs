//! Makes an example's edit in another statement.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::examples::Example;
use crate::engine::propose::{Edit, Language, diff, tokens};

/// How closely an example fits. One whose surroundings are the statement's outweighs all others.
const FITS: usize = 1;
const FITS_CLOSELY: usize = 2;

/// A statement's tokens, each with its bytes. The last is empty.
struct Tokens<'a> {
    text: &'a str,
    words: Vec<&'a str>,
    starts: Vec<usize>,
}

impl<'a> Tokens<'a> {
    fn of(text: &'a str) -> Self {
        let (mut words, mut starts, mut at) = (Vec::new(), Vec::new(), 0);
        for token in tokens(text.as_bytes()) {
            at += token.space.len();
            starts.push(at);
            words.push(text.get(at..at + token.text.len()).unwrap_or_default());
            at += token.text.len();
        }
        Self {
            text,
            words,
            starts,
        }
    }

    /// An empty range lies directly after the token before it.
    fn bytes(&self, range: Range<usize>) -> Range<usize> {
        let end = range
            .end
            .checked_sub(1)
            .map_or(0, |last| self.starts[last] + self.words[last].len());
        self.starts[range.start].min(end)..end
    }

    fn piece(&self, range: Range<usize>) -> &'a str {
        &self.text[self.bytes(range)]
    }

    /// `edits` are in order.
    fn with(&self, edits: &[(Range<usize>, &str)]) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for (range, new) in edits {
            let bytes = match new.chars().next() {
                // An opening bracket clings to what follows it.
                Some('{' | '(') if range.is_empty() => {
                    self.starts[range.start]..self.starts[range.start]
                }
                _ => self.bytes(range.clone()),
            };
            text += self.text.get(done..bytes.start).unwrap_or_default();
            text += new;
            done = bytes.end;
        }
        text + &self.text[done..]
    }

    /// The arguments of the first call of `function`.
    fn arguments(&self, function: &str) -> Option<Vec<Range<usize>>> {
        let open = self
            .words
            .windows(2)
            .position(|pair| pair == [function, "("])?
            + 1;
        let (mut arguments, mut start, mut depth, mut is_quoted) = (Vec::new(), open + 1, 0, false);
        for (place, word) in self.words.iter().enumerate().skip(open + 1) {
            match *word {
                "\"" if self.words[place - 1] != "\\" => is_quoted = !is_quoted,
                _ if is_quoted => {}
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth > 0 => depth -= 1,
                "," | ")" if depth == 0 => {
                    arguments.extend((start < place).then_some(start..place));
                    start = place + 1;
                    if *word == ")" {
                        return Some(arguments);
                    }
                }
                _ => {}
            }
        }
        None
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

/// Each way in which `example` applies to `statement`, which has the error `message`, with its fit.
pub fn like(example: &Example, statement: &str, message: &str) -> Vec<(String, usize)> {
    let [old, new, target] = [&example.old, &example.new, statement].map(Tokens::of);
    let named: Vec<_> = message
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| is_name(word) && target.words.contains(word))
        .collect();
    let calls = named
        .iter()
        .filter_map(|function| with_arguments(&old, &new, &target, function));
    let edits = diff(&old.words, &new.words);
    let names = (0..edits.len())
        .filter_map(|first| with_name(&old, &new, &edits[first..], &target, &named));
    calls.chain(names).collect()
}

/// The example added arguments to a call, or changed some that the statement has word for word.
fn with_arguments(
    old: &Tokens,
    new: &Tokens,
    target: &Tokens,
    function: &str,
) -> Option<(String, usize)> {
    let ranges = target.arguments(function)?;
    let texts = |of: &Tokens| -> Option<Vec<String>> {
        Some(
            of.arguments(function)?
                .into_iter()
                .map(|range| of.piece(range).into())
                .collect(),
        )
    };
    let (before, after, own) = (texts(old)?, texts(new)?, texts(target)?);
    let edits = diff(&before, &after);
    let keeps_own_code = |edit: &Edit| before[edit.old.clone()] == own[edit.old.clone()];
    // In a declaration, each argument has a type before its name.
    let is_declared = |argument: &String| {
        Tokens::of(argument)
            .words
            .windows(2)
            .any(|pair| pair.iter().all(|word| is_name(word)))
    };
    let declares = old.words.ends_with(&["{", ""]) && !old.words.contains(&"if")
        || after.iter().any(is_declared);
    if before.len() != own.len()
        || before.len() == after.len()
        || own.is_empty()
        || declares
        || !edits.iter().all(keeps_own_code)
    {
        return None;
    }
    let mut changes = Vec::new();
    for Edit { old: from, new: to } in &edits {
        let added = after[to.clone()].join(", ");
        let end = ranges.last()?.end;
        changes.push(match (ranges.get(from.start), ranges.get(from.end)) {
            (Some(first), _) if !from.is_empty() && !to.is_empty() => {
                (first.start..ranges[from.end - 1].end, added)
            }
            _ if from.is_empty() && from.start > 0 => {
                let end = ranges[from.start - 1].end;
                (end..end, format!(", {added}"))
            }
            (Some(first), _) if from.is_empty() => (first.start..first.start, format!("{added}, ")),
            (Some(_), _) if from.start > 0 => {
                (ranges[from.start - 1].end..ranges[from.end - 1].end, added)
            }
            (Some(first), next) => (first.start..next.map_or(end, |next| next.start), added),
            (None, _) => return None,
        });
    }
    // Beside an equal argument, there is no telling where the new one went.
    let is_plain = |edit: &Edit| {
        edit.new.start == 0 || after.get(edit.new.start) != after.get(edit.new.start - 1)
    };
    let is_default = |edit: &Edit| {
        after[edit.new.clone()].iter().all(|added| {
            own.contains(added)
                || !added.contains(is_variable_start)
                || ["nullptr", "NULL", "true", "false"].contains(&added.as_str())
        })
    };
    let fit = FITS
        + usize::from(edits.iter().all(is_plain))
        + 2 * usize::from(edits.iter().all(is_default));
    let changes: Vec<_> = changes
        .iter()
        .map(|(range, text)| (range.clone(), text.as_str()))
        .collect();
    Some((target.with(&changes), fit))
}

fn is_variable_start(letter: char) -> bool {
    letter.is_ascii_alphabetic()
}

/// The first of `edits` renames something that the error names, or puts a member after a name.
/// Brackets that the next two put around a value go with it.
fn with_name(
    old: &Tokens,
    new: &Tokens,
    edits: &[Edit],
    target: &Tokens,
    named: &[&str],
) -> Option<(String, usize)> {
    let (first, rest) = edits.split_first()?;
    let added = &new.words[first.new.clone()];
    let (before, after) = (
        first.old.start.checked_sub(1).map(|place| old.words[place]),
        &old.words[first.old.end..],
    );
    let is_path = |words: &[&str]| {
        words
            .iter()
            .all(|word| is_name(word) || [".", "->", "::"].contains(word))
    };
    let code = Language::C.code(target.text.as_bytes());
    let is_code = |place: usize| code.get(target.starts[place]) != Some(&b' ');
    let places = |words: &[&str]| {
        let windows = target.words.windows(words.len()).enumerate();
        Vec::from_iter(
            windows
                .filter(|(place, found)| *found == words && is_code(*place))
                .map(|(place, _)| place),
        )
    };
    let text = new.piece(first.new.clone());
    let mut changes: Vec<_> = match (&old.words[first.old.clone()], added) {
        ([name], [_, ..]) if named.contains(name) && is_path(added) => places(&[name])
            .into_iter()
            .map(|place| (place..place + 1, text))
            .collect(),
        // `a.b()` became `a.c.b()`.
        ([], [member, "."]) if is_name(member) && before == Some(".") => {
            let context = old
                .words
                .get(first.old.start.checked_sub(2)?..=first.old.start)?;
            let at = |place: usize| (place + 2..place + 2, text);
            places(context).into_iter().map(at).collect()
        }
        ([], [".", member]) if is_name(member) => {
            let context = [before.filter(|name| is_name(name))?, after.first()?];
            let is_member =
                |place: &usize| *place > 0 && [".", "->"].contains(&target.words[place - 1]);
            places(&context)
                .into_iter()
                .filter(is_member)
                .map(|place| (place + 1..place + 1, text))
                .collect()
        }
        _ => return None,
    };
    let end = changes.last()?.0.end;
    let is_close = target.words.get(end) == after.first();
    if let [open, close, ..] = rest
        && open.old.is_empty()
        && close.old.is_empty()
        && open.old.start == first.old.end + 1
        && matches!(
            [new.piece(open.new.clone()), new.piece(close.new.clone())],
            ["{", "}"] | ["(", ")"]
        )
    {
        let last = target
            .words
            .iter()
            .rposition(|word| *word == old.words[close.old.start]);
        let last = last.filter(|last| is_close && *last > end + 1)?;
        changes.push((end + 1..end + 1, new.piece(open.new.clone())));
        changes.push((last..last, new.piece(close.new.clone())));
    }
    Some((
        target.with(&changes),
        if is_close { FITS_CLOSELY } else { FITS },
    ))
}

/// An assertion on a `_COUNT`, with the number that the compiler found in place of the old one. A C
/// compiler names none, so the next number is tried, and the next round tells whether it holds.
pub fn recounted(statement: &str, message: &str) -> Option<String> {
    static COMPARISON: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?:reduces|evaluates) to \D*(\d+) == ").ok());
    let target = Tokens::of(statement);
    let is_it = |words: &&[&str]| words[0].ends_with("_COUNT") && words[1] == "==";
    let asserted = target
        .words
        .windows(3)
        .find(is_it)
        .filter(|_| message.contains("static assert"))?[2];
    let next = asserted.parse::<u32>().ok()?.checked_add(1)?.to_string();
    let counted = COMPARISON
        .as_ref()?
        .captures(message)
        .map_or(next, |found| found[1].into());
    let numbers = target
        .words
        .iter()
        .enumerate()
        .filter(|(_, word)| **word == asserted);
    let changes: Vec<_> = numbers
        .map(|(place, _)| (place..place + 1, counted.as_str()))
        .collect();
    Some(target.with(&changes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_leaves_strings_and_comments_as_they_are() {
        let [old, new, target] = [
            "use(p.size);",
            "use(p.length);",
            "log(\"size %d\", q.size); // its size",
        ]
        .map(Tokens::of);
        let edits = diff(&old.words, &new.words);
        let (repaired, _) = with_name(&old, &new, &edits, &target, &["size"]).unwrap();
        assert_eq!(repaired, "log(\"size %d\", q.length); // its size");
    }
}
