//! Choosing what a fix does next, from the plan and the pins that were named.

use super::flow::{Fix, Situation};
use super::say;
use super::session::{DraftedMerge, OpenMerge};
use crate::collect::{self, EditedSet, NextMerge, Snapshot, TagWord};
use crate::decide::{Action, Step};
use crate::engine::PinOutcome;
use crate::engine::draft::MergeSource;
use crate::error::{Error, Result};
use crate::model::{Base, Pin, PinName};
use crate::pinfile::SetEdit;
use crate::report::Part;

/// What `--onto` names.
pub enum Onto<'a> {
    Tag(TagWord),
    Pin(&'a str),
}

pub enum Next {
    Opened {
        is_routine: bool,
    },
    /// The set has changed, so the plan must be made again.
    Edited,
    /// The plan has an edit that no earlier plan had. It was shown, and waits for the next command.
    Unshown,
    Nothing,
}

impl Fix {
    pub fn onto(&self) -> Result<Option<Onto<'_>>> {
        Ok(match self.args.onto.as_deref() {
            None => None,
            Some(text) if text.contains('#') || text.contains("/pull/") => Some(Onto::Pin(text)),
            Some(text) => match text.parse()? {
                TagWord::Window | TagWord::Range(..) => {
                    let cause = format!("--onto {text} names several tags");
                    return Err(Error::input(cause, "name one"));
                }
                word => Some(Onto::Tag(word)),
            },
        })
    }

    /// The tag that `--onto` names, which is then the only one in the snapshot. A pin ships
    /// whatever it has merged, so a young tag would bypass the ageing.
    async fn onto_tag(&self, set: &EditedSet) -> Result<Option<Base>> {
        let (Some(Onto::Tag(_)), Some(tag)) = (self.onto()?, set.snapshot.bases.first()) else {
            return Ok(None);
        };
        let has_aged = match &set.snapshot.aged {
            Some(aged) => set.source.contains(aged.commit, tag.commit).await?,
            None => false,
        };
        if !has_aged && !self.args.unaged {
            let cause = format!(
                "{} has not aged, and the pin would ship its commits early",
                tag.tag
            );
            return Err(Error::input(cause, "wait for it, or add --unaged"));
        }
        Ok(Some(tag.clone()))
    }

    pub fn named_pins(&self, snapshot: &Snapshot) -> Result<Vec<PinName>> {
        self.args
            .pins
            .iter()
            .map(|text| shipping(snapshot, text))
            .collect()
    }

    /// Carries out the plan's next edit of the pin file, or opens its next merge.
    pub async fn next(&mut self, now: &mut Situation) -> Result<Next> {
        let set = &now.set;
        let onto = self.onto_tag(set).await?;
        let tag = onto.clone().map_or_else(|| set.tonight(), Ok)?;
        let named = self.named_pins(&set.snapshot)?;
        if named.is_empty() && matches!(self.onto()?, Some(Onto::Pin(_))) {
            let hint = "name the pin to stack: pinset fix PIN --onto OTHER";
            return Err(Error::input("--onto a pin needs two pins", hint));
        }
        if named.is_empty() && self.session.shown_edits.is_none() {
            self.show_first_plan(set).await?;
        }
        let mut extra = Vec::new();
        for pin in &named {
            extra.extend(self.step_by_name(set, pin, &tag)?);
        }
        for step in self.steps(set, &named, extra) {
            let pin = set.snapshot.pin_of(&step).cloned();
            let Some(pin) = pin.filter(|pin| !self.refused.contains(&pin.name())) else {
                continue;
            };
            if let Some(edit) = set.snapshot.edit_for(&step)
                && !self.edits.iter().any(|made| made.does_as(&step))
            {
                return self.edit_as_planned(set, &step, edit);
            }
            let NextMerge::Ready(source) = set.next_merge(&step).await? else {
                continue;
            };
            if let Some(pending) = now.state.as_ref().and_then(|state| state.pending(&pin)) {
                let (name, to) = (pin.name(), pending.to);
                self.edit_set(&set.snapshot, &[SetEdit::Bump { pin, to }])?;
                let said =
                    format!("Repinned {name} to `{to:.7}`, a merge that waited on its branch.");
                return say(&[Part::line(said)]).map(|()| Next::Edited);
            }
            return self.open(now, pin, source, tag).await;
        }
        Ok(Next::Nothing)
    }

    /// It is the plan of `pinset sim`, which looks ahead.
    async fn show_first_plan(&mut self, set: &EditedSet) -> Result<()> {
        let mut report = set.report.clone();
        collect::extend_plan(&set.source, &set.snapshot, &mut report).await?;
        if report.plan.now().any(Step::edits_the_set) {
            say(&[
                Part::line("The plan:"),
                report.steps_list(report.plan.now()),
            ])?;
        }
        let edits = report.plan.now().filter(|step| step.edits_the_set());
        self.session.shown_edits = Some(edits.cloned().collect());
        Ok(())
    }

    /// The plan's steps that concern this fix, and then `extra`.
    fn steps(&self, set: &EditedSet, named: &[PinName], extra: Vec<Step>) -> Vec<Step> {
        let onto = self.onto().ok().flatten();
        let onto = set
            .snapshot
            .bases
            .first()
            .filter(|_| matches!(onto, Some(Onto::Tag(_))));
        let is_due = |step: &&Step| !step.waits() || self.args.unaged && step.repins();
        let mut steps: Vec<_> = set
            .report
            .plan
            .steps
            .iter()
            .filter(is_due)
            .cloned()
            .collect();
        for step in &mut steps {
            if let (Action::Merge { tag: Some(tag), .. } | Action::Restore { tag }, Some(onto)) =
                (&mut step.action, onto)
            {
                *tag = onto.tag.clone();
            }
        }
        if named.is_empty() {
            return steps;
        }
        let mended: Vec<_> = self
            .session
            .commits
            .iter()
            .map(|done| done.pin.name())
            .collect();
        let mut chosen = extra;
        // A pin's step comes after those of the pins that it merges.
        for step in steps.into_iter().rev().filter(Step::repins) {
            if named.iter().chain(&mended).any(|pin| step.is_about(pin))
                || step.sources().0.iter().any(|pin| mended.contains(pin))
                || chosen.iter().any(|later| later.needs(&step))
            {
                chosen.insert(0, step);
            }
        }
        chosen
    }

    /// What a named pin gets besides the plan's merges: what `--onto` names or, if the plan has
    /// nothing for it, its rivals or the tag.
    fn step_by_name(&self, set: &EditedSet, pin: &PinName, tag: &Base) -> Result<Option<Step>> {
        let mut own = set.report.plan.now().filter(|step| step.is_about(pin));
        let is_other =
            |step: &&Step| matches!(step.action, Action::Drop { .. } | Action::Recut { .. });
        let is_mended = self
            .session
            .commits
            .iter()
            .any(|done| done.pin.name() == *pin);
        let pins = match (self.onto()?, own.clone().find(is_other)) {
            (Some(Onto::Pin(other)), _) => match shipping(&set.snapshot, other)? {
                other if other == *pin => {
                    let cause = format!("{pin} cannot be stacked on itself");
                    return Err(Error::input(cause, "give --onto another pin"));
                }
                other => vec![other],
            },
            (Some(Onto::Tag(_)), _) => Vec::new(),
            (None, _) if is_mended => return Ok(None),
            (None, Some(step)) => {
                return Err(Error::input(
                    format!(
                        "the plan has no merge for {pin}, but says: {}",
                        set.report.step_words(step)
                    ),
                    format!("follow that, or merge all the same with --onto {}", tag.tag),
                ));
            }
            (None, None) if own.any(Step::repins) => return Ok(None),
            // Moving it would do, but the one who named it wants a merge.
            (None, None) => {
                let cause = outcome(set, pin, tag).and_then(|outcome| outcome.cause.as_ref());
                cause.map(|cause| cause.pins.clone()).unwrap_or_default()
            }
        };
        let tag = pins.is_empty().then(|| tag.tag.clone());
        Ok(Some(Step {
            pin: Some(pin.clone()),
            due: crate::decide::Due::Anytime,
            action: Action::Merge { pins, tag },
        }))
    }

    fn edit_as_planned(&mut self, set: &EditedSet, step: &Step, edit: SetEdit) -> Result<Next> {
        let shown = self.session.shown_edits.get_or_insert_default();
        if !shown.iter().any(|shown| shown.does_as(step)) {
            let plan = &set.report.plan;
            shown.extend(plan.now().filter(|step| step.edits_the_set()).cloned());
            say(&[
                Part::line("The plan has changed, and now edits the pin file:"),
                set.report.steps_list(plan.now()),
                Part::line(
                    "`pinset fix --continue` goes on with it, and `pinset fix --abort` undoes the fix.",
                ),
            ])?;
            return self.file.save(&self.session).map(|()| Next::Unshown);
        }
        self.edits.push(step.clone());
        self.edit_set(&set.snapshot, &[edit])?;
        say(&[
            Part::line("Edited the pin file:"),
            set.report.steps_list([step]),
        ])
        .map(|()| Next::Edited)
    }

    async fn open(
        &mut self,
        now: &mut Situation,
        pin: Pin,
        source: MergeSource,
        tag: Base,
    ) -> Result<Next> {
        let draft = now.set.draft(&pin, &source, None).await?;
        now.set.keep_in_clone(&draft)?;
        let cause = outcome(&now.set, &pin.name(), &tag).and_then(|outcome| outcome.cause.as_ref());
        self.session.open = Some(OpenMerge {
            blamed: cause.map(|cause| cause.commits.clone()).unwrap_or_default(),
            merge: DraftedMerge {
                start: pin.commit,
                pin,
                source,
                draft: draft.commit,
                left: draft.left,
            },
            tag,
            checked_out: None,
            shown: false,
            shown_losses: Vec::new(),
        });
        self.file.save(&self.session)?;
        Ok(Next::Opened {
            is_routine: draft.review.is_routine(),
        })
    }
}

fn shipping(snapshot: &Snapshot, text: &str) -> Result<PinName> {
    let entry = snapshot.find(text)?;
    if entry.skipped {
        let cause = format!("the nightly skips {}", entry.pin.name());
        return Err(Error::input(cause, "name a pin that it merges"));
    }
    Ok(entry.pin.name())
}

fn outcome<'a>(set: &'a EditedSet, pin: &PinName, tag: &Base) -> Option<&'a PinOutcome> {
    let on_tag = set
        .report
        .tags
        .iter()
        .find(|outcome| outcome.tag == tag.tag)?;
    on_tag.pins.iter().find(|outcome| outcome.pin == *pin)
}
