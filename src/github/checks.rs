//! Check runs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::Client;
use super::request::Request;
use super::text::{MAX_BODY_BYTES, MAX_TITLE_BYTES, cut};
use super::types::CheckRunId;
use crate::error::{ErrorKind, Result};
use crate::model::{CommitId, RepoName};

/// GitHub takes this many in a request, and adds each request's to those before.
const MAX_ANNOTATIONS: usize = 50;
const MAX_ANNOTATION_BYTES: usize = 64_000;
const MAX_BUTTONS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Success,
    /// Satisfies a required check, just as success does.
    Neutral,
    Failure,
    Cancelled,
    TimedOut,
    ActionRequired,
    /// One that pinset never sets, such as `stale`.
    #[serde(other)]
    Other,
}

/// A check run of the App's, as GitHub has it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckRun {
    pub id: CheckRunId,
    pub name: String,
    pub external_id: Option<String>,
    /// None while it is queued or in progress.
    pub conclusion: Option<Conclusion>,
    pub started_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
    status: String,
    pub details_url: Option<String>,
    output: Option<Heading>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Heading {
    title: Option<String>,
}

impl CheckRun {
    pub fn is_finished(&self) -> bool {
        self.status == "completed" && self.conclusion.is_some()
    }

    pub fn is_queued(&self) -> bool {
        self.status == "queued"
    }

    /// Whether it has this output's title and link. The link names the run that the rest is from.
    pub fn says(&self, output: &CheckOutput) -> bool {
        let title = self
            .output
            .as_ref()
            .and_then(|output| output.title.as_deref());
        title.map(str::trim) == Some(cut(&output.title, MAX_TITLE_BYTES).trim())
            && (output.details_url.is_none() || output.details_url == self.details_url)
    }
}

pub struct NewCheck<'a> {
    pub name: &'a str,
    pub head: CommitId,
    pub external_id: &'a str,
    pub state: CheckState,
}

#[derive(Debug, Clone)]
pub enum CheckState {
    Queued,
    /// With what is known so far, if anything is.
    InProgress(Option<CheckOutput>),
    /// Final: GitHub does not reopen a run, so another verdict needs another run.
    Completed(Conclusion, CheckOutput),
}

#[derive(Debug, Clone, Default)]
pub struct CheckOutput {
    pub title: String,
    /// Markdown.
    pub summary: String,
    pub annotations: Vec<Annotation>,
    pub buttons: Vec<Button>,
    pub details_url: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Annotation {
    pub path: String,
    pub line: u32,
    pub level: AnnotationLevel,
    pub title: String,
    pub message: String,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AnnotationLevel {
    Notice,
    Warning,
    Failure,
}

/// At most 20 characters each, and 40 for the description.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Button {
    pub label: &'static str,
    pub identifier: &'static str,
    pub description: &'static str,
}

impl CheckState {
    fn json(&self, now: Timestamp) -> Value {
        let (conclusion, output) = match self {
            Self::Queued => return json!({"status": "queued"}),
            Self::InProgress(None) => return json!({"status": "in_progress"}),
            Self::InProgress(Some(output)) => {
                let title = cut(&output.title, MAX_TITLE_BYTES);
                let summary = cut(&output.summary, MAX_BODY_BYTES);
                return json!({
                    "status": "in_progress",
                    "details_url": output.details_url,
                    "output": {"title": title, "summary": summary},
                });
            }
            Self::Completed(conclusion, output) => (conclusion, output),
        };
        let annotations = output.annotations.iter().take(MAX_ANNOTATIONS);
        json!({
            "status": "completed",
            "conclusion": conclusion,
            "completed_at": now,
            "details_url": output.details_url,
            "actions": output.buttons.iter().take(MAX_BUTTONS).collect::<Vec<_>>(),
            "output": {
                "title": cut(&output.title, MAX_TITLE_BYTES),
                "summary": cut(&output.summary, MAX_BODY_BYTES),
                "annotations": annotations.map(Annotation::json).collect::<Vec<_>>(),
            },
        })
    }

    fn conclusion(&self) -> Option<Conclusion> {
        match self {
            Self::Queued | Self::InProgress(_) => None,
            Self::Completed(conclusion, _) => Some(*conclusion),
        }
    }
}

impl Annotation {
    fn json(&self) -> Value {
        json!({
            "path": self.path,
            "start_line": self.line.max(1),
            "end_line": self.line.max(1),
            "annotation_level": self.level,
            "title": cut(&self.title, MAX_TITLE_BYTES),
            "message": cut(&self.message, MAX_ANNOTATION_BYTES),
        })
    }
}

impl Client {
    /// The App's runs on a commit, oldest first. Of each name, the last is the one that counts.
    pub async fn check_runs(&self, repo: &RepoName, head: CommitId) -> Result<Vec<CheckRun>> {
        #[derive(Serialize, Deserialize)]
        struct Page {
            check_runs: Vec<CheckRun>,
        }
        let request = Request::repo(repo)
            .path("commits")
            .item(head)
            .path("check-runs")
            .query("app_id", self.app()?.id())
            .query("filter", "all");
        let mut runs = self.list(request, |page: Page| page.check_runs).await?;
        runs.sort_by_key(|run| run.id);
        Ok(runs)
    }

    /// None for a commit that GitHub no longer has.
    pub async fn check_runs_if_any(
        &self,
        repo: &RepoName,
        head: CommitId,
    ) -> Result<Vec<CheckRun>> {
        match self.check_runs(repo, head).await {
            Err(error) if error.kind == ErrorKind::Input => Ok(Vec::new()),
            runs => runs,
        }
    }

    /// Changes where "Details" leads, and nothing else.
    pub async fn relink_check(&self, repo: &RepoName, id: CheckRunId, url: &str) -> Result<()> {
        let request = Request::repo(repo).path("check-runs").item(id);
        let request = request.patch(json!({"details_url": url}));
        let answer = self.repeat(&request, None).await?;
        answer.success::<CheckRun>(&request).map(drop)
    }

    pub async fn create_check(&self, repo: &RepoName, check: &NewCheck<'_>) -> Result<CheckRun> {
        let now = whole_second_now();
        let mut body = check.state.json(now);
        if let Value::Object(fields) = &mut body {
            fields.insert("name".into(), json!(check.name));
            fields.insert("head_sha".into(), json!(check.head));
            fields.insert("external_id".into(), json!(check.external_id));
            fields.insert("started_at".into(), json!(now));
        }
        // Its start time tells this run from earlier ones of the same name.
        let look = || async {
            let runs = self.check_runs(repo, check.head).await?;
            let latest = runs.into_iter().rfind(|run| run.name == check.name);
            Ok(latest.filter(|run| {
                run.started_at == Some(now)
                    && run.external_id.as_deref() == Some(check.external_id)
                    && run.conclusion == check.state.conclusion()
            }))
        };
        let request = Request::repo(repo).path("check-runs").post(body);
        self.write_once(&request, look).await
    }

    pub async fn update_check(
        &self,
        repo: &RepoName,
        id: CheckRunId,
        state: &CheckState,
    ) -> Result<CheckRun> {
        let now = whole_second_now();
        let run = Request::repo(repo).path("check-runs").item(id);
        let request = run.clone().patch(state.json(now));
        let Some(conclusion) = state.conclusion() else {
            return self.repeat(&request, None).await?.success(&request);
        };
        // Sent twice, a conclusion would show each annotation twice.
        let look = || async {
            let run: CheckRun = self.get(run.clone()).await?;
            let landed = run.conclusion == Some(conclusion) && run.completed_at == Some(now);
            Ok(landed.then_some(run))
        };
        self.write_once(&request, look).await
    }
}

/// GitHub keeps no fraction of a second.
fn whole_second_now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_second(now.as_second()).unwrap_or(now)
}
