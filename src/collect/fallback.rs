//! How far back the nightly may go when the aged tag fails.

use super::{Access, Snapshot, Source};
use crate::engine::{Fallback, Simulation};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Base;

impl Snapshot {
    /// Latest first.
    pub(super) fn fallback_tags(&self) -> Vec<Base> {
        let bases = self
            .candidates
            .iter()
            .rev()
            .map(|candidate| &candidate.base);
        let from_aged = bases.skip_while(|base| Some(*base) != self.aged.as_ref());
        let earlier = from_aged.skip(1).take(self.config.base.max_fallback);
        earlier.cloned().collect()
    }
}

/// The nightly never goes below the base of the fork's latest release. That list is large and
/// changes with each download, so it is read only when there is a fallback to confirm.
pub(super) async fn confirm(
    source: &Source,
    snapshot: &Snapshot,
    simulation: &mut Simulation,
) -> Result<()> {
    let Some(Fallback::To(tag)) = simulation.fallback.clone() else {
        return Ok(());
    };
    let releases = match (&source.access, &snapshot.meta.repo) {
        (Access::Online(online), Some(fork)) => {
            Some(online.github.releases(fork, 1).await.map_err(passing)?)
        }
        _ => None,
    };
    let Some(page) = releases else {
        simulation.not_covered.push(format!(
            "The fork's releases were not read. The nightly falls back to {tag} only if the latest \
             is not on a later tag."
        ));
        return Ok(());
    };
    let place = |name: &str| {
        snapshot
            .candidates
            .iter()
            .position(|candidate| candidate.base.tag.as_str() == name)
    };
    let latest = page.releases.iter().rev().find_map(|release| {
        let base = release.tag.rsplit_once("-mix-").map(|(base, _)| base);
        Some((&release.tag, place(base.unwrap_or(&release.tag))?))
    });
    if let Some((release, floor)) = latest
        && place(tag.as_str()) < Some(floor)
    {
        simulation.fallback = Some(Fallback::None(format!(
            "the set last passes on {tag}, which is below the base of the latest release, {release}"
        )));
    }
    Ok(())
}

/// GitHub's failure is no fault of the set or of its scripts, so another try may work.
fn passing(error: Error) -> Error {
    match error.kind {
        ErrorKind::RateLimited(_) => error,
        _ => Error::trouble(error.cause, error.hint),
    }
}
