//! Checking a resolved merge, and gathering what a person needs to review it.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::losses::{Balance, Loss, LossKind, MergeTexts, whole_file_losses};
use super::markers::{parted, relabelled, stray_markers};
use super::merge::{DraftMerge, content};
use super::{RecutReview, Resolution};
use crate::engine::Engine;
use crate::engine::lines::{line_counts, squeezed};
use crate::engine::propose::{
    HunkOutcome, ProposedFile, STALE_NAME, doubled_lines, repeated_definitions, syntax_problems,
};
use crate::engine::repair::Repairs;
use crate::error::Result;
use crate::git::{File, TreePath, is_binary, unified_diff};
use crate::model::TreeId;

const REPAIR: &str = "repair";

/// Offers are stored with their reviews.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// Each file that conflicted, that a proposal or a person changed, or that fails a check.
    pub files: Vec<FileReview>,
    /// A conflict that is in no one file, which no check can see resolved.
    pub problem: Option<String>,
    #[serde(default)]
    pub recut: Option<RecutReview>,
    #[serde(default)]
    pub repairs: Repairs,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileReview {
    pub path: String,
    /// The draft has the result of the nightly's resolver.
    pub settled: bool,
    /// What the resolver's result would lose, if the draft has the proposer's instead.
    pub overruled: Option<Vec<Loss>>,
    pub proposals: Vec<AppliedRule>,
    /// Why the proposer left each of the other hunks.
    pub refusals: Vec<String>,
    /// It differs from what pinset proposed.
    pub edited: bool,
    /// The user's tool made some of that difference.
    pub by_tool: bool,
    /// The lines on which a conflict still begins, or a stray marker stands.
    pub markers: Vec<u32>,
    /// Why it needs a decision that no marker asks for.
    pub undecided: Option<String>,
    pub syntax: Vec<String>,
    /// For an undecided file that a side deleted, what deleting it would lose.
    pub losses: Vec<Loss>,
    /// From the file with upstream's side of each conflict, to the result.
    pub diff: String,
    /// Each conflict between its markers.
    pub conflicts: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AppliedRule {
    pub line: u32,
    pub rule: String,
    pub explanation: String,
    pub sure: bool,
}

impl FileReview {
    pub fn is_left(&self) -> bool {
        !self.markers.is_empty() || self.undecided.is_some()
    }

    /// The nightly would write this very file, and it keeps all of both sides.
    pub fn is_routine(&self) -> bool {
        self.settled
            && !self.edited
            && self.proposals.is_empty()
            && !self.is_left()
            && self.losses.is_empty()
            && self.syntax.is_empty()
    }

    fn resolution(&self) -> Resolution {
        let rules = self.proposals.iter().map(|applied| applied.rule.clone());
        let mut ways = Vec::from_iter(rules.collect::<BTreeSet<_>>());
        ways.extend(self.settled.then(|| "the nightly's resolver".into()));
        let editor = if self.by_tool {
            "edited by a tool"
        } else {
            "edited by hand"
        };
        ways.extend(self.edited.then(|| editor.into()));
        let repairs = self
            .proposals
            .iter()
            .filter(|applied| applied.rule == REPAIR);
        ways.retain(|way| way != REPAIR);
        ways.extend(
            repairs
                .map(|applied| format!("repaired {}", applied.explanation))
                .collect::<BTreeSet<_>>(),
        );
        if ways.is_empty() {
            ways.push("taken as it was".into());
        }
        (self.path.clone(), ways)
    }
}

impl Review {
    /// Says which changes are repairs, and which the tool's.
    pub(super) fn credit(&mut self, repairs: Repairs, by_tool: &[String]) {
        for file in &mut self.files {
            file.by_tool = file.edited && by_tool.contains(&file.path);
            let own = repairs
                .edits
                .iter()
                .filter(|repair| repair.path == file.path);
            file.proposals.extend(own.map(|repair| AppliedRule {
                line: repair.line,
                rule: REPAIR.into(),
                explanation: repair.lesson.clone(),
                sure: false,
            }));
        }
        self.repairs = repairs;
    }

    /// Whether all that is left is left for using a name that the other side removed.
    pub fn only_lacks_new_names(&self) -> bool {
        let is_so = |file: &FileReview| {
            file.undecided.is_none() && file.refusals.iter().all(|why| why.ends_with(STALE_NAME))
        };
        !self.is_resolved() && self.files.iter().all(is_so)
    }

    pub fn is_resolved(&self) -> bool {
        !self.files.iter().any(FileReview::is_left)
    }

    pub fn parses(&self) -> bool {
        self.files.iter().all(|file| file.syntax.is_empty())
    }

    /// The files that a person must look at.
    pub fn to_review(&self) -> impl Iterator<Item = &FileReview> {
        self.files.iter().filter(|file| !file.is_routine())
    }

    pub fn is_routine(&self) -> bool {
        self.problem.is_none() && self.recut.is_none() && self.to_review().next().is_none()
    }

    /// It is a recut whose result is the tag itself.
    pub fn leaves_nothing(&self) -> bool {
        self.recut
            .as_ref()
            .is_some_and(|recut| recut.files.is_empty())
    }

    pub fn resolutions(&self) -> Vec<Resolution> {
        self.to_review().map(FileReview::resolution).collect()
    }
}

impl DraftMerge {
    /// Reviews `result` as the resolution of this merge.
    pub fn review(&self, engine: &Engine, result: TreeId, unmerged: &[TreePath]) -> Result<Review> {
        let objects = &engine.objects;
        let changed = objects.changes(self.marked, result)?.into_iter();
        let paths: BTreeSet<_> = changed
            .map(|change| change.path)
            .chain(self.files.iter().map(|file| file.path.clone()))
            .collect();
        let (mut files, mut gained) = (Vec::new(), HashSet::new());
        for path in &paths {
            let is_unmerged = unmerged.contains(path);
            files.push(self.review_file(engine, path, result, is_unmerged, &mut gained)?);
        }
        // A line that went to another file is not lost.
        let has_moved = |loss: &Loss| {
            loss.kind == LossKind::Line
                && loss.text.contains(char::is_alphanumeric)
                && gained.contains(&squeezed(loss.text.as_bytes()))
        };
        for file in &mut files {
            file.losses.retain(|loss| !has_moved(loss));
        }

        // git can merge two definitions of one name without a conflict.
        let pins_tree = objects.tree_of(self.pin)?;
        for change in objects.changes(objects.tree_of(self.source)?, result)? {
            let of_pin = objects.file(pins_tree, &change.path)?;
            if change.new != of_pin && !paths.contains(&change.path) {
                let path = change.path.to_string();
                let [text, source, pin] =
                    [change.new, change.old, of_pin].map(|file| content(engine, file));
                let syntax = repeated_definitions(&path, &text?, &source?, &pin?);
                files.extend((!syntax.is_empty()).then(|| FileReview {
                    path,
                    syntax,
                    ..FileReview::default()
                }));
            }
        }
        Ok(Review {
            files,
            problem: self.problem.clone(),
            ..Review::default()
        })
    }

    fn review_file(
        &self,
        engine: &Engine,
        path: &TreePath,
        result: TreeId,
        is_unmerged: bool,
        gained: &mut HashSet<Vec<u8>>,
    ) -> Result<FileReview> {
        let objects = &engine.objects;
        let described = self.files.iter().find(|file| file.path == *path);
        let conflict = described.filter(|file| !file.hunks.is_empty() || file.problem.is_some());
        let at = |commit| objects.file(objects.tree_of(commit)?, path);
        let sides = match conflict {
            Some(file) => [file.base, file.pin, file.upstream],
            None => {
                let base = engine.fork_point(self.pin, self.source)?;
                [
                    at(base.unwrap_or(self.source))?,
                    at(self.pin)?,
                    at(self.source)?,
                ]
            }
        };
        let [marked, proposed, version] =
            [self.marked, self.tree, result].map(|tree| objects.file(tree, path));
        let (marked, proposed, version) = (marked?, proposed?, version?);
        let [base, pin, source] = sides.map(|file| content(engine, file));
        let texts = MergeTexts {
            base: &base?,
            pin: &pin?,
            source: &source?,
            marked: &content(engine, marked)?,
            is_conflicted: conflict.is_some(),
            proposed: &content(engine, proposed)?,
            result: &content(engine, version)?,
        };
        let settled = self.settled.contains_key(path);
        let (proposed_hunks, edited) = (conflict.filter(|_| !settled), version != proposed);
        let (upstreams, conflicts) = parted(texts.marked);
        let mut file = FileReview {
            path: path.to_string(),
            settled,
            edited,
            markers: stray_markers(texts.result, texts.pin, texts.source),
            undecided: proposed_hunks
                .and_then(|file| file.problem.clone())
                .filter(|_| !edited && is_unmerged),
            diff: unified_diff(&upstreams, &relabelled(texts.result))?,
            conflicts,
            ..proposed_hunks.map(proposals).unwrap_or_default()
        };
        if file.undecided.is_some() && sides[1..].contains(&None) {
            let deleted = MergeTexts {
                result: &[],
                ..texts
            };
            file.losses = balance(&deleted, sides, None).losses;
            file.losses.retain(|loss| loss.kind == LossKind::Line);
        }
        if file.is_left() {
            return Ok(file);
        }
        let MergeTexts {
            result,
            source,
            pin,
            ..
        } = texts;
        file.syntax = repeated_definitions(&file.path, result, source, pin);
        file.syntax
            .extend(syntax_problems(&file.path, result, source, pin)?);
        file.syntax
            .extend(doubled_lines(texts.marked, result, source, pin));
        let Balance {
            losses,
            gained: more,
        } = balance(&texts, sides, version);
        file.losses = losses;
        gained.extend(more);
        let is_a_choice = proposed_hunks.is_some_and(|file| file.problem.is_some())
            && sides[1..].contains(&version);
        let had_twins =
            edited && !repeated_definitions(&file.path, texts.proposed, source, pin).is_empty();
        let kept = line_counts(result);
        for loss in &mut file.losses {
            loss.was_asked_for |=
                is_a_choice || had_twins && kept.contains_key(&squeezed(loss.text.as_bytes()));
        }
        if let Some(&overruled) = self.overruled.get(path) {
            let result = &content(engine, overruled)?;
            let texts = MergeTexts { result, ..texts };
            file.overruled = Some(balance(&texts, sides, overruled).losses);
        }
        Ok(file)
    }
}

fn balance(texts: &MergeTexts, sides: [Option<File>; 3], result: Option<File>) -> Balance {
    let has_lines = sides.iter().flatten().all(|file| file.is_regular())
        && ![texts.base, texts.pin, texts.source]
            .into_iter()
            .any(is_binary);
    let mut balance = if has_lines {
        texts.balance()
    } else {
        Balance::default()
    };
    balance
        .losses
        .extend(whole_file_losses(sides, result, has_lines));
    balance
}

/// What the proposer made of each hunk.
fn proposals(file: &ProposedFile) -> FileReview {
    let mut review = FileReview::default();
    for hunk in &file.hunks {
        match &hunk.outcome {
            HunkOutcome::Proposed { rule, sure, .. } => review.proposals.push(AppliedRule {
                line: hunk.line,
                rule: rule.name().into(),
                explanation: rule.explanation().into(),
                sure: *sure,
            }),
            HunkOutcome::Left { reason } => {
                review
                    .refusals
                    .push(format!("line {}: {reason}", hunk.line));
            }
        }
    }
    review
}
