//! The one function that pushes to a pin's branch.

use super::rules::Clearance;
use super::transport::write_ref;
use super::{Approval, ForkState, Mend, record_acceptances};
use crate::collect::{Snapshot, Source};
use crate::decide::{BaseMove, Obstacle};
use crate::engine::draft::Acceptance;
use crate::error::Result;
use crate::git::PushOutcome;

pub enum Pushed {
    /// With what became of the pull request's base, if it needed to move.
    Done(Option<BaseMove>),
    Refused(Obstacle),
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
    let (branch, proof) = match state.clear(source, mend, approval).await? {
        Clearance::Granted(branch, proof) => (branch, proof),
        Clearance::Refused(obstacle) => return Ok(Pushed::Refused(obstacle)),
    };
    let fork = &state.default_branch.repo;
    // Recorded first: without it, the pushed commit would pass for a stranger's.
    if let Approval::Person { name, .. } = approval
        && proof.is_unreviewed
    {
        let acceptance = Acceptance {
            start: mend.start,
            commit: mend.commit,
            by: name.clone(),
            resolutions: mend.resolutions.clone(),
        };
        // A contributor may push to a branch of their own, and not to the fork.
        if let Some(words) = record_acceptances(source, fork, &[acceptance]).await?
            && branch.repo == *fork
        {
            return Ok(Pushed::Refused(Obstacle::PushRefused(words)));
        }
    }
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
    let base = state
        .move_base(source, &mend.pin, mend.commit, &proof.merged)
        .await?;
    Ok(Pushed::Done(base))
}
