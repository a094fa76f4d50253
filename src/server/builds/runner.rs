//! Carries out a build on this machine. It reads git, and neither GitHub's API nor the database.

use std::sync::Arc;

use tokio::sync::watch;

use super::request::{BuildKind, BuildRequest};
use super::results::BuildResult;
use crate::builds::{Builder, Machine, Reuse};
use crate::engine::EngineRunner;
use crate::error::{ErrorKind, Result};
use crate::git::{Mirror, Remote};
use crate::model::RepoName;
use crate::server::workspace::Workspace;

pub struct BuildRunner<'a> {
    pub fork: &'a RepoName,
    pub remote: Remote,
    pub workspace: &'a Workspace,
    pub engine: EngineRunner,
    pub machine: &'a Machine,
    /// Is given each line of progress.
    pub progress: watch::Sender<String>,
}

impl BuildRunner<'_> {
    /// Gives the result, and the commands' output if any ran. Dropping the future stops the build.
    pub async fn run(self, request: &BuildRequest) -> Result<(BuildResult, Option<String>)> {
        self.fetch(request).await?;
        let (request, scripts) = (request.clone(), request.plan.scripts.clone());
        let work = move |builder: &Builder| Ok((build(builder, &request)?, builder.log.take()));
        // Someone who asks again after a failure hopes that it was chance.
        Builder::run(
            self.engine,
            scripts,
            Arc::new(move |step| drop(self.progress.send_replace(step))),
            self.machine.clone(),
            self.workspace.builds_dir(),
            Reuse::Passes,
            work,
        )
        .await
    }

    /// The simulation has already held these pins to the allow list.
    async fn fetch(&self, request: &BuildRequest) -> Result<()> {
        let (mirror, plan) = (Mirror::at(self.workspace.mirror_dir()), &request.plan);
        let (remote, fork) = (&self.remote, self.fork);
        let latest = plan.tags.last().map(|(_, commit)| *commit);
        let bases: Vec<_> = [request.base()?.commit]
            .into_iter()
            .chain(plan.tip)
            .chain(latest)
            .collect();
        let upstream = request.upstream.as_ref().unwrap_or(fork);
        mirror.fetch_all(remote, upstream, &bases).await?;
        mirror
            .fetch_all(remote, fork, &plan.script_commits())
            .await?;

        let (script, target) = match &request.kind {
            BuildKind::Comparison(comparison) => (comparison.run.as_str(), plan.target.as_deref()),
            BuildKind::Tree(_) => (
                "",
                plan.target.as_deref().filter(|_| request.gate.compiles()),
            ),
        };
        let reads_fork = !plan.fork_key(&request.gate, script).is_empty();
        if let Some(commits) = plan.fork.commits.filter(|_| reads_fork) {
            let commits: Vec<_> = [commits.head].into_iter().chain(commits.target).collect();
            mirror.fetch_all(remote, fork, &commits).await?;
        }
        for pin in plan.pins.iter().chain(target.unwrap_or_default()) {
            let Err(error) = mirror.fetch_all(remote, &pin.repo, &[pin.commit]).await else {
                continue;
            };
            if error.kind == ErrorKind::Damaged
                || !mirror
                    .fetch_archived(remote, Some(fork), pin.commit)
                    .await?
            {
                return Err(error);
            }
        }
        Ok(())
    }
}

fn build(builder: &Builder, request: &BuildRequest) -> Result<BuildResult> {
    let BuildRequest { plan, gate, .. } = request;
    let result = match &request.kind {
        BuildKind::Tree(_) => BuildResult::Gate(builder.gate(plan, gate, request.base()?)?),
        BuildKind::Comparison(comparison) => {
            BuildResult::Comparison(builder.compare(plan, comparison, gate, true)?)
        }
    };
    result.answers(request).map(|()| result)
}
