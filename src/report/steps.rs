//! The plan's steps in words, and as commands.

use super::wording::list;
use super::{Report, Text};
use crate::config::DEFAULT_HOST;
use crate::decide::{Action, COMPILE_RULE, DropReason, Due, Failure, Fault, Step, first_failure};
use crate::engine::audit::NOT_IN_PR;
use crate::engine::{CHECKOUT_RULE, CONVERSION_RULE, MISSING_SCRIPT_RULE, NextStep};
use crate::model::{PinName, TagName};
use crate::pinfile::entry_url;
use crate::report::Subject;

impl Report {
    /// What the plan does about a failure.
    pub(super) fn next_step(&self, failure: &Failure) -> String {
        let answers = |step: &&Step| match (failure.fault, &step.action) {
            (Fault::Finding(finding), Action::Mend { rule, path }) => {
                finding.rule == *rule && finding.path == *path
            }
            (Fault::Refused(outcome), Action::Mend { rule, .. }) => {
                rule == CHECKOUT_RULE && step.is_about(&outcome.pin)
            }
            (_, Action::Mend { .. } | Action::Correct { .. }) => false,
            (Fault::Finding(_), action) if !matches!(action, Action::Drop { .. }) => false,
            (fault, _) => fault.pins().iter().any(|pin| step.is_about(pin)),
        };
        match (failure.fault, self.plan.steps.iter().find(answers)) {
            (Fault::Audit(row), _) => row.fix.clone(),
            (_, Some(step)) => match &step.due {
                Due::OnceAged { wait_for } => {
                    format!("once {wait_for} has aged, {}", self.step_words(step))
                }
                _ => self.step_words(step),
            },
            (_, None) => match &self.plan.tag {
                Some(tag) if !failure.tags.contains(&tag) => format!("none for {tag}"),
                _ => "follow the plan for the other pins, and run again".into(),
            },
        }
    }

    /// Whether the next nightly fails unless this step, which waits for a tag, is done before it.
    pub fn next_nightly_needs(&self, step: &Step) -> Option<bool> {
        let fails = step
            .pin
            .as_ref()
            .is_some_and(|pin| first_failure(&self.tags, pin).is_some());
        let is_a_remedy = fails || step.mends() || matches!(step.action, Action::Mend { .. });
        Some(self.plan.is_before_next_nightly(step)? && is_a_remedy)
    }

    /// `, at TIME`, if it is known when the tag has aged.
    pub fn at_its_age(&self, tag: &TagName) -> String {
        let time = self
            .plan
            .aged_at(tag)
            .map(|at| format!(", at {}", Text::time(at).plain()));
        time.unwrap_or_default()
    }

    /// For a step that waits: until when, and what that means for the next nightly.
    pub(super) fn step_time(&self, step: &Step) -> Option<String> {
        let at = Text::time(self.plan.aged_at(step.waits_for()?)?).plain();
        Some(match self.next_nightly_needs(step) {
            Some(true) => format!("{at}; the next nightly needs it"),
            Some(false) => format!("{at}; the next nightly does not need it"),
            None => at,
        })
    }

    /// Whether there may be something for pinset to draft.
    pub fn has_mends(&self) -> bool {
        let is_lost =
            |step: &Step| matches!(&step.action, Action::Correct { rule, .. } if rule == NOT_IN_PR);
        self.plan.steps.iter().any(|step| {
            step.mends() || is_lost(step) || step.as_merge(self.plan.tag.as_ref()).is_some()
        })
    }

    /// A step without its time.
    pub fn step_words(&self, step: &Step) -> String {
        if let Some(words) = self.list_step_words(step) {
            return words;
        }
        match &step.action {
            Action::Merge { pins, tag } => {
                let pins = pins.iter().map(|pin| self.as_left(pin, step));
                let merged: Vec<_> = pins.chain(tag.iter().map(ToString::to_string)).collect();
                let words = format!("merge {} into its branch and repin", list(&merged, 5));
                match self.mostly_taken(step) {
                    Some((in_base, lines)) => format!(
                        "{words}; {in_base}/{lines} lines are in the base, probably through another PR, so little may be left"
                    ),
                    None => words,
                }
            }
            Action::Drop { reason } => match reason {
                DropReason::InBase { in_base, lines } => {
                    format!("drop it: {in_base}/{lines} lines are in the base")
                }
                DropReason::Retired => "drop it: upstream has the work".into(),
                DropReason::ForNow => {
                    "drop it for now: the tag has its work, which upstream has backed out since"
                        .into()
                }
                DropReason::Superseded { by } => {
                    format!(
                        "drop it in favour of {}, which contains its commits but changed its lines; if that was a mistake, restore them there",
                        self.pin_list(by)
                    )
                }
            },
            Action::PinAgain => "pin it again".into(),
            Action::Move { before } => format!("move it before {}", self.about.pin_label(before)),
            Action::Recut {
                on: Some(parent), ..
            } => {
                format!(
                    "cut its own commits again from {} and repin",
                    self.as_left(parent, step)
                )
            }
            Action::Recut {
                onto,
                without: None,
                ..
            } => format!("cut its own commits again from {onto} and repin"),
            Action::Recut {
                onto,
                without: Some(cut),
                ..
            } => {
                format!(
                    "cut its own commits again from {onto}, which has its work up to {cut:.7}, and repin"
                )
            }
            Action::Restore { tag } => {
                format!("merge {tag} into its branch, restore what is lost and repin")
            }
            Action::Mend { rule, path } if rule == COMPILE_RULE => {
                format!("merge the tag into its branch, make `{path}` compile there, and repin")
            }
            Action::Mend { rule, path } if rule == MISSING_SCRIPT_RULE => {
                format!("restore `{path}`, or take its call out of the nightly's workflow")
            }
            Action::Mend { rule, path } if rule == CONVERSION_RULE => format!(
                "have `git add --renormalize {path}` committed upstream, or take its attribute away"
            ),
            Action::Mend { path, .. } => match step.pin {
                Some(_) => format!("mend `{path}` in the pin's branch and repin"),
                None => format!("mend `{path}` upstream, or pin a fix until then"),
            },
            Action::Correct { fix, .. } => fix.clone(),
        }
    }

    /// The command that does a step, where there is one.
    pub fn step_command(&self, step: &Step) -> Option<String> {
        if let Subject::List(_) | Subject::Lists(_) = self.subject() {
            return self.list_step_command(step);
        }
        let pin = step.pin.as_ref()?;
        Some(match &step.action {
            Action::Merge { .. } | Action::Recut { .. } => {
                format!("pinset fix '{pin}'{}", self.flags_for_fix())
            }
            Action::Mend { rule, .. } if rule == COMPILE_RULE => match step.waits_for() {
                Some(tag) => format!("pinset fix '{pin}' --onto {tag} --unaged"),
                None => format!("pinset fix '{pin}'"),
            },
            Action::Drop { .. } => format!("pinset drop '{pin}'"),
            Action::Move { before } => format!("pinset move '{pin}' --before '{before}'"),
            Action::PinAgain if self.about.on_github_com => {
                let entry = self.entry(pin)?;
                let url = entry_url(DEFAULT_HOST, &entry.repo, pin.pull()?, entry.sha);
                format!("pinset add {url}")
            }
            _ => return None,
        })
    }

    /// Without them, `fix` would follow the plan for the aged tag and not this one.
    fn flags_for_fix(&self) -> String {
        let tag = self.plan.tag.as_ref();
        let other = tag.filter(|tag| self.about.base(tag).is_some_and(|base| !base.aged));
        other
            .map(|tag| format!(" --tags {tag}"))
            .unwrap_or_default()
    }

    /// A pin as the steps before `step` leave it.
    fn as_left(&self, pin: &PinName, step: &Step) -> String {
        let mut earlier = self.plan.steps.iter().take_while(|other| *other != step);
        let is_repinned = earlier.any(|other| other.is_about(pin) && other.mends());
        let label = self.about.pin_label(pin);
        if is_repinned {
            format!("the repinned {label}")
        } else {
            label
        }
    }

    /// The lines in the base and all lines, if tonight's tag has most of a pin that stays.
    fn mostly_taken(&self, step: &Step) -> Option<(usize, usize)> {
        let tonight = self
            .tags
            .iter()
            .find(|tag| Some(&tag.tag) == self.plan.tag.as_ref())?;
        let outcome = tonight
            .pins
            .iter()
            .find(|outcome| step.is_about(&outcome.pin))?;
        match outcome.cause.as_ref()?.next_step {
            NextStep::DropOrTrim { in_base, lines } if step.due == Due::Tonight => {
                Some((in_base, lines))
            }
            _ => None,
        }
    }
}
