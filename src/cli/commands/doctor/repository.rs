//! Whether a repository's default branch is really gated by this App.

use super::{Finding, Health};
use crate::config::{CONFIG_PATH, Config};
use crate::error::{ErrorKind, Result};
use crate::github::{App, AppId, BranchRules, Client, InstallationId, Repository};
use crate::model::RepoName;
use crate::server::REQUIRED_CHECK;

pub async fn examine(app: &App, installation: InstallationId, repo: &Repository) -> Vec<Finding> {
    let github = app.installation(installation, &repo.name);
    let rules = match github.branch_rules(&repo.name, &repo.default_branch).await {
        Ok(rules) => rules,
        Err(error) if error.kind == ErrorKind::Denied && error.cause.contains("Upgrade to") => {
            let seen = "on GitHub's Free plan a private repository cannot require a check, so a \
                        failing set can be merged";
            let mend = "make the repository public, or move to a paid plan";
            return vec![Finding::ailing(Health::Weak, &repo.name, seen, mend)];
        }
        Err(error) => return vec![Finding::broken(&repo.name, &error)],
    };
    let sources: Vec<_> = rules
        .required_checks
        .iter()
        .filter_map(|(name, source)| (name == REQUIRED_CHECK).then_some(*source))
        .collect();
    let mut findings = vec![requirement(repo, app.id(), &sources)];
    findings.extend((!sources.is_empty()).then(|| freshness(repo, &rules)));
    if !repo.has_issues {
        findings.push(Finding::ailing(
            Health::Weak,
            &repo.name,
            "issues are off, so alerts appear only as a check on the default branch",
            "switch issues on in the repository's settings",
        ));
    }
    findings
}

/// `sources` has an entry for each rule that requires the check.
fn requirement(repo: &Repository, app: AppId, sources: &[Option<AppId>]) -> Finding {
    let branch = &repo.default_branch;
    let (health, seen) = match sources.iter().flatten().find(|source| **source != app) {
        Some(other) => (
            Health::Broken,
            format!(
                "{branch} requires `{REQUIRED_CHECK}` from App {other}, which this App cannot satisfy"
            ),
        ),
        None if sources.contains(&Some(app)) => {
            let seen = format!("{branch} requires `{REQUIRED_CHECK}` from this App");
            return Finding::sound(&repo.name, seen);
        }
        None if sources.is_empty() => (
            Health::Weak,
            format!("{branch} does not require `{REQUIRED_CHECK}`, so a failing set can be merged"),
        ),
        None => (
            Health::Weak,
            format!("{branch} takes `{REQUIRED_CHECK}` from any source, so any writer can pass it"),
        ),
    };
    let mend = format!(
        "in a ruleset for {branch}, require `{REQUIRED_CHECK}` with this App ({app}) as its source"
    );
    Finding::ailing(health, &repo.name, seen, mend)
}

fn freshness(repo: &Repository, rules: &BranchRules) -> Finding {
    if rules.merges_are_current {
        return Finding::sound(
            &repo.name,
            "a PR merges only onto the target that it was checked against",
        );
    }
    let mut mend =
        String::from("in a ruleset, require a merge queue or that branches be up to date");
    if rules.has_classic_checks {
        mend += "; classic branch protection may do so already, but the App cannot read that";
    }
    let seen = "a PR can merge just after the target moves, before it is checked again";
    Finding::ailing(Health::Weak, &repo.name, seen, mend)
}

/// `None` if it is unreadable, which another finding tells of.
pub async fn config(github: &Client, repo: &RepoName) -> Result<Option<Config>> {
    let file = github.file(repo, CONFIG_PATH).await?;
    let file = file.as_deref().map(|bytes| (CONFIG_PATH, bytes));
    Ok(Config::resolve(file, None, Some(repo.name())).ok())
}
