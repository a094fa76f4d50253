//! The job that builds. It reads git and the database, and never asks GitHub's API.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::builds::{Builder, ComparisonResult, ComparisonRun, GateRun, Plan, Reuse, Status};
use crate::config::gates::{Comparison, Gate};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Mirror, Remote};
use crate::github::redact;
use crate::model::{PrNumber, RepoName, SelectedBase, TreeId};
use crate::server::job::{QUICK, Task};
use crate::server::work::Work;

/// Each doubles the number of queues to look at.
const MAX_LABELS: usize = 6;

const RESULTS: &str = "build-result";
/// Where the run's page looks.
pub const LOGS: &str = "log";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    Build(Box<Build>),
    /// Takes a build's place in the queue, which stops it.
    Withdraw {
        pr: PrNumber,
        key: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Build {
    pub pr: PrNumber,
    /// What the result is stored under.
    pub key: String,
    pub upstream: Option<RepoName>,
    pub gate: Gate,
    pub subject: Subject,
    /// With one base.
    pub plan: Plan,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// The gate itself, on the tree that the simulation made.
    Tree(TreeId),
    Comparison(Comparison),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Gate(GateRun),
    Comparison(ComparisonRun),
}

fn queue_for<'a>(needs: impl IntoIterator<Item = &'a String>) -> String {
    let needs: BTreeSet<_> = needs.into_iter().map(String::as_str).collect();
    ["build"]
        .into_iter()
        .chain(needs)
        .collect::<Vec<_>>()
        .join("+")
}

/// A queue for each combination of these labels.
pub fn queues(have: &[String]) -> Result<Vec<String>> {
    if have.len() > MAX_LABELS {
        let cause = format!("a worker can have {MAX_LABELS} labels at most");
        return Err(Error::input(
            cause,
            "give --have only those that gates need",
        ));
    }
    let mut combinations = vec![Vec::new()];
    for label in have.iter().collect::<BTreeSet<_>>() {
        let with_it: Vec<_> = combinations
            .iter()
            .map(|others| [others.as_slice(), &[label]].concat())
            .collect();
        combinations.extend(with_it);
    }
    Ok(combinations.into_iter().map(queue_for).collect())
}

pub async fn result<T: DeserializeOwned>(work: &Work, key: &str) -> Result<Option<T>> {
    work.records().get(RESULTS, key).await
}

pub async fn has_result(work: &Work, key: &str) -> Result<bool> {
    Ok(result::<Value>(work, key).await?.is_some())
}

impl Job {
    pub fn key(&self) -> String {
        match self {
            Self::Build(build) => format!("{}/{}", build.pr, build.key),
            Self::Withdraw { pr, key } => format!("{pr}/{key}"),
        }
    }

    pub fn queue(&self) -> String {
        match self {
            Self::Build(build) => queue_for(&build.gate.needs),
            Self::Withdraw { .. } => QUICK.into(),
        }
    }

    pub fn version(&self) -> String {
        match self {
            Self::Build(_) => "build".into(),
            Self::Withdraw { .. } => "withdraw".into(),
        }
    }

    pub async fn run(self, work: &Work) -> Result<()> {
        let Self::Build(build) = self else {
            return Ok(());
        };
        let (mut outcome, log) = match build.attempt(work).await {
            Ok(done) => done,
            Err(error) if work.is_last_try(&error) => {
                tracing::warn!(cause = error.cause, hint = error.hint, "cannot build");
                work.recover(&error);
                (build.given_up(&error)?, None)
            }
            Err(error) => return Err(error),
        };
        let (_shield, records) = (work.publishing().await?, work.records());
        if let Some(log) = log {
            records.put_bulky(LOGS, &build.key, &log).await?;
        }
        // A remembered result has the log of the run that made it, if that is still kept.
        if records.get::<String>(LOGS, &build.key).await?.is_some() {
            let (Outcome::Gate(GateRun { log, .. })
            | Outcome::Comparison(ComparisonRun { log, .. })) = &mut outcome;
            *log = Some(build.key.clone());
        }
        records.put(RESULTS, &build.key, &outcome).await?;
        work.request(Task::check_pull(build.pr)).await
    }
}

impl Build {
    pub async fn forget_result(&self, work: &Work) -> Result<()> {
        work.records().delete(RESULTS, &self.key).await
    }

    fn base(&self) -> Result<&SelectedBase> {
        self.plan
            .bases
            .first()
            .ok_or_else(|| Error::bug("a build has no base"))
    }

    async fn attempt(&self, work: &Work) -> Result<(Outcome, Option<String>)> {
        self.fetch(&work.mirror().await?, &work.remote().await?, &work.name)
            .await?;
        let (build, dir) = (self.clone(), work.workspace().await?.builds_dir());
        let run = move |builder: &Builder| Ok((build.in_workshop(builder)?, builder.log.take()));
        // Someone who asks again after a failure hopes that it was chance.
        Builder::run(
            work.engine().await?,
            std::sync::Arc::new(|step| tracing::debug!("{step}")),
            work.app.machine.clone(),
            dir,
            Reuse::Passes,
            run,
        )
        .await
    }

    fn in_workshop(&self, builder: &Builder) -> Result<Outcome> {
        let Self { plan, gate, .. } = self;
        match &self.subject {
            Subject::Comparison(comparison) => builder
                .compare(plan, comparison, gate, true)
                .map(Outcome::Comparison),
            Subject::Tree(expected) => match builder.gate(plan, gate, self.base()?)? {
                run if run.tree == *expected => Ok(Outcome::Gate(run)),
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
    async fn fetch(&self, mirror: &Mirror, remote: &Remote, fork: &RepoName) -> Result<()> {
        let plan = &self.plan;
        let latest = plan.tags.last().map(|(_, commit)| *commit);
        let bases: Vec<_> = [self.base()?.commit]
            .into_iter()
            .chain(plan.tip)
            .chain(latest)
            .collect();
        mirror
            .fetch_all(remote, self.upstream.as_ref().unwrap_or(fork), &bases)
            .await?;

        let compares = matches!(self.subject, Subject::Comparison(_));
        let target = plan
            .target
            .as_deref()
            .filter(|_| compares)
            .unwrap_or_default();
        for pin in plan.pins.iter().chain(target) {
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
    fn given_up(&self, error: &Error) -> Result<Outcome> {
        let why = format!("pinset could not build it: {}; {}", error.cause, error.hint);
        let why = redact(&why);
        Ok(match &self.subject {
            Subject::Tree(tree) => Outcome::Gate(GateRun::not_run(
                &self.gate,
                self.base()?,
                *tree,
                Status::Deferred,
                why,
            )),
            Subject::Comparison(comparison) => Outcome::Comparison(ComparisonRun::not_run(
                comparison,
                ComparisonResult::Void,
                why,
            )),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_takes_the_queues_of_all_that_it_can_run() {
        let labels = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        assert_eq!(queues(&[]).unwrap(), ["build"]);
        let taken = queues(&labels("models gpu gpu")).unwrap();
        assert_eq!(
            taken,
            ["build", "build+gpu", "build+models", "build+gpu+models"]
        );
        assert!(taken.contains(&queue_for(&labels("models gpu"))));
        assert!(!taken.contains(&queue_for(&labels("gpu rocm"))));
    }
}
