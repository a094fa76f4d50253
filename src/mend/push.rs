//! The one function that pushes a pin's commits.

use super::transport::write_ref;
use super::{Approval, ForkState, Mend, Route, record_acceptances};
use crate::collect::{Snapshot, Source};
use crate::decide::{BaseMove, Obstacle};
use crate::engine::draft::Acceptance;
use crate::error::Result;
use crate::git::PushOutcome;
use crate::model::Pin;

pub enum Pushed {
    Done(Landing),
    Refused(Obstacle),
}

#[derive(Default)]
pub struct Landing {
    /// What became of the pull request's base, if it needed to move.
    pub base: Option<BaseMove>,
    /// The entry that is to take the pin's place, if the commit is in a carry.
    pub carry: Option<Pin>,
}

/// Checks `mend` against GitHub as it is now, whatever was checked when it was drafted, and
/// pushes it. `set` is the one being mended. A second call finishes what an interrupted one left.
pub async fn push(
    source: &Source,
    set: &Snapshot,
    mend: &Mend,
    approval: &Approval,
) -> Result<Pushed> {
    let source = &source.afresh()?;
    let state = ForkState::read(source, set).await?;
    let (route, proof) = state.clear(source, mend, approval).await?;
    let home = match (route, state.branch(&mend.pin)) {
        (Route::Carry(reason), _) if mend.may_carry => Err(reason),
        (Route::Carry(obstacle) | Route::Refused(obstacle), _) | (_, Err(obstacle)) => {
            return Ok(Pushed::Refused(obstacle));
        }
        (Route::Branch, Ok(branch)) => Ok(branch),
    };
    let fork = &state.default_branch.repo;
    // Recorded first: without it, the pushed commit would pass for a stranger's. A carry is always
    // recorded, since a person chose to make it.
    if let Approval::Person { name, .. } = approval
        && (proof.is_unreviewed || home.is_err())
        && let Some(words) = record_acceptances(source, fork, &acceptances(mend, name)).await?
        // A contributor may push to a branch of their own, and not to the fork.
        && home.as_ref().ok().is_none_or(|branch| branch.repo == *fork)
    {
        return Ok(Pushed::Refused(Obstacle::PushRefused(words)));
    }
    let branch = match home {
        Ok(branch) => branch,
        Err(reason) => return state.carry(source, mend, &reason).await,
    };
    if branch.head == mend.start {
        let name = branch.full_name();
        match write_ref(source, &branch.repo, &name, Some(mend.start), mend.commit).await? {
            PushOutcome::Pushed => {}
            PushOutcome::Moved => return Ok(Pushed::Refused(Obstacle::HeadMoved)),
            PushOutcome::Refused(words) => {
                return Ok(Pushed::Refused(Obstacle::PushRefused(words)));
            }
        }
    }
    Ok(Pushed::Done(Landing {
        base: state
            .move_base(source, &mend.pin, mend.commit, &proof.merged)
            .await?,
        carry: state.carry_of(&mend.pin.at(mend.commit)),
    }))
}

/// One for a recut, and one for the merges.
fn acceptances(mend: &Mend, by: &str) -> Vec<Acceptance> {
    let between = [Some(mend.start), mend.recut, Some(mend.commit)];
    let mut between: Vec<_> = between.into_iter().flatten().collect();
    between.dedup();
    let acceptance = |pair: &[_]| Acceptance {
        start: pair[0],
        commit: pair[1],
        by: by.into(),
        is_recut: Some(pair[1]) == mend.recut,
        resolutions: if pair[1] == mend.commit {
            mend.resolutions.clone()
        } else {
            Vec::new()
        },
    };
    between.windows(2).map(acceptance).collect()
}
