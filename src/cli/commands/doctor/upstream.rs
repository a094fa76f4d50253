//! Whether a fork's token opens its upstream. Users report that it does; GitHub does not promise it.

use tempfile::TempDir;

use super::{Finding, Health, repository};
use crate::error::{Error, IoContext, Result};
use crate::git::{Mirror, Remote};
use crate::github::{Client, Repository};
use crate::model::RepoName;
use crate::server::Settings;

/// `None` for a repository that names no upstream and is no fork.
pub async fn examine(
    settings: &Settings,
    github: &Client,
    repo: &Repository,
) -> Result<Option<Finding>> {
    let name = &repo.name;
    let config = repository::config(github, name).await?;
    // A fork that configures none may have no set either.
    let (upstream, health) = match config.and_then(|config| config.base.repo) {
        Some(upstream) => (upstream, Health::Broken),
        None => match github.repository(name).await?.parent {
            Some(parent) => (parent.name, Health::Weak),
            None => return Ok(None),
        },
    };
    let subject = format!("{name}, upstream");
    Ok(Some(match try_reading(settings, github, &upstream).await {
        Ok(()) => Finding::sound(
            subject,
            format_args!("{upstream} lists its releases and serves a commit by its id"),
        ),
        Err(error) => Finding::ailing(health, subject, error.cause, error.hint),
    }))
}

async fn try_reading(settings: &Settings, github: &Client, upstream: &RepoName) -> Result<()> {
    github.releases(upstream, 1).await?;
    let branch = github.repository(upstream).await?.default_branch;
    let folder = TempDir::with_prefix("pinset-").doing("create a temporary folder")?;
    let remote = Remote::new(&settings.github_git, None).with_token(github.git_token().await?);
    match github.branch_head(upstream, &branch).await? {
        Some(head)
            if Mirror::at(folder.path())
                .is_served(&remote, upstream, head)
                .await? =>
        {
            Ok(())
        }
        _ => Err(Error::input(
            format!("{upstream} does not serve the head of {branch} by its id"),
            "check base.repo and PINSET_GITHUB_GIT",
        )),
    }
}
