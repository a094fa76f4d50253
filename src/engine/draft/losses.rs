//! What a resolution loses of the two sides' work.
//!
//! A result is held against what git itself made of the merge. So a line that one side removed on
//! purpose, or that followed its file to a new name, is never missed.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::engine::lines::{LineCounts, line_counts, squeezed, words};
use crate::engine::merge::markers::{Piece, Sides, split};
use crate::git::File;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub side: MergeSide,
    pub kind: LossKind,
    /// The line, trimmed. For a whole file, the id of the version that is lost.
    pub text: String,
    /// pinset asked a person about this very line, and this is their answer: they rewrote it
    /// between markers, chose a side of a file that has none, or removed a definition's second copy.
    pub was_asked_for: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MergeSide {
    Pin,
    Source,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LossKind {
    /// The side has the line, and the result lacks it.
    Line,
    /// The side removed the line, and the result has it again.
    Removal,
    /// The side's change to a binary file, a submodule or a mode, or its deletion of the file.
    File,
}

/// One file's texts.
pub(super) struct MergeTexts<'a> {
    pub base: &'a [u8],
    pub pin: &'a [u8],
    pub source: &'a [u8],
    /// As git wrote it, with markers around every conflict.
    pub marked: &'a [u8],
    pub is_conflicted: bool,
    /// As pinset proposed it.
    pub proposed: &'a [u8],
    pub result: &'a [u8],
}

/// How often a line may stand in a result that keeps both sides' work.
#[derive(Default, Clone, Copy)]
struct Bounds {
    least: usize,
    most: usize,
    added_by_pin: bool,
    removed_by: Option<MergeSide>,
}

/// A file's losses, and the lines that it has beyond what the merge accounts for.
#[derive(Default)]
pub(super) struct Balance {
    pub losses: Vec<Loss>,
    pub gained: Vec<Vec<u8>>,
}

impl MergeTexts<'_> {
    pub fn balance(&self) -> Balance {
        let (bounds, result) = (self.bounds(), line_counts(self.result));
        let (in_base, in_source) = (line_counts(self.base), line_counts(self.source));
        let is_new = |line: &&str| {
            let line = squeezed(line.as_bytes());
            !bounds.contains_key(&line) && !in_base.contains_key(&line)
        };
        let result_text = String::from_utf8_lossy(self.result);
        let new_words: HashSet<_> = result_text.lines().filter(is_new).flat_map(words).collect();
        let between_markers = lines_in_hunks(self.proposed);

        let (mut losses, mut unchecked) = (Vec::new(), bounds.clone());
        let texts = [self.marked, self.pin, self.source, self.base];
        for line in texts
            .into_iter()
            .flat_map(|text| text.split(|&byte| byte == b'\n'))
        {
            let key = squeezed(line);
            let Some(bounds) = unchecked.remove(&key) else {
                continue;
            };
            let text = String::from_utf8_lossy(line.trim_ascii()).into_owned();
            let count = result.get(&key).copied().unwrap_or(0);
            let (side, kind) = match bounds.removed_by {
                _ if count < bounds.least => {
                    let of_source = in_source.get(&key).copied().unwrap_or(0);
                    if bounds.added_by_pin || of_source < bounds.least {
                        (MergeSide::Pin, LossKind::Line)
                    } else {
                        (MergeSide::Source, LossKind::Line)
                    }
                }
                // A resolution often needs a bracket that one side had removed.
                Some(side) if count > bounds.most && text.contains(char::is_alphanumeric) => {
                    (side, LossKind::Removal)
                }
                _ => continue,
            };
            losses.push(Loss {
                side,
                kind,
                was_asked_for: kind == LossKind::Line
                    && between_markers.contains_key(&key)
                    && !words(&text).is_disjoint(&new_words),
                text,
            });
        }
        let is_surplus = |(line, count): &(Vec<u8>, usize)| {
            *count > bounds.get(line).map_or(0, |bounds| bounds.most)
        };
        let gained = result.into_iter().filter(is_surplus).map(|(line, _)| line);
        Balance {
            losses,
            gained: gained.collect(),
        }
    }

    fn bounds(&self) -> HashMap<Vec<u8>, Bounds> {
        let whole_files = Sides {
            line: 1,
            ours: self.source,
            base: self.base,
            theirs: self.pin,
        };
        let pieces = match split(self.marked) {
            _ if !self.is_conflicted => vec![Piece::Settled(self.marked)],
            Some(pieces) if pieces.len() > 1 => pieces,
            // A side deleted the file, or its own text has markers.
            _ => vec![Piece::Hunk(whole_files)],
        };
        let mut all: HashMap<Vec<u8>, Bounds> = HashMap::new();
        for piece in pieces {
            let texts = match piece {
                Piece::Settled(text) => [text; 3],
                Piece::Hunk(hunk) => [hunk.base, hunk.theirs, hunk.ours],
            };
            let mut counts: HashMap<Vec<u8>, [usize; 3]> = HashMap::new();
            for (index, text) in texts.into_iter().enumerate() {
                for (line, count) in line_counts(text) {
                    counts.entry(line).or_default()[index] = count;
                }
            }
            for (line, [base, pin, source]) in counts {
                let both = (pin + source).saturating_sub(base);
                // Where both sides added or removed it, they may have meant the same copy.
                let once = match (pin.cmp(&base), source.cmp(&base)) {
                    (std::cmp::Ordering::Greater, std::cmp::Ordering::Greater) => pin.max(source),
                    (std::cmp::Ordering::Less, std::cmp::Ordering::Less) => pin.min(source),
                    _ => both,
                };
                let bounds = all.entry(line).or_default();
                bounds.least += both.min(once);
                bounds.most += both.max(once);
                bounds.added_by_pin |= pin > base;
                if pin < base {
                    bounds.removed_by = Some(MergeSide::Pin);
                } else if source < base {
                    bounds.removed_by = Some(MergeSide::Source);
                }
            }
        }
        all
    }
}

fn lines_in_hunks(text: &[u8]) -> LineCounts {
    let mut lines = LineCounts::new();
    for piece in split(text).unwrap_or_default() {
        if let Piece::Hunk(hunk) = piece {
            lines.extend(line_counts(hunk.ours));
            lines.extend(line_counts(hunk.theirs));
        }
    }
    lines
}

/// The changes that the result lacks and that no line shows. `has_lines` says whether the content
/// of every version is text.
pub(super) fn whole_file_losses(
    [base, pin, source]: [Option<File>; 3],
    result: Option<File>,
    has_lines: bool,
) -> Vec<Loss> {
    let mode = |file: Option<File>| file.map(|file| file.mode);
    let loss = |(side, version): (MergeSide, Option<File>)| {
        let is_lost = if has_lines {
            mode(version) != mode(base) && mode(version) != mode(result)
        } else {
            version != base && version != result
        };
        is_lost.then(|| Loss {
            side,
            kind: LossKind::File,
            text: version.map_or_else(String::new, |file| file.blob.to_string()),
            was_asked_for: false,
        })
    };
    let sides = [(MergeSide::Pin, pin), (MergeSide::Source, source)];
    sides.into_iter().filter_map(loss).collect()
}
