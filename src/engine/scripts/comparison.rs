//! What an edit of the scripts changes for one and the same set.

use super::choice::joined;
use crate::engine::{
    Engine, Merge, MixEntry, PinOutcome, Request, ScriptNote, Simulation, TagOutcome,
};
use crate::error::{ErrorKind, Result};

impl Engine {
    /// Runs the baseline under the target's scripts, and notes on each tag what the edited ones
    /// change. Scripts that go over a limit on the target must not block their own repair.
    pub(in crate::engine) fn compare_with_target(
        &self,
        request: &Request,
        simulation: &mut Simulation,
    ) -> Result<()> {
        let target = Self {
            scripts: self
                .target_scripts
                .as_ref()
                .unwrap_or(&self.scripts)
                .clone(),
            ..self.clone()
        };
        let on_target = |entries: &[MixEntry]| target.on_tags(&request.bases, entries);
        let baseline = request.baseline.as_deref().map(on_target).transpose();
        if self.edited_scripts.is_empty() || self.target_scripts.is_none() {
            simulation.baseline = baseline?;
            return Ok(());
        }
        let edited = joined(&self.edited_scripts, "and");
        match baseline.and_then(|baseline| Ok((baseline, on_target(&request.entries)?))) {
            Ok((baseline, before)) => {
                simulation.baseline = baseline;
                for (tag, before) in simulation.tags.iter_mut().zip(before) {
                    let message = match &changes(&before, tag)[..] {
                        [] => format!("The edit of {edited} changes no result"),
                        changes => format!("With the edit of {edited}, {}", changes.join("; ")),
                    };
                    let note = ScriptNote {
                        message,
                        crashed: false,
                        output: Vec::new(),
                    };
                    tag.script_notes.insert(0, note);
                }
            }
            Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::TimedOut) => {
                simulation.not_covered.push(format!(
                    "The target's own scripts give no result to compare with: {error}."
                ));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

fn changes(before: &TagOutcome, after: &TagOutcome) -> Vec<String> {
    let state = |pin: &PinOutcome| match pin.merge {
        Merge::Refused => "refused",
        _ if pin.failed() => "losing work",
        _ => "merged",
    };
    let mut changes: Vec<_> = before
        .pins
        .iter()
        .zip(&after.pins)
        .filter(|(old, new)| state(old) != state(new))
        .map(|(old, new)| format!("{} goes from {} to {}", new.pin, state(old), state(new)))
        .collect();
    if changes.is_empty() && before.tree != after.tree {
        changes.push("the merged tree differs".into());
    }
    let only_in = |one: &TagOutcome, other: &TagOutcome| {
        let findings = one.findings.iter();
        findings
            .filter(|finding| !other.findings.contains(finding))
            .count()
    };
    match (only_in(after, before), only_in(before, after)) {
        (0, 0) => {}
        (new, gone) => changes.push(format!("findings change: {new} new, {gone} gone")),
    }
    changes
}
