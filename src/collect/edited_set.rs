//! A set as it would be after some steps of its plan, with merges that have been sent nowhere.
//! The plan's look-ahead, `repin`, the App's offers and `pinset fix` all take their steps here.

use std::sync::Arc;

use super::simulate::evaluate_once;
use super::{PinnedPulls, Snapshot, Source};
use crate::decide::{self, Action, Effects, Step};
use crate::engine::draft::{Cutting, Draft, Drafting, MergeSource};
use crate::engine::{Scratch, TagOutcome};
use crate::error::{Error, Result};
use crate::model::{Base, CommitId, Pin, PinName, TagName};
use crate::pinfile::SetEdit;
use crate::report::Report;

#[derive(Clone)]
pub struct EditedSet {
    /// Its engine reads the drafts too.
    pub source: Source,
    pub snapshot: Snapshot,
    /// As of the last `evaluate`. Its plan does not look ahead.
    pub report: Report,
    drafts: Vec<Arc<Scratch>>,
}

pub enum NextMerge {
    Ready(MergeSource),
    /// The step merges this pin, which an earlier step must mend first.
    WaitsFor(PinName),
    /// The pin has all that the step merges.
    Nothing,
}

impl EditedSet {
    pub async fn of(source: &Source, snapshot: Snapshot) -> Result<Self> {
        let report = evaluate_once(source, &snapshot).await?;
        Ok(Self::with_report(source, snapshot, report))
    }

    pub(super) fn with_report(source: &Source, snapshot: Snapshot, report: Report) -> Self {
        Self {
            source: source.clone(),
            snapshot,
            report,
            drafts: Vec::new(),
        }
    }

    pub async fn evaluate(&mut self) -> Result<()> {
        self.report = evaluate_once(&self.source, &self.snapshot).await?;
        Ok(())
    }

    /// Merges `source` into the commit of `pin`. The set is not changed.
    pub async fn draft(&mut self, pin: &Pin, source: &MergeSource) -> Result<Draft> {
        self.draft_as(Drafting::new(pin, source)).await
    }

    pub async fn draft_as(&mut self, drafting: Drafting) -> Result<Draft> {
        let (draft, scratch) = self
            .source
            .engine
            .perform(&self.snapshot.rules(), drafting)
            .await?;
        self.source = self.source.reading(&scratch);
        self.drafts.push(Arc::new(scratch));
        Ok(draft)
    }

    /// Copies the latest draft into the user's clone.
    pub fn keep_in_clone(&self, draft: &Draft, source: &MergeSource) -> Result<()> {
        let places = self.source.clone.as_ref().zip(self.drafts.last());
        let (clone, scratch) = places.ok_or_else(|| Error::bug("there is no draft to keep"))?;
        // A recut does not descend from what it was merged with.
        let commits = [draft.commit]
            .into_iter()
            .chain(source.is_recut().then(|| source.commit()));
        clone.receive(
            scratch.git_dir(),
            &Vec::from_iter(commits.map(|commit| commit.to_string())),
        )
    }

    /// The tag of tonight's build.
    pub fn tonight(&self) -> Result<Base> {
        let planned = self.report.plan.tag.as_ref();
        planned
            .and_then(|tag| self.snapshot.base_named(tag))
            .ok_or_else(|| {
                Error::input(
                    "no usable tag: none of these has aged",
                    "name an aged tag with --tags, or lower base.min_age",
                )
            })
    }

    /// The tag on which the result of `step` is judged: for one that waits, the first that its pin
    /// fails on after tonight's.
    pub fn tag_for(&self, step: &Step) -> Result<Base> {
        let evidence = self.report.evidence();
        let tags = &self.report.tags;
        let ahead = &tags[tags.partition_point(|outcome| !evidence.is_ahead(&outcome.tag))..];
        let failing = step
            .pin
            .as_ref()
            .and_then(|pin| decide::first_failure(ahead, pin));
        let tag = step
            .waits_for()
            .and_then(|tag| self.snapshot.base_named(failing.unwrap_or(tag)));
        tag.filter(|tag| self.snapshot.bases.contains(tag))
            .map_or_else(|| self.tonight(), Ok)
    }

    /// How the set fares on `tag`, which was evaluated, since `changed` was repinned.
    pub fn effects(&self, before: &Report, tag: &TagName, changed: &PinName) -> Result<Effects> {
        fn on<'a>(report: &'a Report, tag: &TagName) -> Result<&'a TagOutcome> {
            let outcome = report.tags.iter().find(|outcome| outcome.tag == *tag);
            outcome.ok_or_else(|| Error::bug(format!("the set was not tried on {tag}")))
        }
        Ok(Effects::between(
            on(before, tag)?,
            on(&self.report, tag)?,
            changed,
        ))
    }

    /// The first of the things that `step` merges, in its order, that its pin lacks.
    pub async fn lacking(&self, step: &Step) -> Result<Option<MergeSource>> {
        let Some(pin) = self.snapshot.pin_of(step) else {
            return Ok(None);
        };
        if let Action::Recut { onto, without, on } = &step.action {
            let parent = on.as_ref().and_then(|name| self.snapshot.shipping(name));
            return self.recut(pin, onto, parent, *without).await;
        }
        let (pins, tag) = step.sources();
        let pins = pins.iter().filter_map(|name| self.snapshot.shipping(name));
        let tag = tag.and_then(|tag| self.snapshot.base_named(tag));
        for source in pins
            .cloned()
            .map(MergeSource::Pin)
            .chain(tag.map(MergeSource::Tag))
        {
            // Two pins that each had to contain the other would be merged for ever.
            let holds_it = match &source {
                MergeSource::Pin(other) => self.source.contains(other.commit, pin.commit).await?,
                _ => false,
            };
            if !holds_it && !self.source.contains(pin.commit, source.commit()).await? {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }

    /// With no commit to go `without`, it is the fork's own branch that is shed.
    async fn recut(
        &self,
        pin: &Pin,
        onto: &TagName,
        parent: Option<&Pin>,
        without: Option<CommitId>,
    ) -> Result<Option<MergeSource>> {
        let shed = match (without.or(self.snapshot.meta.head), &self.source.clone) {
            (None, Some(clone)) => clone.resolve("origin/HEAD")?.or(clone.resolve("HEAD")?),
            (known, _) => known,
        };
        let Some((onto, shed)) = self.snapshot.base_named(onto).zip(shed) else {
            return Ok(None);
        };
        let cutting = Cutting {
            pin: pin.commit,
            onto,
            parent: parent.cloned(),
            shed,
        };
        Ok(self
            .source
            .engine
            .ask(cutting)
            .await?
            .map(MergeSource::Recut))
    }

    /// A step that is not the plan's comes after all that are.
    pub async fn next_merge(&self, step: &Step) -> Result<NextMerge> {
        let steps = self
            .report
            .plan
            .steps
            .iter()
            .filter(|other| step.waits() || !other.waits());
        for earlier in steps.take_while(|earlier| *earlier != step) {
            if let Some(other) = step.sources().0.iter().find(|pin| earlier.is_about(pin))
                && (matches!(earlier.action, Action::Recut { .. })
                    || self.lacking(earlier).await?.is_some())
            {
                return Ok(NextMerge::WaitsFor(other.clone()));
            }
        }
        Ok(self
            .lacking(step)
            .await?
            .map_or(NextMerge::Nothing, NextMerge::Ready))
    }
}

impl Snapshot {
    /// The pin of that name, if the nightly merges it.
    pub fn shipping(&self, name: &PinName) -> Option<&Pin> {
        self.shipping_pins().find(|pin| pin.name() == *name)
    }

    pub fn shipping_pins(&self) -> impl Iterator<Item = &Pin> + Clone {
        self.entries
            .iter()
            .filter(|entry| !entry.skipped)
            .map(|entry| &entry.pin)
    }

    /// An optional pin that upstream took is skipped, and still has a step that drops it.
    pub fn pin_of(&self, step: &Step) -> Option<&Pin> {
        let mut pins = self.entries.iter().map(|entry| &entry.pin);
        pins.find(|pin| step.is_about(&pin.name()))
    }

    pub fn base_named(&self, tag: &TagName) -> Option<Base> {
        let candidates = self.candidates.iter().map(|candidate| &candidate.base);
        let mut known = self.bases.iter().chain(candidates);
        known.find(|base| base.tag == *tag).cloned()
    }

    /// The same set, to be tried on `tag` alone.
    pub fn only_on(&self, tag: &Base) -> Self {
        let mut snapshot = self.clone();
        snapshot.bases = vec![tag.clone()];
        snapshot.meta.bases.retain(|base| base.tag == tag.tag);
        snapshot
    }

    /// The edit that carries out a drop or a move.
    pub fn edit_for(&self, step: &Step) -> Option<SetEdit> {
        let pin = self.pin_of(step)?.clone();
        match &step.action {
            Action::Drop { .. } => Some(SetEdit::Drop(pin)),
            Action::Move { before } => {
                let other = self.shipping(before)?.clone();
                Some(SetEdit::MoveBefore { pin, other })
            }
            _ => None,
        }
    }

    pub fn bump(&mut self, pin: &Pin, to: CommitId) {
        self.apply(&SetEdit::Bump {
            pin: pin.clone(),
            to,
        });
    }

    /// A bumped pin's commit is taken to be the head of its pull request, as it will be.
    pub fn apply(&mut self, edit: &SetEdit) {
        apply_to(&mut self.entries, |entry| &mut entry.pin, edit);
        apply_to(&mut self.set.pins.pins, |pin| pin, edit);
        match (edit, &mut self.pulls, &mut self.set.manifest) {
            (SetEdit::Bump { pin, to }, PinnedPulls::Read(pulls), _) => {
                let own = pulls
                    .iter_mut()
                    .filter(|(repo, pull)| pin.is_of(repo, pull.number));
                own.for_each(|(_, pull)| pull.head.sha = *to);
            }
            (SetEdit::Swap { pin, to }, _, Some(manifest)) => {
                let excused = manifest.unchecked.iter_mut().map(|excuse| &mut excuse.pin);
                let owners = manifest
                    .features
                    .values_mut()
                    .flat_map(|feature| &mut feature.owner);
                excused
                    .chain(owners)
                    .filter(|name| **name == pin.name())
                    .for_each(|name| *name = to.name());
            }
            (SetEdit::Drop(pin), _, Some(manifest)) => {
                manifest.unchecked.retain(|excuse| excuse.pin != pin.name());
                for feature in manifest.features.values_mut() {
                    feature.owner.take_if(|owner| *owner == pin.name());
                }
            }
            _ => {}
        }
    }
}

fn apply_to<T>(items: &mut Vec<T>, pin_of: fn(&mut T) -> &mut Pin, edit: &SetEdit) {
    let mut index_of = |pin: &Pin| items.iter_mut().position(|item| pin_of(item).is_same(pin));
    match edit {
        SetEdit::Bump { pin, to } => {
            if let Some(index) = index_of(pin) {
                pin_of(&mut items[index]).commit = *to;
            }
        }
        SetEdit::Swap { pin, to } => {
            if let Some(index) = index_of(pin) {
                *pin_of(&mut items[index]) = to.clone();
            }
        }
        SetEdit::Drop(pin) => drop(index_of(pin).map(|index| items.remove(index))),
        SetEdit::MoveBefore { pin, other } | SetEdit::MoveAfter { pin, other } => {
            if let (Some(from), Some(to)) = (index_of(pin), index_of(other))
                && from != to
            {
                let is_after = matches!(edit, SetEdit::MoveAfter { .. });
                let item = items.remove(from);
                items.insert(to - usize::from(to > from) + usize::from(is_after), item);
            }
        }
    }
}
