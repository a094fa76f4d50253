//! The names that a side brought into a file or took out of it, and what it renamed them to.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::align::{Edit, diff, line_edits};
use super::language::Language;
use super::text::{is_word_byte, line_set, lines, token_texts, tokens, words};
use super::versions::{Side, Versions};

/// Shorter words come and go as local variables.
const SHORTEST_NAME: usize = 4;

/// These need no definition, so a file can lose its last one and get another.
const KEYWORDS: &str = "auto bool break case catch char class const constexpr continue default \
    define double elif else endif enum except false float from ifdef ifndef import include inline \
    long nullptr pass raise return self size_t sizeof static struct switch template this throw \
    true typedef unsigned void while with False None NULL True async await export function";

type Name = Vec<u8>;

pub struct Names<'a> {
    language: Language,
    versions: Versions<'a>,
    known: OnceCell<HashSet<Name>>,
    known_lines: OnceCell<HashSet<Vec<u8>>>,
    retired: [OnceCell<HashSet<Name>>; 2],
    renames: [OnceCell<HashMap<Name, Name>>; 2],
}

impl<'a> Names<'a> {
    pub fn new(language: Language, versions: Versions<'a>) -> Self {
        Self {
            language,
            versions,
            known: OnceCell::new(),
            known_lines: OnceCell::new(),
            retired: Default::default(),
            renames: Default::default(),
        }
    }

    fn known(&self) -> &HashSet<Name> {
        self.known.get_or_init(|| {
            let names: HashSet<_> = words(self.versions.base)
                .filter(|word| is_name(word))
                .collect();
            names.into_iter().map(Name::from).collect()
        })
    }

    /// Whether the base has `line` nowhere, at any indentation.
    pub fn is_new_line(&self, line: &[u8]) -> bool {
        let read = || {
            line_set(self.versions.base)
                .into_iter()
                .map(Vec::from)
                .collect()
        };
        !self
            .known_lines
            .get_or_init(read)
            .contains(line.trim_ascii())
    }

    /// The names in `text`, outside comments, that the base has nowhere.
    pub fn introduced(&self, text: &[u8]) -> HashSet<Name> {
        let text = self.language.without_comments(text);
        let names = words(&text).filter(|word| is_name(word) && !self.known().contains(*word));
        names.map(Name::from).collect()
    }

    /// The names that the base has and `side` has nowhere.
    fn retired(&self, side: Side) -> &HashSet<Name> {
        self.retired[side as usize].get_or_init(|| {
            let mut names = self.known().clone();
            for word in words(&self.versions[side]).chain(words(KEYWORDS.as_bytes())) {
                names.remove(word);
            }
            names
        })
    }

    /// The first name in the code of `text` that `side` retired.
    pub fn stale(&self, side: Side, text: &[u8]) -> Option<&Name> {
        let (retired, code) = (self.retired(side), self.language.code(text));
        words(&code).find_map(|word| retired.get(word))
    }

    /// `text` with the new name for each name that `side` renamed.
    pub fn renamed(&self, side: Side, text: &[u8]) -> Vec<u8> {
        if self.stale(side, text).is_none() {
            return text.into();
        }
        let renames = self.renames[side as usize].get_or_init(|| self.find_renames(side));
        let parts = tokens(text).into_iter().flat_map(|token| {
            let name = renames.get(token.text).map_or(token.text, Vec::as_slice);
            [token.space, name]
        });
        parts.flatten().copied().collect()
    }

    /// A retired name was renamed if one new name took its place in most lines that had it.
    fn find_renames(&self, side: Side) -> HashMap<Name, Name> {
        let retired = self.retired(side);
        let (old, new) = (lines(self.versions.base), lines(&self.versions[side]));
        let mut successors: HashMap<_, Vec<_>> = HashMap::new();
        for edit in line_edits(&old, &new) {
            if !edit.is_one_for_one() {
                continue;
            }
            let (old, new) = (
                token_texts(old[edit.old.start]),
                token_texts(new[edit.new.start]),
            );
            let swaps = diff(&old, &new);
            // If the line changed in shape too, the new name is not used as the old one was.
            if !swaps.iter().all(Edit::is_one_for_one) {
                continue;
            }
            for swap in swaps {
                if retired.contains(old[swap.old.start]) {
                    successors
                        .entry(old[swap.old.start])
                        .or_default()
                        .push(new[swap.new.start]);
                }
            }
        }
        let mut uses: HashMap<_, usize> = HashMap::new();
        for word in words(self.versions.base) {
            *uses.entry(word).or_default() += 1;
        }
        let renames = successors.into_iter().filter_map(|(old, successors)| {
            let new = *successors.first()?;
            let agreed = successors.iter().all(|&other| other == new);
            let most = 2 * successors.len() > *uses.get(old)?;
            // One swap of a name is as likely a change of meaning.
            let repeated = successors.len() > 1;
            (agreed && most && repeated && is_name(new) && !uses.contains_key(new))
                .then(|| (old.into(), new.into()))
        });
        renames.collect()
    }
}

pub fn is_keyword(word: &[u8]) -> bool {
    words(KEYWORDS.as_bytes()).any(|keyword| keyword == word)
}

fn is_name(word: &[u8]) -> bool {
    let starts_well = |first: &u8| is_word_byte(*first) && !first.is_ascii_digit();
    word.len() >= SHORTEST_NAME && word.first().is_some_and(starts_well)
}
