//! Queues the builds that commands ask for and the compile gates' own, from their target's stored run, and withdraws
//! those that nobody wants now.

use std::collections::BTreeSet;

use crate::config::CONFIG_PATH;
use crate::error::{Error, ErrorKind, Result};
use crate::model::TagName;
use crate::server::builds::ledger::{BuildCommand, Ledger};
use crate::server::builds::matrix::BuildMatrix;
use crate::server::builds::{builders, results, workflow};
use crate::server::commands::CommandRef;
use crate::server::job::{BuildTask, Task};
use crate::server::job_context::JobContext;
use crate::server::records::check::CheckRecord;
use crate::server::records::nightly::NightlyRecord;
use crate::server::stored_run::Outcome;
use crate::server::target::{CommandTarget, Head};
use crate::server::{migration, trust};

pub async fn run(job: &JobContext, target: CommandTarget) -> Result<()> {
    let records = job.records();
    let ledger = Ledger::load(&records, Some(target)).await?;
    let record = CheckRecord::load(&records, &target.into()).await?;
    let outcome = match &record {
        Some(record) => Some(Outcome::of(job, record).await?),
        None => None,
    };
    let matrix = match &outcome {
        // On a transient error, keep the queued builds and let commands wait.
        Some(Outcome::Pending) => return Ok(()),
        Some(Outcome::Trouble(error)) if error.kind != ErrorKind::Input => return Ok(()),
        outcome => outcome
            .as_ref()
            .and_then(Outcome::evaluated)
            .map(|(run, snapshot)| BuildMatrix::of(snapshot, &run.report))
            .transpose()?,
    };

    let queued = &ledger.progress.queued;
    if let Some(matrix) = &matrix
        && migration::builds::adopt(&records, target, matrix, queued, job.now()).await?
    {
        job.queue([Task::showing(target)]).await?;
    }

    let compiling = matrix
        .as_ref()
        .zip(record.as_ref())
        .filter(|(matrix, _)| matrix.has_compile_gate());
    if ledger.waiting.is_empty() && ledger.progress.queued.is_empty() && compiling.is_none() {
        return Ok(());
    }
    let has_builder = builders::any_alive(&job.app.store, job.now()).await?;
    let _guard = job.publishing().await?;
    let mut progress = ledger.progress.clone();
    for key in &ledger.progress.queued {
        if results::exists(&records, key).await? {
            workflow::withdraw(&records, key).await?;
            progress.queued.remove(key);
        }
    }
    for (command, asked) in &ledger.waiting {
        match &record {
            // The evaluation that the command asked for is still to come.
            Some(record) if record.confirmed_at < Some(asked.at) => continue,
            Some(record) => match buildable(*command, asked, &record.head, matrix.as_ref()) {
                Ok(matrix) => {
                    let requests = matrix.begin_rounds(
                        &records,
                        *command,
                        asked,
                        &progress.queued,
                        has_builder,
                    );
                    for request in requests.await? {
                        progress.queued.insert(request.key.clone());
                        if request.gate.workflow.is_some() {
                            workflow::want(&records, &request).await?;
                        } else {
                            let build = BuildTask::Build(Box::new(request));
                            job.queue([Task::Verify(build)]).await?;
                        }
                    }
                }
                Err(error) => job.refuse(asked, &error).await?,
            },
            None => {}
        }
        progress.serve(*command, asked);
    }
    if let Some((matrix, record)) = compiling {
        progress.has_no_builder = !has_builder;
        progress.awaits_approval = !trust::may_run_pins(job, &record.head).await?;
        if !progress.awaits_approval {
            let requests =
                matrix.begin_compile_rounds(&records, &progress.queued, has_builder, job.now());
            let mut requests = requests.await?;
            let first = next_nightlys_tag(job, outcome.as_ref()).await?;
            requests
                .sort_by_key(|request| request.base().ok().map(|base| &base.tag) != first.as_ref());
            for request in requests {
                progress.queued.insert(request.key.clone());
                job.queue([Task::Verify(BuildTask::Build(Box::new(request)))])
                    .await?;
            }
        }
    }
    let wanted = match &matrix {
        Some(matrix) => matrix.wanted(&records).await?,
        None if matches!(outcome, Some(Outcome::Trouble(_))) => progress.queued.clone(),
        None => BTreeSet::new(),
    };
    for key in progress.queued.clone() {
        let is_workflow = workflow::wanted(&records, &key).await?.is_some();
        let is_wanted = wanted.contains(&key);
        if !is_wanted {
            workflow::withdraw(&records, &key).await?;
            progress.queued.remove(&key);
        }
        // Queueing a workflow's job each time also revives one that an outage made pinset drop.
        let task = match (is_workflow, is_wanted) {
            (true, _) => BuildTask::Workflow(key),
            (false, false) => BuildTask::Withdraw { target, key },
            (false, true) => continue,
        };
        job.queue([Task::Verify(task)]).await?;
    }
    if progress == ledger.progress {
        return Ok(());
    }
    progress.save(&records, target).await?;
    job.queue([Task::showing(target)]).await
}

async fn next_nightlys_tag(job: &JobContext, outcome: Option<&Outcome>) -> Result<Option<TagName>> {
    let record = NightlyRecord::load(&job.records()).await?;
    let start = record.and_then(|record| record.nightly.next_start(job.now()));
    Ok(outcome
        .and_then(Outcome::evaluated)
        .and_then(|(run, snapshot)| {
            let forecast = snapshot.outlook(&run.report).at(start.unwrap_or(job.now()));
            forecast.tag().cloned()
        }))
}

fn buildable<'a>(
    command: BuildCommand,
    asked: &CommandRef,
    head: &Head,
    matrix: Option<&'a BuildMatrix>,
) -> Result<&'a BuildMatrix> {
    if asked.head != head.commit {
        let (then, now) = (asked.head.short(), head.commit.short());
        let cause = format!("the head has moved from {then} to {now}");
        return Err(Error::input(
            cause,
            "look at the new commit, then comment again",
        ));
    }
    let matrix = matrix.ok_or_else(|| {
        Error::input(
            "there is no set to build",
            "see what the check `pinset` says",
        )
    })?;
    matrix.whole.clone()?;
    let table = match command {
        BuildCommand::Verify => "[[gate]]",
        BuildCommand::Compare => "[[compare]]",
    };
    matrix.has(command).then_some(matrix).ok_or_else(|| {
        Error::input(
            format!("the target branch configures no {table}"),
            format!("merge one into its {CONFIG_PATH} first"),
        )
    })
}
