//! What a text defines, judged line by line so that it works on a fragment and despite macros.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::super::hunk::Versions;
use super::super::language::Language;
use super::super::text::{has_word, indent, is_word_byte, lines, squeeze, token_texts};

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
pub fn defined_names(language: Language, text: &[u8]) -> Vec<Vec<u8>> {
    let code = language.code(text);
    let (mut names, mut outermost) = (Vec::new(), usize::MAX);
    for line in lines(&code).into_iter().filter(|line| has_word(line)) {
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

/// How often each name is defined in each scope. A scope is known by the less indented lines above.
fn definitions(
    language: Language,
    text: &[u8],
    wanted: &[Vec<u8>],
) -> HashMap<(u64, Vec<u8>), usize> {
    let code = language.code(text);
    let mut counts = HashMap::new();
    let mut scopes: Vec<(usize, &[u8])> = Vec::new();
    let finders: Vec<_> = wanted
        .iter()
        .map(|name| {
            let last = super::super::text::words(name).last().unwrap_or(name);
            memchr::memmem::Finder::new(last)
        })
        .collect();
    for (line, source) in lines(&code).into_iter().zip(lines(text)) {
        if !has_word(line) {
            continue;
        }
        let depth = indent(line).len();
        let is_directive = line.trim_ascii_start().starts_with(b"#");
        if !is_directive {
            scopes.truncate(scopes.partition_point(|(outer, _)| *outer < depth));
        }
        if finders.iter().any(|finder| finder.find(line).is_some())
            && let Some(name) = defined(language, line).filter(|name| wanted.contains(name))
        {
            let mut scope = DefaultHasher::new();
            for (_, opening) in scopes.iter().filter(|_| !is_directive) {
                defined(language, opening)
                    .unwrap_or_else(|| squeeze(opening))
                    .hash(&mut scope);
            }
            *counts.entry((scope.finish(), name)).or_default() += 1;
        }
        if !is_directive {
            scopes.push((depth, source));
        }
    }
    counts
}

/// The names that `proposed` lines define, and that `merged` defines in one scope more often than
/// either side does.
pub fn defined_twice(
    language: Language,
    sides: Versions<'_>,
    merged: &[u8],
    proposed: &[u8],
) -> Vec<Vec<u8>> {
    let code = language.code(proposed);
    let mut wanted: Vec<_> = lines(&code)
        .into_iter()
        .filter_map(|line| defined(language, line))
        .collect();
    wanted.sort();
    wanted.dedup();
    if wanted.is_empty() {
        return wanted;
    }
    let mut repeated = definitions(language, merged, &wanted);
    repeated.retain(|_, count| *count > 1);
    for side in [sides.upstream, sides.pin] {
        if !repeated.is_empty() {
            let known = definitions(language, side, &wanted);
            repeated.retain(|key, count| known.get(key).is_none_or(|known| known < count));
        }
    }
    let mut names: Vec<_> = repeated.into_keys().map(|(_, name)| name).collect();
    names.sort();
    names
}
