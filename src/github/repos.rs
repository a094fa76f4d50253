//! Repositories: their branches, releases, rules and people.

use std::convert::identity;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::request::Request;
use super::types::{AppId, RepoId, RepoRef};
use crate::error::{ErrorKind, Result};
use crate::model::{CommitId, RepoName};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Repository {
    pub id: RepoId,
    #[serde(rename = "full_name")]
    pub name: RepoName,
    /// What it was forked from.
    pub parent: Option<RepoRef>,
    pub default_branch: String,
    pub private: bool,
    #[serde(default)]
    pub has_issues: bool,
    pub has_pull_requests: Option<bool>,
    #[serde(default)]
    pub archived: bool,
    pub pushed_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Release {
    pub tag: String,
    pub published: Timestamp,
}

#[derive(Debug, Clone)]
pub struct ReleasePage {
    /// Oldest first.
    pub releases: Vec<Release>,
    pub is_last: bool,
}

impl Release {
    /// GitHub's own order means nothing.
    pub fn oldest_first(mut releases: Vec<Self>) -> Vec<Self> {
        // Within one second, b999 comes before b1000.
        releases.sort_by(|a, b| {
            (a.published, a.tag.len(), &a.tag).cmp(&(b.published, b.tag.len(), &b.tag))
        });
        // A release made between two pages pushes one onto both.
        releases.dedup();
        releases
    }
}

/// What stands between a PR and a branch, by rulesets and by classic protection.
#[derive(Debug, Default)]
pub struct BranchRules {
    /// Each required check, with the only App that can satisfy it, if one is set.
    pub required_checks: Vec<(String, Option<AppId>)>,
    /// Whether a ruleset has a merge queue, or requires branches to be up to date.
    pub merges_are_current: bool,
    /// Whether classic protection requires checks. Its other settings are shown only to admins.
    pub has_classic_checks: bool,
}

#[derive(Serialize, Deserialize)]
struct Branch {
    commit: Head,
    protection: Option<Protection>,
}

#[derive(Serialize, Deserialize)]
struct Head {
    sha: CommitId,
}

#[derive(Serialize, Deserialize)]
struct Protection {
    required_status_checks: Option<ClassicChecks>,
}

#[derive(Serialize, Deserialize)]
struct ClassicChecks {
    #[serde(default)]
    checks: Vec<RequiredCheck>,
}

#[derive(Serialize, Deserialize)]
struct RequiredCheck {
    context: String,
    /// Classic protection writes "any source" as -1.
    #[serde(alias = "integration_id")]
    app_id: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    parameters: RuleParameters,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct RuleParameters {
    required_status_checks: Vec<RequiredCheck>,
    strict_required_status_checks_policy: bool,
}

impl Client {
    pub async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        self.get(Request::repo(repo)).await
    }

    pub async fn branch_head(&self, repo: &RepoName, branch: &str) -> Result<Option<CommitId>> {
        Ok(self
            .branch(repo, branch)
            .await?
            .map(|branch| branch.commit.sha))
    }

    /// The commit that a short id names. It may belong to any repository of the fork network.
    pub async fn commit_id(&self, repo: &RepoName, prefix: &str) -> Result<Option<CommitId>> {
        let request = Request::repo(repo).path("commits").item(prefix);
        // One page holds the whole diff unless it is told otherwise.
        let request = request.query("per_page", 1);
        let answer = self.repeat(&request, None).await?;
        if answer.is_absent() || answer.status == http::StatusCode::UNPROCESSABLE_ENTITY {
            return Ok(None);
        }
        // GitHub would also take the text for a branch's name.
        let Head { sha } = answer.success(&request)?;
        Ok(Some(sha).filter(|sha| sha.to_string().starts_with(&prefix.to_ascii_lowercase())))
    }

    /// Whether a commit may have a file whose path is `wanted`. GitHub cuts a very long listing,
    /// and then it may.
    pub async fn may_have_file(
        &self,
        repo: &RepoName,
        commit: CommitId,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<bool> {
        #[derive(Deserialize)]
        struct Tree {
            tree: Vec<Node>,
            truncated: bool,
        }
        #[derive(Deserialize)]
        struct Node {
            path: String,
        }
        let request = Request::repo(repo).path("git/trees").item(commit);
        let request = request.query("recursive", 1);
        // It is large and never changes, so it is not kept for a conditional request.
        let tree: Tree = self.repeat(&request, None).await?.success(&request)?;
        Ok(tree.truncated || tree.tree.iter().any(|node| wanted(&node.path)))
    }

    /// The branches that merge queues are testing, with their heads.
    pub async fn queue_branches(&self, repo: &RepoName) -> Result<Vec<(String, CommitId)>> {
        #[derive(Serialize, Deserialize)]
        struct Reference {
            r#ref: String,
            object: Head,
        }
        let request = Request::repo(repo).path("git/matching-refs/heads/gh-readonly-queue");
        let references: Vec<Reference> = match self.get(request).await {
            // A repository with no commits answers 409.
            Err(error) if error.kind == ErrorKind::Input => Vec::new(),
            references => references?,
        };
        let branch = |reference: Reference| {
            let name = reference.r#ref.strip_prefix("refs/heads/")?;
            let queued = name.starts_with("gh-readonly-queue/");
            queued.then(|| (name.to_owned(), reference.object.sha))
        };
        Ok(references.into_iter().filter_map(branch).collect())
    }

    async fn branch(&self, repo: &RepoName, branch: &str) -> Result<Option<Branch>> {
        self.find(Request::repo(repo).path("branches").item(branch))
            .await
    }

    /// The published releases, prereleases included, on one page of 100, counted from 1.
    pub async fn releases(&self, repo: &RepoName, page: usize) -> Result<ReleasePage> {
        /// GitHub refuses to list more than 1,000.
        const MAX_PAGES: usize = 10;
        #[derive(Serialize, Deserialize)]
        struct Listed {
            tag_name: String,
            draft: bool,
            published_at: Option<Timestamp>,
        }
        let request = Request::repo(repo).path("releases");
        let (listed, is_last) = self.page(&request, page, identity::<Vec<Listed>>).await?;
        let published = listed.into_iter().filter(|release| !release.draft);
        let releases = published.filter_map(|release| {
            Some(Release {
                tag: release.tag_name,
                published: release.published_at?,
            })
        });
        Ok(ReleasePage {
            releases: Release::oldest_first(releases.collect()),
            is_last: is_last || page >= MAX_PAGES,
        })
    }

    /// Whether `login` has write access. Anyone can read a public repository, and a comment's
    /// `author_association` is no permission at all.
    pub async fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        #[derive(Serialize, Deserialize)]
        struct Access {
            permission: String,
        }
        let request = Request::repo(repo).path("collaborators").item(login);
        let access: Option<Access> = self.find(request.path("permission")).await?;
        Ok(access.is_some_and(|access| matches!(&*access.permission, "admin" | "write")))
    }

    pub async fn branch_rules(&self, repo: &RepoName, branch: &str) -> Result<BranchRules> {
        let request = Request::repo(repo).path("rules/branches").item(branch);
        let rules: Vec<Rule> = self.list(request, identity).await?;
        let classic = self
            .branch(repo, branch)
            .await?
            .and_then(|branch| branch.protection?.required_status_checks)
            .map_or_else(Vec::new, |classic| classic.checks);
        let source = |check: &RequiredCheck| Some(AppId(check.app_id?.try_into().ok()?));
        Ok(BranchRules {
            required_checks: rules
                .iter()
                .flat_map(|rule| &rule.parameters.required_status_checks)
                .chain(&classic)
                .map(|check| (check.context.clone(), source(check)))
                .collect(),
            merges_are_current: rules.iter().any(|rule| {
                rule.kind == "merge_queue" || rule.parameters.strict_required_status_checks_policy
            }),
            has_classic_checks: !classic.is_empty(),
        })
    }
}
