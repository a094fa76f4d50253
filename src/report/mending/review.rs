//! How a resolved merge reads, in a terminal and on GitHub.

use super::files;
use crate::decide::{Compiled, Effects};
use crate::engine::draft::{FileReview, Loss, LossKind, MergeSide, MergeSource, Review};
use crate::model::{PinName, TagName};
use crate::report::wording::count;
use crate::report::{Block, Part, Text};

const BRIEF_LINES: usize = 120;
const BRIEF_LINES_OF_A_FILE: usize = 50;

impl Review {
    /// Every change in full. `source` is what was merged into the pin.
    pub fn parts(&self, source: &MergeSource) -> Vec<Part> {
        let mut parts = self.lead(source);
        parts.extend(self.riskiest_first().flat_map(|file| file.parts(source)));
        parts
    }

    /// What fits a few screens, and whether that is all. Lost lines are never left out.
    pub fn brief_parts(&self, source: &MergeSource) -> (Vec<Part>, bool) {
        let (mut parts, mut room, mut is_all) = (self.lead(source), BRIEF_LINES, true);
        for file in self.riskiest_first() {
            // The markers in the work tree show what is left better than a diff does.
            let lines = if file.is_left() {
                0
            } else {
                room.min(BRIEF_LINES_OF_A_FILE)
            };
            let shown = file.diff.split_inclusive('\n').take(lines);
            room -= shown.clone().count();
            let brief = FileReview {
                diff: shown.collect(),
                ..file.clone()
            };
            let cut = file.diff.lines().count().saturating_sub(lines);
            parts.push(file.heading(source));
            parts.extend(brief.changes());
            parts.extend(
                (cut > 0 && !file.is_left())
                    .then(|| Part::line(format!("… {} of this diff", count(cut, "more line")))),
            );
            parts.extend(file.doubts(source));
            is_all &= cut == 0;
        }
        let folds = parts
            .extract_if(.., |part| matches!(part, Part::Fold(..)))
            .count();
        (parts, is_all && folds == 0)
    }

    fn riskiest_first(&self) -> impl Iterator<Item = &FileReview> {
        let mut files: Vec<_> = self.to_review().collect();
        files.sort_by_key(|file| {
            let is_sure = file.proposals.iter().all(|applied| applied.sure);
            (
                !file.is_left(),
                file.syntax.is_empty(),
                file.losses.is_empty(),
                is_sure,
                !file.edited,
            )
        });
        files.into_iter()
    }

    fn lead(&self, source: &MergeSource) -> Vec<Part> {
        let mut parts: Vec<_> = self
            .recut
            .iter()
            .flat_map(|recut| recut.parts(source))
            .collect();
        let routine: Vec<_> = self.files.iter().filter(|file| file.is_routine()).collect();
        if !routine.is_empty() {
            let files = Text::list(routine.iter().map(|file| Text::code(&file.path)), 10);
            parts.push(Part::Line(
                Text::new("Settled as the nightly would: ").and(files),
            ));
        }
        parts.extend(self.problem.iter().map(|problem| {
            Part::line(format!("Check this yourself, as pinset cannot: {problem}."))
        }));
        parts
    }

    /// One line for each thing that keeps the merge from being committed.
    pub fn faults(&self) -> Vec<Text> {
        let mut faults = Vec::new();
        for file in &self.files {
            let about = |words: String| Text::code(&file.path).then(words);
            if !file.markers.is_empty() {
                let lines = file.markers.iter().map(|line| Text::new(line.to_string()));
                let lines = Text::list(lines, 12);
                faults.push(about(": conflict markers at line ".into()).and(lines));
            }
            faults.extend(
                file.undecided
                    .iter()
                    .map(|why| about(format!(": {why}; settle it with `git add` or `git rm`"))),
            );
            faults.extend(
                file.syntax
                    .iter()
                    .map(|problem| about(format!(": {problem}"))),
            );
        }
        faults
    }
}

impl FileReview {
    fn parts(&self, source: &MergeSource) -> Vec<Part> {
        let conflicts = (!self.conflicts.is_empty()).then(|| {
            let block = Part::Block(Block::new("text", &self.conflicts));
            Part::Fold(Text::new("The conflict"), vec![block])
        });
        let parts = [self.heading(source)].into_iter().chain(self.changes());
        parts.chain(conflicts).chain(self.doubts(source)).collect()
    }

    fn heading(&self, source: &MergeSource) -> Part {
        let state = match (self.is_left(), self.edited, self.proposals.is_empty()) {
            (true, _, true) => "left for you",
            (true, _, false) => "partly proposed",
            (false, true, _) if self.by_tool => "edited by the tool",
            (false, true, true) => "your edit",
            (false, true, false) => "proposed, and edited since",
            (false, false, true) if self.settled => "settled as the nightly would, but in doubt",
            (false, false, _) if self.overruled.is_some() => {
                "proposed, in place of what the nightly would make of it"
            }
            (false, false, true) if self.diff.is_empty() && self.conflicts.is_empty() => {
                "merged by git, but fails a check"
            }
            (false, false, false) if self.diff.is_empty() => {
                &format!("proposed as {source} has it in each conflict, so there is no diff")
            }
            (false, false, _) => "proposed",
        };
        Part::Line(Text::code(&self.path).then(format!(": {state}")))
    }

    /// The rules that were applied, and what the result adds to upstream's text.
    fn changes(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        let rules = self.proposals.iter().map(|applied| {
            let sure = if applied.sure { "sure" } else { "not sure" };
            let (line, rule, why) = (applied.line, &applied.rule, &applied.explanation);
            Text::new(format!("line {line}: `{rule}` ({sure}): {why}"))
        });
        let refusals = self.refusals.iter().filter(|_| !self.edited);
        let notes: Vec<_> = rules.chain(refusals.map(Text::new)).collect();
        parts.extend((!notes.is_empty()).then_some(Part::List(notes)));
        let is_untouched = self.is_left() && self.proposals.is_empty();
        if !self.diff.is_empty() && !is_untouched {
            parts.push(Part::Block(Block::new("diff", &self.diff)));
        }
        parts
    }

    fn doubts(&self, source: &MergeSource) -> Vec<Part> {
        let mut parts = Vec::new();
        let by_resolver = match &self.overruled {
            Some(losses) => &losses[..],
            None if self.settled && !self.edited => &self.losses,
            None => &[],
        };
        if !by_resolver.is_empty() {
            let heading =
                Text::new("The nightly's resolver loses work in ").and(Text::code(&self.path));
            parts.push(Part::Line(
                heading.then(". Put it back, unless the result has it in another form."),
            ));
        }
        if self.overruled.is_some() && !by_resolver.is_empty() {
            parts.push(Part::Block(Block::new("text", lines(by_resolver.iter()))));
        }
        parts.extend(self.loss_parts(source));
        parts
    }

    /// What the result lacks of each side's work.
    pub fn loss_parts(&self, source: &MergeSource) -> Vec<Part> {
        let mut parts = Vec::new();
        for (side, whose) in [
            (MergeSide::Pin, "the pin".into()),
            (MergeSide::Source, source.to_string()),
        ] {
            for (kind, is_rewritten) in [
                (LossKind::Line, false),
                (LossKind::Line, true),
                (LossKind::Removal, false),
                (LossKind::File, false),
            ] {
                let lost = self
                    .losses
                    .iter()
                    .filter(|loss| loss.side == side && loss.kind == kind)
                    .filter(|loss| kind != LossKind::Line || loss.was_asked_for == is_rewritten);
                if lost.clone().next().is_none() {
                    continue;
                }
                let heading = Text::new(match kind {
                    LossKind::Line if self.is_left() => {
                        format!("Lines of {whose} that would go with ")
                    }
                    LossKind::Line if is_rewritten => {
                        format!(
                            "Check that the result still does the work of these lines of {whose}, which were edited away in "
                        )
                    }
                    LossKind::Line => format!("Lines of {whose} that are gone from "),
                    LossKind::Removal => {
                        format!("Lines that {whose} removed, and that are back in ")
                    }
                    LossKind::File => format!("The result lacks what {whose} did to "),
                });
                let heading = heading.and(Text::code(&self.path));
                if kind == LossKind::File {
                    parts.push(Part::Line(heading.then(".")));
                } else {
                    parts.push(Part::Line(heading.then(":")));
                    parts.push(Part::Block(Block::whole("text", &lines(lost))));
                }
            }
        }
        parts
    }
}

fn lines<'a>(losses: impl Iterator<Item = &'a Loss>) -> String {
    losses
        .map(|loss| loss.text.as_str())
        .collect::<Vec<_>>()
        .join("\n")
}

impl Effects {
    pub fn faults(&self) -> Vec<Text> {
        let findings = self.findings.iter().map(|finding| {
            Text::code(format!("{}:{}", finding.path, finding.line))
                .then(format!(": {} (`{}`)", finding.message, finding.rule))
        });
        let errors = self.compiled.iter().flat_map(Compiled::fault_texts);
        findings.chain(errors).collect()
    }

    /// The result of the simulation, with `pin` at its new commit.
    pub fn text(&self, pin: &PinName, tag: &TagName) -> Text {
        let names = |pins: Vec<&PinName>| Text::list(pins.into_iter().map(Text::code), 6);
        let compiled = self.compiled.as_ref();
        let mut text = Text::new(match (self.set_passes, self.failing.contains(pin)) {
            _ if compiled.is_some_and(|compiled| !compiled.passes()) => {
                format!("With this, {pin} does not compile on {tag}.")
            }
            (true, _) => format!("With this, the whole set merges on {tag}."),
            (_, false) => format!("With this, {pin} merges on {tag}."),
            (_, true) => {
                format!("With this, {pin} still fails on {tag}, and needs a further step.")
            }
        });
        let old = self
            .failing
            .iter()
            .filter(|other| *other != pin && !self.newly_failing.contains(other));
        let old: Vec<_> = old.collect();
        if !old.is_empty() {
            text = text.then(" Still to mend: ").and(names(old)).then(".");
        }
        if !self.newly_failing.is_empty() {
            let pins = self.newly_failing.iter().map(|pin| self.new_failure(pin));
            text = text
                .then(" Newly failing: ")
                .and(Text::list(pins, 6))
                .then(".");
        }
        match compiled {
            Some(compiled) => text.then(format!(" {}", compiled.sentence())),
            None => text,
        }
    }

    fn new_failure(&self, pin: &PinName) -> Text {
        let mut failures = self.new_failures.iter();
        let Some(failure) = failures.find(|failure| failure.pin == *pin) else {
            return Text::code(pin);
        };
        let how = match (failure.is_refused, &failure.paths[..]) {
            (_, []) => return Text::code(pin),
            (true, _) => " (conflicts in ",
            (false, _) => " (loses work in ",
        };
        Text::code(pin)
            .then(how)
            .and(files(&failure.paths))
            .then(")")
    }
}
