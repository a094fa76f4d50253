//! Routes about workflows and their runs, and the contents of files.

use std::collections::BTreeMap;

use base64::prelude::*;
use serde_json::{Value, json};

use super::super::actions::{WorkflowRun, job_json, run_page};
use super::super::http::Reply;
use super::super::runner::{Context, expand};
use super::super::shapes::{UNUSED, padded};
use super::super::state::{State, Time, now};
use super::{Call, Outcome, invalid, number, required};

pub fn route(state: &mut State, call: &Call, method: &str, path: &[&str]) -> Outcome {
    let repo = &call.repo;
    let find = |id: &str| {
        let id: u64 = number(id)?;
        let mut runs = state.repo(repo).workflow_runs.iter();
        runs.find(|run| run.id == id)
            .cloned()
            .ok_or_else(Reply::not_found)
    };
    match (method, path) {
        ("POST", ["workflows", file, "dispatches"]) => dispatch(state, call, file),
        ("GET", ["workflows", file, "runs"]) => list(state, call, file),
        ("GET", ["workflows", file]) => {
            let listed = state.repo(repo).workflow_states.get(*file);
            let workflow = json!({"state": listed.ok_or_else(Reply::not_found)?});
            let rest = "url node_id #id name path @html @badge ~created_at ~updated_at";
            Ok(Reply::json(200, &padded(workflow, rest)))
        }
        ("GET", ["runs", id]) => Ok(Reply::json(200, &state.workflow_run_json(repo, &find(id)?))),
        ("GET", ["runs", id, "jobs"]) => {
            let run = find(id)?;
            let wrap = |page| json!({"total_count": run.jobs.len(), "jobs": page});
            call.page_by(
                "page",
                0..run.jobs.len(),
                |at| job_json(repo, &run, at),
                wrap,
            )
        }
        ("POST", ["runs", id, "cancel"]) => {
            let run = find(id)?;
            if run.conclusion.is_some() {
                return Err(Reply::error(
                    409,
                    "Cannot cancel a workflow run that is completed.",
                ));
            }
            state.end_workflow_run(repo, run.id, "cancelled", Vec::new());
            Ok(Reply::json(202, &json!({})))
        }
        _ => Err(Reply::not_found()),
    }
}

fn dispatch(state: &mut State, call: &Call, file: &str) -> Outcome {
    let branch = required(call.body, "ref", 255)?;
    let inputs = serde_json::from_value(call.body["inputs"].clone());
    let inputs = inputs.map_err(|_| invalid("inputs must be strings"))?;
    let id = state.dispatch(&call.repo, call.caller.login(), file, branch, inputs)?;
    if call.body["return_run_details"] != true {
        return Ok(Reply::empty(204));
    }
    let page = run_page(&call.repo, id);
    let details = json!({"workflow_run_id": id, "run_url": UNUSED, "html_url": page});
    Ok(Reply::json(200, &details))
}

impl State {
    pub fn dispatch(
        &mut self,
        repo: &str,
        actor: &str,
        file: &str,
        branch: &str,
        inputs: BTreeMap<String, String>,
    ) -> Result<u64, Reply> {
        let git = self.repo(repo).git();
        let head = git
            .find(branch)
            .ok_or_else(|| Reply::error(422, "No ref found"))?;
        let text = git.read(head, &format!(".github/workflows/{file}"));
        let workflow: Value = serde_yaml_ng::from_str(&text.ok_or_else(Reply::not_found)?).unwrap();
        let declared = workflow["on"]["workflow_dispatch"]["inputs"]
            .as_object()
            .unwrap();
        if let Some(name) = inputs.keys().find(|name| !declared.contains_key(*name)) {
            return Err(Reply::error(
                422,
                &format!("Unexpected inputs provided: [\"{name}\"]"),
            ));
        }
        let mut needed = declared
            .iter()
            .filter(|(_, input)| input["required"] == true);
        if let Some((name, _)) = needed.find(|(name, _)| !inputs.contains_key(*name)) {
            return Err(Reply::error(
                422,
                &format!("Required input '{name}' not provided"),
            ));
        }
        let named = |(name, value): (&String, &String)| (format!("inputs.{name}"), value.clone());
        let context: Context = inputs.iter().map(named).collect();
        let run = WorkflowRun {
            id: self.next_id(),
            file: file.into(),
            event: "workflow_dispatch",
            title: expand(workflow["run-name"].as_str().unwrap_or(file), &context),
            actor: actor.into(),
            branch: branch.into(),
            head: head.to_string(),
            inputs,
            created: now(),
            conclusion: None,
            jobs: Vec::new(),
        };
        let id = run.id;
        self.repo_mut(repo).workflow_runs.push(run);
        Ok(id)
    }
}

fn list(state: &State, call: &Call, file: &str) -> Outcome {
    let since = call.param("created").map(|range| {
        let time = range.strip_prefix(">=").and_then(|time| time.parse().ok());
        time.ok_or_else(|| invalid("created is not a range"))
    });
    let since: Option<Time> = since.transpose()?;
    let runs: Vec<_> = state
        .repo(&call.repo)
        .workflow_runs
        .iter()
        .rev()
        .filter(|run| run.file == file && since.is_none_or(|since| run.created >= since))
        .filter(|run| call.param("event").is_none_or(|event| event == run.event))
        .collect();
    let wrap = |page| json!({"total_count": runs.len(), "workflow_runs": page});
    let shape = |run: &&WorkflowRun| state.workflow_run_json(&call.repo, run);
    call.page_by("page", &runs, shape, wrap)
}

pub fn annotations(state: &State, call: &Call, id: u64) -> Outcome {
    let mut jobs = state.repo(&call.repo).workflow_runs.iter().flat_map(|run| {
        run.jobs
            .iter()
            .enumerate()
            .map(|(at, job)| (run.job_id(at), job))
    });
    let (_, job) = jobs
        .find(|(of, _)| *of == id)
        .ok_or_else(Reply::not_found)?;
    call.page(&job.notices, |(title, message)| {
        padded(
            json!({"title": title, "message": message, "annotation_level": "notice"}),
            "path blob_href #start_line #end_line ?start_column ?end_column ?raw_details",
        )
    })
}

pub fn contents(state: &State, call: &Call, path: &str) -> Outcome {
    let repo = state.repo(&call.repo);
    let git = repo.git();
    let text = git
        .find(&repo.default_branch)
        .and_then(|head| git.read(head, path));
    let base64 = BASE64_STANDARD.encode(text.ok_or_else(Reply::not_found)?);
    let lines = base64.as_bytes().chunks(60).map(String::from_utf8_lossy);
    let file = json!({
        "type": "file", "encoding": "base64", "path": path,
        "content": lines.map(|line| line + "\n").collect::<String>(),
        "_links": padded(json!({}), "git html self"),
    });
    let file = padded(file, "url name sha #size @git @html @download");
    Ok(Reply::json(200, &file))
}
