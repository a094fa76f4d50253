//! Reads a set, asks GitHub about its pull requests, and fetches its commits.

use std::collections::HashSet;

use futures_util::future::try_join_all;

use super::{Access, Source};
use crate::config::Accepted;
use crate::engine::audit::Entries;
use crate::engine::calls::{FindCommits, Found, SetFiles};
use crate::engine::{MixEntry, audit};
use crate::error::{Error, ErrorKind, Result};
use crate::github::Pull;
use crate::model::{CarryBranch, CommitId, FileProblem, Pin, RepoName};
use crate::pinfile::{Manifest, PinFile};

pub(super) struct Pins<'a> {
    pub source: &'a Source,
    pub fork: Option<&'a RepoName>,
    pub host: &'a str,
    /// `None` allows any repository.
    pub allowed: Option<&'a [RepoName]>,
    pub accepted: &'a [Accepted],
    /// Those that were asked for and exist.
    pub pulls: Vec<(RepoName, Pull)>,
}

fn pull_of<'a>(pulls: &'a [(RepoName, Pull)], pin: &Pin) -> Option<&'a Pull> {
    let found = pulls
        .iter()
        .find(|(repo, pull)| pin.is_of(repo, pull.number));
    found.map(|(_, pull)| pull)
}

impl Pins<'_> {
    fn allows(&self, repo: &RepoName) -> bool {
        audit::allows(self.allowed, repo)
    }

    fn pull(&self, pin: &Pin) -> Option<&Pull> {
        pull_of(&self.pulls, pin)
    }

    pub async fn parse(&self, files: &SetFiles) -> Result<Found<Entries>> {
        let file = match PinFile::parse(&files.pins.path, &files.pins.bytes, self.host) {
            Ok(file) => file,
            Err(problem) => return Ok(Err(problem)),
        };
        let mut prefixes = Vec::new();
        // A short id cannot be fetched, but its pull request can.
        for (repo, number, prefix) in file.short_ids() {
            if let Access::Online(github) = &self.source.access
                && self.allows(&repo)
                && let Some(pull) = github.pull(&repo, number).await?
            {
                self.source
                    .mirror
                    .fetch(&self.source.fresh_remote().await?, &repo, &[pull.head.sha])
                    .await?;
            }
            prefixes.push(prefix);
        }
        let commits = if prefixes.is_empty() {
            Vec::new()
        } else {
            self.source
                .engine
                .ask(FindCommits(prefixes.clone()))
                .await?
        };
        let expand =
            |prefix: &str| *commits.get(prefixes.iter().position(|known| known == prefix)?)?;
        let manifest = files
            .manifest
            .as_ref()
            .map(|file| Manifest::parse(&file.path, &file.bytes))
            .transpose();
        Ok(file.resolve(expand).and_then(|pins| {
            Ok(Entries {
                pins,
                manifest: manifest?,
            })
        }))
    }

    /// Gets `pins`, and `with_pulls` their pull requests too. Gives their entries, and the first
    /// pin that ships but cannot be had.
    pub async fn obtain(
        &mut self,
        pins: &[Pin],
        with_pulls: bool,
    ) -> Result<(Vec<MixEntry>, Option<Pin>)> {
        self.ask_github(
            pins.iter()
                .filter(|pin| with_pulls || !pin.required)
                .collect(),
        )
        .await?;
        let mut lost = self.fetch(pins, with_pulls).await?;
        let entries = self.entries(pins);
        if with_pulls && self.source.is_online() {
            for MixEntry { pin, .. } in entries.iter().filter(|entry| !entry.skipped) {
                if !lost.contains(&pin.commit) && self.has_vanished(pin).await? {
                    lost.push(pin.commit);
                }
            }
        }
        let first_lost = entries
            .iter()
            .find(|entry| !entry.skipped && lost.contains(&entry.pin.commit));
        let first_lost = first_lost.map(|entry| entry.pin.clone());
        Ok((entries, first_lost))
    }

    /// Does nothing offline.
    async fn ask_github(&mut self, mut pins: Vec<&Pin>) -> Result<()> {
        let Access::Online(github) = &self.source.access else {
            return Ok(());
        };
        self.source.say("Reading the pinned pull requests");
        let mut seen = HashSet::new();
        pins.retain(|pin| {
            self.allows(&pin.repo)
                && self.pull(pin).is_none()
                && seen.insert((pin.repo.clone(), pin.pull()))
        });
        let asked: Vec<_> = pins
            .iter()
            .filter_map(|pin| Some((&pin.repo, pin.pull()?)))
            .collect();
        let pulls = try_join_all(
            asked
                .iter()
                .map(|(repo, number)| github.pull(repo, *number)),
        )
        .await?;
        let found = asked.into_iter().zip(pulls);
        self.pulls
            .extend(found.filter_map(|((repo, _), pull)| Some((repo.clone(), pull?))));
        let carries = self
            .pulls
            .iter()
            .filter_map(|(repo, pull)| pull.carry(repo));
        for CarryBranch { repo, number, .. } in carries.collect::<Vec<_>>() {
            let is_known = self
                .pulls
                .iter()
                .any(|(of, pull)| *of == repo && pull.number == number);
            if !is_known && self.allows(&repo) {
                self.pulls.extend(
                    github
                        .pull(&repo, number)
                        .await?
                        .map(|original| (repo, original)),
                );
            }
        }
        Ok(())
    }

    /// How the merge loop meets each of `pins`.
    fn entries(&self, pins: &[Pin]) -> Vec<MixEntry> {
        let entry = |pin: &Pin| {
            let lapsed = !pin.required && self.pull(pin).is_some_and(|pull| !pull.is_open());
            MixEntry {
                pin: pin.clone(),
                skipped: lapsed || !self.allows(&pin.repo),
            }
        };
        pins.iter().map(entry).collect()
    }

    pub fn not_covered(&self, pins: &[Pin]) -> Vec<String> {
        let mut notes = Vec::new();
        for pin in pins {
            let note = if !self.allows(&pin.repo) {
                let repo = &pin.repo;
                let pins = match pins.iter().filter(|other| other.repo == *repo).count() {
                    1 => format!("{} was", pin.name()),
                    many => format!("{many} pins were"),
                };
                format!("{pins} not fetched or merged: {repo} is not on the allow list.")
            } else if !pin.required && !self.source.is_online() {
                format!(
                    "{} is optional and was merged: offline, its pull request's state is unknown.",
                    pin.name()
                )
            } else {
                continue;
            };
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        notes
    }

    /// Fetches `pins`, and with `histories` their pull requests' heads and bases too. Gives the
    /// pinned commits that cannot be had.
    async fn fetch(&self, pins: &[Pin], histories: bool) -> Result<Vec<CommitId>> {
        let pins: Vec<_> = pins.iter().filter(|pin| self.allows(&pin.repo)).collect();
        let mirror = &self.source.mirror;
        if !self.source.is_online() {
            let found = self
                .source
                .engine
                .ask(FindCommits(
                    pins.iter().map(|pin| pin.commit.to_string()).collect(),
                ))
                .await?;
            return Ok(pins
                .iter()
                .zip(found)
                .filter(|(_, found)| found.is_none())
                .map(|(pin, _)| pin.commit)
                .collect());
        }
        let (mut seen, mut lost) = (HashSet::new(), Vec::new());
        for repo in pins
            .iter()
            .map(|pin| &pin.repo)
            .filter(|repo| seen.insert(repo.lowercase()))
            .collect::<Vec<_>>()
        {
            self.source.say(format!("Fetching pins from {repo}"));
            let own: Vec<_> = pins
                .iter()
                .copied()
                .filter(|pin| pin.repo == *repo)
                .collect();
            let pulls: Vec<_> = own
                .iter()
                .filter_map(|pin| self.pull(pin))
                .filter(|_| histories)
                .collect();
            let ends = pulls.iter().flat_map(|pull| [pull.head.sha, pull.base.sha]);
            let wanted: Vec<_> = own.iter().map(|pin| pin.commit).chain(ends).collect();
            let remote = self.source.fresh_remote().await?;
            let (absent, failure) = match mirror.fetch(&remote, repo, &wanted).await {
                Ok(absent) => (absent, None),
                Err(error) if error.kind == ErrorKind::Damaged => return Err(error),
                Err(error) => (mirror.lacking(&wanted).await?, Some(error)),
            };
            if let Some(pull) = pulls.iter().find(|pull| absent.contains(&pull.head.sha)) {
                let cause = format!("cannot fetch the head of {repo}#{}", pull.number);
                return Err(failure.unwrap_or_else(|| {
                    Error::trouble(cause, "it may have just been pushed; try again")
                }));
            }
            for pin in own.iter().filter(|pin| absent.contains(&pin.commit)) {
                if mirror
                    .fetch_archived(&remote, self.fork, pin.commit)
                    .await?
                {
                    continue;
                }
                match &failure {
                    // A repository that is gone takes its pins with it; any other failure may pass.
                    Some(error) if !self.is_gone(pin).await? => return Err(error.clone()),
                    _ => lost.push(pin.commit),
                }
            }
        }
        Ok(lost)
    }

    /// Whether a commit that is at hand can no longer be fetched. The nightly has no cache.
    async fn has_vanished(&self, pin: &Pin) -> Result<bool> {
        let Source { mirror, clone, .. } = self.source;
        if let Some(Pull { head, .. }) = self.pull(pin)
            && (head.sha == pin.commit || mirror.descends(head.sha, pin.commit).await?)
        {
            return Ok(false);
        }
        // A commit of the user's own may be yet to be pushed, which `not-in-pr` then says.
        let is_accepted = |accepted: &Accepted| {
            accepted.rule == audit::NOT_IN_PR && accepted.commit == pin.commit
        };
        if let Some(clone) = clone
            && !self.accepted.iter().any(is_accepted)
            && clone.resolve(&pin.commit.to_string())?.is_some()
        {
            return Ok(false);
        }
        let remote = self.source.fresh_remote().await?;
        let is_served = match mirror.is_served(&remote, &pin.repo, pin.commit).await {
            Err(_) if self.pull(pin).is_none() => false,
            answer => answer?,
        };
        match self.fork {
            Some(fork) if !is_served => Ok(!mirror.is_archived(&remote, fork, pin.commit).await?),
            _ => Ok(!is_served),
        }
    }

    async fn is_gone(&self, pin: &Pin) -> Result<bool> {
        let (None, Some(number)) = (self.pull(pin), pin.pull()) else {
            return Ok(false);
        };
        let online = self.source.online("fetching")?;
        Ok(online.pull(&pin.repo, number).await?.is_none())
    }

    /// What is wrong with a pin whose commit cannot be had. It is never reported as a conflict.
    /// Offline that says nothing of the set, and is an error.
    pub fn unfetchable(&self, path: &str, pin: &Pin) -> Result<FileProblem> {
        let (name, commit, line) = (pin.name(), pin.commit, pin.line);
        match self.source.access {
            Access::Online(_) => Ok(FileProblem {
                path: path.into(),
                line,
                column: 1,
                cause: format!(
                    "cannot fetch the commit {commit} of {name}: {} does not have it, and it is not mirrored",
                    pin.repo
                ),
                fix: "pin a commit that the pull request has now; this one may be mistyped or force-pushed away".into(),
            }),
            Access::Offline => Err(Error::input(
                format!(
                    "{path}:{line}: the commit {commit} of {name} is in neither the clone nor the cache"
                ),
                "leave out --offline, so that pinset can fetch it",
            )),
        }
    }
}
