//! Fetches each repository that the lists name once, and asks GitHub about their pull requests.

use std::collections::HashSet;

use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::choice::Choice;
use crate::collect::{Access, Options, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{RefQuery, Tip, Tips};
use crate::github::Pull;
use crate::model::{Location, PrNumber, RefName, RepoName};
use crate::pinfile::aggregator::{CommandStep, Content, ListEntry};

/// Each holds a pack's index in memory.
const CONCURRENT_FETCHES: usize = 4;

#[derive(Default)]
pub struct Fetched {
    pub followed: Vec<(RefQuery, Tips)>,
    pub pulls: Vec<(RepoName, Pull)>,
    pub not_covered: Vec<String>,
    failures: Vec<(Location, Error)>,
    is_offline: bool,
    is_own: bool,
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
        let mut fetched = Self {
            is_offline: !source.is_online(),
            is_own,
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
        fetched.take(answers?)?;
        let mut unread = Vec::new();
        for (repo, pull) in pulls {
            match pull {
                Ok(pull) => fetched.pulls.extend(pull.map(|pull| (repo, pull))),
                Err(error) if fetched.is_final(&error) => unread.push(error),
                Err(error) => return Err(error),
            }
        }
        // A pull request's patch has the commits that its own base lacks.
        let downloads = choice
            .lists
            .iter()
            .flat_map(|list| list.contents())
            .flat_map(downloads);
        let bases = downloads.filter_map(|entry| {
            let base = fetched.pull(entry)?.base.sha.to_string().parse().ok()?;
            Some(history_of(&entry.location, vec![base]))
        });
        let bases: Vec<_> = bases.collect();
        let tips = follow_all(source, &bases).await?;
        fetched.take(bases.into_iter().zip(tips).collect())?;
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

    /// Whether trying again would not help, or is not for pinset to do.
    pub fn is_final(&self, error: &Error) -> bool {
        match error.kind {
            ErrorKind::Input | ErrorKind::Denied => true,
            ErrorKind::Damaged => false,
            _ => self.is_own,
        }
    }

    fn take(&mut self, answers: Vec<(RefQuery, Result<Tips>)>) -> Result<()> {
        for (query, tips) in answers {
            match tips {
                Ok(tips) => self.followed.push((query, tips)),
                Err(error) if self.is_final(&error) => self.failures.push((query.location, error)),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub fn failure(&self, location: &Location) -> Option<&Error> {
        let failure = self.failures.iter().find(|(failed, _)| failed == location);
        failure.map(|(_, error)| error)
    }

    pub fn pull(&self, entry: &ListEntry) -> Option<&Pull> {
        let is_it = |(repo, pull): &&(RepoName, Pull)| {
            *repo == entry.location.repo && entry.source().pull() == Some(pull.number)
        };
        self.pulls.iter().find(is_it).map(|(_, pull)| pull)
    }

    pub async fn tip(&self, source: &Source, entry: &ListEntry) -> Result<Tip> {
        let (location, name) = entry.address();
        if let Some(error) = self.failure(location) {
            return Err(error.clone());
        }
        let answers = self
            .followed
            .iter()
            .filter(|(query, _)| query.location == *location);
        let mut tip = entry
            .names_for(&entry.reference)
            .iter()
            .find_map(|name| answers.clone().find_map(|(_, tips)| tips.get(name)))
            .copied();
        if tip.is_none() && entry.is_looked_up && entry.fetches_all && name.may_be_short_id() {
            tip = source.mirror.find_followed(&query_for(entry), name).await?;
        }
        tip.ok_or_else(|| {
            if self.is_offline {
                let cause = format!("{name} of {location} has not been fetched yet");
                return Error::input(cause, "leave out --offline");
            }
            let (kind, hint) = match (name.is_commit(), name.may_be_short_id()) {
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

pub fn history_of(location: &Location, names: Vec<RefName>) -> RefQuery {
    RefQuery {
        location: location.clone(),
        names,
        with_history: true,
        with_branches: false,
    }
}

/// All that git-aggregator fetches for it.
pub fn query_for(entry: &ListEntry) -> RefQuery {
    RefQuery {
        with_branches: entry.fetches_all,
        ..history_of(&entry.location, entry.names_for(&entry.reference))
    }
}

/// The branches that git-aggregator has from cloning the target, if a command could pick from them.
pub fn cloned_branches(content: &Content) -> Option<RefQuery> {
    let mut steps = content
        .commands
        .iter()
        .flat_map(|command| command.steps.iter().flatten());
    let picks = steps.any(|step| matches!(step, CommandStep::CherryPick(_)));
    let target = content
        .target
        .as_ref()
        .filter(|target| picks && target.shallow.is_none())?;
    Some(RefQuery {
        with_branches: true,
        ..history_of(&target.location, Vec::new())
    })
}

fn downloads(content: &Content) -> impl Iterator<Item = &ListEntry> {
    let steps = content
        .commands
        .iter()
        .flat_map(|command| command.steps.iter().flatten());
    steps.filter_map(|step| match step {
        CommandStep::Download(entry, _) => Some(entry),
        _ => None,
    })
}

/// One for each repository: first those that hold a base, then the others.
fn queries(choice: &Choice) -> [Vec<RefQuery>; 2] {
    let mut queries: Vec<RefQuery> = Vec::new();
    for list in &choice.lists {
        let entries = list.contents().flat_map(Content::fetched);
        let wanted = entries.map(|entry| RefQuery {
            with_history: list.needs_history,
            ..query_for(entry)
        });
        for new in wanted.chain(list.contents().filter_map(cloned_branches)) {
            match queries
                .iter_mut()
                .find(|query| query.location == new.location)
            {
                Some(query) => {
                    query.names.extend(new.names);
                    query.with_history |= new.with_history;
                    query.with_branches |= new.with_branches;
                }
                None => queries.push(new),
            }
        }
    }
    // Of a target remote, it only matters that it is there.
    for target in choice
        .lists
        .iter()
        .flat_map(|list| &list.content)
        .flat_map(|content| &content.target)
    {
        if !queries
            .iter()
            .any(|query| query.location == target.location)
        {
            let head = history_of(&target.location, Vec::from_iter("HEAD".parse()));
            queries.push(RefQuery {
                with_history: false,
                ..head
            });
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
    let remote = if source.is_online() {
        Some(source.fresh_remote().await?)
    } else {
        None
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
    let (mut seen, mut reads) = (HashSet::<(&RepoName, PrNumber)>::new(), Vec::new());
    for content in choice.lists.iter().flat_map(|list| list.contents()) {
        let merges = content.merges.iter().filter(|_| options.reads_all_pulls());
        for entry in merges.chain(downloads(content)) {
            let repo = &entry.location.repo;
            if let Some(number) = entry.source().pull()
                && seen.insert((repo, number))
            {
                reads.push(async move { (repo.clone(), online.pull(repo, number).await) });
            }
        }
    }
    join_all(reads).await
}
