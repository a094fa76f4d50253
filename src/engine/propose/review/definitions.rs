//! What a text defines, judged line by line so that it works on a fragment and despite macros.

use std::collections::{BTreeMap, HashSet};

use crate::engine::propose::language::Language;
use crate::engine::propose::text::{filled_lines, indent, is_word_byte, token_texts, words};
use crate::engine::propose::versions::Versions;

/// A statement that starts with one of these declares nothing.
const NOT_TYPES: [&[u8]; 14] = [
    b"return",
    b"else",
    b"if",
    b"for",
    b"while",
    b"switch",
    b"do",
    b"delete",
    b"throw",
    b"goto",
    b"new",
    b"using",
    b"template",
    b"default",
];

/// The name that a line of code defines, if it defines one.
fn defined(language: Language, line: &[u8]) -> Option<Vec<u8>> {
    let tokens = token_texts(line);
    let is_name = |token: &[u8]| token.first().is_some_and(|&byte| is_word_byte(byte));
    let is_constant = |token: &[u8]| {
        token.len() > 3
            && token[0].is_ascii_uppercase()
            && !token.iter().any(u8::is_ascii_lowercase)
    };
    match (language, &tokens[..]) {
        (Language::Python, [b"def" | b"class", name, ..]) => Some(name.to_vec()),
        (Language::Python, [name, b"=", ..]) if is_constant(name) => Some(name.to_vec()),
        (Language::Python, [a, b".", name, b":", ..]) if is_constant(name) => {
            Some([a, &b"."[..], name].concat())
        }
        (Language::C, [b"#", b"define", name, ..]) => Some(name.to_vec()),
        (Language::C, [b"case", rest @ ..]) => {
            let label = rest.split(|token| *token == b":").next()?.concat();
            (!label.contains(&b'"')).then(|| [b"case ", &label[..]].concat())
        }
        (
            Language::C,
            [
                b"struct" | b"class" | b"enum" | b"union",
                name,
                b"{" | b":",
                ..,
            ],
        ) => Some(name.to_vec()),
        (Language::C, [name, b","] | [name, b"=", .., b","]) if is_constant(name) => {
            Some(name.to_vec())
        }
        (Language::C, [first, ..]) if is_name(first) && !NOT_TYPES.contains(first) => {
            let in_type = |token: &&&[u8]| {
                is_name(token) || matches!(**token, b"*" | b"&" | b"::" | b"<" | b">")
            };
            let length = tokens.iter().take_while(in_type).count();
            let (head, rest) = tokens.split_at(length);
            let name_length = 1 + 2 * head.rchunks(2).take_while(|pair| pair[0] == b"::").count();
            let (kind, name) = head.split_at(length.checked_sub(name_length)?);
            let declares =
                !kind.is_empty() && is_name(name.last()?) && kind.last() != Some(&&b"<"[..]);
            let follows = matches!(*rest.first()?, b"=" | b";" | b"(" | b"[" | b"{");
            (declares && follows).then(|| name.concat())
        }
        _ => None,
    }
}

/// The names that `text` defines at its outermost level.
pub fn defined_names(language: Language, text: &[u8]) -> HashSet<Vec<u8>> {
    let code = language.code(text);
    let (mut names, mut outermost) = (HashSet::new(), usize::MAX);
    for line in filled_lines(&code) {
        let depth = indent(line).len();
        if depth <= outermost {
            names.extend(defined(language, line));
        }
        if !line.starts_with(b"#") {
            outermost = outermost.min(depth);
        }
    }
    names
}

/// How often each of the `wanted` names is defined again in a scope that has it already. A scope is
/// known by the nearest line above that is indented less.
fn repeats(language: Language, text: &[u8], wanted: &HashSet<Vec<u8>>) -> BTreeMap<Vec<u8>, usize> {
    let code = language.code(text);
    let last_words: HashSet<_> = wanted
        .iter()
        .filter_map(|name| words(name).last())
        .collect();
    let (mut seen, mut repeats) = (HashSet::new(), BTreeMap::new());
    let mut scopes: Vec<(usize, usize)> = Vec::new();
    for (number, line) in filled_lines(&code).enumerate() {
        let is_directive = line.trim_ascii_start().starts_with(b"#");
        let mut scope = None;
        if !is_directive {
            let depth = indent(line).len();
            scopes.truncate(scopes.partition_point(|(outer, _)| *outer < depth));
            scope = scopes.last().copied();
            scopes.push((depth, number));
        }
        if words(line).any(|word| last_words.contains(word))
            && let Some(name) = defined(language, line).filter(|name| wanted.contains(name))
            && !seen.insert((scope, name.clone()))
        {
            *repeats.entry(name).or_default() += 1;
        }
    }
    repeats
}

/// The names that `proposed` lines define, and that `merged` repeats more often than either side.
pub fn defined_twice(
    language: Language,
    sides: Versions<'_>,
    merged: &[u8],
    proposed: &[u8],
) -> Vec<Vec<u8>> {
    let code = language.code(proposed);
    let wanted: HashSet<_> = filled_lines(&code)
        .filter_map(|line| defined(language, line))
        .collect();
    if wanted.is_empty() {
        return Vec::new();
    }
    let mut repeated = repeats(language, merged, &wanted);
    for side in [sides.upstream, sides.pin] {
        if !repeated.is_empty() {
            let known = repeats(language, side, &wanted);
            repeated.retain(|name, count| known.get(name).is_none_or(|known| known < count));
        }
    }
    repeated.into_keys().collect()
}

/// What `merged` defines more often than either side does. git merges that without a word when the
/// sides put it in different places, as when upstream took a pin's work in another form.
pub fn repeated_definitions(path: &str, merged: &[u8], upstream: &[u8], pin: &[u8]) -> Vec<String> {
    let sides = Versions {
        upstream,
        base: b"",
        pin,
    };
    let names = defined_twice(Language::of(path), sides, merged, merged).into_iter();
    let problem = |name: Vec<u8>| {
        format!(
            "it defines {} twice; remove one",
            String::from_utf8_lossy(&name)
        )
    };
    names.map(problem).collect()
}
