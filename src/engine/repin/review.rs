//! Checking a resolved merge, and gathering what a person needs to review it.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::opening::DraftMerge;
use super::trial::{self, Effects};
use crate::engine::propose::{HunkOutcome, repeated_definitions, syntax_problems};
use crate::engine::{Engine, EngineCall, Entry};
use crate::error::Result;
use crate::git::{File, Node, TreePath, unified_diff};
use crate::model::{Base, CommitId, Pin, TreeId};

/// Offers are stored, so a new field needs a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// The files that the nightly's resolver settles.
    pub settled: Vec<String>,
    /// Each file that it refuses, and each other that a proposal or a person changed or that fails a check.
    pub files: Vec<FileReview>,
    /// A conflict that is in no one file, which no check can see resolved.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FileReview {
    pub path: String,
    pub proposals: Vec<AppliedRule>,
    /// Why the proposer left each of the other hunks.
    pub refusals: Vec<String>,
    /// It differs from what pinset proposed.
    pub edited: bool,
    /// The lines on which a conflict still begins, or a stray marker stands.
    pub markers: Vec<u32>,
    /// Why it needs a decision that no marker asks for.
    pub undecided: Option<String>,
    pub syntax: Vec<String>,
    /// The lines that a side added and the result lacks.
    pub gone_from_pin: Vec<String>,
    pub gone_from_upstream: Vec<String>,
    /// From the file with all its markers to the result.
    pub diff: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AppliedRule {
    pub line: u32,
    pub rule: String,
    pub explanation: String,
    pub sure: bool,
}

impl FileReview {
    /// The names of the rules that proposed something in it, each once.
    pub fn rules(&self) -> Vec<String> {
        let rules: BTreeSet<_> = self.proposals.iter().map(|it| it.rule.clone()).collect();
        rules.into_iter().collect()
    }

    pub fn is_left(&self) -> bool {
        !self.markers.is_empty() || self.undecided.is_some()
    }
}

impl Review {
    pub fn is_resolved(&self) -> bool {
        !self.files.iter().any(FileReview::is_left)
    }

    pub fn parses(&self) -> bool {
        self.files.iter().all(|file| file.syntax.is_empty())
    }
}

/// Reviews the merge of `other` into `start` as a person has left it.
#[derive(Serialize, Deserialize)]
pub struct Reviewing {
    pub pin: Pin,
    pub start: CommitId,
    pub other: CommitId,
    pub draft: CommitId,
    /// The work tree when it was filled, and now. Only their difference is taken: a checkout alone
    /// can change a file, as when its line endings are normalised.
    pub checked_out: TreeId,
    pub edited: TreeId,
    /// The files that git's index still marks as conflicted.
    pub unmerged: Vec<TreePath>,
    pub entries: Vec<Entry>,
    pub tag: Base,
}

#[derive(Serialize, Deserialize)]
pub struct Reviewed {
    /// A commit of the result.
    pub commit: CommitId,
    pub review: Review,
    /// `None` while conflicts are left.
    pub effects: Option<Effects>,
}

impl EngineCall for Reviewing {
    type Reply = Reviewed;

    fn perform(self, engine: &Engine) -> Result<Reviewed> {
        let objects = &engine.objects;
        let edits: Vec<_> = (objects.changes(self.checked_out, self.edited)?.into_iter())
            .map(|change| (change.path, change.new.map(Node::File)))
            .collect();
        let draft = DraftMerge {
            // The proposer has a time limit, so a second try could propose less than was shown.
            tree: objects.tree_of(self.draft)?,
            ..DraftMerge::of(engine, self.start, self.other)?
        };
        let tree = objects.edit_tree(draft.tree, &edits)?;
        let parents = [self.start, self.other];
        let commit = objects.write_commit(tree, &parents, "Resolved merge")?;
        let review = draft.review(engine, parents, tree, &self.unmerged)?;
        let effects = (review.is_resolved())
            .then(|| trial::effects(engine, &self.tag, &self.entries, &self.pin, commit));
        Ok(Reviewed {
            commit,
            review,
            effects: effects.transpose()?,
        })
    }
}

impl DraftMerge {
    /// Reviews `result` as the resolution of this merge.
    pub fn review(
        &self,
        engine: &Engine,
        [pin, other]: [CommitId; 2],
        result: TreeId,
        unmerged: &[TreePath],
    ) -> Result<Review> {
        let objects = &engine.objects;
        let changed = objects.changes(self.unresolved, result)?.into_iter();
        let paths: BTreeSet<_> = (changed.map(|change| change.path))
            .chain(self.files.iter().map(|file| file.path.clone()))
            .collect();
        let base = engine.fork_point(pin, other)?.unwrap_or(other);
        let mut merged_by_git = BTreeSet::new();
        for change in objects.changes(objects.tree_of(other)?, result)? {
            let of_pin = objects.file(objects.tree_of(pin)?, &change.path)?;
            if change.new != of_pin && !paths.contains(&change.path) {
                merged_by_git.insert(change.path);
            }
        }
        let mut files = Vec::new();
        for path in &paths | &merged_by_git {
            let conflict = self.files.iter().find(|file| file.path == path);
            let at = |commit| objects.file(objects.tree_of(commit)?, &path);
            let [base, pin, upstream] = match conflict {
                Some(file) => [file.base, file.pin, file.upstream],
                None => [at(base)?, at(pin)?, at(other)?],
            };
            // git leaves a null id for some conflicts between a file and a folder.
            let read = |file: Option<File>| match file.filter(|file| file.blob.0 != [0; 20]) {
                Some(file) => objects.content(file),
                None => Ok(Vec::new()),
            };
            let version = objects.file(result, &path)?;
            let (base, pin, upstream) = (read(base)?, read(pin)?, read(upstream)?);
            let (before, text) = (read(objects.file(self.unresolved, &path)?)?, read(version)?);
            let edited = version != objects.file(self.tree, &path)?;
            let proposals = (conflict.iter().flat_map(|file| &file.hunks)).filter_map(|hunk| {
                let HunkOutcome::Proposed { rule, sure, .. } = hunk.outcome else {
                    return None;
                };
                Some(AppliedRule {
                    line: hunk.line,
                    rule: rule.name().into(),
                    explanation: rule.explanation().into(),
                    sure,
                })
            });
            let hunks = conflict.iter().flat_map(|file| &file.hunks);
            let refusals = hunks.filter_map(|hunk| match &hunk.outcome {
                HunkOutcome::Left { reason } => Some(format!("line {}: {reason}", hunk.line)),
                HunkOutcome::Proposed { .. } => None,
            });
            let mut file = FileReview {
                refusals: refusals.collect(),
                path: path.to_string(),
                proposals: proposals.collect(),
                edited,
                markers: markers(&text, &pin, &upstream),
                undecided: (conflict.and_then(|file| file.problem.clone()))
                    .filter(|_| !edited && unmerged.contains(&path)),
                diff: unified_diff(&relabelled(&before), &relabelled(&text))?,
                ..FileReview::default()
            };
            if !file.is_left() {
                file.syntax = repeated_definitions(&file.path, &text, &upstream, &pin);
                if merged_by_git.contains(&path) {
                    files.extend((!file.syntax.is_empty()).then_some(file));
                    continue;
                }
                file.syntax
                    .extend(syntax_problems(&file.path, &text, &upstream, &pin)?);
                file.gone_from_pin = gone_lines(&base, &pin, &text);
                file.gone_from_upstream = gone_lines(&base, &upstream, &text);
            }
            files.push(file);
        }
        Ok(Review {
            settled: self.settled.clone(),
            files,
            problem: self.problem.clone(),
        })
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

/// The sign that `line` repeats, if it has the form of a conflict marker. Attributes and nested
/// merges make markers longer than seven.
fn marker(line: &[u8]) -> Option<u8> {
    let sign = *line.first().filter(|sign| b"<|=>".contains(sign))?;
    let length = line.iter().take_while(|&&byte| byte == sign).count();
    let rest = line.get(length..)?;
    let is_bare = rest.trim_ascii().is_empty();
    (length >= 7 && (is_bare || (sign != b'=' && rest.starts_with(b" ")))).then_some(sign)
}

/// `text` with the proposer's labels on git's markers, so that a hunk that is left reads as unchanged.
fn relabelled(text: &[u8]) -> Vec<u8> {
    let relabel = |line: &[u8]| {
        let labelled: &[u8] = match marker(line) {
            Some(b'<') => b"<<<<<<< upstream",
            Some(b'|') => b"||||||| base",
            Some(b'>') => b">>>>>>> pin",
            _ => return line.to_vec(),
        };
        [labelled, if line.ends_with(b"\r") { b"\r" } else { b"" }].concat()
    };
    lines(text).map(relabel).collect::<Vec<_>>().join(&b'\n')
}

/// The line of each opening marker or, if there is none, of each other marker. Lines that only
/// look like markers, such as a heading's underline, pass as often as the two sides have them.
fn markers(text: &[u8], pin: &[u8], upstream: &[u8]) -> Vec<u32> {
    let count = |text, line: &[u8]| {
        (lines(text).filter(|other| other.trim_ascii_end() == line.trim_ascii_end())).count()
    };
    let mut verdicts = HashMap::new();
    let stray: Vec<_> = (1..)
        .zip(lines(text))
        .filter_map(|(number, line)| Some((number, marker(line)?, line)))
        .filter(|(_, _, line)| {
            *(verdicts.entry(*line))
                .or_insert_with(|| count(text, line) > count(pin, line) + count(upstream, line))
        })
        .collect();
    let has_opening = stray.iter().any(|(_, sign, _)| *sign == b'<');
    (stray.into_iter())
        .filter(|(_, sign, _)| *sign == b'<' || !has_opening)
        .map(|(number, ..)| number)
        .collect()
}

/// The lines that `side` added to `base` and `result` has fewer of. Indentation is ignored.
fn gone_lines(base: &[u8], side: &[u8], result: &[u8]) -> Vec<String> {
    if side.contains(&0) {
        return Vec::new();
    }
    let mut counts: HashMap<&[u8], [usize; 3]> = HashMap::new();
    for (index, text) in [base, side, result].into_iter().enumerate() {
        for line in lines(text) {
            counts.entry(line.trim_ascii()).or_default()[index] += 1;
        }
    }
    let is_gone = |[base, side, result]: [usize; 3]| side > base && result < side;
    (lines(side).map(<[u8]>::trim_ascii))
        .filter(|line| !line.is_empty() && counts.remove(line).is_some_and(is_gone))
        .map(|line| String::from_utf8_lossy(line).into())
        .collect()
}
