//! Finding the pin that a person means.

use super::PullLink;
use crate::error::{Error, Result};
use crate::model::text::quoted;
use crate::model::{PinName, PrNumber, RepoName};

/// The entries of a set, with what it takes to understand their names.
pub struct PinLookup<'a> {
    pub links: Vec<PullLink>,
    pub host: &'a str,
    /// Reports print this repository's pins as `#N`.
    pub fork: Option<&'a RepoName>,
}

impl PinLookup<'_> {
    /// The entry that `text` means: `#N`, `N`, `OWNER#N`, `OWNER/REPO#N` or a URL. Of several
    /// entries for one pull request it is the last, unless a URL's commit picks another.
    pub fn find(&self, text: &str) -> Result<(usize, PullLink)> {
        let mut found = self.matches(text);
        let Some((index, link)) = found.pop() else {
            let names: Vec<_> = self
                .links
                .iter()
                .map(|link| link.name().to_string())
                .collect();
            let hint = if names.is_empty() {
                "the set is empty; `pinset add URL` adds a pin".into()
            } else {
                format!("name one of {}", names.join(", "))
            };
            let cause = format!("the set has no pin {}", quoted(text));
            return Err(Error::input(cause, hint));
        };
        match found.iter().find(|(_, other)| !other.same_pr(link)) {
            None => Ok((index, link.clone())),
            Some((_, other)) => Err(Error::input(
                format!("{} fits more than one pin", quoted(text)),
                format!(
                    "write {}#{} or {}#{}",
                    other.repo, other.number, link.repo, link.number
                ),
            )),
        }
    }

    pub fn has(&self, text: &str) -> bool {
        !self.matches(text).is_empty()
    }

    /// Reads a pull request that need not be in the set. `#N` is one of the fork's.
    pub fn pull_request(&self, text: &str) -> Result<PullLink> {
        let text = text.trim();
        let in_repo = |repo: &RepoName, number| PullLink {
            repo: repo.clone(),
            number,
            commit: None,
        };
        if let (Some(fork), Ok(number)) = (self.fork, text.parse()) {
            return Ok(in_repo(fork, number));
        }
        // `OWNER#N` does not name a repository, so it must be one that is known already.
        if let Ok(PinName {
            owner,
            repo: None,
            source,
        }) = text.parse()
            && let Some(number) = source.pull()
        {
            let known = self.links.iter().map(|link| &link.repo).chain(self.fork);
            let owned: Vec<_> = known
                .filter(|repo| repo.owner().eq_ignore_ascii_case(&owner))
                .collect();
            if let Some(repo) = owned.first().filter(|a| owned.iter().all(|b| b == *a)) {
                return Ok(in_repo(repo, number));
            }
        }
        PullLink::parse(text, self.host)
    }

    /// The best match is last.
    fn matches(&self, text: &str) -> Vec<(usize, &PullLink)> {
        let text = text.trim();
        let (name, number) = (text.parse::<PinName>().ok(), text.parse::<PrNumber>().ok());
        let url = PullLink::parse(text, self.host).ok();
        let mut found: Vec<_> = self
            .links
            .iter()
            .enumerate()
            .filter(|(_, link)| {
                name.as_ref() == Some(&link.name())
                    || number == Some(link.number)
                    || url.as_ref().is_some_and(|url| url.same_pr(link))
            })
            .collect();
        let is_own = |link: &PullLink| {
            self.fork
                .is_some_and(|fork| fork.owner().eq_ignore_ascii_case(link.repo.owner()))
        };
        if text.starts_with('#') && found.iter().any(|(_, link)| is_own(link)) {
            found.retain(|(_, link)| is_own(link));
        }
        found.sort_by_key(|(_, link)| {
            url.as_ref()
                .zip(link.commit.as_ref())
                .is_some_and(|(url, commit)| url.is_at(commit))
        });
        found
    }
}
