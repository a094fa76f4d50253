//! What the compile gates checked, and their errors.

use super::broken::standing;
use super::{Detail, Viewer, section};
use crate::builds::{CompileError, GateRun};
use crate::report::Report;
use crate::report::markup::{Block, Part, Section, Text};
use crate::report::wording::list;

/// Beside the clone, so that it is not an untracked folder inside it.
const TREE_DIR: &str = "../pinset-tree";

impl Viewer<'_> {
    pub(super) fn compiling(self, runs: &[GateRun]) -> Vec<Part> {
        let lines = runs.iter().filter_map(|run| {
            let found = run.compilation.as_ref()?;
            Some(Text::new(format!(
                "{} on {}: the pins affect {} of {} units; {} had a result already.",
                run.gate, run.tag, found.affected, found.units, found.remembered
            )))
        });
        let mut parts = Vec::from_iter(self.list(lines).filter(|_| self.detail.context));

        // Each error once, with all the tags that have it.
        let mut errors: Vec<(&CompileError, Vec<_>)> = Vec::new();
        let compilations = runs.iter().flat_map(|run| &run.compilation);
        for error in compilations.flat_map(|found| found.distinct_errors().chain(&found.fixed)) {
            let is_it = |(known, tags): &&mut (&CompileError, Vec<_>)| {
                (&known.path, &known.message) == (&error.path, &error.message)
                    && !tags.contains(&&error.tag)
            };
            match errors.iter_mut().find(is_it) {
                Some((_, tags)) => tags.push(&error.tag),
                None => errors.push((error, vec![&error.tag])),
            }
        }
        let rows = errors.iter().map(|(error, tags)| {
            vec![
                error.place(),
                Text::code(&error.message),
                Text::new(list(tags, 3)),
                self.pins(error.pin.as_slice()),
                error
                    .pin
                    .as_ref()
                    .map(|_| error.cause_text(self.about))
                    .unwrap_or_default(),
                standing(error.standing),
            ]
        });
        parts.extend(self.table(
            ["where", "compile error", "on", "pin", "cause", "standing"],
            rows,
        ));

        if let Some(run) = runs.iter().find(|run| run.does_not_compile()) {
            let (tag, gate) = (run.tag.as_str(), run.gate.as_str());
            let flags = [
                "--tags",
                tag,
                "--gate",
                gate,
                "--configure",
                "--out",
                TREE_DIR,
            ];
            if let Some(command) = self.command("export", &flags) {
                parts.push(Part::line("To get that tree, configured:"));
                parts.push(Part::Block(Block::new("sh", command)));
            }
        }
        parts
    }
}

impl Report {
    pub(in crate::report) fn compile_error_section(&self) -> Section {
        let runs = self.verify.as_ref().map_or(&[][..], |verify| &verify.gates);
        section(
            "Compile errors",
            self.viewer(Detail::STATUS).compiling(runs),
        )
    }
}
