//! Comment commands: who may give them, and handing each to whatever carries it out.

mod answer;
mod ledger;
mod parse;

use serde::{Deserialize, Serialize};

pub use answer::Answer;
pub use ledger::find_missed;

use super::check::{State, Subject};
use super::job::Task;
use super::work::{Repo, Work};
use super::{bodies, verify, watch};
use crate::error::{Error, ErrorKind, Result};
use crate::github::{Comment, CommentId, Reaction};
use crate::model::{CommitId, PrNumber};
use crate::report::Note;
use crate::store::Request;
use answer::Question;
use ledger::{Admission, Ledger};
use parse::Command;

/// A command from someone with write access.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asked {
    pub pr: PrNumber,
    pub comment: CommentId,
    /// Which of the comment's commands it is.
    pub position: usize,
    pub author: String,
    /// For `verify` and `compare`, this was the head before the comment was written.
    pub head: CommitId,
}

impl Asked {
    /// Answers in a comment of its own. A second reply replaces the first.
    pub async fn reply(&self, repo: &Repo, markdown: &str) -> Result<()> {
        let marker = format!("<!-- pinset reply {}/{} -->", self.comment, self.position);
        let put = (repo.github).put_comment(&repo.name, self.pr, &marker, markdown);
        put.await.map(drop)
    }

    pub async fn refuse(&self, repo: &Repo, error: &Error) -> Result<()> {
        self.reply(repo, &bodies::markdown(Note::Refusal(error))?)
            .await
    }
}

pub fn is_in(body: &str) -> bool {
    !parse::commands(body).is_empty()
}

/// Carries out a comment's commands, once.
pub async fn run(work: &Work, id: CommentId, author: &str) -> Result<()> {
    let ledger = Ledger::open(work, author).await?;
    let admission = ledger.admit(id);
    match admission {
        Admission::Done => return Ok(()),
        Admission::OverLimit => tracing::info!(author, "ignoring a command over the limit"),
        Admission::Allowed | Admission::AtLimit => {
            let repo = &work.repo().await?;
            let comment = repo.github.comment(&repo.name, id).await?;
            if let Some(comment) = comment.filter(|comment| ledger.accepts(comment)) {
                obey(work, repo, &comment, author, admission).await?;
            }
        }
    }
    ledger.close(id, admission).await
}

async fn obey(
    work: &Work,
    repo: &Repo,
    comment: &Comment,
    author: &str,
    admission: Admission,
) -> Result<()> {
    let (github, name) = (&repo.github, &repo.name);
    // Silently: an answer would let anyone spend the App's quota of writes.
    if !github.can_write(name, author).await? {
        tracing::info!(
            author,
            "ignoring a command from someone without write access"
        );
        return Ok(());
    }
    let Some(pr) = comment.pull() else {
        return Ok(());
    };
    let Some(pull) = github.pull(name, pr).await? else {
        return Ok(());
    };
    let commands = match admission {
        Admission::AtLimit => vec![Command::Invalid(Error::input(
            format!(
                "{author} has given {} commands within an hour",
                work.app.settings.commands_per_hour
            ),
            "wait, then comment again; further commands are ignored until then",
        ))],
        _ => parse::commands(&comment.body),
    };

    let _shield = work.publishing().await?;
    let understood = (commands.iter()).any(|command| !matches!(command, Command::Invalid(_)));
    let reaction = if understood {
        Reaction::Eyes
    } else {
        Reaction::Confused
    };
    github.react(name, comment.id, reaction).await?;
    for (position, command) in commands.into_iter().enumerate() {
        let asked = &Asked {
            pr,
            comment: comment.id,
            position,
            author: author.into(),
            head: pull.head.sha,
        };
        let result = match command {
            Command::Help => asked.reply(repo, &bodies::markdown(Note::Help)?).await,
            Command::Invalid(error) => asked.refuse(repo, &error).await,
            Command::Repin => watch::repin_command(work, repo, asked).await,
            _ if !pull.is_open() => Err(closed()),
            Command::Recheck => recheck(work, pr).await,
            Command::Sim { tags, with } => ask(work, asked, Question::Sim { tags, with }).await,
            Command::Audit => ask(work, asked, Question::Audit).await,
            Command::Verify | Command::Compare if !saw_head(work, asked, comment).await? => {
                Err(Error::input(
                    format!(
                        "the head is {}, which pinset first saw after the comment was written",
                        asked.head.short()
                    ),
                    "look at that commit, then comment again",
                ))
            }
            Command::Verify => verify::verify_command(work, repo, asked).await,
            Command::Compare => verify::compare_command(work, repo, asked).await,
        };
        match result {
            Err(error) if error.kind == ErrorKind::Input => asked.refuse(repo, &error).await?,
            other => other?,
        }
    }
    Ok(())
}

fn closed() -> Error {
    Error::input("the pull request is closed", "reopen it first")
}

async fn recheck(work: &Work, pr: PrNumber) -> Result<()> {
    let request = Request {
        forced: true,
        ..work.follow_up(Task::check_pull(pr))?
    };
    work.app.store.request(vec![request]).await
}

async fn ask(work: &Work, asked: &Asked, question: Question) -> Result<()> {
    let asked = asked.clone();
    work.request(Task::Answer(Answer { asked, question })).await
}

/// A build runs the head's code, so a push after the comment must not ride on it. A commit's own
/// dates prove nothing: its author chooses them.
async fn saw_head(work: &Work, asked: &Asked, comment: &Comment) -> Result<bool> {
    let state = State::load(work, &Subject::Pull(asked.pr)).await?;
    Ok(state.is_some_and(|state| {
        state.head.commit == asked.head
            && state.head_since.timestamp() <= comment.created_at.timestamp()
    }))
}
