//! A proposal is sure only where its rule proves it, or a parser has checked it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Rule;
use super::hunk::{Context, Decision};
use super::language::Language;
use super::names::is_keyword;
use super::text::{filled_lines, line_set, outermost_lines, squeeze, words};
use super::versions::Versions;

/// `is_parsed` says whether a parser passed the file with all proposals in place.
pub fn withdraw_unproved(file: &Context<'_>, decisions: &mut [Decision<'_>], is_parsed: bool) {
    for decision in decisions {
        let (text, before) = (decision.text, &file.own.merged[..decision.range.start]);
        let Ok(candidate) = &mut decision.outcome else {
            continue;
        };
        let is_one_side = [text.upstream, text.pin].contains(&&candidate.text[..]);
        candidate.sure &= match candidate.rule {
            Rule::Spacing => is_parsed && only_layout_changed(file.language, text),
            Rule::Insertions => is_parsed && are_independent(file, text, before),
            Rule::History if drops_upstreams_work(text, &candidate.text) => false,
            _ => is_parsed || is_one_side,
        };
    }
}

/// White space is no layout inside quotation marks, nor where it parts a command's or a macro's words.
fn only_layout_changed(language: Language, text: Versions<'_>) -> bool {
    static LITERAL: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`"#).ok());
    let literals = |text| {
        let found = LITERAL.iter().flat_map(|literal| literal.find_iter(text));
        Vec::from_iter(found.map(|found| found.as_bytes()))
    };
    let parted = |text: &[u8]| {
        let counts = |line: &&[u8]| match language {
            Language::C => line.trim_ascii().starts_with(b"#define"),
            Language::Python | Language::Braces => false,
            Language::Script | Language::Yaml | Language::Text => true,
        };
        let lines = filled_lines(text).filter(counts);
        let parts = lines.flat_map(|line| line.split(u8::is_ascii_whitespace));
        Vec::from_iter(parts.filter(|part| !part.is_empty()).map(Vec::from))
    };
    [text.upstream, text.pin]
        .into_iter()
        .any(|side| literals(side) == literals(text.base) && parted(side) == parted(text.base))
}

/// That the pin once had a line which upstream adds, and gave it up, does not show that upstream
/// can do without it.
fn drops_upstreams_work(text: Versions<'_>, proposed: &[u8]) -> bool {
    let (kept, old) = (line_set(proposed), line_set(text.base));
    let mut lines = filled_lines(text.upstream).map(<[u8]>::trim_ascii);
    lines.any(|line| !kept.contains(line) && !old.contains(line))
}

/// Whether each of two additions means beside the other what it meant alone. A parser passes two
/// values for one setting, and a decorator above the wrong function.
fn are_independent(file: &Context<'_>, text: Versions<'_>, before: &[u8]) -> bool {
    let language = file.language;
    let sides = [text.upstream, text.pin].map(|side| language.without_comments(side));
    let [upstream, pin] = [&sides[0], &sides[1]].map(|side| subjects(file, side));
    let line_before = filled_lines(before).next_back().unwrap_or_default();
    let takes_in = |one: &[u8], other: &[u8]| {
        filled_lines(one).any(opens_a_section)
            && !filled_lines(other).next().is_some_and(opens_a_section)
    };
    upstream.is_disjoint(&pin)
        && ![line_before, text.upstream, text.pin]
            .into_iter()
            .any(|text| governs_what_follows(language, text))
        && !takes_in(&sides[0], &sides[1])
        && !takes_in(&sides[1], &sides[0])
}

/// What the outermost lines of `code` give a value to, and the names that they bring into the file.
fn subjects(file: &Context<'_>, code: &[u8]) -> HashSet<Vec<u8>> {
    static SETTING: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^(?:(<[^/>][^>]*)>|([^-<=:(][^=:(]*)[=:](?:[^=:]|$)|(exportdefault))").ok()
    });
    static COMMAND: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^(\w+\s*\(\s*\w+|[^(]+\))").ok());
    let mut found = HashSet::new();
    for line in outermost_lines(code) {
        let (squeezed, is_script) = (squeeze(line), file.language == Language::Script);
        let command = COMMAND.iter().filter(|_| is_script);
        let settings = SETTING.iter().filter_map(|form| form.captures(&squeezed));
        let commands = command.filter_map(|form| form.captures(line.trim_ascii()));
        let first_group = |groups: regex::bytes::Captures<'_>| {
            Some(squeeze(groups.iter().skip(1).flatten().next()?.as_bytes()))
        };
        found.extend(commands.chain(settings).filter_map(first_group));
        // Parameters are each function's own.
        let code = file.language.code(line);
        let head = code.split(|&byte| byte == b'(').next().unwrap_or_default();
        let names = file.names.introduced(head);
        found.extend(names.into_iter().filter(|name| !is_keyword(name)));
    }
    found
}

/// Whether `text` ends with a decorator, or with a condition or a loop that has no body yet.
fn governs_what_follows(language: Language, text: &[u8]) -> bool {
    const HEADS: [&[u8]; 4] = [b"if", b"else", b"for", b"while"];
    let code = language.code(text);
    let last = filled_lines(&code)
        .next_back()
        .unwrap_or_default()
        .trim_ascii();
    let is_head = words(last).next().is_some_and(|word| HEADS.contains(&word))
        && !last.starts_with(b"#")
        && (last.ends_with(b")") || last.ends_with(b"else"));
    last.starts_with(b"@") || is_head && matches!(language, Language::C | Language::Braces)
}

/// A table of TOML, or a document of YAML.
fn opens_a_section(line: &[u8]) -> bool {
    line.starts_with(b"[") || line.starts_with(b"---")
}
