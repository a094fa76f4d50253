//! Taking up a snapshot again, later or on another machine.

use futures_util::future::try_join_all;
use jiff::SignedDuration;

use super::bases::Bases;
use super::snapshot::Contents;
use super::{Options, Snapshot, Source};
use crate::error::{ErrorKind, Result};
use crate::github::Pull;
use crate::model::{CommitId, RepoName};

/// Whether the nightly would still choose these bases, and the pinned pull requests stand as they
/// did. The releases are read again. A pull request that was read within `tolerance` is not,
/// because a set has dozens of them.
pub async fn is_current(
    source: &Source,
    snapshot: &Snapshot,
    tolerance: SignedDuration,
) -> Result<bool> {
    let online = source.online("looking at upstream again")?;
    let fresh = source.afresh()?;
    let bases_stand = match snapshot.contents() {
        Contents::Lists(lists) => lists.are_current(&fresh).await?,
        Contents::Set | Contents::List => has_the_same_bases(&fresh, snapshot).await?,
    };
    if !bases_stand {
        return Ok(false);
    }
    let recent = online.since(source.clock.now() - tolerance);
    let known = snapshot.pulls.known();
    let reads = known
        .iter()
        .map(|(repo, pull)| recent.pull(repo, pull.number));
    let standing = |pull: &Pull| (pull.is_open(), pull.is_merged(), pull.head.sha);
    let now = try_join_all(reads).await?;
    Ok(known
        .iter()
        .zip(now)
        .all(|((_, then), now)| now.as_ref().map(standing) == Some(standing(then))))
}

async fn has_the_same_bases(source: &Source, snapshot: &Snapshot) -> Result<bool> {
    let options = Options {
        audit: false,
        membership: false,
        ..snapshot.options.clone()
    };
    let mut rules = snapshot.config.base.clone();
    rules.repo = snapshot.meta.upstream.clone();
    let bases = Bases::choose(
        source,
        snapshot.meta.repo.as_ref(),
        &rules,
        &options,
        &snapshot.meta.set_path,
    )
    .await?;
    Ok((&bases.described, &bases.aged) == (&snapshot.meta.bases, &snapshot.aged))
}

/// Brings a stored snapshot's commits into this machine's mirror. It asks nothing of the network
/// if they are there.
pub async fn fetch_again(source: &Source, snapshot: &Snapshot) -> Result<()> {
    let (meta, mirror, remote) = (&snapshot.meta, &source.mirror, source.fresh_remote().await?);
    if let Some(fork) = &meta.repo {
        let own: Vec<_> = meta.head.into_iter().chain(meta.target).collect();
        mirror.fetch_all(&remote, fork, &own).await?;
    }
    if let Some(upstream) = &meta.upstream {
        let candidates = snapshot.candidates.iter().map(|candidate| &candidate.base);
        let bases = candidates.chain(&snapshot.bases).map(|base| base.commit);
        let commits: Vec<_> = bases.chain(snapshot.tip).collect();
        mirror.fetch_all(&remote, upstream, &commits).await?;
    }
    let pins = snapshot
        .entries
        .iter()
        .filter(|entry| !entry.skipped)
        .map(|entry| &entry.pin);
    let pinned = pins.clone().map(|pin| (&pin.repo, pin.commit));
    let ends = snapshot
        .pulls
        .known()
        .iter()
        .flat_map(|(repo, pull)| [(repo, pull.head.sha), (repo, pull.base.sha)]);
    let mut by_repo = std::collections::HashMap::<&RepoName, Vec<CommitId>>::new();
    for (repo, commit) in pinned.chain(ends) {
        by_repo.entry(repo).or_default().push(commit);
    }
    let mut failure = None;
    for (repo, commits) in by_repo {
        match mirror.fetch(&remote, repo, &commits).await {
            Err(error) if error.kind == ErrorKind::Damaged => return Err(error),
            fetched => failure = failure.or(fetched.err()),
        }
    }
    // A pin whose repository no longer serves it may still be in the fork's archive.
    let commits: Vec<_> = pins.map(|pin| pin.commit).collect();
    for commit in mirror.lacking(&commits).await? {
        let archived = mirror
            .fetch_archived(&remote, meta.repo.as_ref(), commit)
            .await?;
        if let Some(failure) = failure.clone().filter(|_| !archived) {
            return Err(failure);
        }
    }
    Ok(())
}
