//! The proposals that the App shows for a set, and pushing one that a person has accepted.

use serde::{Deserialize, Serialize};

use super::branches::Branches;
use super::tasks::{task_of, tonights_tag};
use crate::collect::{Snapshot, Source};
use crate::decide::Plan;
use crate::engine::repin::{Acceptance, BaseMove, Offer, Offering, Reason, Remaking};
use crate::error::{Error, Result};
use crate::model::TagName;

/// They are stored, so a new field needs a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Offers {
    /// The tag of tonight's build.
    pub tag: TagName,
    /// Each with the reason, if there is one, why pinset could not push it.
    pub offers: Vec<(Offer, Option<Reason>)>,
}

impl Offers {
    /// Proposes a resolution for each merge of `plan` that can be made now.
    pub async fn make(
        source: &Source,
        snapshot: &Snapshot,
        plan: &Plan,
        accepted: Vec<Acceptance>,
    ) -> Result<Self> {
        let tag = tonights_tag(plan, snapshot)?;
        let tasks = plan.now().filter_map(|step| {
            let entry = (snapshot.entries.iter()).find(|it| step.is_about(&it.pin.name()))?;
            let head = snapshot.pull(&entry.pin).map(|pull| pull.head.sha);
            Some((task_of(step, snapshot, None)?, head))
        });
        let offering = Offering {
            entries: snapshot.entries.clone(),
            tasks: tasks.collect(),
            accepted,
            tag: tag.clone(),
        };
        let (offers, _) = source.engine.perform(&snapshot.rules(), offering).await?;
        let branches = Branches::read(source, snapshot).await?;
        let offers = offers.into_iter().map(|offer| {
            let obstacle = obstacle(&branches, &offer);
            (offer, obstacle)
        });
        Ok(Self {
            tag: tag.tag,
            offers: offers.collect(),
        })
    }
}

fn obstacle(branches: &Branches, offer: &Offer) -> Option<Reason> {
    match branches.of(&offer.pin) {
        // An interrupted try may have pushed it.
        Ok(branch) if branch.head == offer.start || Some(branch.head) == offer.commit => None,
        Ok(_) => Some(Reason::HeadMoved),
        Err(reason) => Some(reason),
    }
}

/// Pushes the commit of `offer`, if its branch has not moved, and moves its pull request's base.
/// `snapshot` must be of a set that pins that pull request.
pub async fn accept(
    source: &Source,
    snapshot: &Snapshot,
    offer: &Offer,
) -> Result<Result<Option<BaseMove>, Reason>> {
    let branches = Branches::read(source, snapshot).await?;
    let branch = match (obstacle(&branches, offer), branches.of(&offer.pin)) {
        (Some(reason), _) | (_, Err(reason)) => return Ok(Err(reason)),
        (None, Ok(branch)) => branch,
    };
    let remaking = Remaking(offer.clone());
    let (remade, commits) = source.engine.perform(&snapshot.rules(), remaking).await?;
    let commit = remade.filter(|_| remade == offer.commit).ok_or_else(|| {
        Error::input(
            "pinset no longer comes to the commit that it showed",
            "comment `/pinset fix` for a new proposal",
        )
    })?;
    let merged = offer.merges.iter().map(|(source, _)| source.commit());
    let (merged, objects) = (Vec::from_iter(merged), [commits.object_dir()]);
    let pushed = branches
        .advance(&offer.pin, commit, &merged, &objects)
        .await?;
    if pushed.is_ok() {
        let remote = source.fresh_remote().await?;
        source
            .mirror
            .fetch_all(&remote, &branch.repo, &[commit])
            .await?;
    }
    Ok(pushed)
}
