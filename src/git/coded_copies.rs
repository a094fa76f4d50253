//! Lets git merge large files without reading their text.
//!
//! Whether a merge is clean, and which lines it keeps, depends only on which lines are equal. So
//! git is given copies that have a short code for each line, and the codes in its answer are
//! spelled out again. Most of git's time on a large file goes to unpacking and hashing its bytes.

use std::ops::Range;

use foldhash::HashMap;

use super::diff::is_binary;
use super::line_numbers::LineNumbers;
use super::{FileVersions, Objects, Versions};
use crate::error::{Error, Result};
use crate::model::BlobId;

/// git merges a smaller file sooner than its copy is written. A larger one, if its lines are
/// short, would take many times its size in memory.
const SUITED_BYTES: Range<usize> = 16 << 10..4 << 20;

/// A line's number in base 32, and a line break. With larger digits, git's hash would collide.
type Code = [u8; 5];

const _: () = assert!(LineNumbers::MAX_LINES <= 32 * 32 * 32 * 32);

#[derive(Default)]
pub struct CodedCopies {
    lines: LineNumbers,
    /// `None` for a file that goes to git as it is.
    by_blob: HashMap<BlobId, Option<BlobId>>,
}

impl CodedCopies {
    /// Makes the copies for those of `blobs` that `versions` has unpacked anyway.
    pub fn prepare(
        &mut self,
        objects: &Objects,
        versions: &Versions<'_>,
        blobs: impl IntoIterator<Item = BlobId>,
    ) -> Result<()> {
        for blob in blobs {
            if let Some(content) = versions.unpacked(blob)
                && !self.by_blob.contains_key(&blob)
            {
                self.make(objects, blob, content)?;
            }
        }
        Ok(())
    }

    /// Gives what `Objects::merge_files` gives.
    pub fn merge_files(
        &mut self,
        objects: &Objects,
        files: &[FileVersions],
    ) -> Result<Vec<(BlobId, bool)>> {
        let asked = (files.iter()).map(|&file| Ok(self.for_all(objects, file)?.unwrap_or(file)));
        let asked = asked.collect::<Result<Vec<_>>>()?;
        let mut merged = objects.merge_files(&asked)?;
        let (mut conflicted, mut answers) = (Vec::new(), Vec::new());
        for ((file, asked), answer) in files.iter().zip(&asked).zip(&mut merged) {
            match answer {
                _ if file == asked => {}
                (blob, true) => *blob = self.spell_out(objects, *blob)?,
                // How git writes markers does depend on the text, such as on its line endings.
                (_, false) => {
                    conflicted.push(*file);
                    answers.push(answer);
                }
            }
        }
        if !conflicted.is_empty() {
            for (answer, real) in answers.into_iter().zip(objects.merge_files(&conflicted)?) {
                *answer = real;
            }
        }
        Ok(merged)
    }

    /// `None` unless all three versions have a copy.
    fn for_all(&mut self, objects: &Objects, file: FileVersions) -> Result<Option<FileVersions>> {
        let mut blobs = [file.base, file.ours, file.theirs];
        for blob in &mut blobs {
            let copy = match self.by_blob.get(blob) {
                Some(&known) => known,
                None => self.make(objects, *blob, &objects.blob(*blob)?)?,
            };
            let Some(copy) = copy else {
                return Ok(None);
            };
            *blob = copy;
        }
        let [base, ours, theirs] = blobs;
        Ok(Some(FileVersions { base, ours, theirs }))
    }

    fn make(&mut self, objects: &Objects, blob: BlobId, content: &[u8]) -> Result<Option<BlobId>> {
        let is_suited = SUITED_BYTES.contains(&content.len()) && !is_binary(content);
        let numbers = is_suited.then(|| self.lines.number(content)).flatten();
        let codes = numbers.map(|numbers| Vec::from_iter(numbers.iter().copied().map(code)));
        let copy = codes.map(|codes| objects.write_derived_blob(codes.as_flattened()));
        let copy = copy.transpose()?;
        self.by_blob.insert(blob, copy);
        Ok(copy)
    }

    /// Writes the file whose lines `copy` has the codes of.
    fn spell_out(&mut self, objects: &Objects, copy: BlobId) -> Result<BlobId> {
        let codes = objects.blob(copy)?;
        let lines = (codes.chunks(size_of::<Code>()))
            .map(|code| self.lines.line(number(code.try_into().ok()?)));
        let lines: Option<Vec<_>> = lines.collect();
        let lines = lines.ok_or_else(|| Error::bug("git merged in a line that no side had"))?;
        let content = lines.concat();
        let blob = objects.write_derived_blob(&content)?;
        // A merge can move a NUL to where it makes the file binary, or run two lines together.
        let is_open = |line: &&[u8]| !line.ends_with(b"\n");
        if !is_binary(&content) && !lines.iter().rev().skip(1).any(is_open) {
            self.by_blob.insert(blob, Some(copy));
        }
        Ok(blob)
    }
}

fn code(number: usize) -> Code {
    let digit = |place: usize| b'@' + ((number >> (5 * place)) & 31) as u8;
    [digit(3), digit(2), digit(1), digit(0), b'\n']
}

fn number([digits @ .., _]: Code) -> usize {
    (digits.iter()).fold(0, |number, digit| (number << 5) | usize::from(digit & 31))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Few distinct lines, blank ones and indents, so that a diff has many places to choose from.
    fn line(rng: &mut Rng) -> Vec<u8> {
        let text = match rng.u8(..10) {
            0 | 1 => String::new(),
            2 | 3 => "}".into(),
            4..7 => format!("common({});", rng.u8(..4)),
            _ => format!("rare({}); // {}", rng.u16(..), "-".repeat(300)),
        };
        let ending = if rng.u8(..40) == 0 { "\r\n" } else { "\n" };
        format!("{}{text}{ending}", "    ".repeat(rng.usize(..3))).into()
    }

    fn edited(rng: &mut Rng, lines: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let mut lines = lines.to_vec();
        for _ in 0..rng.u8(1..6) {
            let near_the_end = lines.len() - rng.usize(1..4);
            let start = if rng.u8(..8) == 0 {
                near_the_end
            } else {
                rng.usize(..lines.len())
            };
            let part = start..(start + rng.usize(..6)).min(lines.len());
            let new = match rng.u8(..20) {
                0 => vec![b"not text: \0 \xff\n".to_vec()],
                1 => vec![b"=======\n".to_vec()],
                2..7 => [&lines[part.clone()]; 2].concat(),
                _ => (0..rng.u8(..6)).map(|_| line(rng)).collect(),
            };
            lines.splice(part, new);
        }
        lines
    }

    /// Each result is merged again, as the next pin would find it.
    #[test]
    fn coded_copies_merge_as_the_files_themselves_do() {
        let scratch = tempfile::tempdir().unwrap();
        let objects = Objects::create(scratch.path(), &[]).unwrap();
        let (mut rng, mut copies) = (Rng::with_seed(1), CodedCopies::default());
        let write = |rng: &mut Rng, lines: &[Vec<u8>]| {
            let content = lines.concat();
            let cut = usize::from(rng.u8(..6) == 0);
            objects.write_blob(&content[..content.len() - cut]).unwrap()
        };
        let base = |_| (0..rng.usize(150..400)).map(|_| line(&mut rng)).collect();
        let bases: Vec<Vec<_>> = (0..100).map(base).collect();
        let mut files = Vec::from_iter(bases.iter().map(|lines| {
            let (base, ours) = (write(&mut rng, lines), edited(&mut rng, lines));
            let ours = write(&mut rng, &ours);
            FileVersions {
                base,
                ours,
                theirs: base,
            }
        }));
        let mut coded = [0; 2];
        for _ in 0..4 {
            for (file, lines) in files.iter_mut().zip(&bases) {
                let theirs = edited(&mut rng, lines);
                file.theirs = write(&mut rng, &theirs);
            }
            let merged = copies.merge_files(&objects, &files).unwrap();
            let expected = objects.merge_files(&files).unwrap();
            for ((file, merged), expected) in files.iter_mut().zip(merged).zip(expected) {
                let [text, expected_text] =
                    [merged.0, expected.0].map(|blob| unlabelled(&objects, blob));
                assert!(merged.1 == expected.1 && text == expected_text, "{file:?}");
                let had_one = copies.for_all(&objects, *file).unwrap().is_some();
                coded[usize::from(merged.1)] += usize::from(had_one);
                if merged.1 {
                    assert_eq!(merged.0, expected.0);
                    file.ours = merged.0;
                }
            }
        }
        assert!(coded.iter().all(|&count| count > 50), "{coded:?}");
    }

    /// Markers name the made-up commits, which differ from one batch to another.
    fn unlabelled(objects: &Objects, blob: BlobId) -> Vec<u8> {
        let label = regex::bytes::Regex::new("(?m)^([<|>]{7}) [0-9a-f]+").unwrap();
        (label.replace_all(&objects.blob(blob).unwrap(), b"$1")).into_owned()
    }
}
