//! From the steps of the plan to the merges that carry them out.

use crate::collect::Snapshot;
use crate::decide::{Action, Plan, Step};
use crate::engine::repin::Task;
use crate::error::{Error, Result};
use crate::model::{Base, TagName};

/// The merges that `step` asks for, if it asks for any. `onto` stands in for the step's own tag.
pub fn task_of(step: &Step, snapshot: &Snapshot, onto: Option<&Base>) -> Option<Task> {
    let (pins, tag) = match &step.action {
        Action::Merge { pins, tag } => (pins.clone(), tag.as_ref()),
        Action::Restore { tag } => (Vec::new(), Some(tag)),
        _ => return None,
    };
    Some(Task {
        pin: step.pin.clone()?,
        pins,
        tag: tag.and_then(|tag| onto.cloned().or_else(|| base_named(snapshot, tag))),
    })
}

/// The tag of tonight's build.
pub fn tonights_tag(plan: &Plan, snapshot: &Snapshot) -> Result<Base> {
    let planned = plan.tag.as_ref().and_then(|tag| base_named(snapshot, tag));
    planned.ok_or_else(|| {
        Error::input(
            "no usable tag: none of these has aged",
            "name an aged tag with --tags, or lower base.min_age",
        )
    })
}

fn base_named(snapshot: &Snapshot, tag: &TagName) -> Option<Base> {
    let candidates = snapshot.candidates.iter().map(|it| &it.base);
    let mut known = snapshot.bases.iter().chain(candidates);
    known.find(|base| base.tag == *tag).cloned()
}
