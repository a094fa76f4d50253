//! Links to a pull request, in the forms that people paste.

use std::fmt::Display;

use crate::error::{Error, Result};
use crate::model::text::quoted;
use crate::model::{Pin, PinName, PinSource, PrNumber, RepoName};

/// Fewer digits than GitHub ever shows are more likely a cut-off paste than an abbreviation.
const MIN_ID_DIGITS: usize = 7;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PullLink {
    pub repo: RepoName,
    pub number: PrNumber,
    /// From 7 to 40 lower-case hex digits, if the link names a commit.
    pub commit: Option<String>,
}

impl PullLink {
    /// Reads a URL of any tab of a pull request on `host`, or `OWNER/REPO#NUMBER`.
    pub fn parse(text: &str, host: &str) -> Result<Self> {
        let wrong = |why: &str| {
            Error::input(
                format!("{} {why}", quoted(text)),
                format!(
                    "copy a commit's URL from the pull request's Commits tab: \
                     https://{host}/OWNER/REPO/pull/NUMBER/commits/COMMIT"
                ),
            )
        };
        let link =
            text.trim_matches(|c: char| c.is_whitespace() || "<>\u{200b}\u{feff}".contains(c));
        if let Some((repo, number)) = link.split_once('#')
            && let (Ok(repo), Ok(number)) = (repo.parse(), number.parse())
        {
            return Ok(Self {
                repo,
                number,
                commit: None,
            });
        }
        // Two links in one string: reading only the first would lose a pin.
        if link.contains(char::is_whitespace) || link.matches("://").count() > 1 {
            return Err(wrong("is not a single URL"));
        }
        let address = link.split(['?', '#']).next().unwrap_or(link);
        let address = match address.split_once("://") {
            Some((scheme, rest)) if is_any(scheme, &["https", "http"]) => rest,
            _ => address,
        };
        let parts: Vec<_> = address.split('/').filter(|part| !part.is_empty()).collect();
        let [source, owner, name, kind, number, tab @ ..] = parts.as_slice() else {
            return Err(wrong("is not a pull request's URL"));
        };
        if !is_any(kind, &["pull", "pulls"]) {
            return Err(wrong("is not a pull request's URL"));
        }
        let aliases = [host, &format!("www.{host}"), &format!("redirect.{host}")];
        if !is_any(source, &aliases) {
            let mut error = wrong(&format!("is not on {host}"));
            error.hint += "; for Enterprise Server, set `host` in the configuration";
            return Err(error);
        }
        let commit = match tab {
            [] => None,
            [tab] if is_any(tab, &["commits", "changes", "files", "checks"]) => None,
            [tab, id] if is_any(tab, &["commits", "commit", "changes", "files"]) => {
                Some(commit_digits(without_patch_ending(id)).map_err(&wrong)?)
            }
            _ => return Err(wrong("is not the URL of a pull request or of its commit")),
        };
        Ok(Self {
            repo: format!("{owner}/{name}")
                .parse()
                .map_err(|_| wrong("does not name a repository"))?,
            number: without_patch_ending(number)
                .parse()
                .map_err(|_| wrong("has no pull request number"))?,
            commit,
        })
    }

    pub fn same_pr(&self, other: &Self) -> bool {
        self.number == other.number && self.repo == other.repo
    }

    /// Whether it names `commit`, in full or by its first digits.
    pub fn is_at(&self, commit: impl Display) -> bool {
        self.commit
            .as_ref()
            .is_some_and(|digits| commit.to_string().starts_with(digits))
    }

    pub fn name(&self) -> PinName {
        PinName {
            owner: self.repo.owner().into(),
            repo: None,
            source: PinSource::Pull(self.number),
        }
    }

    /// `None` for a pin that is no pull request.
    pub fn of(pin: &Pin) -> Option<Self> {
        Some(Self {
            repo: pin.repo.clone(),
            number: pin.pull()?,
            commit: Some(pin.commit.to_string()),
        })
    }
}

/// The one form of an entry that every reader of the pin file takes.
pub fn entry_url(host: &str, repo: &RepoName, number: PrNumber, commit: impl Display) -> String {
    format!("https://{host}/{repo}/pull/{number}/commits/{commit}")
}

/// A commit id, whole or abbreviated, in lower case; or what is wrong with it.
pub fn commit_digits(id: &str) -> Result<String, &'static str> {
    if id.contains("..") {
        Err("names a range of commits, not one")
    } else if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        Err("has a commit id that is not made of hex digits")
    } else if id.len() > 40 {
        Err("has a commit id of more than 40 digits")
    } else if id.len() < MIN_ID_DIGITS {
        Err("has a commit id of fewer than 7 digits")
    } else {
        Ok(id.to_ascii_lowercase())
    }
}

fn without_patch_ending(part: &str) -> &str {
    part.strip_suffix(".patch")
        .or_else(|| part.strip_suffix(".diff"))
        .unwrap_or(part)
}

fn is_any(word: &str, choices: &[&str]) -> bool {
    choices
        .iter()
        .any(|choice| choice.eq_ignore_ascii_case(word))
}
