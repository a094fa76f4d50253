//! Where the fork's scripts crashed, or differ from the model or from the target's version.

use super::{Viewer, section};
use crate::engine::ScriptNote;
use crate::report::Report;
use crate::report::markup::{Block, Part, Section, Text};

impl Viewer<'_> {
    /// Each note once, with the output from the last tag that has it.
    pub(super) fn scripts(self, report: &Report) -> Section {
        let mut notes: Vec<(&ScriptNote, Vec<_>)> = Vec::new();
        for tag in &report.tags {
            for note in &tag.script_notes {
                match notes
                    .iter_mut()
                    .find(|(known, _)| known.message == note.message)
                {
                    Some((known, tags)) => {
                        *known = note;
                        tags.push(&tag.tag);
                    }
                    None => notes.push((note, vec![&tag.tag])),
                }
            }
        }
        let lines = notes.iter().map(|(note, tags)| {
            Text::new(format!("On {}: {}", report.tag_span(tags), note.message))
        });
        let mut parts = Vec::from_iter(self.list(lines));

        let mut outputs: Vec<_> = notes.iter().map(|(note, _)| &note.output).collect();
        outputs.retain(|output| !output.is_empty());
        outputs.dedup();
        let blocks = outputs
            .into_iter()
            .take(self.detail.failures)
            .map(|output| {
                let last_lines = &output[output.len().saturating_sub(self.detail.lines)..];
                Part::Block(Block::new("text", last_lines.join("\n")))
            });
        let blocks: Vec<_> = blocks.collect();
        parts.extend(
            (!blocks.is_empty()).then(|| Part::Fold(Text::new("What they printed"), blocks)),
        );
        section("The fork's scripts", parts)
    }
}
