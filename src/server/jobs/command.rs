//! Decides who may give a comment's commands, and queues the job that carries out each.

use crate::error::{Error, ErrorKind, Result};
use crate::github::{Comment, CommentId, Reaction};
use crate::model::PrNumber;
use crate::report::Note;
use crate::server::bodies;
use crate::server::builds::ledger::{self as builds, BuildCommand};
use crate::server::commands::ledger::{Admission, Ledger};
use crate::server::commands::parse::{self, Command};
use crate::server::commands::{CommandRef, Question};
use crate::server::job::{Task, WatchTask};
use crate::server::job_context::JobContext;
use crate::server::locate::announced_change;
use crate::server::records::check::CheckRecord;
use crate::server::target::CheckTarget;
use crate::store::Request;

/// Carries out a comment's commands, once.
pub async fn run(job: &JobContext, id: CommentId, author: &str) -> Result<()> {
    let ledger = Ledger::open(job, author).await?;
    let admission = ledger.admit(id);
    match admission {
        Admission::Done => return Ok(()),
        Admission::OverLimit => tracing::info!(author, "ignoring a command over the limit"),
        Admission::Allowed | Admission::AtLimit => {
            let name = &job.repo().await?.name;
            let comment = job.github()?.comment(name, id).await?;
            if let Some(comment) = comment.filter(|comment| ledger.accepts(comment)) {
                obey(job, &comment, author, admission).await?;
            }
        }
    }
    ledger.close(id, admission).await
}

async fn obey(
    job: &JobContext,
    comment: &Comment,
    author: &str,
    admission: Admission,
) -> Result<()> {
    let (github, name) = (job.github()?, job.name());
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
                job.app.settings.commands_per_hour
            ),
            "wait, then comment again; further commands are ignored until then",
        ))],
        _ => parse::commands(&comment.body),
    };

    let _guard = job.publishing().await?;
    let understood = (commands.iter()).any(|command| !matches!(command, Command::Invalid(_)));
    let reaction = if understood {
        Reaction::Eyes
    } else {
        Reaction::Confused
    };
    github.react(name, comment.id, reaction).await?;
    for (position, command) in commands.into_iter().enumerate() {
        let asked = &CommandRef {
            pr,
            comment: comment.id,
            position,
            author: author.into(),
            head: pull.head.sha,
            at: job.now(),
        };
        let result = match command {
            Command::Help => job.reply(asked, bodies::markdown(Note::Help)?).await,
            Command::Invalid(error) => job.refuse(asked, &error).await,
            Command::Repin => {
                (job.queue([Task::Watch(WatchTask::Repin(Some(asked.clone())))])).await
            }
            _ if !pull.is_open() => Err(bodies::closed()),
            Command::Recheck => recheck(job, pr).await,
            Command::Sim { tags, with } => ask(job, asked, Question::Sim { tags, with }).await,
            Command::Audit => ask(job, asked, Question::Audit).await,
            Command::Verify | Command::Compare if !saw_head(job, asked, comment).await? => {
                Err(Error::input(
                    format!(
                        "the head is {}, which pinset first saw after the comment was written",
                        asked.head.short()
                    ),
                    "look at that commit, then comment again",
                ))
            }
            Command::Verify => build(job, asked, BuildCommand::Verify).await,
            Command::Compare => build(job, asked, BuildCommand::Compare).await,
        };
        match result {
            Err(error) if error.kind == ErrorKind::Input => job.refuse(asked, &error).await?,
            other => other?,
        }
    }
    Ok(())
}

async fn recheck(job: &JobContext, pr: PrNumber) -> Result<()> {
    job.expire_view().await?;
    let request = Request {
        forced: true,
        ..job.follow_up(Task::Evaluate(CheckTarget::Pull(pr)))?
    };
    job.app.store.request(vec![request]).await
}

async fn ask(job: &JobContext, asked: &CommandRef, question: Question) -> Result<()> {
    let asked = asked.clone();
    job.expire_view().await?;
    job.queue([Task::Answer { asked, question }]).await
}

/// The builds are planned once the pull request has been evaluated again.
async fn build(job: &JobContext, asked: &CommandRef, command: BuildCommand) -> Result<()> {
    builds::Ledger::note(&job.records(), command, asked).await?;
    job.expire_view().await?;
    (job.queue([Task::Evaluate(CheckTarget::Pull(asked.pr))])).await
}

/// A build runs the head's code, so a push after the comment must not ride on it. A commit's own
/// dates prove nothing: its author chooses them.
async fn saw_head(job: &JobContext, asked: &CommandRef, comment: &Comment) -> Result<bool> {
    let target = CheckTarget::Pull(asked.pr);
    let evaluated = CheckRecord::load(&job.records(), &target).await?;
    let evaluated = evaluated.map(|record| (record.head.commit, record.head_since));
    let announced = announced_change(job, &target).await?;
    let announced = announced.map(|change| (change.head.commit, change.at));
    Ok(
        (evaluated.into_iter().chain(announced)).any(|(commit, since)| {
            commit == asked.head && since.timestamp() <= comment.created_at.timestamp()
        }),
    )
}
