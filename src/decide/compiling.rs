//! What compile errors mean for a mend and for the plan.

use serde::{Deserialize, Serialize};

use super::{Action, Due, Evidence, Plan, Step};
use crate::builds::CompileError;
use crate::model::TagName;

/// What the plan calls such a fault.
pub const COMPILE_RULE: &str = "compile";

/// What the compile gates say of a mend.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compiled {
    /// How many were checked. `None` if no gate could run.
    pub units: Option<usize>,
    pub is_quick: bool,
    /// Those in which the mended pin has a part.
    pub errors: Vec<CompileError>,
    /// Why a gate that ran did not pass, other than for an error.
    pub faults: Vec<String>,
    /// Why a gate could not run here.
    pub skipped: Vec<String>,
}

impl Compiled {
    pub fn not(why: &str) -> Self {
        Self {
            skipped: vec![why.into()],
            ..Self::default()
        }
    }

    pub fn passes(&self) -> bool {
        self.errors.is_empty() && self.faults.is_empty()
    }
}

impl Step {
    /// The merge in which this step's compile errors are repaired, if it is about some.
    pub fn as_merge(&self, tonight: Option<&TagName>) -> Option<Self> {
        let is_it = matches!(&self.action, Action::Mend { rule, .. } if rule == COMPILE_RULE);
        let tag = self
            .waits_for()
            .or(tonight)
            .filter(|_| is_it && self.pin.is_some())?;
        Some(Self {
            action: Action::Merge {
                pins: Vec::new(),
                tag: Some(tag.clone()),
            },
            ..self.clone()
        })
    }
}

/// One step for each pin that has errors and no merge in `plan`. `errors` are oldest tag first.
pub fn compile_steps<'a>(
    evidence: Evidence,
    plan: &Plan,
    errors: impl Iterator<Item = &'a CompileError>,
) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for error in errors {
        let due = if evidence.is_ahead(&error.tag) {
            Due::OnceAged {
                wait_for: error.tag.clone(),
            }
        } else {
            Due::Tonight
        };
        let is_seen_to = |step: &Step| step.pin == error.pin && (step.due == due || !step.waits());
        if plan.steps.iter().any(is_seen_to) || steps.iter().any(|step| step.pin == error.pin) {
            continue;
        }
        let (rule, path) = (COMPILE_RULE.into(), error.path.clone());
        steps.push(Step {
            pin: error.pin.clone(),
            action: Action::Mend { rule, path },
            due,
        });
    }
    steps
}
