//! Works out a command that is answered with a report, and never writes the required check.

use crate::collect::{self, Collected, Options};
use crate::error::{Error, Result};
use crate::server::bodies;
use crate::server::commands::{CommandRef, Question};
use crate::server::job_context::JobContext;
use crate::server::locate::locate;
use crate::server::trust::may_run_scripts;

pub async fn run(job: &JobContext, asked: &CommandRef, question: &Question) -> Result<()> {
    match work_out(job, asked, question).await {
        Ok(markdown) => job.reply(asked, markdown).await,
        Err(error) if job.is_last_try(&error) => {
            let error = job.recover(error).await;
            job.refuse(asked, &error).await
        }
        Err(error) => Err(error),
    }
}

async fn work_out(job: &JobContext, asked: &CommandRef, question: &Question) -> Result<String> {
    job.ensure_not_crashing()?;
    let head = locate(job, job.online().await?, &asked.target().into()).await?;
    let head = head.ok_or_else(bodies::closed)?;
    let location = head.set_location(job.name());
    let source = job.source().await?;
    let report = match collect::collect(&source, &location, &options(question)?).await? {
        Collected::Ready(snapshot) if !may_run_scripts(job, &head, &snapshot).await? => {
            return Err(Error::input(
                "this head edits the release scripts, and nobody has let them run",
                "read the edit, then comment `/pinset sim` with no options",
            ));
        }
        Collected::Ready(snapshot) => collect::evaluate(&source, &snapshot).await?,
        Collected::Broken(report) => *report,
        Collected::Exempt(_) => {
            return Err(Error::input(
                "neither the pull request nor its target has a pin file",
                "add a pr-set.json, or name the file in .github/pinset.toml",
            ));
        }
    };
    let (app, subject) = (&job.app, format!("answer/{}", asked.key()));
    let id = app.store.add_run(job.scope, &subject, &report).await?;
    let evidence = report.markdown(bodies::ROOM, job.run_url(&id).await?.as_deref())?;
    Ok(format!(
        "{evidence}\n\n<sub>This answers a command, and leaves the required check as it is.</sub>"
    ))
}

fn options(question: &Question) -> Result<Options> {
    let check = Options {
        even_if_unrelated: true,
        ..Options::default()
    };
    Ok(match question {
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
