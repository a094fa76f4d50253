//! Holds a pin's contract against a tag and the tag's final tree.

use std::sync::Arc;

use super::claim::Presence;
use super::notices::are_gone;
use super::owed::Owed;
use crate::engine::{ContractOutcome, ContractProblem, Engine, Notice, ProblemKind};
use crate::error::Result;
use crate::git::{File, FileChange};
use crate::model::{CommitId, TreeId};

impl Engine {
    /// What `pin` is owed, and how much of it `base` already has. `intact` is left null.
    pub fn owed_on(&self, pin: CommitId, base: CommitId) -> Result<ContractOutcome> {
        Ok(self.judge(pin, base, self.objects.tree_of(base)?, false)?.0)
    }

    /// The distinct lines that a pin is owed for one changed file.
    pub fn owed_lines(&self, change: &FileChange) -> Result<Vec<String>> {
        let claim = self
            .objects
            .with_versions(&change.path, |versions| self.claim(versions, change))?;
        let lines = claim.lines.iter().filter(|_| self.owes_lines(change));
        Ok(lines.map(|line| line.text.clone()).collect())
    }

    fn owes_lines(&self, change: &FileChange) -> bool {
        let skipped = &self.rules.contract.skip_endings;
        !skipped
            .iter()
            .any(|ending| change.path.0.ends_with(ending.as_bytes()))
    }

    /// `merged` says whether the pin is in `final_tree`; if not, only the counts are worked out.
    pub(in crate::engine) fn judge(
        &self,
        pin: CommitId,
        base: CommitId,
        final_tree: TreeId,
        merged: bool,
    ) -> Result<(ContractOutcome, Vec<Notice>)> {
        let contract = self.contract(pin, base)?;
        let base_tree = self.objects.tree_of(base)?;
        let paths: Vec<_> = contract.changes.iter().map(|change| &change.path).collect();
        let (mut outcome, mut notices) = (ContractOutcome::default(), Vec::new());
        for (change, attributes) in contract
            .changes
            .iter()
            .zip(self.attributes_of(final_tree, &paths)?)
        {
            let owed = self.owed(change, base_tree, attributes.hide_diff)?;
            let lines: usize = owed.lines().iter().map(|line| line.times).sum();
            outcome.lines += lines;
            outcome.in_base += lines
                - owed
                    .lines_missing_from(&owed.in_base)
                    .map(|line| line.times)
                    .sum::<usize>();
            outcome.symbol_files +=
                usize::from(owed.names_missing_from(&owed.in_base).next().is_some());
            if merged {
                let file = self.objects.file(final_tree, &change.path)?;
                let in_final = self.presence_of(&owed, file)?;
                outcome
                    .problems
                    .extend(problems(&owed, &in_final, file.is_some()));
                notices.extend(match file {
                    Some(_) => super::notices::matched_elsewhere(&owed, &in_final),
                    None => self.lost_in_rename(&owed, base_tree, final_tree)?,
                });
            }
        }
        outcome.intact = merged.then_some(outcome.problems.is_empty());
        Ok((outcome, notices))
    }

    fn owed<'a>(
        &self,
        change: &'a FileChange,
        base_tree: TreeId,
        binary: bool,
    ) -> Result<Owed<'a>> {
        let file = self.objects.file(base_tree, &change.path)?;
        self.objects.with_versions(&change.path, |versions| {
            let claim = if binary {
                Arc::default()
            } else {
                self.claim(versions, change)?
            };
            Ok(Owed {
                change,
                in_base: self.presence(versions, change, &claim, file)?,
                claim,
                owes_lines: self.owes_lines(change),
            })
        })
    }

    pub(super) fn presence_of(&self, owed: &Owed<'_>, file: Option<File>) -> Result<Arc<Presence>> {
        self.objects.with_versions(&owed.change.path, |versions| {
            self.presence(versions, owed.change, &owed.claim, file)
        })
    }
}

fn problems(owed: &Owed<'_>, in_final: &Presence, exists: bool) -> Vec<ContractProblem> {
    let problem = |kind, missing, message| ContractProblem {
        kind,
        path: owed.change.path.to_string(),
        missing,
        rewritten_by: None,
        overwritten_by: None,
        message,
    };
    let mut problems = Vec::new();
    if !exists && owed.change.old.is_none() {
        problems.push(problem(
            ProblemKind::File,
            Vec::new(),
            "the file that it adds is gone".into(),
        ));
    }
    let lines: Vec<_> = owed
        .lines_missing_from(in_final)
        .map(|line| line.text.clone())
        .collect();
    if exists && !lines.is_empty() {
        let message = are_gone(lines.len(), "line");
        problems.push(problem(ProblemKind::Lines, lines, message));
    }
    let names: Vec<_> = owed.names_missing_from(in_final).cloned().collect();
    if !names.is_empty() {
        let message = are_gone(names.len(), "name");
        problems.push(problem(ProblemKind::Symbol, names, message));
    }
    problems
}
