//! Turns words such as `aged` and `A..B` into the commits to merge onto.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Access;
use super::candidates::Upstream;
use crate::config::BaseSource;
use crate::engine::calls::FindCommits;
use crate::error::{Error, Result};
use crate::model::{Base, Candidate, CommitId, TagName};

/// Keeps one mistyped range from occupying a worker for an hour.
const MAX_TAGS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TagWord {
    Aged,
    Newest,
    Window,
    Tip,
    Range(TagName, TagName),
    Named(TagName),
}

impl FromStr for TagWord {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        Ok(match word.trim() {
            "aged" => Self::Aged,
            "newest" => Self::Newest,
            "window" => Self::Window,
            "tip" => Self::Tip,
            word => match word.split_once("..") {
                Some((first, last)) => Self::Range(first.parse()?, last.parse()?),
                None => Self::Named(word.parse()?),
            },
        })
    }
}

impl TagWord {
    /// Whether `candidates` reach back far enough for this word.
    pub(super) fn is_within(&self, candidates: &[Candidate], aged_before: i64) -> bool {
        match self {
            Self::Aged | Self::Newest | Self::Window => {
                aged_index(candidates, aged_before).is_some()
            }
            Self::Range(first, _) => {
                first.as_str() == "aged" || candidates.iter().any(|tag| tag.base.tag == *first)
            }
            Self::Tip | Self::Named(_) => true,
        }
    }
}

fn aged_index(candidates: &[Candidate], aged_before: i64) -> Option<usize> {
    candidates.iter().rposition(|tag| {
        tag.published
            .is_none_or(|published| published <= aged_before)
    })
}

/// The numbers in a tag's name.
fn version(tag: &TagName) -> Vec<u64> {
    let numbers = tag.as_str().split(|c: char| !c.is_ascii_digit());
    numbers.filter_map(|digits| digits.parse().ok()).collect()
}

pub(super) struct Window<'a> {
    upstream: &'a Upstream<'a>,
    aged: Option<usize>,
    pub not_covered: Vec<String>,
}

impl<'a> Window<'a> {
    /// A tag is aged if it was published at or before `aged_before`.
    pub fn new(upstream: &'a Upstream<'a>, aged_before: i64) -> Self {
        Self {
            upstream,
            aged: aged_index(&upstream.candidates, aged_before),
            not_covered: Vec::new(),
        }
    }

    pub fn aged(&self) -> Option<Base> {
        Some(self.upstream.candidates.get(self.aged?)?.base.clone())
    }

    /// In the order given, each once.
    pub async fn select(&mut self, words: &[TagWord]) -> Result<Vec<Base>> {
        let mut bases = Vec::new();
        for word in words {
            let chosen = match word {
                TagWord::Aged => self.span(self.index("aged")?, self.index("aged")?),
                TagWord::Newest => self.span(self.index("newest")?, self.index("newest")?),
                TagWord::Window => {
                    self.sample(self.span(self.index("aged")?, self.index("newest")?))
                }
                TagWord::Range(first, last) => self.range(first, last)?,
                TagWord::Tip => vec![Base {
                    tag: "tip".parse()?,
                    ..self.upstream.branch_head(None).await?
                }],
                TagWord::Named(name) => vec![self.named(name).await?],
            };
            for base in chosen {
                if !bases.contains(&base) {
                    bases.push(base);
                }
            }
            if bases.len() > MAX_TAGS {
                return Err(Error::input(
                    format!("that is more than {MAX_TAGS} tags"),
                    "choose a shorter range",
                ));
            }
        }
        Ok(bases)
    }

    /// The nightly goes by time, so a late release of an old line hides the newer line.
    pub fn note_passed_over(&mut self, chosen: &[Base]) {
        let candidates = &self.upstream.candidates;
        let mut ends = Vec::from_iter(self.aged);
        ends.extend(candidates.len().checked_sub(1));
        ends.dedup();
        for end in ends {
            let Some([earlier @ .., late]) = candidates.get(..=end) else {
                continue;
            };
            let highest = earlier
                .iter()
                .map(|tag| &tag.base)
                .max_by_key(|base| version(&base.tag));
            if let Some(highest) = highest
                && version(&highest.tag) > version(&late.base.tag)
                && chosen.contains(&late.base)
                && !chosen.contains(highest)
            {
                self.not_covered.push(format!(
                    "{} was passed over: {} came later, and the nightly goes by time. To follow \
                     one line of releases, narrow `base.tag_pattern`.",
                    highest.tag, late.base.tag
                ));
            }
        }
    }

    /// Where `base` stands among the candidates.
    pub fn describe(&self, base: &Base) -> crate::model::SelectedBase {
        let candidates = &self.upstream.candidates;
        let index = candidates.iter().rposition(|tag| tag.base == *base);
        crate::model::SelectedBase {
            tag: base.tag.clone(),
            commit: base.commit,
            aged: index.is_some() && index == self.aged,
            newest: index.is_some_and(|index| index + 1 == candidates.len()),
            after_aged: index > self.aged,
            published: index.and_then(|index| candidates.get(index)?.published),
        }
    }

    fn index(&self, name: &str) -> Result<usize> {
        let Upstream {
            candidates,
            rules,
            source,
            ..
        } = self.upstream;
        let Some(newest) = candidates.len().checked_sub(1) else {
            let (what, hint) = match (&source.access, rules.source) {
                (Access::Offline, _) => (
                    "tag in the clone",
                    "fetch upstream's tags, or leave out --offline",
                ),
                (_, BaseSource::Releases) => (
                    "upstream release",
                    "check base.repo and base.tag_pattern, or set base.source = \"tags\"",
                ),
                _ => ("upstream tag", "check base.repo and base.tag_pattern"),
            };
            return Err(Error::input(
                format!("no usable tag: no {what} matches {}", rules.tag_pattern),
                hint,
            ));
        };
        match name {
            "newest" => Ok(newest),
            "aged" => self.aged.ok_or_else(|| {
                let age = humantime::format_duration(rules.min_age);
                Error::input(
                    format!("no usable tag: none is {age} old yet"),
                    "wait, or lower base.min_age",
                )
            }),
            _ => candidates
                .iter()
                .position(|tag| tag.base.tag.as_str() == name)
                .ok_or_else(|| {
                    Error::input(
                        format!("{name} is not among upstream's candidate tags"),
                        "both ends of a range must be candidates",
                    )
                }),
        }
    }

    fn span(&self, first: usize, last: usize) -> Vec<Base> {
        self.upstream
            .candidates
            .get(first..=last)
            .unwrap_or_default()
            .iter()
            .map(|tag| tag.base.clone())
            .collect()
    }

    fn range(&self, first: &TagName, last: &TagName) -> Result<Vec<Base>> {
        let bases = self.span(self.index(first.as_str())?, self.index(last.as_str())?);
        if bases.is_empty() {
            return Err(Error::input(
                format!("{first} comes after {last}"),
                format!("write {last}..{first}"),
            ));
        }
        Ok(bases)
    }

    /// Past `max_tags`: both ends, and an even spread between.
    fn sample(&mut self, all: Vec<Base>) -> Vec<Base> {
        let most = self.upstream.rules.max_tags.max(2);
        if all.len() <= most {
            return all;
        }
        self.not_covered.push(format!(
            "The window has {} tags; {most} were simulated: both ends and an even spread between.",
            all.len()
        ));
        let (gaps, steps) = (all.len() - 1, most - 1);
        (0..most)
            .filter_map(|step| all.get((step * gaps + steps / 2) / steps).cloned())
            .collect()
    }

    async fn named(&self, name: &TagName) -> Result<Base> {
        let Upstream {
            source,
            tags,
            candidates,
            ..
        } = self.upstream;
        if let Some(candidate) = candidates.iter().rfind(|tag| tag.base.tag == *name) {
            return Ok(candidate.base.clone());
        }
        let base = |commit| Base {
            tag: name.clone(),
            commit,
        };
        if let Some(&commit) = tags.get(name.as_str()) {
            return self.upstream.fetch(&[commit]).await.map(|()| base(commit));
        }
        if let Some(commit) = source
            .clone
            .as_ref()
            .map(|clone| clone.resolve(name.as_str()))
            .transpose()?
            .flatten()
        {
            return Ok(base(commit));
        }
        if let Ok(commit) = name.as_str().parse::<CommitId>() {
            self.upstream.fetch(&[commit]).await?;
        }
        let found = source
            .engine
            .ask(FindCommits(vec![name.to_string()]))
            .await?
            .into_iter()
            .flatten()
            .next();
        found.map(base).ok_or_else(|| {
            Error::input(
                format!("there is no tag or commit {name}"),
                "name one of upstream's, or use aged, newest, window, tip or A..B",
            )
        })
    }
}
