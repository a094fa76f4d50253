//! Comments on pull requests and issues, and reactions to them.

use std::convert::identity;

use http::Method;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::Client;
use super::request::Request;
use super::text::marked;
use super::types::{AppId, CommentId, IssueNumber, Present, User, WithId};
use crate::error::Result;
use crate::model::{PrNumber, RepoName};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    #[serde(default)]
    pub body: String,
    pub html_url: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    user: Option<User>,
    performed_via_github_app: Option<WithId<AppId>>,
}

impl Comment {
    /// Its author's login, unless that is a bot or a deleted account.
    pub fn person(&self) -> Option<&str> {
        let user = self.user.as_ref().filter(|user| !user.is_bot());
        user.map(|user| user.login.as_str())
    }

    pub fn thread(&self) -> Option<Thread> {
        let (page, _) = self.html_url.split_once('#')?;
        let (kind, number) = page.rsplit_once('/')?;
        let number: PrNumber = number.parse().ok()?;
        Some(if kind.ends_with("/pull") {
            Thread::Pull(number)
        } else {
            Thread::Issue(number.into())
        })
    }
}

/// What a comment is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Thread {
    Pull(PrNumber),
    Issue(IssueNumber),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reaction {
    Eyes,
    Confused,
}

fn thread(repo: &RepoName, number: IssueNumber) -> Request {
    Request::repo(repo)
        .path("issues")
        .item(number)
        .path("comments")
}

fn single(repo: &RepoName, id: CommentId) -> Request {
    Request::repo(repo).path("issues/comments").item(id)
}

impl Client {
    pub async fn comment(&self, repo: &RepoName, id: CommentId) -> Result<Option<Comment>> {
        self.find(single(repo, id)).await
    }

    /// The repository's comments that were written or edited from `since` on, oldest first.
    pub async fn comments_since(&self, repo: &RepoName, since: Timestamp) -> Result<Vec<Comment>> {
        let since = format!("{since:.0}");
        let request = Request::repo(repo)
            .path("issues/comments")
            .query("since", since);
        self.list(request, identity).await
    }

    /// The App's comment that starts with `marker`. Anyone can type a marker, so the author counts.
    pub async fn own_comment(
        &self,
        repo: &RepoName,
        on: impl Into<IssueNumber>,
        marker: &str,
    ) -> Result<Option<Comment>> {
        let own = self.own_comments(repo, on.into(), marker).await?;
        Ok(own.into_iter().next())
    }

    /// Like `own_comment`, and deletes any later copy: a write that was given up for lost can still
    /// land, after its replacement.
    pub async fn only_own_comment(
        &self,
        repo: &RepoName,
        on: impl Into<IssueNumber>,
        marker: &str,
    ) -> Result<Option<Comment>> {
        let mut own = self
            .own_comments(repo, on.into(), marker)
            .await?
            .into_iter();
        let first = own.next();
        for copy in own {
            let request = single(repo, copy.id).with(Method::DELETE, None);
            let answer = self.repeat(&request, None).await?;
            if !answer.status.is_success() && !answer.is_absent() {
                return Err(answer.error(&request));
            }
        }
        Ok(first)
    }

    /// Leaves exactly one comment of the App's that starts with `marker`, saying `body`. Writes
    /// nothing if that is so already.
    pub async fn put_comment(
        &self,
        repo: &RepoName,
        on: impl Into<IssueNumber>,
        marker: &str,
        body: &str,
    ) -> Result<Comment> {
        let (on, body) = (on.into(), marked(marker, body));
        if let Some(comment) = self.only_own_comment(repo, on, marker).await? {
            if comment.body.trim_end() == body.trim_end() {
                return Ok(comment);
            }
            let request = single(repo, comment.id).patch(json!({"body": body}));
            let answer = self.repeat(&request, None).await?;
            if !answer.is_absent() {
                return answer.success(&request);
            }
        }
        let request = thread(repo, on).post(json!({"body": body}));
        self.write_once(&request, || self.own_comment(repo, on, marker))
            .await
    }

    /// GitHub keeps one reaction of each kind from the App, however often it is sent.
    pub async fn react(&self, repo: &RepoName, id: CommentId, reaction: Reaction) -> Result<()> {
        let request = single(repo, id)
            .path("reactions")
            .post(json!({"content": reaction}));
        let answer = self.repeat(&request, None).await?;
        if !answer.is_absent() {
            answer.success::<Present>(&request)?;
        }
        Ok(())
    }

    async fn own_comments(
        &self,
        repo: &RepoName,
        on: IssueNumber,
        marker: &str,
    ) -> Result<Vec<Comment>> {
        let app = self.app()?;
        let mut comments: Vec<Comment> = self.list(thread(repo, on), identity).await?;
        comments.retain(|comment| comment.body.starts_with(marker) && comment.person().is_none());
        // GitHub may not name a private App on its comments, but the bot's login is always there.
        let unnamed = |comment: &Comment| comment.performed_via_github_app.is_none();
        let login = if comments.iter().any(unnamed) {
            Some(app.login().await?)
        } else {
            None
        };
        comments.retain(|comment| match comment.performed_via_github_app {
            Some(via) => via.id == app.id(),
            None => comment.user.as_ref().map(|user| &user.login) == login.as_ref(),
        });
        comments.sort_by_key(|comment| comment.id);
        comments.dedup_by_key(|comment| comment.id);
        Ok(comments)
    }
}
