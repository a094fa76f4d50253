//! Decides who may give a comment's commands, and queues the job that carries out each.

use crate::error::{Error, ErrorKind, Result};
use crate::github::{Comment, CommentId, IssueNumber, Reaction, Thread};
use crate::model::CommitId;
use crate::report::Note;
use crate::server::bodies;
use crate::server::bodies::ALERT_MARKER;
use crate::server::builds::ledger::{self as builds, BuildCommand};
use crate::server::commands::ledger::{Admission, Ledger};
use crate::server::commands::parse::{self, Command, NamedHead};
use crate::server::commands::{CommandRef, Question};
use crate::server::job::{Task, WatchTask};
use crate::server::job_context::JobContext;
use crate::server::records::approval::Approval;
use crate::server::records::check::{CheckRecord, Decision};
use crate::server::target::CheckTarget;
use crate::server::trust::ensure_seen;
use crate::store::Request;

/// Carries out a comment's commands, once.
pub async fn run(
    job: &JobContext,
    id: CommentId,
    author: &str,
    written: Option<&str>,
) -> Result<()> {
    let ledger = Ledger::open(job, author).await?;
    let admission = ledger.admit(id);
    match admission {
        Admission::Done => return Ok(()),
        Admission::OverLimit => tracing::info!(author, "ignoring a command over the limit"),
        Admission::Allowed | Admission::AtLimit => {
            let name = &job.repo().await?.name;
            let Some(comment) = job.github.comment(name, id).await? else {
                // It is left out of the ledger, so that a poll can still find it.
                let error = not_shown_yet("comment");
                return if job.is_last_try(&error) {
                    Ok(())
                } else {
                    Err(error)
                };
            };
            if ledger.accepts(&comment, written) {
                obey(job, &comment, author, admission).await?;
            }
        }
    }
    ledger.close(id, admission).await
}

/// Where commands can be given: a pull request, or the open alert.
struct Place {
    thread: IssueNumber,
    is_alert: bool,
    is_open: bool,
    /// The pull request's, or the default branch's.
    head: CommitId,
}

impl Place {
    async fn of(job: &JobContext, comment: &Comment) -> Result<Option<Self>> {
        let (github, name) = (&job.github, job.name());
        Ok(match comment.thread() {
            None => None,
            Some(Thread::Pull(pr)) => {
                let pull = github.pull(name, pr).await?;
                let pull = pull.ok_or_else(|| not_shown_yet("pull request"))?;
                Some(Self {
                    thread: pr.into(),
                    is_alert: false,
                    is_open: pull.is_open(),
                    head: pull.head.sha,
                })
            }
            Some(Thread::Issue(thread)) => {
                let alerts = github.own_issues(name, ALERT_MARKER).await?;
                let is_alert = alerts.iter().any(|alert| alert.number == thread);
                let record = CheckRecord::load(&job.records(), &CheckTarget::DefaultBranch).await?;
                record.filter(|_| is_alert).map(|record| Self {
                    thread,
                    is_alert,
                    is_open: true,
                    head: record.head.commit,
                })
            }
        })
    }
}

fn not_shown_yet(what: &str) -> Error {
    Error::trouble(
        format!("the API does not show the command's {what}"),
        "nothing needs doing: it was deleted, or the API lags and pinset tries again",
    )
}

async fn obey(
    job: &JobContext,
    comment: &Comment,
    author: &str,
    admission: Admission,
) -> Result<()> {
    let (github, name) = (&job.github, job.name());
    // Silently: an answer would let anyone spend the App's quota of writes.
    if !github.can_write(name, author).await? {
        tracing::info!(
            author,
            "ignoring a command from someone without write access"
        );
        return Ok(());
    }
    let Some(place) = Place::of(job, comment).await? else {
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
    let understood = commands
        .iter()
        .any(|command| !matches!(command, Command::Invalid(_)));
    let reaction = if understood {
        Reaction::Eyes
    } else {
        Reaction::Confused
    };
    github.react(name, comment.id, reaction).await?;
    for (position, command) in commands.into_iter().enumerate() {
        let asked = &CommandRef {
            thread: place.thread,
            on_alert: place.is_alert,
            comment: comment.id,
            position,
            author: author.into(),
            head: place.head,
            at: job.now(),
        };
        let result = match command {
            Command::Help => job.reply(asked, bodies::markdown(Note::Help)?).await,
            Command::Invalid(error) => job.refuse(asked, &error).await,
            Command::Repin => {
                job.queue([Task::Watch(WatchTask::Repin(Some(asked.clone())))])
                    .await
            }
            _ if !place.is_open => Err(bodies::closed()),
            Command::Fix(pin) => {
                let asked = asked.clone();
                job.queue([Task::Fix { asked, pin }]).await
            }
            Command::Accept(id) => {
                let asked = asked.clone();
                job.queue([Task::Watch(WatchTask::Accept { asked, id })])
                    .await
            }
            Command::Recheck(named) => recheck(job, asked, comment, named).await,
            Command::Sim { tags, with } => ask(job, asked, Question::Sim { tags, with }).await,
            Command::Audit => ask(job, asked, Question::Audit).await,
            Command::Verify(named) => build(job, asked, comment, named, BuildCommand::Verify).await,
            Command::Compare(named) => {
                build(job, asked, comment, named, BuildCommand::Compare).await
            }
        };
        match result {
            Err(error) if error.kind == ErrorKind::Input => job.refuse(asked, &error).await?,
            other => other?,
        }
    }
    Ok(())
}

/// It also lets the scripts run that a pull request's head edits.
async fn recheck(
    job: &JobContext,
    asked: &CommandRef,
    comment: &Comment,
    named: NamedHead,
) -> Result<()> {
    if let CheckTarget::Pull(pr) = asked.target().into() {
        let (records, head) = (&job.records(), asked.head);
        match ensure_seen(job, asked, comment, named.as_deref()).await {
            Ok(()) => Approval { head }.save(records, pr).await?,
            Err(error) => {
                let check = CheckRecord::load(records, &CheckTarget::Pull(pr)).await?;
                let decision = check.and_then(|check| check.decision);
                // Running the check again needs nobody's approval.
                let waits = matches!(decision, Some(Decision::Unapproved(_)));
                if waits || named.is_some() || error.kind != ErrorKind::Input {
                    return Err(error);
                }
            }
        }
    }
    job.expire_view().await?;
    let request = Request {
        forced: true,
        ..job.follow_up(Task::Evaluate(asked.target().into()))?
    };
    job.app.store.request(vec![request]).await
}

async fn ask(job: &JobContext, asked: &CommandRef, question: Question) -> Result<()> {
    let asked = asked.clone();
    job.expire_view().await?;
    job.queue([Task::Answer { asked, question }]).await
}

/// The builds are planned once the set has been evaluated again.
async fn build(
    job: &JobContext,
    asked: &CommandRef,
    comment: &Comment,
    named: NamedHead,
    command: BuildCommand,
) -> Result<()> {
    ensure_seen(job, asked, comment, named.as_deref()).await?;
    builds::Ledger::note(&job.records(), command, asked).await?;
    job.expire_view().await?;
    job.queue([Task::Evaluate(asked.target().into())]).await
}
