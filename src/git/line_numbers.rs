//! Gives each distinct line of some files a number.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// The most memory that the lines take, roughly.
const MAX_BYTES: usize = 16 << 20;

/// About what a line takes besides its text.
const LINE_BYTES: usize = 64;

#[derive(Default)]
pub struct LineNumbers {
    /// Each with its ending, so that a last line without one is another line.
    lines: IndexSet<Box<[u8]>, RandomState>,
    /// For each number, the place where its line last stood in a file.
    places: Vec<usize>,
    bytes: usize,
    last: NumberedFile,
}

#[derive(Default)]
struct NumberedFile {
    content: Vec<u8>,
    numbers: Vec<usize>,
    /// Where each line starts.
    starts: Vec<usize>,
}

impl LineNumbers {
    pub const MAX_LINES: usize = MAX_BYTES / LINE_BYTES;

    /// The number of each line of `content`, or `None` if there is no room for its new lines.
    ///
    /// The last file is most often another version of this one. So a line is looked up only where
    /// they part, and the lines that follow it in both are taken over.
    pub fn number(&mut self, content: &[u8]) -> Option<&[usize]> {
        let (mut numbers, mut starts, mut start) = (Vec::new(), Vec::new(), 0);
        while let Some(rest @ [_, ..]) = content.get(start..) {
            let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
            let number = self.look_up(rest.get(..length)?)?;
            let place = *self.places.get(number)?;
            match self.last.shared_lines(place, rest) {
                Some((shared, [from, inner @ .., to])) => {
                    numbers.extend_from_slice(shared);
                    starts.push(start);
                    starts.extend(inner.iter().map(|at| at - from + start));
                    start += to - from;
                }
                _ => {
                    numbers.push(number);
                    starts.push(start);
                    start += length;
                }
            }
        }
        for (place, &number) in numbers.iter().enumerate() {
            *self.places.get_mut(number)? = place;
        }
        self.last = NumberedFile {
            content: content.into(),
            numbers,
            starts,
        };
        Some(&self.last.numbers)
    }

    pub fn line(&self, number: usize) -> Option<&[u8]> {
        Some(self.lines.get_index(number)?)
    }

    fn look_up(&mut self, line: &[u8]) -> Option<usize> {
        if let Some(number) = self.lines.get_index_of(line) {
            return Some(number);
        }
        self.bytes = Some(self.bytes + LINE_BYTES + line.len()).filter(|&sum| sum <= MAX_BYTES)?;
        self.places.push(usize::MAX);
        Some(self.lines.insert_full(line.into()).0)
    }
}

impl NumberedFile {
    /// The lines from `place` on with which `other` begins: their numbers, and the bounds between
    /// and around them. The file's last line is left out, since it may lack its ending.
    fn shared_lines(&self, place: usize, other: &[u8]) -> Option<(&[usize], &[usize])> {
        const CHUNK: usize = 32;
        let bounds = self.starts.get(place..)?;
        let start = *bounds.first()?;
        let own = self.content.get(start..)?.as_chunks::<CHUNK>().0;
        let chunks = own.iter().zip(other.as_chunks::<CHUNK>().0);
        let end = start + CHUNK * chunks.take_while(|(own, other)| own == other).count();
        let lines = bounds.iter().skip(1).take_while(|&&at| at <= end).count();
        Some((
            self.numbers.get(place..place + lines)?,
            bounds.get(..=lines)?,
        ))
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
    fn every_version_of_a_file_is_spelled_by_its_numbers() {
        let (mut rng, mut lines) = (fastrand::Rng::with_seed(1), LineNumbers::default());
        let mut file = Vec::new();
        for _ in 0..500 {
            let at = rng.usize(..=file.len());
            let part = at..(at + rng.usize(..20)).min(file.len());
            let new = (0..rng.u8(..40)).map(|_| b"aab\n"[rng.usize(..4)]);
            file.splice(part, new.collect::<Vec<_>>());
            let numbers = lines.number(&file).unwrap().to_vec();
            let spelled = numbers.iter().map(|&number| lines.line(number).unwrap());
            assert!(spelled.eq(file.split_inclusive(|&byte| byte == b'\n')));
        }
    }

    #[test]
    fn a_file_that_does_not_fit_leaves_the_others_their_numbers() {
        let mut lines = LineNumbers::default();
        lines.number(b"a\nb\n");
        assert_eq!(lines.number(&vec![b'x'; MAX_BYTES]), None);
        assert_eq!(lines.number(b"b\nc\na\n"), Some(&[1, 2, 0][..]));
    }
}
