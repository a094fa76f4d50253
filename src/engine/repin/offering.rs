//! The complete proposals that the App shows, and makes again when one is accepted.

use serde::{Deserialize, Serialize};

use super::opening::{DraftMerge, starting_point};
use super::review::Review;
use super::task::{MergeSource, Task};
use super::trial::{self, Effects};
use crate::engine::{Engine, EngineCall, Entry};
use crate::error::Result;
use crate::model::{Base, CommitId, Pin};

/// What pinset proposes for one pin. It is stored, so a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub pin: Pin,
    /// The pinned commit, or a repin of it that waits on its branch.
    pub start: CommitId,
    /// In order, up to the first that cannot be resolved.
    pub merges: Vec<(MergeSource, Review)>,
    /// The last merge, if all are resolved. Its id depends on nothing but its content.
    pub commit: Option<CommitId>,
    pub effects: Option<Effects>,
}

impl Offer {
    /// The commit, if it passes every check and mends the pin.
    pub fn complete(&self) -> Option<CommitId> {
        let effects = self.effects.as_ref()?;
        let parses = self.merges.iter().all(|(_, review)| review.parses());
        let mends = !effects.failing.contains(&self.pin.name());
        (self.commit).filter(|_| parses && mends && effects.findings.is_empty())
    }

    fn make(
        engine: &Engine,
        pin: &Pin,
        start: CommitId,
        sources: Vec<MergeSource>,
    ) -> Result<Self> {
        let mut offer = Self {
            pin: pin.clone(),
            start,
            merges: Vec::new(),
            commit: Some(start),
            effects: None,
        };
        for source in sources {
            let Some(commit) = offer.commit else { break };
            if engine.objects.contains(commit, source.commit())? {
                continue;
            }
            let parents = [commit, source.commit()];
            let draft = DraftMerge::of(engine, commit, source.commit())?;
            let unmerged: Vec<_> = draft.files.iter().map(|file| file.path.clone()).collect();
            let review = draft.review(engine, parents, draft.tree, &unmerged)?;
            let message = source.message(&format!("pull request {}", pin.source));
            offer.commit = (review.is_resolved() && review.problem.is_none())
                .then(|| (engine.objects).write_commit(draft.tree, &parents, &message))
                .transpose()?;
            offer.merges.push((source, review));
        }
        Ok(offer)
    }
}

/// Makes an offer for each task that waits for no other.
#[derive(Serialize, Deserialize)]
pub struct Offering {
    pub entries: Vec<Entry>,
    /// In the plan's order, each with the head of its pull request, if that is known.
    pub tasks: Vec<(Task, Option<CommitId>)>,
    pub accepted: Vec<Acceptance>,
    pub tag: Base,
}

impl EngineCall for Offering {
    type Reply = Vec<Offer>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Vec<Offer>> {
        // The set with the repins that are pushed, and wait in the rolling pull request.
        let (mut entries, base) = (self.entries.clone(), self.tag.commit);
        let (mut offers, mut unmended) = (Vec::new(), Vec::new());
        for (task, head) in &self.tasks {
            let entry = (self.entries.iter()).find(|it| !it.skipped && it.pin.name() == task.pin);
            let Some(Entry { pin, .. }) = entry else {
                continue;
            };
            // An offer on top of another would push a resolution that nobody has accepted.
            if (task.pins.iter().chain([&task.pin])).any(|pin| unmended.contains(&pin)) {
                unmended.push(&task.pin);
                continue;
            }
            let start = Pin {
                commit: starting_point(engine, &entries, pin, *head, base, &self.accepted)?,
                ..pin.clone()
            };
            for entry in entries.iter_mut().filter(|entry| entry.pin == *pin) {
                entry.pin = start.clone();
            }
            let sources = task.sources(engine, &entries, &start, base)?;
            let mut offer = Offer::make(engine, pin, start.commit, sources)?;
            if offer.merges.is_empty() {
                continue;
            }
            offer.effects = (offer.commit)
                .map(|commit| trial::effects(engine, &self.tag, &entries, pin, commit))
                .transpose()?;
            offers.push(offer);
            unmended.push(&task.pin);
        }
        Ok(offers)
    }
}

/// Makes an offer's commits again, since only their id is kept.
#[derive(Serialize, Deserialize)]
pub struct Remaking(pub Offer);

impl EngineCall for Remaking {
    type Reply = Option<CommitId>;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        let Self(offer) = self;
        let sources = offer.merges.into_iter().map(|(source, _)| source).collect();
        Ok(Offer::make(engine, &offer.pin, offer.start, sources)?.commit)
    }
}

/// An offer that a person accepted and pinset pushed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    /// The commit that the offer was made on.
    pub start: CommitId,
    pub commit: CommitId,
    /// A login on GitHub.
    pub by: String,
    /// Each resolved file, with the rules that resolved it.
    pub resolutions: Vec<(String, Vec<String>)>,
}

impl Offer {
    pub fn accepted(&self, by: &str) -> Option<Acceptance> {
        let files = self.merges.iter().flat_map(|(_, review)| &review.files);
        let resolutions = files.map(|file| (file.path.clone(), file.rules()));
        Some(Acceptance {
            start: self.start,
            commit: self.complete()?,
            by: by.into(),
            resolutions: resolutions.collect(),
        })
    }
}
