//! Lines and tokens of a file in any language. All of it works on bytes, so that encodings and
//! line endings pass through unchanged.

use std::collections::HashSet;

pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_word_byte(byte))
        .filter(|word| !word.is_empty())
}

pub fn has_word(text: &[u8]) -> bool {
    text.iter().copied().any(is_word_byte)
}

pub fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii().is_empty()
}

/// `text` without any white space.
pub fn squeeze(text: &[u8]) -> Vec<u8> {
    let mut squeezed = text.to_vec();
    squeezed.retain(|byte| !byte.is_ascii_whitespace());
    squeezed
}

/// How much `text` says: the number of bytes in its words.
pub fn weight(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| is_word_byte(byte)).count()
}

/// The lines that are not blank.
pub fn filled_lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
        .filter(|line| !is_blank(line))
}

/// The lines of `code` that are indented least, without directives.
pub fn outermost_lines(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = || filled_lines(code).filter(|line| has_word(line) && !line.starts_with(b"#"));
    let least = lines().map(|line| indent(line).len()).min();
    lines().filter(move |line| Some(indent(line).len()) == least)
}

/// The lines that hold a word, squeezed.
pub fn worded_lines(text: &[u8]) -> Vec<Vec<u8>> {
    let worded = filled_lines(text).filter(|line| has_word(line));
    worded.map(squeeze).collect()
}

/// The lines that hold a word, without the white space around them.
pub fn line_set(text: &[u8]) -> HashSet<&[u8]> {
    let worded = filled_lines(text).filter(|line| has_word(line));
    worded.map(<[u8]>::trim_ascii).collect()
}

pub fn indent(line: &[u8]) -> &[u8] {
    let width = line.iter().take_while(|byte| b" \t".contains(byte)).count();
    &line[..width]
}

/// Moves `text` sideways as far as a line indented by `from` must go to be indented by `to`.
pub fn reindent(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let shared = common_prefix(from, to);
    let (from, to) = match (&from[shared..], &to[shared..]) {
        one_way @ (([], _) | (_, [])) => one_way,
        _ => (from, to),
    };
    let mut moved = Vec::with_capacity(text.len());
    for line in lines(text) {
        match line.strip_prefix(from) {
            // Directives stay in the first column.
            Some(rest) if !is_blank(line) && !line.starts_with(b"#") => {
                moved.extend_from_slice(to);
                moved.extend_from_slice(rest);
            }
            _ => moved.extend_from_slice(line),
        }
    }
    moved
}

fn common_prefix<T: PartialEq>(one: &[T], other: &[T]) -> usize {
    one.iter().zip(other).take_while(|(a, b)| a == b).count()
}

/// Whether `whole` holds every item of `part`, in order.
pub fn is_subsequence<T: PartialEq>(part: &[T], whole: &[T]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|item| rest.any(|other| other == item))
}

/// A word or an operator, with the white space before it.
#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub space: &'a [u8],
    pub text: &'a [u8],
}

/// The last token is empty, and carries the white space at the end.
pub fn tokens(mut text: &[u8]) -> Vec<Token<'_>> {
    const PAIRS: [&[u8; 2]; 14] = [
        b"&&", b"||", b"==", b"!=", b"<=", b">=", b"->", b"::", b"++", b"--", b"//", b"/*", b"*/",
        b"<<",
    ];
    let mut tokens = Vec::new();
    loop {
        let (space, rest) = text.split_at(text.len() - text.trim_ascii_start().len());
        let length = match rest {
            [] => 0,
            [first, ..] if is_word_byte(*first) => {
                let is_number = first.is_ascii_digit();
                let belongs = |byte: &&u8| is_word_byte(**byte) || (is_number && **byte == b'.');
                rest.iter().take_while(belongs).count()
            }
            [a, b, ..] if PAIRS.contains(&&[*a, *b]) => 2,
            _ => 1,
        };
        let token;
        (token, text) = rest.split_at(length);
        tokens.push(Token { space, text: token });
        if length == 0 {
            return tokens;
        }
    }
}

/// The tokens of `text` without their white space.
pub fn token_texts(text: &[u8]) -> Vec<&[u8]> {
    let texts = tokens(text).into_iter().map(|token| token.text);
    texts.filter(|text| !text.is_empty()).collect()
}

/// The tokens of a text in no order, for comparing it with others.
pub struct Bag<'a> {
    sorted: Vec<&'a [u8]>,
    size: usize,
}

impl<'a> Bag<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let mut sorted = token_texts(text);
        sorted.sort_unstable();
        let size = sorted.iter().map(|token| Self::worth(token)).sum();
        Self { sorted, size }
    }

    fn worth(token: &[u8]) -> usize {
        if has_word(token) { 3 } else { 1 }
    }

    /// From 0 for no token in common to 100 for the same tokens.
    pub fn likeness(&self, other: &Self) -> usize {
        let (mut here, mut there, mut shared) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.sorted.get(here), other.sorted.get(there)) {
            let order = a.cmp(b);
            shared += if order.is_eq() { Self::worth(a) } else { 0 };
            here += usize::from(order.is_le());
            there += usize::from(order.is_ge());
        }
        200 * shared / (self.size + other.size).max(1)
    }
}

pub fn likeness(one: &[u8], other: &[u8]) -> usize {
    Bag::of(one).likeness(&Bag::of(other))
}
