//! Workflow runs. A dispatch only queues one; the test then ends it by hand, or has `runner` run it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Hosted;
use super::shapes::{self, UNUSED, padded};
use super::state::{State, Time};

#[derive(Debug, Clone)]
pub struct WorkflowRun {
    pub id: u64,
    pub file: String,
    pub event: &'static str,
    pub title: String,
    pub actor: String,
    pub branch: String,
    pub head: String,
    pub inputs: BTreeMap<String, String>,
    pub created: Time,
    /// None while it is queued.
    pub conclusion: Option<String>,
    pub jobs: Vec<Job>,
}

#[derive(Debug, Clone, Default)]
pub struct Job {
    pub name: String,
    pub conclusion: String,
    pub labels: Vec<String>,
    /// Each one's name and conclusion.
    pub steps: Vec<(String, String)>,
    /// Each one's title and message.
    pub notices: Vec<(String, String)>,
    pub output: String,
}

impl Job {
    pub fn new(name: &str, conclusion: &str, notices: &[(&str, &str)]) -> Self {
        let notice = |(title, message): &(&str, &str)| (title.to_string(), message.to_string());
        Self {
            name: name.into(),
            conclusion: conclusion.into(),
            steps: vec![("Set up job".into(), "success".into())],
            notices: notices.iter().map(notice).collect(),
            ..Self::default()
        }
    }
}

impl WorkflowRun {
    /// Also the id of that job's check run.
    pub fn job_id(&self, place: usize) -> u64 {
        self.id * 100 + place as u64
    }
}

impl Hosted {
    /// Oldest first.
    pub fn workflow_runs(&self) -> Vec<WorkflowRun> {
        self.shared.lock().repo(&self.name).workflow_runs.clone()
    }

    pub fn end_workflow_run(&self, id: u64, conclusion: &str, jobs: Vec<Job>) {
        self.shared
            .lock()
            .end_workflow_run(&self.name, id, conclusion, jobs);
    }

    /// Lists a run that the workflow's schedule started `hours_ago`, and that has ended.
    pub fn scheduled_run(&self, file: &str, hours_ago: i64, conclusion: &str, jobs: Vec<Job>) {
        let run = WorkflowRun {
            id: self.shared.lock().next_id(),
            file: file.into(),
            event: "schedule",
            title: file.into(),
            actor: "maintainer".into(),
            branch: "master".into(),
            head: self.rev("master").to_string(),
            inputs: BTreeMap::new(),
            created: super::state::now() - jiff::SignedDuration::from_hours(hours_ago),
            conclusion: Some(conclusion.into()),
            jobs,
        };
        self.with(|repo| repo.workflow_runs.push(run));
    }

    /// Has a person start a run with these inputs, and gives its id.
    pub fn dispatch(&self, login: &str, file: &str, inputs: &BTreeMap<String, String>) -> u64 {
        let mut state = self.shared.lock();
        let branch = state.repo(&self.name).default_branch.clone();
        state
            .dispatch(&self.name, login, file, &branch, inputs.clone())
            .unwrap()
    }
}

impl State {
    pub fn end_workflow_run(&mut self, repo: &str, id: u64, conclusion: &str, jobs: Vec<Job>) {
        let runs = &mut self.repo_mut(repo).workflow_runs;
        let run = runs.iter_mut().find(|run| run.id == id).unwrap();
        (run.conclusion, run.jobs) = (Some(conclusion.into()), jobs);
        let run = run.clone();
        self.announce(repo, "workflow_run", &run.actor, |state| {
            json!({"action": "completed", "workflow_run": state.workflow_run_json(repo, &run)})
        });
    }

    pub fn workflow_run_json(&self, repo: &str, run: &WorkflowRun) -> Value {
        let json = json!({
            "id": run.id, "display_title": run.title, "event": run.event,
            "status": if run.conclusion.is_some() { "completed" } else { "queued" },
            "conclusion": run.conclusion, "head_branch": run.branch, "head_sha": run.head,
            "path": format!(".github/workflows/{}", run.file), "created_at": run.created,
            "run_started_at": run.created,
            "actor": shapes::user(&run.actor), "html_url": run_page(repo, run.id),
            "repository": self.repo_json(repo), "head_repository": self.repo_json(repo),
        });
        padded(
            json,
            "url node_id #run_number #workflow_id ?head_commit *pull_requests ~updated_at @jobs \
             @logs @check_suite @cancel @rerun @artifacts @workflow",
        )
    }
}

pub fn run_page(repo: &str, id: u64) -> String {
    format!("https://github.com/{repo}/actions/runs/{id}")
}

pub fn job_json(repo: &str, run: &WorkflowRun, place: usize) -> Value {
    let (job, id) = (&run.jobs[place], run.job_id(place));
    let step = |((name, conclusion), number): (&(String, String), u32)| json!({"name": name, "number": number, "status": "completed", "conclusion": conclusion});
    let json = json!({
        "id": id, "run_id": run.id, "name": job.name, "head_sha": run.head, "labels": job.labels,
        "status": "completed", "conclusion": job.conclusion,
        "steps": job.steps.iter().zip(1..).map(step).collect::<Vec<_>>(),
        "html_url": format!("{}/job/{id}", run_page(repo, run.id)),
        "check_run_url": format!("{UNUSED}check-runs/{id}"),
    });
    padded(
        json,
        "url node_id @run ?workflow_name ?head_branch ?runner_id ?runner_name ?runner_group_id \
         ?runner_group_name ~created_at ~started_at ~completed_at",
    )
}
