//! The text behind a result: conflicts, lost lines and additive resolutions.

use indexmap::IndexSet;

use super::{Viewer, place};
use crate::engine::{Conflict, Decision, Hunk, PinOutcome, ProblemKind};
use crate::report::markup::{Block, Part, Text, sides};
use crate::report::wording::{clip, count};

const LINE_BYTES: usize = 200;

impl Viewer<'_> {
    /// What broke a pin, and what it looks like.
    pub(super) fn damage(self, outcome: &PinOutcome) -> Vec<Part> {
        let mut parts = Vec::new();
        if let Some(cause) = &outcome.cause {
            let commits = cause
                .commits
                .iter()
                .map(|commit| self.blamed_commit(commit));

            let most = self.detail.files.max(4);
            let mut items: Vec<_> = commits.take(most).collect();
            if let more @ 1.. = cause.commits.len().saturating_sub(most) {
                items.push(Text::new(format!("and {}", count(more, "more commit"))));
            }
            if !cause.untraced.is_empty() {
                let files = Text::list(cause.untraced.iter().map(Text::code), 3);
                items.push(Text::new("not traced: ").and(files));
            }
            parts.extend(self.list(items));
        }

        let mut refused: Vec<_> = outcome
            .conflicts
            .iter()
            .filter(|file| !file.resolved)
            .collect();
        refused.sort_by_key(|file| file.hunks.is_empty());
        let mut files = refused.into_iter();
        for file in files.by_ref().take(self.detail.files) {
            parts.extend(self.conflict(file));
        }
        parts.extend(also(files.map(|file| &file.path).collect()));

        let mut problems = outcome.contract.problems.iter();
        for problem in problems.by_ref().take(self.detail.files) {
            parts.push(Part::Line(in_file(Some(&problem.path), &problem.message)));
            if matches!(problem.kind, ProblemKind::Lines | ProblemKind::Symbol) {
                parts.push(self.lost(&problem.missing));
            }
        }
        let shown = outcome.contract.problems.iter().take(self.detail.files);
        let others = problems.filter(|other| shown.clone().all(|shown| shown.path != other.path));
        parts.extend(also(others.map(|problem| &problem.path).collect()));
        parts
    }

    fn conflict(self, file: &Conflict) -> Vec<Part> {
        if file.hunks.is_empty() {
            let line = Text::code(&file.path).then(": ").then(&file.reason);
            return vec![Part::Line(line)];
        }
        self.hunks(file, |hunk| {
            let side = |text: &str| self.excerpt("", text.lines());
            let (ours, base, theirs) = (side(&hunk.ours), side(&hunk.base), side(&hunk.theirs));
            let text = format!(
                "<<<<<<< the mix so far\n{ours}||||||| merge base\n{base}=======\n{theirs}>>>>>>> the pin"
            );
            let block = Part::Block(self.block("text", text));
            if self.detail.whole_hunks {vec![
                    Part::Sides(sides(&hunk.ours, &hunk.base, &hunk.theirs)),
                    Part::Fold(Text::new("With git's markers"), vec![block]),
                ]} else {vec![block]}
        })
    }

    /// A resolved file, as what the pin adds to the mix.
    pub(super) fn resolution(self, file: &Conflict) -> Vec<Part> {
        if file.hunks.is_empty() {
            return self.conflict(file);
        }
        self.hunks(file, |hunk| {
            let kept = self.excerpt(" ", hunk.ours.lines());
            let diff = match hunk.decision {
                Decision::SameOnBothSides => kept,
                _ => self.excerpt("+", hunk.theirs.lines()) + &kept,
            };
            vec![Part::Block(self.block("diff", diff))]
        })
    }

    fn hunks(self, file: &Conflict, show: impl Fn(&Hunk) -> Vec<Part>) -> Vec<Part> {
        let mut parts = Vec::new();
        let shown = file.hunks.len().min(self.detail.hunks);
        for (index, hunk) in file.hunks.iter().take(shown).enumerate() {
            // The fork's resolver can refuse a hunk that the built-in one would settle.
            let reason = if hunk.decision.resolves() == file.resolved {
                hunk.decision.reason()
            } else {
                &file.reason
            };
            let mut line = place(&file.path, hunk.line).then(": ").then(reason);
            let all = file.hunks.len() + file.hunks_left_out;
            if all > shown {
                line = line.then(format!(" (hunk {} of {all})", index + 1));
            }
            parts.push(Part::Line(line));
            parts.extend(show(hunk));
        }
        parts
    }

    pub(super) fn lost(self, lines: &[String]) -> Part {
        let lines = self.excerpt("-", lines.iter().map(String::as_str));
        Part::Block(self.block("diff", lines))
    }

    fn block(self, language: &'static str, text: String) -> Block {
        if self.detail.whole_hunks {
            Block::whole(language, &text)
        } else {
            Block::new(language, text)
        }
    }

    /// The first lines, each after `prefix` and with its line end.
    pub(super) fn excerpt<'a>(
        self,
        prefix: &str,
        mut lines: impl Iterator<Item = &'a str>,
    ) -> String {
        let bytes = if self.detail.whole_hunks {
            usize::MAX
        } else {
            LINE_BYTES
        };
        let line = |line: &str| format!("{prefix}{}\n", clip(&line.replace('\t', "    "), bytes));
        let mut text: String = lines.by_ref().take(self.detail.lines).map(line).collect();
        if let more @ 1.. = lines.count() {
            text.push_str(&format!("… {}\n", count(more, "more line")));
        }
        text
    }
}

/// A message, after its file's path unless it names that itself.
pub(super) fn in_file(path: Option<&str>, message: &str) -> Text {
    let path = path.filter(|path| !message.contains(path)).map(Text::code);
    Text::join(path.into_iter().chain([Text::new(message)]), ": ")
}

/// Names the files whose text is not shown.
pub(super) fn also(paths: IndexSet<&String>) -> Option<Part> {
    let files = Text::list(paths.iter().map(Text::code), 5);
    (!paths.is_empty()).then(|| Part::Line(Text::new("Also in ").and(files).then(".")))
}
