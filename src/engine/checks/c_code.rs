//! A C-family file as the compiler would see it, with every offset unchanged.
//!
//! The grammar knows no macros, and recovers from one by guessing at the code around it. So the
//! rules parse only the piece that they judge, and find that piece in this view, where comments,
//! literals, directives and `#if 0` regions are blank.

use std::ops::Range;

use memchr::memmem;

pub struct CCode {
    /// The source with only code left. Each literal reads `""`.
    pub text: Vec<u8>,
    /// Each `#define`d name, and its offset.
    pub macros: Vec<(String, usize)>,
    /// Where each directive starts, and the region that follows it.
    directives: Vec<(usize, Region)>,
    newlines: Vec<usize>,
}

/// Two places with the same region are compiled together or not at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Region(usize);

/// An `#if` whose `#endif` is yet to come.
struct Conditional {
    around: Region,
    depth_at_start: isize,
    /// One of its branches left a brace open, so braces no longer pair up across it.
    unbalanced: bool,
    /// Where its current branch began, if that is an `#if 0`.
    disabled_from: Option<usize>,
}

impl CCode {
    pub fn new(source: &[u8]) -> Self {
        let mut code = Self {
            text: without_comments_and_literals(source),
            macros: Vec::new(),
            directives: Vec::new(),
            newlines: memchr::memchr_iter(b'\n', source).collect(),
        };
        code.remove_directives();
        code
    }

    pub fn line(&self, offset: usize) -> u32 {
        let before = self.newlines.partition_point(|&newline| newline < offset);
        u32::try_from(before + 1).unwrap_or(u32::MAX)
    }

    pub fn region(&self, offset: usize) -> Region {
        let before = self.directives_before(offset).checked_sub(1);
        let last = before.and_then(|index| self.directives.get(index));
        last.map_or_else(Region::default, |&(_, region)| region)
    }

    pub fn has_directive(&self, range: &Range<usize>) -> bool {
        self.directives_before(range.start) != self.directives_before(range.end)
    }

    fn directives_before(&self, offset: usize) -> usize {
        self.directives.partition_point(|&(at, _)| at < offset)
    }

    pub fn slice(&self, range: Range<usize>) -> &[u8] {
        self.text.get(range).unwrap_or_default()
    }

    pub fn after(&self, offset: usize) -> &[u8] {
        self.text.get(offset..).unwrap_or_default()
    }

    /// Each whole word that ends in `ending`.
    pub fn words_ending<'a>(&'a self, ending: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        memmem::find_iter(&self.text, ending).filter_map(move |at| {
            let end = at + ending.len();
            let whole = !self.text.get(end).copied().is_some_and(is_word_byte);
            whole.then(|| at - last_word(self.slice(0..at)).len()..end)
        })
    }

    fn remove_directives(&mut self) {
        let mut open: Vec<Conditional> = Vec::new();
        let (mut region, mut depth, mut at) = (Region::default(), 0, 0);
        while let Some(found) = memchr::memchr3(b'#', b'{', b'}', self.after(at)) {
            let start = at + found;
            at = start + 1;
            match self.text.get(start) {
                Some(b'{') => depth += 1,
                Some(b'}') => depth -= 1,
                _ => {
                    at = end_of_line(&self.text, start);
                    let line = self.slice(start + 1..at).trim_ascii();
                    let (name, rest) = line.split_at(first_word(line).len());
                    let rest = rest.trim_ascii();
                    let disabled_from = (rest == b"0").then_some(at);
                    let mut ended = None;
                    match name {
                        b"define" => {
                            let name = String::from_utf8_lossy(first_word(rest)).into_owned();
                            self.macros.push((name, start));
                        }
                        b"if" | b"ifdef" | b"ifndef" => {
                            open.push(Conditional {
                                around: region,
                                depth_at_start: depth,
                                unbalanced: false,
                                disabled_from,
                            });
                            region = Region(at);
                        }
                        b"else" | b"elif" | b"elifdef" | b"elifndef" | b"endif" => {
                            region = Region(at);
                            if let Some(mut conditional) = open.pop() {
                                ended = conditional.disabled_from;
                                if ended.is_some() {
                                    depth = conditional.depth_at_start;
                                }
                                conditional.unbalanced |= depth != conditional.depth_at_start;
                                conditional.disabled_from = disabled_from;
                                if name != b"endif" {
                                    open.push(conditional);
                                } else if !conditional.unbalanced {
                                    region = conditional.around;
                                }
                            }
                        }
                        _ => {}
                    }
                    self.directives.push((start, region));
                    blank(&mut self.text, ended.unwrap_or(start)..at);
                }
            }
        }
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

fn first_word(text: &[u8]) -> &[u8] {
    let mut words = text.split(|&byte| !is_word_byte(byte));
    words.next().unwrap_or_default()
}

pub fn last_word(text: &[u8]) -> &[u8] {
    let mut words = text.rsplit(|&byte| !is_word_byte(byte));
    words.next().unwrap_or_default()
}

fn blank(text: &mut [u8], range: Range<usize>) {
    text.get_mut(range).unwrap_or_default().fill(b' ');
}

/// The first line break from `start` on that no backslash continues.
fn end_of_line(text: &[u8], start: usize) -> usize {
    let rest = text.get(start..).unwrap_or_default();
    let continued = |at: usize| matches!(rest.get(..at), Some([.., b'\\'] | [.., b'\\', b'\r']));
    let end = memchr::memchr_iter(b'\n', rest).find(|&at| !continued(at));
    start + end.unwrap_or(rest.len())
}

fn without_comments_and_literals(source: &[u8]) -> Vec<u8> {
    let mut text = source.to_vec();
    let mut at = 0;
    while let Some(found) = source
        .get(at..)
        .and_then(|rest| memchr::memchr3(b'/', b'"', b'\'', rest))
    {
        let start = at + found;
        let (before, rest) = source.split_at(start);
        let (length, prefix) = match (rest, last_word(before)) {
            ([b'/', b'/', ..], _) => (end_of_line(rest, 0), 0),
            ([b'/', b'*', inside @ ..], _) => {
                let end = memmem::find(inside, b"*/");
                (end.map_or(rest.len(), |end| end + 4), 0)
            }
            ([b'"', ..], prefix @ (b"R" | b"LR" | b"uR" | b"UR" | b"u8R")) => {
                (raw_string_length(rest), prefix.len())
            }
            ([b'"', ..], _) | ([b'\'', ..], b"" | b"L" | b"u" | b"U" | b"u8") => {
                (quoted_length(rest), 0)
            }
            // After any other word, a quote that separates digits, as in 1'000, opens nothing.
            ([b'\'', ..], _) if !follows_number(before) => (quoted_length(rest), 0),
            _ => {
                at = start + 1;
                continue;
            }
        };
        at = start + length;
        blank(&mut text, start - prefix..at);
        if !rest.starts_with(b"/") && length >= 2 {
            let quotes = text.get_mut(start..start + 2).unwrap_or_default();
            quotes.fill(b'"');
        }
    }
    text
}

fn follows_number(before: &[u8]) -> bool {
    // No number is longer, and the limit keeps a run of separators from costing its square.
    let token = before.iter().rev().take(100);
    let first = token.take_while(|&&byte| is_word_byte(byte) || byte == b'\'');
    first.last().is_some_and(u8::is_ascii_digit)
}

/// The length of the literal that `text` starts with. An unclosed one ends with its line, as the
/// apostrophe in `#error don't` must.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        match text.get(at..).unwrap_or_default() {
            [] => return text.len(),
            [b'\n', ..] => return at,
            [b'\\', b'\r', b'\n', ..] => at += 3,
            [b'\\', ..] => at += 2,
            [byte, ..] if Some(byte) == text.first() => return at + 1,
            _ => at += 1,
        }
    }
}

fn raw_string_length(text: &[u8]) -> usize {
    let delimiter = memchr::memchr(b'(', text).and_then(|open| text.get(1..open));
    let closing = [b")", delimiter.unwrap_or_default(), b"\""].concat();
    memmem::find(text, &closing).map_or(text.len(), |at| at + closing.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(source: &str) -> String {
        let code = CCode::new(source.as_bytes());
        assert_eq!(code.text.len(), source.len());
        let text = String::from_utf8(code.text).unwrap();
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn only_code_is_left() {
        for (source, left) in [
            ("a // b \\\r\n c\nd", "a d"),
            ("a /*/ b \n */ c / d /* e", "a c / d"),
            (r#"a "b \" // c" d"#, r#"a "" d"#),
            (r#"a '"' b '\'' c"#, r#"a "" b "" c"#),
            ("a u8R\"x(b\n)\" c)x\" d", r#"a "" d"#),
            (r#"VAR"(" b"#, r#"VAR"" b"#),
            ("0xa'ff'ff /* b */ c", "0xa'ff'ff c"),
            ("case'{': b", r#"case"" : b"#),
            ("#error don't\na", "a"),
            ("#define A \\\n b /* c\n */ d\ne", "e"),
            ("#if 0\na\n#if B\nb\n#endif\nc\n#else\nd\n#endif\ne", "d e"),
            ("#if A\na\n#elif 0\nb\n#endif", "a"),
        ] {
            assert_eq!(code(source), left, "{source}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn any_text_keeps_its_length(source in r#"(#if 0|#else|#endif|R"|[/*"'\\(){}#1a\n\r ]){0,40}"#) {
            assert_eq!(CCode::new(source.as_bytes()).text.len(), source.len());
        }
    }
}
