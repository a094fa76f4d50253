//! The App's own issues.

use std::convert::identity;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::Client;
use super::request::Request;
use super::text::{MAX_BODY_BYTES, MAX_TITLE_BYTES, cut, marked};
use super::types::{IssueNumber, Present, User};
use crate::error::Result;
use crate::model::RepoName;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Issue {
    pub number: IssueNumber,
    pub title: String,
    pub body: Option<String>,
    pub html_url: String,
    user: Option<User>,
    pull_request: Option<Present>,
}

/// A change to an issue or a pull request; what is left out stays as it is.
#[derive(Debug, Default)]
pub struct Edit<'a> {
    pub title: Option<&'a str>,
    pub body: Option<&'a str>,
    pub close: bool,
}

impl Edit<'_> {
    fn json(&self) -> Value {
        json!({
            "title": self.title.map(|title| cut(title, MAX_TITLE_BYTES)),
            "body": self.body.map(|body| cut(body, MAX_BODY_BYTES)),
            "state": self.close.then_some("closed"),
        })
    }
}

impl Client {
    /// The open issues that the App wrote and whose bodies start with `marker`, oldest first.
    pub async fn own_issues(&self, repo: &RepoName, marker: &str) -> Result<Vec<Issue>> {
        let login = self.app()?.login().await?;
        let request = Request::repo(repo)
            .path("issues")
            .query("state", "open")
            .query("creator", &login);
        let mut issues: Vec<Issue> = self.list(request, identity).await?;
        let is_ours = |issue: &Issue| {
            issue.pull_request.is_none()
                && issue.user.as_ref().is_some_and(|user| user.login == login)
                && issue
                    .body
                    .as_ref()
                    .is_some_and(|body| body.starts_with(marker))
        };
        issues.retain(is_ours);
        issues.sort_by_key(|issue| issue.number);
        Ok(issues)
    }

    /// Opens an issue that `own_issues` finds by `marker`. The repository must have issues on.
    pub async fn create_issue(
        &self,
        repo: &RepoName,
        marker: &str,
        title: &str,
        body: &str,
    ) -> Result<Issue> {
        let request = Request::repo(repo).path("issues").post(json!({
            "title": cut(title, MAX_TITLE_BYTES),
            "body": marked(marker, body),
        }));
        let look = || async { Ok(self.own_issues(repo, marker).await?.into_iter().next()) };
        self.write_once(&request, look).await
    }

    pub async fn edit_issue(
        &self,
        repo: &RepoName,
        number: IssueNumber,
        edit: &Edit<'_>,
    ) -> Result<()> {
        self.edit(Request::repo(repo).path("issues").item(number), edit)
            .await
    }

    /// Issues and pull requests take the same edit.
    pub(super) async fn edit(&self, thread: Request, edit: &Edit<'_>) -> Result<()> {
        let request = thread.patch(edit.json());
        self.repeat(&request, None)
            .await?
            .success::<Present>(&request)?;
        Ok(())
    }
}
