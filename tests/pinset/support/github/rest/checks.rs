//! Routes about check runs, with GitHub's limits.

use serde_json::{Value, json};

use super::super::http::Reply;
use super::super::state::{CheckRun, State, now};
use super::{Call, Outcome, invalid, required, text};

const CONCLUSIONS: &str = "success neutral skipped failure cancelled timed_out action_required";

pub fn list(state: &State, call: &Call, head: &str) -> Outcome {
    let mut runs: Vec<_> = state
        .repo(&call.repo)
        .checks
        .iter()
        .rev()
        .filter(|run| {
            run.head == head && call.param("check_name").is_none_or(|name| name == run.name)
        })
        .collect();
    if call.param("filter") != Some("all") {
        let mut seen = std::collections::HashSet::new();
        runs.retain(|run| seen.insert(&run.name));
    }
    runs.retain(|run| call.param("status").is_none_or(|statu| statu == run.status));
    let wrap = |page| json!({"total_count": runs.len(), "check_runs": page});
    call.page_by("page", &runs, |run| state.check_json(run), wrap)
}

pub fn get(state: &State, call: &Call, id: u64) -> Outcome {
    let run = state
        .repo(&call.repo)
        .checks
        .iter()
        .find(|run| run.id == id);
    Ok(Reply::json(
        200,
        &state.check_json(run.ok_or_else(Reply::not_found)?),
    ))
}

pub fn create(state: &mut State, call: &Call) -> Outcome {
    let head = required(call.body, "head_sha", 40)?;
    if head.len() != 40 || state.repo(&call.repo).git().find(head).is_none() {
        return Err(Reply::error(
            422,
            &format!("No commit found for SHA: {head}"),
        ));
    }
    let blank = CheckRun {
        id: state.next_id(),
        name: required(call.body, "name", 255)?.into(),
        head: head.into(),
        status: "queued".into(),
        started_at: Some(now().to_string()),
        ..CheckRun::default()
    };
    let run = changed(blank, call.body)?;
    let reply = Reply::json(201, &state.check_json(&run));
    state.repo_mut(&call.repo).checks.push(run);
    Ok(reply)
}

pub fn update(state: &mut State, call: &Call, id: u64) -> Outcome {
    let run = state
        .repo_mut(&call.repo)
        .checks
        .iter_mut()
        .find(|run| run.id == id);
    let run = run.ok_or_else(Reply::not_found)?;
    *run = changed(run.clone(), call.body)?;
    get(state, call, id)
}

fn changed(mut run: CheckRun, body: &Value) -> Result<CheckRun, Reply> {
    let field = |name| Ok::<_, Reply>(text(body, name, 2048)?.map(String::from));
    run.external_id = field("external_id")?.unwrap_or(run.external_id);
    run.details_url = field("details_url")?.or(run.details_url);
    run.started_at = field("started_at")?.or(run.started_at);
    match (field("conclusion")?, field("status")?.as_deref()) {
        (Some(conclusion), _) if CONCLUSIONS.split(' ').any(|known| known == conclusion) => {
            (run.status, run.conclusion) = ("completed".into(), Some(conclusion));
            run.completed_at = field("completed_at")?.or(Some(now().to_string()));
        }
        // A completed run is not reopened.
        (None, Some("queued" | "in_progress")) if run.conclusion.is_some() => {}
        (None, Some(status @ ("queued" | "in_progress"))) => run.status = status.into(),
        (None, None) => {}
        _ => return Err(invalid("the status and the conclusion do not fit")),
    }
    if run.history.last() != Some(&run.status) {
        run.history.push(run.status.clone());
    }
    if let Some(output) = body.get("output") {
        run.title = required(output, "title", 255)?.into();
        run.summary = required(output, "summary", 65_535)?.into();
        run.text = text(output, "text", 65_535)?.unwrap_or_default().into();
        for annotation in at_most(output, "annotations", 50)? {
            required(annotation, "path", 4096)?;
            required(annotation, "message", 65_536)?;
            text(annotation, "title", 255)?;
            run.annotations.push(annotation.clone());
        }
    }
    if body.get("actions").is_some() {
        run.actions = at_most(body, "actions", 3)?.into();
        for action in &run.actions {
            required(action, "label", 20)?;
            required(action, "identifier", 20)?;
            required(action, "description", 40)?;
        }
    }
    Ok(run)
}

fn at_most<'a>(object: &'a Value, field: &str, limit: usize) -> Result<&'a [Value], Reply> {
    match object.get(field) {
        None => Ok(&[]),
        Some(Value::Array(items)) if items.len() <= limit => Ok(items),
        Some(_) => Err(invalid(&format!(
            "No more than {limit} {field} are allowed"
        ))),
    }
}
