//! GitHub Actions: starting a workflow, and following its run.

use std::collections::BTreeMap;
use std::convert::identity;

use base64::prelude::*;
use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::Client;
use super::request::Request;
use super::types::{CheckRunId, User, WorkflowRunId};
use crate::error::{Error, ErrorKind, Result};
use crate::model::RepoName;

/// A lost run is looked for within minutes of its dispatch, so it is among the latest.
const SEARCHED_PAGES: usize = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkflowRun {
    pub id: WorkflowRunId,
    pub html_url: String,
    /// Such as `queued`, `in_progress` or `completed`.
    pub status: Option<String>,
    pub conclusion: Option<String>,
    pub created_at: Timestamp,
    /// Of its latest attempt.
    #[serde(default)]
    pub run_started_at: Option<Timestamp>,
    display_title: String,
    actor: Option<User>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkflowJob {
    pub name: String,
    pub html_url: Option<String>,
    pub status: String,
    pub conclusion: Option<String>,
    /// What it asked of a runner.
    pub labels: Vec<String>,
    #[serde(default)]
    pub steps: Vec<WorkflowStep>,
    /// The annotations of a job that has ended.
    #[serde(default)]
    pub notices: Vec<Notice>,
    check_run_url: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkflowStep {
    pub name: String,
    pub conclusion: Option<String>,
}

/// What a step printed as `::notice title=TITLE::MESSAGE`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Notice {
    pub title: Option<String>,
    pub message: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Runs {
    workflow_runs: Vec<WorkflowRun>,
}

impl WorkflowRun {
    /// The list of `jobs` can lag behind a run's success.
    pub fn has_ended(&self, jobs: &[WorkflowJob]) -> bool {
        let lags = self.conclusion.as_deref() == Some("success")
            && jobs.iter().any(|job| job.conclusion.is_none());
        self.status.as_deref() == Some("completed") && !lags
    }
}

fn workflow(repo: &RepoName, file: &str) -> Request {
    Request::repo(repo).path("actions/workflows").item(file)
}

fn run(repo: &RepoName, id: WorkflowRunId) -> Request {
    Request::repo(repo).path("actions/runs").item(id)
}

impl Client {
    /// A file of the default branch, of 1 MB at most.
    pub async fn file(&self, repo: &RepoName, path: &str) -> Result<Option<Vec<u8>>> {
        #[derive(Serialize, Deserialize)]
        #[serde(untagged)]
        enum Content {
            File { content: String },
            Other(serde_json::Value),
        }
        let request = path
            .split('/')
            .fold(Request::repo(repo).path("contents"), Request::item);
        let Some(Content::File { content }) = self.find(request).await? else {
            return Ok(None);
        };
        let bytes = BASE64_STANDARD.decode(content.replace('\n', ""));
        bytes.map(Some).map_err(|error| {
            Error::trouble(format!("GitHub sent {path} garbled: {error}"), "try again")
        })
    }

    /// Starts a workflow, and is never sent twice. `None` means that it may or may not have
    /// started: a run is listed only some time after its dispatch, so looking proves nothing yet.
    pub async fn dispatch(
        &self,
        repo: &RepoName,
        file: &str,
        branch: &str,
        inputs: &BTreeMap<&str, String>,
    ) -> Result<Option<WorkflowRunId>> {
        #[derive(Deserialize)]
        struct Dispatched {
            workflow_run_id: Option<WorkflowRunId>,
        }
        let send = async |run_details: Option<bool>| {
            let body = json!({"ref": branch, "inputs": inputs, "return_run_details": run_details});
            let request = workflow(repo, file).path("dispatches").post(body);
            let unknown = || async { Ok(Some(None)) };
            self.write_once::<Option<Dispatched>, _>(&request, unknown)
                .await
        };
        let sent = match send(Some(true)).await {
            // Enterprise Server refuses that field, and has then started nothing.
            Err(error) if error.cause.contains("return_run_details") => send(None).await,
            sent => sent,
        };
        match sent {
            Ok(dispatched) => Ok(dispatched.and_then(|details| details.workflow_run_id)),
            Err(error) if matches!(error.kind, ErrorKind::Trouble | ErrorKind::TimedOut) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Among the latest runs, the first that the App started with `id` in its title. Anyone with
    /// write access can start another with the same title.
    pub async fn find_workflow_run(
        &self,
        repo: &RepoName,
        file: &str,
        id: &str,
    ) -> Result<Option<WorkflowRunId>> {
        let request = workflow(repo, file)
            .path("runs")
            .query("event", "workflow_dispatch");
        let newest_first = self.pages(&request, SEARCHED_PAGES, |page: Runs| page.workflow_runs);
        let (runs, _) = newest_first.await?;
        let login = self.app()?.login().await?;
        let is_ours = |run: &&WorkflowRun| {
            run.display_title.contains(id)
                && run.actor.as_ref().is_some_and(|actor| actor.login == login)
        };
        Ok(runs.iter().filter(is_ours).map(|run| run.id).min())
    }

    /// Those that `event` started at or after `since`.
    pub async fn workflow_runs(
        &self,
        repo: &RepoName,
        file: &str,
        event: &str,
        since: Timestamp,
    ) -> Result<Vec<WorkflowRun>> {
        let since = format!("{since:.0}");
        let request = workflow(repo, file)
            .path("runs")
            .query("event", event)
            .query("created", format_args!(">={since}"));
        self.list(request, |page: Runs| page.workflow_runs).await
    }

    pub async fn workflow_run(
        &self,
        repo: &RepoName,
        id: WorkflowRunId,
    ) -> Result<Option<WorkflowRun>> {
        self.find(run(repo, id)).await
    }

    /// The jobs of its latest attempt, without their notices.
    pub async fn bare_workflow_jobs(
        &self,
        repo: &RepoName,
        id: WorkflowRunId,
    ) -> Result<Vec<WorkflowJob>> {
        #[derive(Serialize, Deserialize)]
        struct Page {
            jobs: Vec<WorkflowJob>,
        }
        let request = run(repo, id).path("jobs");
        self.list(request, |page: Page| page.jobs).await
    }

    /// The jobs of its latest attempt.
    pub async fn workflow_jobs(
        &self,
        repo: &RepoName,
        id: WorkflowRunId,
    ) -> Result<Vec<WorkflowJob>> {
        let mut jobs = self.bare_workflow_jobs(repo, id).await?;
        let has_run = |job: &&mut WorkflowJob| {
            matches!(
                job.conclusion.as_deref(),
                Some("success" | "failure" | "cancelled")
            )
        };
        for job in jobs.iter_mut().filter(has_run) {
            let check = job
                .check_run_url
                .rsplit('/')
                .next()
                .and_then(|id| id.parse().ok());
            let check = check.map(CheckRunId).ok_or_else(|| {
                let cause = format!("GitHub names no check run for the job {}", job.name);
                Error::trouble(cause, "try again")
            })?;
            let request = Request::repo(repo).path("check-runs").item(check);
            job.notices = self.list(request.path("annotations"), identity).await?;
        }
        Ok(jobs)
    }

    /// False if GitHub declines: the run has just ended, or is not queued yet.
    pub async fn cancel_workflow_run(&self, repo: &RepoName, id: WorkflowRunId) -> Result<bool> {
        let request = run(repo, id).path("cancel").with(Method::POST, None);
        let answer = self.repeat(&request, None).await?;
        match answer.status {
            StatusCode::CONFLICT => Ok(false),
            status if status.is_success() || answer.is_absent() => Ok(true),
            _ => Err(answer.error(&request)),
        }
    }

    /// Such as `active` or `disabled_manually`. `None` if GitHub does not list the workflow, or
    /// the caller may not read it.
    pub async fn workflow_state(&self, repo: &RepoName, file: &str) -> Result<Option<String>> {
        #[derive(Serialize, Deserialize)]
        struct Listed {
            state: String,
        }
        match self.find::<Listed>(workflow(repo, file)).await {
            Err(error) if error.kind == ErrorKind::Denied => Ok(None),
            listed => Ok(listed?.map(|listed| listed.state)),
        }
    }
}
