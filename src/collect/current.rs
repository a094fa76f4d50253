//! What the fork's default branch lists and what upstream has published, as they are now.

use super::bases::Bases;
use super::{Collected, Options, SetLocation, Snapshot, Source, TagWord, collect};
use crate::config::BaseSource;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Base, CommitId, RepoName};

#[derive(Clone)]
pub struct DefaultBranch {
    pub repo: RepoName,
    pub name: String,
    /// By git, which knows of a push at once. The API can lag.
    pub head: CommitId,
}

#[derive(Clone)]
pub struct PublishedTags {
    /// The nightly builds on a branch's head, which no release names.
    pub follow_a_branch: bool,
    pub aged: Option<Base>,
    pub candidates: Vec<Base>,
    pub tip: Option<CommitId>,
}

impl Snapshot {
    pub fn fork(&self) -> Result<&RepoName> {
        self.meta.repo.as_ref().ok_or_else(|| {
            let cause = "the clone's origin is not a GitHub repository";
            Error::input(cause, "name the fork with --repo OWNER/REPO")
        })
    }
}

impl DefaultBranch {
    pub async fn read(source: &Source, fork: &RepoName) -> Result<Self> {
        let fork = source.online("pushing")?.repository(fork).await?;
        let (remote, name) = (source.fresh_remote().await?, fork.default_branch);
        let full = format!("refs/heads/{name}");
        let refs = source
            .mirror
            .remote_refs(&remote, &fork.name, &[&full])
            .await?;
        let head = *refs.get(&full).ok_or_else(|| {
            let cause = format!("{} has no branch {name}", fork.name);
            Error::trouble(cause, "it may have just been renamed; try again")
        })?;
        Ok(Self {
            repo: fork.name,
            name,
            head,
        })
    }

    /// Its set, read with the configuration of `like`. Without `sim` it is not fit to be evaluated.
    /// `None` if it has no set that can be used, which must not block the change that repairs it.
    pub async fn set(
        &self,
        source: &Source,
        like: &Snapshot,
        sim: bool,
    ) -> Result<Option<Snapshot>> {
        let options = Options {
            sim,
            even_if_unrelated: true,
            config: like.options.config.clone(),
            preset: like.options.preset.clone(),
            ..Options::default()
        };
        let location = SetLocation::Branch {
            repo: self.repo.clone(),
            branch: self.name.clone(),
            commit: self.head,
        };
        match collect(source, &location, &options).await {
            Ok(Collected::Ready(set)) => Ok(Some(*set).filter(Snapshot::is_pr_set)),
            Ok(Collected::Exempt(_) | Collected::Broken(_)) => Ok(None),
            Err(error) if error.kind == ErrorKind::Input => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl PublishedTags {
    /// By the rules of `like`.
    pub async fn read(source: &Source, like: &Snapshot) -> Result<Self> {
        let aged = like.aged.as_ref().map(|_| TagWord::Aged);
        let options = Options {
            tags: aged.into_iter().chain([TagWord::Newest]).collect(),
            ..Options::default()
        };
        let mut rules = like.config.base.clone();
        rules.repo = like.meta.upstream.clone();
        let bases = Bases::choose(
            source,
            like.meta.repo.as_ref(),
            &rules,
            &options,
            &like.meta.set_path,
        )
        .await?;
        Ok(Self {
            follow_a_branch: rules.source == BaseSource::Branch,
            aged: bases.aged,
            candidates: bases.candidates.into_iter().map(|tag| tag.base).collect(),
            tip: bases.tip,
        })
    }
}
