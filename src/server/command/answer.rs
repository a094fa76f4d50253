//! Commands that are answered in a comment of their own, and never write the required check.

use serde::{Deserialize, Serialize};

use super::Asked;
use crate::collect::{self, Collected, Options};
use crate::error::{Error, Result};
use crate::model::PrNumber;
use crate::report::Note;
use crate::server::bodies;
use crate::server::check::Subject;
use crate::server::work::{Repo, Work};

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    pub(super) asked: Asked,
    pub(super) question: Question,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Question {
    Sim {
        tags: Option<String>,
        with: Vec<PrNumber>,
    },
    Audit,
}

impl Answer {
    pub fn key(&self) -> String {
        format!("answer/{}/{}", self.asked.comment, self.asked.position)
    }

    pub async fn run(self, work: &Work) -> Result<()> {
        let repo = &work.repo().await?;
        let markdown = match self.work_out(work, repo).await {
            Err(error) if work.is_last_try(&error) => {
                work.recover(&error);
                bodies::markdown(Note::Refusal(&error))?
            }
            markdown => markdown?,
        };
        let _shield = work.publishing().await?;
        self.asked.reply(repo, &markdown).await
    }

    async fn work_out(&self, work: &Work, repo: &Repo) -> Result<String> {
        let head = Subject::Pull(self.asked.pr).locate(repo).await?;
        let subject = head.ok_or_else(super::closed)?.to_evaluate(repo);
        let source = work.source(repo).await?;
        let report = match collect::collect(&source, &subject, &self.options()?).await? {
            Collected::Ready(snapshot) => collect::evaluate(&source, &snapshot).await?,
            Collected::Broken(report) => *report,
            Collected::Exempt(_) => {
                return Err(Error::input(
                    "neither the pull request nor its target has a pin file",
                    "add a pr-set.json, or name the file in .github/pinset.toml",
                ));
            }
        };
        let app = &work.app;
        let id = app.store.add_run(work.scope, &self.key(), &report).await?;
        let evidence = report.markdown(bodies::ROOM, app.settings.run_url(&id).as_deref())?;
        Ok(format!(
            "{evidence}\n\n<sub>This answers a command, and leaves the required check as it is.</sub>"
        ))
    }

    fn options(&self) -> Result<Options> {
        let check = Options {
            even_if_unrelated: true,
            ..Options::default()
        };
        Ok(match &self.question {
            Question::Audit => Options {
                sim: false,
                ..check
            },
            Question::Sim { tags, with } => Options {
                tags: match tags {
                    Some(list) => list.split(',').map(str::parse).collect::<Result<_>>()?,
                    None => check.tags.clone(),
                },
                with: with.clone(),
                audit: false,
                ..check
            },
        })
    }
}
