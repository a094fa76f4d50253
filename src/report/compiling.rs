//! How compile errors read, and what they add to a report.

use super::markup::{Part, Text};
use super::wording::{count, list};
use super::{Report, ReportMeta};
use crate::builds::{CompileError, GateRun, Status};
use crate::decide::{self, Compiled};
use crate::engine::CauseKind;
use crate::model::TagName;

/// What a report says while none of its trees has been compiled.
pub const NOT_COMPILED: &str = "Whether the merged trees compile";
const ERRORS_SHOWN: usize = 10;

impl CompileError {
    pub fn place(&self) -> Text {
        Text::code(format!("{}:{}", self.path, self.line))
    }

    /// Its place, its message, its pin and what broke that.
    pub fn text(&self, about: &ReportMeta) -> Text {
        let text = self.place().then(": ").and(Text::code(&self.message));
        match &self.pin {
            Some(pin) => {
                let pin = Text::code(about.pin_label(pin));
                text.then(" (")
                    .and(pin)
                    .then(", ")
                    .and(self.cause_text(about))
                    .then(")")
            }
            None => text,
        }
    }

    pub fn cause_text(&self, about: &ReportMeta) -> Text {
        let Some(cause) = &self.cause else {
            return Text::new("not traced");
        };
        let pins = cause
            .pins
            .iter()
            .map(|pin| Text::code(about.pin_label(pin)));
        match (cause.kind, cause.commits.first()) {
            (CauseKind::Pins, _) => Text::new("together with ").and(Text::list(pins, 4)),
            (CauseKind::Base, Some(commit)) => {
                let since = Text::new("since upstream's ").and(Text::code(commit.sha.short()));
                since.then(" ").and(Text::code(&commit.subject))
            }
            (CauseKind::Base, None) if cause.untraced.is_empty() => {
                Text::new("which never compiled")
            }
            (CauseKind::Base, None) => Text::new("even alone on the tag"),
        }
    }
}

impl Compiled {
    /// A line for each thing that stops a mend.
    pub fn fault_texts(&self) -> Vec<Text> {
        let about = &ReportMeta::default();
        let errors = self
            .errors
            .iter()
            .take(ERRORS_SHOWN)
            .map(|error| error.text(about));
        let more = self.errors.len().saturating_sub(ERRORS_SHOWN);
        let more =
            (more > 0).then(|| Text::new(format!("and {}", count(more, "more compile error"))));
        let faults = self
            .faults
            .iter()
            .map(|why| Text::new(format!("gate {why}")));
        errors.chain(more).chain(faults).collect()
    }

    pub fn sentence(&self) -> String {
        let Some(units) = self.units else {
            let why = self.skipped.first().or(self.faults.first());
            return format!("Nothing was compiled ({}).", why.map_or("", String::as_str));
        };
        let outcome = if self.passes() { "compiled" } else { "checked" };
        let rest = if self.is_quick {
            "; `pinset verify` also checks those that only include a changed header"
        } else {
            ""
        };
        format!("{} {outcome}{rest}.", count(units, "affected unit"))
    }

    pub fn parts(&self) -> Vec<Part> {
        let faults = (!self.passes()).then(|| Part::List(self.fault_texts()));
        [Part::line(self.sentence())]
            .into_iter()
            .chain(faults)
            .collect()
    }
}

impl Report {
    pub fn compile_runs(&self) -> impl Iterator<Item = &GateRun> + Clone {
        let runs = self.verify.iter().flat_map(|verify| &verify.gates);
        runs.filter(|run| run.is_compile_gate)
    }

    pub fn compile_errors(&self) -> impl Iterator<Item = &CompileError> + Clone {
        self.compile_runs().flat_map(GateRun::compile_errors)
    }

    /// Call it once `verify` is filled in.
    pub fn take_in_compile_runs(&mut self) {
        if self.compile_runs().next().is_some() || self.why_not_compiled().is_some() {
            self.not_covered
                .retain(|gap| !gap.starts_with(NOT_COMPILED));
        }
        let steps = decide::compile_steps(self.evidence(), &self.plan, self.compile_errors());
        let (waiting, now): (Vec<_>, Vec<_>) = steps.into_iter().partition(decide::Step::waits);
        self.plan.insert(&now);
        self.plan.steps.extend(waiting);
    }

    fn why_not_compiled(&self) -> Option<&String> {
        self.verify.as_ref()?.unavailable.first()
    }

    /// How many units were compiled on `tag`, or why that says nothing yet.
    pub fn compiled_on(&self, tag: &TagName) -> Result<usize, String> {
        let runs: Vec<_> = self.compile_runs().filter(|run| run.tag == *tag).collect();
        if let Some(unfinished) = runs.iter().find(|run| run.status != Status::Passed) {
            let paths: Vec<_> = unfinished
                .compile_errors()
                .map(|error| &error.path)
                .collect();
            let errors = || format!("there are errors in {}", list(&paths, 1));
            return Err(unfinished.reason.clone().unwrap_or_else(errors));
        }
        if runs.is_empty() {
            let gap = self
                .not_covered
                .iter()
                .find_map(|gap| gap.strip_prefix(NOT_COMPILED));
            let gap = gap.map(|why| why.trim_matches([':', ' ', '.']));
            let why = self.why_not_compiled().map(String::as_str).or(gap);
            return Err(why.unwrap_or("it has not run yet").into());
        }
        let compilations = runs.iter().flat_map(|run| &run.compilation);
        Ok(compilations.map(|compilation| compilation.affected).sum())
    }
}
