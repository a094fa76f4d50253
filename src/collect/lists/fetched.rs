//! Fetches each repository that the lists name once, and asks GitHub about their pull requests.

use std::collections::HashSet;

use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::choice::Choice;
use crate::collect::{Access, Options, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{RefQuery, Tip, Tips};
use crate::github::Pull;
use crate::model::{Location, RepoName};
use crate::pinfile::aggregator::ListEntry;

/// Each holds a pack's index in memory.
const CONCURRENT_FETCHES: usize = 4;

#[derive(Default)]
pub struct Fetched {
    pub followed: Vec<(RefQuery, Tips)>,
    pub pulls: Vec<(RepoName, Pull)>,
    pub not_covered: Vec<String>,
    failures: Vec<(Location, Error)>,
    is_offline: bool,
}

impl Fetched {
    /// A failure that may pass is an error, to be tried again. For the user's own file it is only
    /// the problem of the lists that it concerns.
    pub async fn get(
        source: &Source,
        choice: &Choice,
        options: &Options,
        is_own: bool,
    ) -> Result<Self> {
        let is_final = |error: &Error| match error.kind {
            ErrorKind::Input | ErrorKind::Denied => true,
            ErrorKind::Damaged => false,
            _ => is_own,
        };
        let mut fetched = Self {
            is_offline: !source.is_online(),
            ..Self::default()
        };
        let fetching = async {
            let mut answers = Vec::new();
            // A fork then brings only what its upstream lacks.
            for queries in queries(choice) {
                let tips = follow_all(source, &queries).await?;
                answers.extend(queries.into_iter().zip(tips));
            }
            Ok::<_, Error>(answers)
        };
        let (answers, pulls) = tokio::join!(fetching, read_pulls(source, choice, options));
        for (query, tips) in answers? {
            match tips {
                Ok(tips) => fetched.followed.push((query, tips)),
                Err(error) if is_final(&error) => fetched.failures.push((query.location, error)),
                Err(error) => return Err(error),
            }
        }
        let mut unread = Vec::new();
        for (repo, pull) in pulls {
            match pull {
                Ok(pull) => fetched.pulls.extend(pull.map(|pull| (repo, pull))),
                Err(error) if is_final(&error) => unread.push(error),
                Err(error) => return Err(error),
            }
        }
        fetched.not_covered.extend(unread.first().map(|error| {
            format!(
                "Whether {} of the pull requests are closed or merged: {}. Next step: {}.",
                unread.len(),
                error.cause,
                error.hint
            )
        }));
        if fetched.is_offline {
            let gap =
                "Offline, each ref is where it was last fetched, and no pull request was read.";
            fetched.not_covered.push(gap.into());
        }
        Ok(fetched)
    }

    pub fn tip(&self, entry: &ListEntry) -> Result<Tip> {
        let (location, name) = entry.address();
        if let Some((_, error)) = self.failures.iter().find(|(it, _)| it == location) {
            return Err(error.clone());
        }
        let mut answers = self.followed.iter();
        let tips = answers.find(|(query, _)| query.location == *location);
        let tip = tips.and_then(|(_, tips)| tips.get(name)).copied();
        tip.ok_or_else(|| {
            if self.is_offline {
                let cause = format!("{name} of {location} has not been fetched yet");
                return Error::input(cause, "leave out --offline");
            }
            let is_short_id =
                name.as_str().len() >= 7 && name.as_str().bytes().all(|it| it.is_ascii_hexdigit());
            let (kind, hint) = match (name.is_commit(), is_short_id) {
                (true, _) => (
                    "commit",
                    "it may have been force-pushed away; name one that it has",
                ),
                (false, true) => ("ref", "for a commit, write all 40 digits"),
                (false, false) => (
                    "ref",
                    "correct its name or, if it was deleted, drop the entry",
                ),
            };
            Error::input(format!("{location} has no {kind} {name}"), hint)
        })
    }
}

/// One for each repository: first those that hold a base, then the others.
fn queries(choice: &Choice) -> [Vec<RefQuery>; 2] {
    let mut queries: Vec<RefQuery> = Vec::new();
    for list in &choice.lists {
        for entry in list.base().into_iter().chain(list.merges()) {
            let known = (queries.iter_mut()).find(|query| query.location == entry.location);
            match known {
                Some(query) => {
                    query.names.push(entry.reference.clone());
                    query.with_history |= list.needs_history;
                }
                None => queries.push(RefQuery {
                    location: entry.location.clone(),
                    names: vec![entry.reference.clone()],
                    with_history: list.needs_history,
                }),
            }
        }
    }
    for query in &mut queries {
        query.names.sort();
        query.names.dedup();
    }
    let bases = || choice.lists.iter().filter_map(|list| list.base());
    let holds_base = |query: &RefQuery| bases().any(|base| base.location == query.location);
    <(_, _)>::into(queries.into_iter().partition(holds_base))
}

/// An answer for each query.
pub async fn follow_all(source: &Source, queries: &[RefQuery]) -> Result<Vec<Result<Tips>>> {
    let remote = match source.is_online() {
        true => Some(source.fresh_remote().await?),
        false => None,
    };
    let (permits, remote) = (&Semaphore::new(CONCURRENT_FETCHES), remote.as_ref());
    let mut fetches = Vec::new();
    for query in queries {
        fetches.push(async move {
            let _permit = permits.acquire().await.map_err(Error::bug)?;
            source.say(format!("Fetching {}", query.location));
            match remote {
                Some(remote) => source.mirror.follow(remote, query).await,
                None => source.mirror.last_followed(query).await,
            }
        });
    }
    Ok(join_all(fetches).await)
}

async fn read_pulls(
    source: &Source,
    choice: &Choice,
    options: &Options,
) -> Vec<(RepoName, Result<Option<Pull>>)> {
    let Access::Online(online) = &source.access else {
        return Vec::new();
    };
    let (mut seen, mut reads) = (HashSet::new(), Vec::new());
    for list in &choice.lists {
        for entry in list.merges() {
            let repo = &entry.location.repo;
            if let Some(number) = entry.source().pull()
                && options.reads_all_pulls()
                && seen.insert((repo, number))
            {
                reads.push(async move { (repo.clone(), online.pull(repo, number).await) });
            }
        }
    }
    join_all(reads).await
}
