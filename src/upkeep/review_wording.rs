//! How a resolved merge reads, in a terminal and on GitHub.

use crate::engine::repin::{Effects, FileReview, MergeSource, Review};
use crate::model::{PinName, TagName};
use crate::report::{Block, Part, Text};

impl Review {
    /// Every change in full. `source` is what was merged into the pin.
    pub fn parts(&self, source: &MergeSource) -> Vec<Part> {
        let mut parts = Vec::new();
        if !self.settled.is_empty() {
            let files = Text::list(self.settled.iter().map(Text::code), 10);
            parts.push(Part::Line(
                Text::new("Settled as the nightly would: ").and(files),
            ));
        }
        parts.extend(self.problem.iter().map(|problem| {
            Part::line(format!("Check this yourself, as pinset cannot: {problem}."))
        }));
        parts.extend(self.files.iter().flat_map(|file| file.parts(source)));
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
            faults.extend(file.syntax.iter().map(|it| about(format!(": {it}"))));
        }
        faults
    }
}

impl FileReview {
    fn parts(&self, source: &MergeSource) -> Vec<Part> {
        let state = match (self.is_left(), self.edited, self.proposals.is_empty()) {
            (true, _, true) => "left for you",
            (true, _, false) => "partly proposed",
            (false, true, true) => "your edit",
            (false, true, false) => "proposed, and edited since",
            (false, false, true) if self.diff.is_empty() => "merged by git, but fails a check",
            (false, false, _) => "proposed",
        };
        let mut parts = vec![Part::Line(
            Text::code(&self.path).then(format!(": {state}")),
        )];
        let rules = self.proposals.iter().map(|it| {
            let sure = if it.sure { "sure" } else { "not sure" };
            let (line, rule, why) = (it.line, &it.rule, &it.explanation);
            Text::new(format!("line {line}: `{rule}` ({sure}): {why}"))
        });
        let refusals = self.refusals.iter().filter(|_| !self.edited);
        let notes: Vec<_> = rules.chain(refusals.map(Text::new)).collect();
        parts.extend((!notes.is_empty()).then_some(Part::List(notes)));
        if !self.diff.is_empty() {
            parts.push(Part::Block(Block::new("diff", &self.diff)));
        }
        parts.extend(self.gone_lines(source));
        parts
    }

    pub fn gone_lines(&self, source: &MergeSource) -> Vec<Part> {
        let mut parts = Vec::new();
        for (whose, gone) in [
            ("the pin".into(), &self.gone_from_pin),
            (source.to_string(), &self.gone_from_upstream),
        ] {
            if !gone.is_empty() {
                let heading = Text::new(format!("Lines of {whose} that are gone from "));
                parts.push(Part::Line(heading.and(Text::code(&self.path)).then(":")));
                parts.push(Part::Block(Block::new("text", gone.join("\n"))));
            }
        }
        parts
    }
}

impl Effects {
    pub fn faults(&self) -> Vec<Text> {
        let findings = self.findings.iter().map(|it| {
            Text::code(format!("{}:{}", it.path, it.line))
                .then(format!(": {} (`{}`)", it.message, it.rule))
        });
        findings.collect()
    }

    /// The result of the simulation, with `pin` at its new commit.
    pub fn text(&self, pin: &PinName, tag: &TagName) -> Text {
        let names = |pins: Vec<&PinName>| Text::list(pins.into_iter().map(Text::code), 6);
        let mut text = Text::new(match (self.set_passes, self.failing.contains(pin)) {
            (true, _) => format!("With this, the whole set passes on {tag}."),
            (_, false) => format!("With this, {pin} passes on {tag}."),
            (_, true) => {
                format!("With this, {pin} still fails on {tag}, and needs a further step.")
            }
        });
        let old = (self.failing.iter()).filter(|it| *it != pin && !self.newly_failing.contains(it));
        for (words, pins) in [
            (" Still to mend: ", old.collect::<Vec<_>>()),
            (" Newly failing: ", self.newly_failing.iter().collect()),
        ] {
            if !pins.is_empty() {
                text = text.then(words).and(names(pins)).then(".");
            }
        }
        text
    }
}
