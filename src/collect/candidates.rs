//! Upstream's tags, and which of them the nightly could build.

use std::sync::Arc;

use regex::Regex;

use super::view::Tags;
use super::{Access, Source};
use crate::config::BaseSource;
use crate::engine::KnownTag;
use crate::engine::calls::{CommitDates, Holding};
use crate::error::{Error, Result};
use crate::model::{Base, Candidate, CommitId, RepoName};

/// A page of a busy project's releases runs to megabytes, so more are read only when needed.
const MAX_RELEASE_PAGES: usize = 10;

/// A tag that is older than this many is never built on, whoever made it.
const TAGS_EXAMINED: usize = 64;

/// In the mirror: the tags that were fetched, for a later run with no network.
const FETCHED_TAGS: &str = "fetched-tags.json";

pub(super) struct Upstream<'a> {
    pub source: &'a Source,
    pub repo: Option<&'a RepoName>,
    pub rules: &'a crate::config::BaseRules,
    /// Oldest first, and all fetched.
    pub candidates: Vec<Candidate>,
    pub tags: Arc<Tags>,
    pattern: Regex,
}

impl<'a> Upstream<'a> {
    /// `enough` says whether the latest releases hold all that is wanted.
    pub async fn read(
        source: &'a Source,
        repo: Option<&'a RepoName>,
        rules: &'a crate::config::BaseRules,
        enough: impl Fn(&[Candidate]) -> bool,
    ) -> Result<Self> {
        let pattern = Regex::new(&rules.tag_pattern)
            .map_err(|error| Error::input(error, "correct base.tag_pattern"))?;
        let mut upstream = Self {
            source,
            repo,
            rules,
            candidates: Vec::new(),
            tags: Arc::default(),
            pattern,
        };
        match (rules.source, &source.access) {
            (BaseSource::Branch, _) => {
                upstream.candidates.push(Candidate {
                    base: upstream.branch_head(rules.branch.as_deref()).await?,
                    published: None,
                });
                upstream.tags = upstream.tags_at_hand()?.into();
            }
            (_, Access::Offline) => {
                upstream.tags = upstream.tags_at_hand()?.into();
                upstream.order_by_commit_date().await?;
            }
            (BaseSource::Tags, Access::Online(_)) => {
                upstream.list_tags().await?;
                upstream
                    .fetch(
                        &upstream
                            .matching()
                            .map(|base| base.commit)
                            .collect::<Vec<_>>(),
                    )
                    .await?;
                upstream.order_by_commit_date().await?;
                upstream.keep_for_offline();
            }
            (BaseSource::Releases, Access::Online(_)) => {
                for pages in 1..=MAX_RELEASE_PAGES {
                    upstream.read_releases(pages).await?;
                    if enough(&upstream.candidates) {
                        break;
                    }
                }
                upstream
                    .fetch(
                        &upstream
                            .candidates
                            .iter()
                            .map(|tag| tag.base.commit)
                            .collect::<Vec<_>>(),
                    )
                    .await?;
                upstream.keep_for_offline();
            }
        }
        Ok(upstream)
    }

    fn repo(&self) -> Result<&'a RepoName> {
        self.repo.ok_or_else(|| {
            Error::input(
                "pinset cannot tell which repository is upstream",
                format!(
                    "set `repo = \"OWNER/REPO\"` under [base] in {}",
                    crate::config::CONFIG_PATH
                ),
            )
        })
    }

    fn matching(&self) -> impl Iterator<Item = Base> {
        let tags = self
            .tags
            .iter()
            .filter(|(name, _)| self.pattern.is_match(name));
        tags.filter_map(|(name, &commit)| {
            Some(Base {
                tag: name.parse().ok()?,
                commit,
            })
        })
    }

    pub fn known_tags(&self) -> Vec<KnownTag> {
        let candidates: std::collections::HashSet<_> =
            self.candidates.iter().map(|tag| &tag.base.tag).collect();
        self.matching()
            .map(|base| KnownTag {
                candidate: candidates.contains(&base.tag),
                base,
            })
            .collect()
    }

    async fn list_tags(&mut self) -> Result<()> {
        let repo = self.repo()?;
        self.source.say(format!("Listing the tags of {repo}"));
        self.tags = self
            .source
            .online("listing tags")?
            .tags(&self.source.mirror, repo)
            .await?;
        Ok(())
    }

    async fn read_releases(&mut self, pages: usize) -> Result<()> {
        let (source, repo) = (self.source, self.repo()?);
        source.say(format!("Listing the releases of {repo}"));
        let online = source.online("listing releases")?;
        let (releases, tags) = online.releases(&source.mirror, repo, pages).await?;
        self.tags = tags;
        let matching = releases
            .into_iter()
            .filter(|release| self.pattern.is_match(&release.tag));
        let candidates = matching.filter_map(|release| {
            let base = Base {
                tag: release.tag.parse().ok()?,
                commit: *self.tags.get(&release.tag)?,
            };
            Some(Candidate {
                base,
                published: Some(release.published.as_second()),
            })
        });
        self.candidates = candidates.collect();
        Ok(())
    }

    async fn order_by_commit_date(&mut self) -> Result<()> {
        let bases: Vec<_> = self.matching().collect();
        let dates = self
            .source
            .engine
            .ask(CommitDates(bases.iter().map(|base| base.commit).collect()))
            .await?;
        let dated = bases
            .into_iter()
            .zip(dates)
            .filter(|(_, date)| date.is_some());
        self.candidates = dated
            .map(|(base, published)| Candidate { base, published })
            .collect();
        // Within one second, b999 comes before b1000.
        self.candidates
            .sort_by_key(|tag| (tag.published, tag.base.tag.as_str().len()));
        Ok(())
    }

    /// A clone's tags are the fork's own too. Those have the pin file in their trees.
    pub async fn pass_over_the_forks_tags(&mut self, set_path: &str) -> Result<()> {
        let latest = self.candidates.iter().rev().take(TAGS_EXAMINED);
        let latest = latest.map(|candidate| candidate.base.commit).collect();
        let own = self
            .source
            .engine
            .ask(Holding(latest, set_path.into()))
            .await?;
        self.candidates
            .retain(|candidate| !own.contains(&candidate.base.commit));
        Ok(())
    }

    /// Does nothing offline.
    pub async fn fetch(&self, commits: &[CommitId]) -> Result<()> {
        if !self.source.is_online() {
            return Ok(());
        }
        let repo = self.repo()?;
        self.source.say(format!("Fetching {repo}"));
        self.source
            .mirror
            .fetch_all(&self.source.fresh_remote().await?, repo, commits)
            .await
    }

    fn keep_for_offline(&self) {
        if self.source.clone.is_some() {
            let tags: Tags = self
                .candidates
                .iter()
                .map(|tag| (tag.base.tag.to_string(), tag.base.commit))
                .collect();
            // Without this file, an offline run sees the clone's own tags.
            let _ = serde_json::to_vec(&tags)
                .map(|json| std::fs::write(self.source.mirror.dir().join(FETCHED_TAGS), json));
        }
    }

    fn tags_at_hand(&self) -> Result<Tags> {
        let Some(clone) = &self.source.clone else {
            return Ok(Tags::new());
        };
        let fetched = std::fs::read(self.source.mirror.dir().join(FETCHED_TAGS)).ok();
        let mut tags: Tags = fetched
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default();
        // What upstream was seen to have outranks a tag of the same name in the clone.
        let mut all = clone.tags()?;
        all.append(&mut tags);
        Ok(all)
    }

    /// The head of one of upstream's branches, by default its default branch.
    pub async fn branch_head(&self, branch: Option<&str>) -> Result<Base> {
        let Access::Online(github) = &self.source.access else {
            return self.branch_head_in_clone(branch);
        };
        let repo = self.repo()?;
        let branch = match branch {
            Some(branch) => branch.to_owned(),
            None => github.repository(repo).await?.default_branch,
        };
        let commit = github.branch_head(repo, &branch).await?;
        let commit = commit.ok_or_else(|| {
            Error::input(
                format!("{repo} has no branch {branch}"),
                "correct base.branch",
            )
        })?;
        self.fetch(&[commit]).await?;
        Ok(Base {
            tag: branch.parse()?,
            commit,
        })
    }

    fn branch_head_in_clone(&self, branch: Option<&str>) -> Result<Base> {
        if let Some(clone) = &self.source.clone {
            let remotes = clone
                .remotes()?
                .into_iter()
                .filter(|(_, repo)| Some(repo) == self.repo)
                .map(|(name, _)| name);
            let names = branch.map_or(vec!["HEAD", "main", "master"], |branch| vec![branch]);
            let tracking = remotes.chain(["upstream".into()]).flat_map(|remote| {
                names
                    .iter()
                    .map(move |name| format!("refs/remotes/{remote}/{name}"))
            });
            for name in tracking.chain(branch.map(|branch| format!("refs/heads/{branch}"))) {
                if let Some(commit) = clone.resolve(&name)? {
                    return Ok(Base {
                        tag: branch.unwrap_or("tip").parse()?,
                        commit,
                    });
                }
            }
        }
        Err(Error::input(
            format!(
                "the clone does not have upstream's {}",
                branch.map_or("default branch".into(), |branch| format!("branch {branch}"))
            ),
            "fetch it from a remote called upstream, or leave out --offline",
        ))
    }
}
