//! Whether the App can run the gates that are workflows.

use super::{Finding, Health};
use crate::builds::check_workflow_file;
use crate::config::{CONFIG_PATH, Config, DEFAULT_HOST};
use crate::error::{Error, Result};
use crate::github::{Client, Profile};
use crate::model::RepoName;

pub async fn examine(github: &Client, profile: &Profile, repo: &RepoName) -> Result<Vec<Finding>> {
    let Some(file) = github.file(repo, CONFIG_PATH).await? else {
        return Ok(Vec::new());
    };
    let config = Config::resolve(Some((CONFIG_PATH, &file)), None, Some(repo.name()))?;
    let mut findings = Vec::new();
    for gate in &config.gate {
        let Some(path) = gate.workflow_path() else {
            continue;
        };
        let file = github.file(repo, &path).await?;
        let checked = may_dispatch(profile)
            .and_then(|()| check_workflow_file(&path, file.as_deref(), config.host == DEFAULT_HOST))
            .map(|()| format!("the App can start {path}, which gets no secret and cannot write"));
        findings.push(Finding::of(format!("{repo}, gate {}", gate.name), checked));
    }
    if !findings.is_empty() && !profile.events.iter().any(|event| event == "workflow_run") {
        findings.push(Finding::ailing(
            Health::Weak,
            repo,
            "the App is not subscribed to workflow_run, so a run's result shows up to a minute late",
            "subscribe under \"Permissions & events\" in the App's settings",
        ));
    }
    Ok(findings)
}

fn may_dispatch(profile: &Profile) -> Result<()> {
    if profile.permissions.allows("actions", "write") {
        return Ok(());
    }
    Err(Error::input(
        "it is a workflow, and the App lacks actions: write",
        "add that under \"Permissions & events\" in the App's settings",
    ))
}
