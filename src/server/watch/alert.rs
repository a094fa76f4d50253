//! Keeping the one alert: an issue or, where there can be none, a check on the branch's head.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::WATCH;
use super::concerns::{self, Alert};
use crate::error::{ErrorKind, Result};
use crate::github::{CheckOutput, Conclusion, Edit};
use crate::model::CommitId;
use crate::report::Part;
use crate::server::check::{CheckRuns, Head};
use crate::server::work::{Repo, Work};

const MARKER: &str = "<!-- pinset alert -->";
const CHECK: &str = "pinset watch";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct State {
    /// The last readable configuration turned the watch off.
    unwatched: bool,
    /// `None` while all is well.
    raised: Option<Raised>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Raised {
    digest: String,
    /// The faults that people have been told of.
    told: BTreeSet<String>,
    /// The commit whose check holds the alert, if no issue does.
    check_on: Option<CommitId>,
}

pub struct Alerts<'a> {
    work: &'a Work,
    repo: &'a Repo,
    head: &'a Head,
    state: State,
    /// `None` before the first save, when an issue may be open that no record tells of.
    saved: Option<State>,
}

impl<'a> Alerts<'a> {
    pub async fn load(work: &'a Work, repo: &'a Repo, head: &'a Head) -> Result<Self> {
        let saved: Option<State> = work.records().get(WATCH, "alert").await?;
        Ok(Self {
            work,
            repo,
            head,
            state: saved.clone().unwrap_or_default(),
            saved,
        })
    }

    pub fn is_watched(&self) -> bool {
        !self.state.unwatched
    }

    pub fn set_watched(&mut self, watched: bool) {
        self.state.unwatched = !watched;
    }

    pub async fn raise(mut self, alert: Alert) -> Result<()> {
        let before = self.state.raised.take();
        let is_shown = |raised: &&Raised| {
            raised.digest == alert.digest && raised.check_on.is_none_or(|it| it == self.head.commit)
        };
        if let Some(raised) = before.as_ref().filter(is_shown) {
            self.state.raised = Some(raised.clone());
            return self.save().await;
        }

        let _shield = self.work.publishing().await?;
        let was_check = before.as_ref().is_some_and(|it| it.check_on.is_some());
        let earlier = before.map(|raised| raised.told);
        let told_by_issue = earlier.as_ref().filter(|_| !was_check);
        let in_issue = self
            .if_issues(self.put_issue(&alert, told_by_issue))
            .await?;
        if !in_issue {
            self.put_check(Conclusion::Failure, &alert.title, &alert.body)
                .await?;
        }
        let hidden = earlier.filter(|_| alert.hides_others).into_iter().flatten();
        self.state.raised = Some(Raised {
            digest: alert.digest,
            told: alert.concerns.into_keys().chain(hidden).collect(),
            check_on: (!in_issue).then_some(self.head.commit),
        });
        self.save().await
    }

    /// Closes the alert, if there is one, with `why` at its top.
    pub async fn clear(mut self, why: &str) -> Result<()> {
        let raised = self.state.raised.take();
        if raised.is_some() || self.saved.is_none() {
            let _shield = self.work.publishing().await?;
            self.if_issues(self.close_issue(why)).await?;
            if raised.is_some_and(|raised| raised.check_on.is_some()) {
                self.put_check(Conclusion::Success, why.trim_end_matches('.'), why)
                    .await?;
            }
        }
        self.save().await
    }

    /// Does `write`, and gives false if the repository or the App's permissions allow no issues.
    async fn if_issues(&self, write: impl Future<Output = Result<()>>) -> Result<bool> {
        if !self.repo.has_issues {
            return Ok(false);
        }
        match write.await {
            Err(error) if error.kind == ErrorKind::Denied => {
                tracing::warn!(cause = error.cause, hint = error.hint, "cannot use issues");
                Ok(false)
            }
            written => written.map(|()| true),
        }
    }

    async fn put_issue(&self, alert: &Alert, told: Option<&BTreeSet<String>>) -> Result<()> {
        let Repo { github, name, .. } = self.repo;
        let news: Vec<_> = (alert.concerns.iter())
            .filter(|(key, _)| told.is_some_and(|told| !told.contains(*key)))
            .collect();
        let Some(issue) = github.own_issue(name, MARKER).await? else {
            // A person who closed the issue has seen these faults, and gets no second one for them.
            if told.is_none() || !news.is_empty() {
                (github.create_issue(name, MARKER, &alert.title, &alert.body)).await?;
            }
            return Ok(());
        };
        let edit = Edit {
            title: Some(&alert.title),
            body: Some(&format!("{MARKER}\n{}", alert.body)),
            close: false,
        };
        github.edit_issue(name, issue.number, &edit).await?;
        // An edit notifies nobody; a comment does.
        if !news.is_empty() {
            let keys: Vec<_> = news.iter().map(|(key, _)| key).collect();
            let occasion = concerns::digest(&format!("{keys:?}{told:?}"));
            let lines = concerns::list(news.iter().map(|(_, line)| *line));
            let body = concerns::markdown(&[Part::line("New:"), lines])?;
            let marker = format!("<!-- pinset news {occasion:.16} -->");
            github
                .put_comment(name, issue.number, &marker, &body)
                .await?;
        }
        Ok(())
    }

    async fn close_issue(&self, why: &str) -> Result<()> {
        let Repo { github, name, .. } = self.repo;
        let Some(issue) = github.own_issue(name, MARKER).await? else {
            return Ok(());
        };
        let said = issue.body.unwrap_or_default();
        let preface = format!("{MARKER}\n**{why}** What follows is the last alert.\n\n---\n");
        let edit = Edit {
            title: None,
            body: Some(&said.replacen(MARKER, &preface, 1)),
            close: true,
        };
        github.edit_issue(name, issue.number, &edit).await
    }

    async fn put_check(&self, conclusion: Conclusion, title: &str, summary: &str) -> Result<()> {
        let output = CheckOutput {
            title: title.into(),
            summary: summary.into(),
            ..CheckOutput::default()
        };
        let runs = CheckRuns::new(self.repo, self.head, CHECK);
        runs.conclude(conclusion, output, true).await
    }

    async fn save(&self) -> Result<()> {
        if self.saved.as_ref() == Some(&self.state) {
            return Ok(());
        }
        self.work.records().put(WATCH, "alert", &self.state).await
    }
}
