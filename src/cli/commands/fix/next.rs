//! Choosing what a fix does next, from the plan and the pins that were named.

use super::flow::{Fix, Situation};
use super::session::{DraftedMerge, OpenMerge};
use super::target::{Next, Onto};
use super::tell;
use crate::collect::{self, EditedSet, NextMerge, Snapshot, TagWord};
use crate::decide::{Action, Compiled, Step};
use crate::engine::PinOutcome;
use crate::engine::draft::{Drafting, MergeSource};
use crate::error::{Error, Result};
use crate::model::{Base, Pin, PinName};
use crate::pinfile::SetEdit;
use crate::report::FixMessage;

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
            .filter_map(|text| self.shipping(snapshot, text).transpose())
            .collect()
    }

    /// The entry that `text` means: its carry, if this fix has made one.
    pub fn find<'a>(&self, snapshot: &'a Snapshot, text: &str) -> Result<&'a Pin> {
        let mut before = snapshot.clone();
        for (pin, carry) in self.session.carried.iter().rev() {
            let entries = before
                .entries
                .iter_mut()
                .filter(|entry| entry.pin.same_pr(carry));
            entries.for_each(|entry| {
                entry.pin = Pin {
                    line: entry.pin.line,
                    ..pin.clone()
                }
            });
        }
        let found = before.find(text).or_else(|_| snapshot.find(text))?;
        let place = before.entries.iter().position(|entry| entry == found);
        let place = place.or_else(|| snapshot.entries.iter().position(|entry| entry == found));
        let entry = place.and_then(|place| snapshot.entries.get(place));
        entry
            .map(|entry| &entry.pin)
            .ok_or_else(|| Error::bug("a pin was found outside the set"))
    }

    /// `None` for a pin that this fix may have dropped.
    fn shipping(&self, snapshot: &Snapshot, text: &str) -> Result<Option<PinName>> {
        let name = match self.find(snapshot, text) {
            Err(_) if !self.session.versions.is_empty() => return Ok(None),
            found => found?.name(),
        };
        if snapshot.shipping(&name).is_none() {
            return Err(Error::input(
                format!("the nightly skips {name}"),
                "name a pin that it merges",
            ));
        }
        Ok(Some(name))
    }

    /// Carries out the plan's next edit of the pin file, or opens its next merge.
    pub async fn next(&mut self, now: &mut Situation) -> Result<Next> {
        let set = &now.set;
        let onto = self.onto_tag(set).await?;
        let tag = onto.clone().map_or_else(|| set.tonight(), Ok)?;
        let named = self.named_pins(&set.snapshot)?;
        if named.is_empty() && !self.args.pins.is_empty() {
            return Ok(Next::Nothing);
        }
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
        for step in self.steps(now, &named, extra) {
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
            if let Some(state) = &now.state
                && let Some(pending) = state.pending(&pin)
            {
                let (name, to, carry) = (pin.name(), pending.to, state.carry_of(&pin));
                self.edit_set(&set.snapshot, &[SetEdit::repin(&pin, to, carry.as_ref())])?;
                let carry = carry.map(|carry| carry.name());
                return tell(FixMessage::TookPending(&name, to, carry)).map(|()| Next::Edited);
            }
            let mut tag = tag;
            if step.waits() && onto.is_none() {
                tag = set.tag_for(&step)?;
                tell(FixMessage::AheadOfItsTag(&set.report, &step))?;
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
            tell(FixMessage::Plan(&report))?;
        }
        let edits = report.plan.now().filter(|step| step.edits_the_set());
        self.session.shown_edits = Some(edits.cloned().collect());
        Ok(())
    }

    /// The plan's steps that concern this fix, and then `extra`.
    fn steps(
        &self,
        Situation { set, state }: &Situation,
        named: &[PinName],
        extra: Vec<Step>,
    ) -> Vec<Step> {
        let onto = self.onto().ok().flatten();
        let onto = set
            .snapshot
            .bases
            .first()
            .filter(|_| matches!(onto, Some(Onto::Tag(_))));
        let is_wanted_early = |step: &Step| {
            let is_named = self.args.onto.is_none() && named.iter().any(|pin| step.is_about(pin));
            self.args.unaged || is_named || set.report.next_nightly_needs(step) == Some(true)
        };
        let mut steps = state.as_ref().map_or_else(
            || set.report.plan.steps.clone(),
            |state| state.steps_of(set),
        );
        steps.retain(|step| !step.waits() || step.mends() && is_wanted_early(step));
        // One who names what to merge wants a merge.
        steps.retain(|step| {
            self.args.onto.is_none() || !matches!(step.action, Action::Recut { .. })
        });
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
        let mended = self.session.mended();
        let mut chosen = extra;
        // A pin's step comes after those of the pins that it merges.
        for step in steps.into_iter().rev().filter(Step::mends) {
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
        let mut own = set
            .report
            .plan
            .steps
            .iter()
            .filter(|step| step.is_about(pin));
        let is_other = |step: &&Step| !step.waits() && matches!(step.action, Action::Drop { .. });
        let is_mended = self.session.mended().contains(pin);
        let pins = match (self.onto()?, own.clone().find(is_other)) {
            (Some(Onto::Pin(other)), _) => match self.shipping(&set.snapshot, other)? {
                None => return Ok(None),
                Some(other) if other == *pin => {
                    let cause = format!("{pin} cannot be stacked on itself");
                    return Err(Error::input(cause, "give --onto another pin"));
                }
                Some(other) => vec![other],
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
            (None, None) if own.any(Step::mends) => return Ok(None),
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
            tell(FixMessage::PlanChanged(&set.report))?;
            return self.file.save(&self.session).map(|()| Next::Unshown);
        }
        self.edits.push(step.clone());
        self.edit_set(&set.snapshot, &[edit])?;
        tell(FixMessage::Edited(&set.report, step)).map(|()| Next::Edited)
    }

    /// Opens the merge of tonight's tag into the first pin that does not compile and lacks that tag.
    pub async fn open_uncompilable(
        &mut self,
        now: &mut Situation,
        compiled: &Compiled,
    ) -> Result<bool> {
        let (set, named) = (&now.set, self.named_pins(&now.set.snapshot)?);
        let pins = compiled
            .errors
            .iter()
            .filter_map(|error| set.snapshot.shipping(error.pin.as_ref()?));
        let is_wanted = |pin: &&Pin| self.args.pins.is_empty() || named.contains(&pin.name());
        let pins: Vec<_> = pins
            .filter(is_wanted)
            .filter(|pin| !self.refused.contains(&pin.name()))
            .cloned()
            .collect();
        for pin in pins {
            let tag = now.set.tonight()?;
            if !now.set.source.contains(pin.commit, tag.commit).await? {
                tell(FixMessage::DoesNotCompile(&pin.name(), &tag.tag))?;
                return self
                    .open(now, pin, MergeSource::Tag(tag.clone()), tag)
                    .await
                    .map(|_| true);
            }
        }
        Ok(false)
    }

    async fn open(
        &mut self,
        now: &mut Situation,
        pin: Pin,
        source: MergeSource,
        tag: Base,
    ) -> Result<Next> {
        let (mut draft, mut repairs) = (now.set.draft(&pin, &source).await?, None);
        if draft.review.only_lacks_new_names() {
            let mut drafting = Drafting::new(&pin, &source);
            drafting.repairs.keeps_old_names = true;
            repairs = self.repair(&now.set, drafting.clone(), &tag).await?;
            if let Some(found) = &repairs {
                drafting.repairs = found.clone();
                draft = now.set.draft_as(drafting).await?;
            }
        }
        now.set.keep_in_clone(&draft, &source)?;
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
            may_carry: false,
            repairs,
            by_tool: Vec::new(),
        });
        self.file.save(&self.session)?;
        Ok(Next::Opened {
            is_routine: draft.review.is_routine(),
        })
    }
}

fn outcome<'a>(set: &'a EditedSet, pin: &PinName, tag: &Base) -> Option<&'a PinOutcome> {
    let on_tag = set
        .report
        .tags
        .iter()
        .find(|outcome| outcome.tag == tag.tag)?;
    on_tag.pins.iter().find(|outcome| outcome.pin == *pin)
}
