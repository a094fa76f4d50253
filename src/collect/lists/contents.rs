//! Fetches the files that the lists' merges and blame read, and no older ones.

use indexmap::IndexMap;

use crate::collect::Source;
use crate::engine::calls::{ContentNeed, MissingContents};
use crate::error::{Error, Result};
use crate::model::{CommitId, Location};

/// A deep fetch goes in these steps, so that a cut connection loses only the last.
const DEPTH_STEPS: [u32; 3] = [128, 2048, u32::MAX];

impl Source {
    /// The same source, with the commits and files that were fetched for lists.
    pub(super) fn reading_lists(&self) -> Self {
        let mut source = self.clone();
        source
            .engine
            .object_dirs
            .extend(self.mirror.list_object_dirs());
        source
    }
}

/// Gives each repository from which that failed.
pub async fn fetch(source: &Source, needs: &[ContentNeed]) -> Result<Vec<(Location, Error)>> {
    let mut failures = Vec::<(Location, Error)>::new();
    // The bases come first, since they bring most of what the others lack.
    let rounds = [1, usize::MAX]
        .into_iter()
        .flat_map(|tips| DEPTH_STEPS.map(|step| (tips, step)));
    let mut depths = None;
    for (tips, step) in rounds.filter(|_| !needs.is_empty()) {
        let known = match depths.take() {
            Some(known) => known,
            None => {
                source
                    .reading_lists()
                    .engine
                    .ask(MissingContents(needs.into()))
                    .await?
            }
        };
        let mut fetches = IndexMap::<&Location, (Vec<CommitId>, u32)>::new();
        for ((location, commit), &depth) in needs
            .iter()
            .zip(&known)
            .flat_map(|(need, depths)| need.tips.iter().zip(depths).take(tips))
        {
            if depth > 0 && failures.iter().all(|(failed, _)| failed != location) {
                let (commits, deepest) = fetches.entry(location).or_default();
                commits.extend((!commits.contains(commit)).then_some(commit));
                *deepest = depth.min(step).max(*deepest);
            }
        }
        depths = fetches.is_empty().then_some(known);
        for (location, (commits, depth)) in fetches {
            let fetched = fetch_from(source, location, &commits, Some(depth)).await;
            failures.extend(fetched.err().map(|error| (location.clone(), error)));
        }
    }
    Ok(failures)
}

/// For a mix, which is a repository with all its history.
pub async fn fetch_whole(source: &Source, needs: &[ContentNeed]) -> Result<()> {
    for (location, commit) in needs.iter().flat_map(|need| &need.tips) {
        if !source.mirror.lacking(&[*commit]).await?.is_empty() {
            fetch_from(source, location, &[*commit], None).await?;
        }
    }
    Ok(())
}

async fn fetch_from(
    source: &Source,
    location: &Location,
    commits: &[CommitId],
    depth: Option<u32>,
) -> Result<()> {
    source.say(format!("Fetching the files of {location}"));
    let remote = source.fresh_remote().await?;
    source
        .mirror
        .fetch_contents(&remote, location, commits, depth)
        .await
}
