//! The mends that the App shows for a set, and pushing one that a person has accepted.

use super::{Approval, ForkState, Mend, Pushed, Route, compile, push, repair};
use crate::collect::{EditedSet, NextMerge, Snapshot, Source};
use crate::decide::{self, Offer, Offers, Step};
use crate::engine::draft::{Drafting, MergeSource, Review};
use crate::engine::repair::Repairs;
use crate::error::{Error, Result};
use crate::model::{Base, CommitId, Pin};

/// One for each pin whose steps in the plan wait for no other pin's. An offer on top of another
/// would push a resolution that nobody has accepted.
/// `planned` is the plan with the steps that the compile gates have added.
pub async fn make_offers(source: &Source, snapshot: &Snapshot, planned: &[Step]) -> Result<Offers> {
    let state = ForkState::read(source, snapshot).await?;
    // What is due must not be built on a repin that waits for its tag.
    let due = with_pending(source, snapshot, &state.without_waiting()).await?;
    let waiting: Vec<_> = snapshot
        .shipping_pins()
        .filter(|pin| state.waits_for(pin).is_some())
        .collect();
    let ahead = match waiting[..] {
        [] => due.clone(),
        _ => with_pending(source, snapshot, &state).await?,
    };
    let is_due =
        |step: &Step| !step.waits() && !waiting.iter().any(|pin| step.is_about(&pin.name()));
    let first = state
        .steps_of(&due)
        .into_iter()
        .filter(is_due)
        .map(|step| (&due, step));
    let later = state
        .steps_of(&ahead)
        .into_iter()
        .map(|step| (&ahead, step));

    let repairs = planned
        .iter()
        .filter_map(|step| Some((&ahead, step.as_merge(ahead.report.plan.tag.as_ref())?)));
    let later = later.chain(repairs);

    let (mut offers, mut seen) = (Vec::new(), Vec::new());
    for (set, step) in first
        .chain(later)
        .filter(|(_, step)| step.mends())
        .collect::<Vec<_>>()
    {
        let (Some(pin), Some(start)) = (snapshot.pin_of(&step), set.snapshot.pin_of(&step)) else {
            continue;
        };
        if seen.contains(&pin) {
            continue;
        }
        seen.push(pin);
        let mut drafting = OfferDraft::new(set, pin, start.commit, set.tag_for(&step)?);
        while let Some(source) = drafting.next_source(&step).await? {
            drafting.merge_and_repair(source).await?;
        }
        if !drafting.offer.merges.is_empty() {
            offers.push(drafting.finish(&state).await?);
        }
    }
    let is_accepted = |pin: &&Pin| {
        state
            .pending(pin)
            .is_some_and(|pending| !pending.proof.accepted.is_empty())
    };
    let outgrown = snapshot
        .shipping_pins()
        .filter(is_accepted)
        .filter_map(|pin| {
            let tag = decide::first_failure(&ahead.report.tags, &pin.name())?;
            Some((pin.name(), tag.clone()))
        });
    Ok(Offers {
        tag: due.tonight()?.tag,
        outgrown: outgrown.collect(),
        offers,
    })
}

/// Drafts and judges `shown` again, since only its id is kept, and pushes it if it comes out the
/// same. `snapshot` is of a set that pins its pull request.
pub async fn accept(
    source: &Source,
    snapshot: &Snapshot,
    shown: &Offer,
    by: &str,
) -> Result<Pushed> {
    let stale = |cause: String| Error::input(cause, "comment `/pinset fix` for a new proposal");
    let name = shown.pin.name();
    let pin = snapshot.shipping_pins().find(|pin| shown.is_for(pin));
    let pin = pin.ok_or_else(|| Error::bug("an offer is accepted for a set that lacks its pin"))?;

    let state = ForkState::read(source, snapshot).await?;
    let mut before = with_pending(source, snapshot, &state).await?;
    // The mend may be pushed already, and then counts as pending.
    if let Some(now) = before
        .snapshot
        .shipping(&name)
        .filter(|now| now.commit != shown.start)
    {
        before.snapshot.bump(&now.clone(), shown.start);
        before.evaluate().await?;
    }
    let pin = if Some(pin.commit) == shown.commit {
        &shown.pin
    } else {
        pin
    };
    let still_ahead = snapshot.bases.iter().find(|base| {
        Some(&base.tag) == shown.ahead.as_ref() && before.report.evidence().is_ahead(&base.tag)
    });
    let tag = still_ahead.cloned().map_or_else(|| before.tonight(), Ok)?;
    let mut again = OfferDraft::new(&before, pin, shown.start, tag);
    again.offer.carry = shown.carry.clone();
    for (source, review) in &shown.merges {
        again.merge(source.clone(), review.repairs.clone()).await?;
    }
    let was_shown = |((_, now), (_, then)): (&(_, Review), &(_, Review))| {
        now.to_review()
            .all(|file| then.files.iter().any(|seen| seen.path == file.path))
    };
    if again.offer.commit != shown.commit
        || !again.offer.merges.iter().zip(&shown.merges).all(was_shown)
    {
        return Err(stale(
            "pinset no longer comes to the proposal that it showed".into(),
        ));
    }
    again.compile().await?;
    let mend = again.mend();
    let mend = mend.ok_or_else(|| stale(format!("that proposal no longer makes {name} pass")))?;
    push(&again.after.source, snapshot, &mend, &approved_by(by)).await
}

fn approved_by(name: &str) -> Approval {
    Approval::Person {
        name: name.into(),
        chose_tag: false,
    }
}

/// The set with the repins that are pushed, and wait in the rolling pull request.
async fn with_pending(
    source: &Source,
    snapshot: &Snapshot,
    state: &ForkState,
) -> Result<EditedSet> {
    let mut bumped = snapshot.clone();
    for pin in snapshot.shipping_pins() {
        if let Some(pending) = state.pending(pin) {
            bumped.bump(pin, pending.to);
        }
    }
    EditedSet::of(source, bumped).await
}

#[derive(Clone)]
struct OfferDraft<'a> {
    before: &'a EditedSet,
    after: EditedSet,
    /// The tag on which it is judged.
    tag: Base,
    recut: Option<CommitId>,
    offer: Offer,
}

impl<'a> OfferDraft<'a> {
    fn new(before: &'a EditedSet, pin: &Pin, start: CommitId, tag: Base) -> Self {
        Self {
            before,
            after: before.clone(),
            recut: None,
            offer: Offer {
                pin: pin.clone(),
                start,
                merges: Vec::new(),
                commit: Some(start),
                effects: None,
                ahead: before
                    .report
                    .evidence()
                    .is_ahead(&tag.tag)
                    .then(|| tag.tag.clone()),
                carry: None,
            },
            tag,
        }
    }

    /// From `first`, and then from the pin's other steps that are due as early.
    async fn next_source(&self, first: &Step) -> Result<Option<MergeSource>> {
        let (name, planned) = (self.offer.pin.name(), self.after.report.plan.steps.iter());
        let later =
            planned.filter(|step| step.is_about(&name) && (!step.waits() || step.due == first.due));
        let steps = self
            .offer
            .merges
            .is_empty()
            .then_some(first)
            .into_iter()
            .chain(later);
        let steps: Vec<_> = steps.filter(|_| self.offer.commit.is_some()).collect();
        for step in steps {
            match self.after.next_merge(step).await? {
                // A recut leaves the pin's history behind, and with it any earlier merge.
                NextMerge::Ready(MergeSource::Recut(_)) if !self.offer.merges.is_empty() => break,
                NextMerge::Ready(source) => return Ok(Some(source)),
                NextMerge::WaitsFor(_) => break,
                NextMerge::Nothing => {}
            }
        }
        Ok(None)
    }

    async fn merge_and_repair(&mut self, source: MergeSource) -> Result<()> {
        let (before, pin) = (
            self.clone(),
            self.offer.commit.map(|commit| self.offer.pin.at(commit)),
        );
        self.merge(source.clone(), Repairs::default()).await?;
        self.compile().await?;
        let mut compiled = self
            .offer
            .effects
            .iter()
            .flat_map(|effects| &effects.compiled);
        let has_errors = compiled.any(|compiled| !compiled.errors.is_empty());
        let lacks_names = self
            .offer
            .merges
            .last()
            .is_some_and(|(_, review)| review.only_lacks_new_names());
        let Some(pin) = pin.filter(|_| has_errors || lacks_names) else {
            return Ok(());
        };
        let mut drafting = Drafting::new(&pin, &source);
        drafting.repairs.keeps_old_names = lacks_names;
        if let Some(repairs) = repair(&before.after, drafting, &self.tag).await? {
            *self = before;
            self.merge(source, repairs).await?;
            self.compile().await?;
        }
        Ok(())
    }

    async fn merge(&mut self, source: MergeSource, repairs: Repairs) -> Result<()> {
        let Some(pin) = self.offer.commit.map(|commit| self.offer.pin.at(commit)) else {
            return Ok(());
        };
        let drafting = Drafting {
            repairs,
            ..Drafting::new(&pin, &source)
        };
        let draft = self.after.draft_as(drafting).await?;
        (self.offer.commit, self.offer.effects) = (None, None);
        if draft.review.is_resolved() && !draft.review.leaves_nothing() {
            self.recut = self.recut.or(source.is_recut().then_some(draft.commit));
            self.after.snapshot.bump(&pin, draft.commit);
            self.after.evaluate().await?;
            let effects = self
                .after
                .effects(&self.before.report, &self.tag.tag, &pin.name())?;
            (self.offer.commit, self.offer.effects) = (Some(draft.commit), Some(effects));
        }
        self.offer.merges.push((source, draft.review));
        Ok(())
    }

    async fn compile(&mut self) -> Result<()> {
        if let Some(effects) = &mut self.offer.effects {
            let pin = self.offer.pin.name();
            effects.compiled = Some(compile(&self.after, &self.tag, Some(&pin)).await?);
        }
        Ok(())
    }

    /// The offer, and why the App could not push it.
    async fn finish(mut self, state: &ForkState) -> Result<(Offer, Option<decide::Obstacle>)> {
        if let Some(mend) = self.mend() {
            match state
                .route(&self.after.source, &mend, &approved_by(""))
                .await?
            {
                Route::Branch => {}
                Route::Carry(reason) => self.offer.carry = Some(reason),
                Route::Refused(obstacle) => return Ok((self.offer, Some(obstacle))),
            }
        }
        Ok((self.offer, None))
    }

    /// `None` unless the offer is complete.
    fn mend(&self) -> Option<Mend> {
        let merges = self.offer.merges.iter();
        Some(Mend {
            pin: self.offer.pin.clone(),
            start: self.offer.start,
            commit: self.offer.complete()?,
            sources: merges.clone().map(|(source, _)| source.clone()).collect(),
            resolutions: merges
                .flat_map(|(_, review)| review.resolutions())
                .collect(),
            recut: self.recut,
            may_carry: self.offer.carry.is_some(),
        })
    }
}
