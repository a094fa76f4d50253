//! The mends that the App shows for a set, and pushing one that a person has accepted.

use super::{Approval, ForkState, Mend, Pushed, compile, push};
use crate::collect::{EditedSet, NextMerge, Snapshot, Source};
use crate::decide::{Offer, Offers};
use crate::engine::draft::{MergeSource, Review};
use crate::error::{Error, Result};
use crate::model::{Base, CommitId, Pin};

/// One for each pin whose merges in the plan wait for no tag and for no other pin's. An offer on
/// top of another would push a resolution that nobody has accepted.
pub async fn make_offers(source: &Source, snapshot: &Snapshot) -> Result<Offers> {
    let state = ForkState::read(source, snapshot).await?;
    let set = with_pending(source, snapshot, &state).await?;
    let (tag, mut offers, mut seen) = (set.tonight()?, Vec::new(), Vec::new());
    for step in set.report.plan.now().filter(|step| step.repins()) {
        let (Some(pin), Some(start)) = (snapshot.pin_of(step), set.snapshot.pin_of(step)) else {
            continue;
        };
        if seen.contains(&pin) {
            continue;
        }
        seen.push(pin);
        let mut drafting = OfferDraft::new(&set, pin, start.commit, &tag);
        while let Some(source) = drafting.next_source().await? {
            drafting.merge(source).await?;
        }
        if drafting.offer.merges.is_empty() {
            continue;
        }
        drafting.compile().await?;
        let obstacle = match drafting.mend() {
            Some(mend) => {
                let approval = approved_by("");
                state
                    .obstacle(&drafting.after.source, &mend, &approval)
                    .await?
            }
            None => None,
        };
        offers.push((drafting.offer, obstacle));
    }
    Ok(Offers {
        tag: tag.tag,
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
    let mut again = OfferDraft::new(&before, pin, shown.start, &before.tonight()?);
    for (source, _) in &shown.merges {
        again.merge(source.clone()).await?;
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

struct OfferDraft<'a> {
    before: &'a EditedSet,
    after: EditedSet,
    tag: Base,
    offer: Offer,
}

impl<'a> OfferDraft<'a> {
    fn new(before: &'a EditedSet, pin: &Pin, start: CommitId, tag: &Base) -> Self {
        Self {
            before,
            after: before.clone(),
            tag: tag.clone(),
            offer: Offer {
                pin: pin.clone(),
                start,
                merges: Vec::new(),
                commit: Some(start),
                effects: None,
            },
        }
    }

    async fn next_source(&self) -> Result<Option<MergeSource>> {
        let name = self.offer.pin.name();
        let steps = self
            .after
            .report
            .plan
            .now()
            .filter(|step| step.is_about(&name));
        for step in steps.filter(|_| self.offer.commit.is_some()) {
            match self.after.next_merge(step).await? {
                NextMerge::Ready(source) => return Ok(Some(source)),
                NextMerge::WaitsFor(_) => break,
                NextMerge::Nothing => {}
            }
        }
        Ok(None)
    }

    async fn merge(&mut self, source: MergeSource) -> Result<()> {
        let Some(pin) = self.offer.commit.map(|commit| self.offer.pin.at(commit)) else {
            return Ok(());
        };
        let draft = self.after.draft(&pin, &source, None).await?;
        (self.offer.commit, self.offer.effects) = (None, None);
        if draft.review.is_resolved() {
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
        })
    }
}
