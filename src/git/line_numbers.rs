//! Gives each distinct line of some files a number.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// The most memory that the lines take, roughly.
const MAX_BYTES: usize = 16 << 20;

/// About what a line takes besides its text.
const LINE_BYTES: usize = 64;

#[derive(Default)]
pub struct LineNumbers {
    /// Each line with its ending, so that a last line without one is another line, and the place
    /// where it last stood in a file.
    lines: IndexMap<Box<[u8]>, usize, RandomState>,
    bytes: usize,
    last_file: Vec<usize>,
}

impl LineNumbers {
    pub const MAX_LINES: usize = MAX_BYTES / LINE_BYTES;

    /// The number of each line of `content`, or `None` if there is no room for its new lines.
    pub fn number(&mut self, content: &[u8]) -> Option<&[usize]> {
        let (mut numbers, mut rest) = (Vec::with_capacity(self.last_file.len()), content);
        // The last file is most often another version of this one. To try its next line takes a
        // fraction of the time of a lookup.
        let mut place = 0;
        while !rest.is_empty() {
            if let Some(&expected) = self.last_file.get(place)
                && let Some((line, stood_at)) = self.lines.get_index_mut(expected)
                && line.ends_with(b"\n")
                && let Some(after) = rest.strip_prefix(&**line)
            {
                (*stood_at, place, rest) = (numbers.len(), place + 1, after);
                numbers.push(expected);
                continue;
            }
            let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
            let (line, after) = rest.split_at(length);
            let number = match self.lines.get_full_mut(line) {
                Some((number, _, stood_at)) => {
                    if self.last_file.get(*stood_at) == Some(&number) {
                        place = *stood_at + 1;
                    }
                    *stood_at = numbers.len();
                    number
                }
                None if self.bytes + LINE_BYTES + length > MAX_BYTES => return None,
                None => {
                    self.bytes += LINE_BYTES + length;
                    self.lines.insert_full(line.into(), numbers.len()).0
                }
            };
            numbers.push(number);
            rest = after;
        }
        self.last_file = numbers;
        Some(&self.last_file)
    }

    pub fn line(&self, number: usize) -> Option<&[u8]> {
        Some(self.lines.get_index(number)?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_lines_and_no_others_have_one_number() {
        let mut lines = LineNumbers::default();
        for (file, numbers) in [
            ("a\nb\na\nc", &[0, 1, 0, 2][..]),
            ("a\nb\na\ncd\nc\n", &[0, 1, 0, 3, 4]),
            ("b\r\nb\n\na\nc", &[5, 1, 6, 0, 2]),
            ("", &[]),
        ] {
            assert_eq!(lines.number(file.as_bytes()), Some(numbers), "{file:?}");
        }
        assert_eq!(lines.line(5), Some(&b"b\r\n"[..]));
    }

    #[test]
    fn a_file_that_does_not_fit_leaves_the_others_their_numbers() {
        let mut lines = LineNumbers::default();
        lines.number(b"a\nb\n");
        assert_eq!(lines.number(&vec![b'x'; MAX_BYTES]), None);
        assert_eq!(lines.number(b"b\nc\na\n"), Some(&[1, 2, 0][..]));
    }
}
