//! Runs one build. It reads git and the database, and never asks GitHub's API.

use std::sync::Arc;

use crate::builds::{Builder, ComparisonResult, ComparisonRun, GateRun, Reuse, Status};
use crate::error::{Error, ErrorKind, Result};
use crate::github::redact;
use crate::server::builds::request::{BuildKind, BuildRequest};
use crate::server::builds::results::BuildResult;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::records::check::CheckRecord;
use crate::server::target::CheckTarget;

pub async fn run(job: &JobContext, request: &BuildRequest) -> Result<()> {
    let (result, log) = match attempt(job, request).await {
        Ok(done) => done,
        Err(error) if job.is_last_try(&error) => {
            tracing::warn!(cause = error.cause, hint = error.hint, "cannot build");
            job.recover(&error);
            (given_up(request, &error)?, None)
        }
        Err(error) => return Err(error),
    };
    let (_guard, records) = (job.publishing().await?, job.records());
    result.save(&records, &request.key, log).await?;
    // A merge group that makes the same trees has no build of its own.
    let targets = CheckRecord::all(&records).await?.into_iter();
    let mut targets: Vec<_> = targets.map(|record| record.head.of).collect();
    targets.retain(|target| matches!(target, CheckTarget::MergeGroup { .. }));
    targets.push(CheckTarget::Pull(request.pr));
    job.queue(targets.into_iter().map(Task::Publish)).await
}

async fn attempt(
    job: &JobContext,
    request: &BuildRequest,
) -> Result<(BuildResult, Option<String>)> {
    job.ensure_not_crashing()?;
    fetch(job, request).await?;
    let (request, dir) = (request.clone(), job.workspace().await?.builds_dir());
    let run = move |builder: &Builder| Ok((build(builder, &request)?, builder.log.take()));
    // Someone who asks again after a failure hopes that it was chance.
    Builder::run(
        job.engine().await?,
        Arc::new(|step| tracing::debug!("{step}")),
        job.app.machine.clone(),
        dir,
        Reuse::Passes,
        run,
    )
    .await
}

fn build(builder: &Builder, request: &BuildRequest) -> Result<BuildResult> {
    let BuildRequest { plan, gate, .. } = request;
    match &request.kind {
        BuildKind::Comparison(comparison) => builder
            .compare(plan, comparison, gate, true)
            .map(BuildResult::Comparison),
        BuildKind::Tree(expected) => match builder.gate(plan, gate, request.base()?)? {
            run if run.tree == *expected => Ok(BuildResult::Gate(run)),
            run => Err(Error::input(
                format!(
                    "the worker merged the set into the tree {}, not {expected}",
                    run.tree
                ),
                "run the same versions of pinset and git on every machine",
            )),
        },
    }
}

/// The simulation has already held these pins to the allow list.
async fn fetch(job: &JobContext, request: &BuildRequest) -> Result<()> {
    let (mirror, remote, fork) = (job.mirror().await?, &job.remote().await?, job.name());
    let plan = &request.plan;
    let latest = plan.tags.last().map(|(_, commit)| *commit);
    let bases: Vec<_> = [request.base()?.commit]
        .into_iter()
        .chain(plan.tip)
        .chain(latest)
        .collect();
    mirror
        .fetch_all(remote, request.upstream.as_ref().unwrap_or(fork), &bases)
        .await?;

    let compares = matches!(request.kind, BuildKind::Comparison(_));
    let target = plan.target.as_deref().filter(|_| compares);
    for pin in plan.pins.iter().chain(target.unwrap_or_default()) {
        let Err(error) = mirror.fetch_all(remote, &pin.repo, &[pin.commit]).await else {
            continue;
        };
        if error.kind == ErrorKind::Damaged
            || !mirror.fetch_archived(remote, fork, pin.commit).await?
        {
            return Err(error);
        }
    }
    Ok(())
}

/// pinset's own trouble is neither a pass nor the set's failure.
fn given_up(request: &BuildRequest, error: &Error) -> Result<BuildResult> {
    let why = format!("pinset could not build it: {}; {}", error.cause, error.hint);
    let why = redact(&why);
    Ok(match &request.kind {
        BuildKind::Tree(tree) => BuildResult::Gate(GateRun::not_run(
            &request.gate,
            request.base()?,
            *tree,
            Status::Deferred,
            why,
        )),
        BuildKind::Comparison(comparison) => BuildResult::Comparison(ComparisonRun::not_run(
            comparison,
            ComparisonResult::Void,
            why,
        )),
    })
}
