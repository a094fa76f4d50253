//! Pull requests.

use std::convert::identity;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::client::Client;
use super::issues::Edit;
use super::request::Request;
use super::text::{MAX_BODY_BYTES, MAX_TITLE_BYTES, cut};
use super::types::{RepoRef, User};
use crate::error::{ErrorKind, Result};
use crate::model::{CarryBranch, CommitId, PrNumber, RepoName};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pull {
    pub number: PrNumber,
    pub title: String,
    pub body: Option<String>,
    pub html_url: String,
    pub user: Option<User>,
    pub head: Side,
    /// Its `sha` is the target as GitHub last compared it, not the branch's current head.
    pub base: Side,
    pub merged_at: Option<Timestamp>,
    state: State,
    merge_commit_sha: Option<String>,
    stack: Option<Stack>,
}

/// One of GitHub's native stacks of pull requests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stack {
    pub base: StackBase,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StackBase {
    #[serde(rename = "ref")]
    pub branch: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Side {
    pub sha: CommitId,
    #[serde(rename = "ref")]
    pub branch: String,
    /// None once the fork that it came from is deleted.
    #[serde(default, deserialize_with = "if_readable")]
    pub repo: Option<RepoRef>,
}

/// Anyone can open a pull request. One from a fork whose name pinset would not pass to git must not
/// make the whole list unreadable.
fn if_readable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<RepoRef>, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(deserializer)?).ok())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Open,
    Closed,
}

impl Pull {
    /// The branch whose rules it is held to. In a stack that is the stack's base, not its own.
    pub fn target_branch(&self) -> &str {
        self.stack
            .as_ref()
            .map_or(&self.base.branch, |stack| &stack.base.branch)
    }

    /// What it carries, if it comes from such a branch of `repo` itself.
    pub fn carry(&self, repo: &RepoName) -> Option<CarryBranch> {
        let is_own = self
            .head
            .repo
            .as_ref()
            .is_some_and(|from| from.name == *repo);
        CarryBranch::parse(&self.head.branch).filter(|_| is_own)
    }

    pub fn is_in_a_stack(&self) -> bool {
        self.stack.is_some()
    }

    pub fn is_open(&self) -> bool {
        self.state == State::Open
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }

    /// The commit that put it on its target. Before a merge the field names a trial merge.
    pub fn merge_commit(&self) -> Option<CommitId> {
        self.merged_at?;
        self.merge_commit_sha.as_ref()?.parse().ok()
    }
}

/// A pull request between two branches of one repository.
pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub branch: &'a str,
    pub target: &'a str,
}

impl Client {
    pub async fn pull(&self, repo: &RepoName, number: PrNumber) -> Result<Option<Pull>> {
        self.find(Request::repo(repo).path("pulls").item(number))
            .await
    }

    pub async fn open_pulls(&self, repo: &RepoName) -> Result<Vec<Pull>> {
        let request = Request::repo(repo).path("pulls").query("state", "open");
        // Oldest first, so that a PR opened between two pages moves nothing.
        self.list_pulls(repo, request.query("direction", "asc"))
            .await
    }

    /// A repository whose pull requests are switched off has no list of them.
    async fn list_pulls(&self, repo: &RepoName, request: Request) -> Result<Vec<Pull>> {
        match self.list(request, identity).await {
            Err(error)
                if matches!(error.kind, ErrorKind::Input | ErrorKind::Denied)
                    && self.repository(repo).await?.has_pull_requests == Some(false) =>
            {
                Ok(Vec::new())
            }
            pulls => pulls,
        }
    }

    /// The open pull request of `repo` that comes from `branch` of `from`.
    pub async fn pull_between(
        &self,
        from: &RepoName,
        branch: &str,
        repo: &RepoName,
    ) -> Result<Option<Pull>> {
        let request = Request::repo(repo).path("pulls").query("state", "open");
        let request = request.query("head", format_args!("{}:{branch}", from.owner()));
        let pulls = self.list_pulls(repo, request).await?;
        Ok(pulls.into_iter().find(|Pull { head, .. }| {
            head.branch == branch
                && head
                    .repo
                    .as_ref()
                    .is_some_and(|source| source.name == *from)
        }))
    }

    pub async fn create_pull(&self, repo: &RepoName, pull: &NewPull<'_>) -> Result<Pull> {
        let request = Request::repo(repo).path("pulls").post(json!({
            "title": cut(pull.title, MAX_TITLE_BYTES),
            "body": cut(pull.body, MAX_BODY_BYTES),
            "head": pull.branch,
            "base": pull.target,
        }));
        self.write_once(&request, || self.pull_between(repo, pull.branch, repo))
            .await
    }

    /// Makes the pull request target `branch`.
    pub async fn retarget_pull(
        &self,
        repo: &RepoName,
        number: PrNumber,
        branch: &str,
    ) -> Result<()> {
        let request = Request::repo(repo).path("pulls").item(number);
        let request = request.patch(json!({ "base": branch }));
        self.repeat(&request, None)
            .await?
            .success::<Pull>(&request)?;
        Ok(())
    }

    pub async fn edit_pull(
        &self,
        repo: &RepoName,
        number: PrNumber,
        edit: &Edit<'_>,
    ) -> Result<()> {
        self.edit(Request::repo(repo).path("pulls").item(number), edit)
            .await
    }
}
