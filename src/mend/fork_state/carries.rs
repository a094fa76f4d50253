//! Finds the fork's open carries.

use super::PinnedPull;
use crate::collect::Source;
use crate::decide::Branch;
use crate::error::Result;
use crate::model::{CarryBranch, Pin, RepoName};

/// Makes each open carry of one of `pins` the home of that pin's entry in `pulls`.
pub(super) async fn follow_carries(
    source: &Source,
    fork: &RepoName,
    pins: &[Pin],
    pulls: &mut [PinnedPull],
) -> Result<()> {
    let (mirror, remote) = (&source.mirror, source.fresh_remote().await?);
    let pattern = format!("refs/heads/{}*", CarryBranch::PREFIX);
    for (name, head) in mirror.remote_refs(&remote, fork, &[&pattern]).await? {
        let name = name.trim_start_matches("refs/heads/");
        let Some(carry) = CarryBranch::parse(name) else {
            continue;
        };
        let is_original = |pin: &Pin| pin.is_of(&carry.repo, carry.number);
        let Some(home) = pulls
            .iter_mut()
            .find(|pull| is_original(&pull.pin) && pull.carry.is_none())
        else {
            continue;
        };
        mirror.fetch_all(&remote, fork, &[head]).await?;
        let mut is_of_this_commit = false;
        for pin in pins.iter().filter(|pin| is_original(pin)) {
            is_of_this_commit |=
                carry.took(pin.commit) || source.contains(pin.commit, head).await?;
        }
        let github = &source.online("pushing")?.github;
        if is_of_this_commit && let Some(pull) = github.pull_between(fork, name, fork).await? {
            *home = PinnedPull {
                pin: home.pin.clone(),
                carry: Some(pull.number),
                pull,
                head,
                is_own: true,
                branch: Ok(Branch {
                    repo: fork.clone(),
                    name: name.into(),
                    head,
                }),
            };
        }
    }
    Ok(())
}
