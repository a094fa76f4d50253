//! Routes about issues, comments and reactions.

use serde_json::json;

use super::super::http::Reply;
use super::super::shapes::{self, padded};
use super::super::state::{Comment, State, Time, now};
use super::{Call, Outcome, invalid, required, text};

const MAX_BODY_BYTES: usize = 65_536;

/// A comment on a pull request falls under `pull_requests`, though its route says `issues`.
pub fn permission(state: &State, call: &Call, path: &[&str]) -> &'static str {
    let on_pull = state
        .repos
        .get(&call.repo.to_lowercase())
        .is_some_and(|repo| {
            let thread = match path {
                ["issues", "comments", id] => repo
                    .comments
                    .iter()
                    .find(|c| c.id.to_string() == *id)
                    .map(|c| c.on),
                ["issues", number, "comments"] => number.parse().ok(),
                _ => None,
            };
            thread.is_some_and(|number| repo.pulls.contains_key(&number))
        });
    if on_pull { "pull_requests" } else { "issues" }
}

fn exists(state: &State, call: &Call, number: u32) -> Result<(), Reply> {
    let repo = state.repo(&call.repo);
    let found = repo.pulls.contains_key(&number) || repo.issues.contains_key(&number);
    found.then_some(()).ok_or_else(Reply::not_found)
}

fn find_comment<'a>(state: &'a mut State, call: &Call, id: u64) -> Result<&'a mut Comment, Reply> {
    let mut comments = state.repo_mut(&call.repo).comments.iter_mut();
    comments
        .find(|comment| comment.id == id)
        .ok_or_else(Reply::not_found)
}

pub fn comments(state: &State, call: &Call, on: Option<u32>) -> Outcome {
    on.map_or(Ok(()), |number| exists(state, call, number))?;
    let since = call.param("since").map(str::parse::<Time>).transpose();
    let since = since.map_err(|_| invalid("since is not a time"))?;
    let repo = state.repo(&call.repo);
    let comments = repo
        .comments
        .iter()
        .filter(|comment| on.is_none_or(|number| comment.on == number))
        .filter(|comment| since.is_none_or(|since| comment.updated >= since));
    call.page(comments, |comment| state.comment_json(repo, comment))
}

pub fn create_comment(state: &mut State, call: &Call, on: u32) -> Outcome {
    exists(state, call, on)?;
    let body = required(call.body, "body", MAX_BODY_BYTES)?;
    let comment = state.add_comment(&call.repo, on, call.caller.login(), body);
    Ok(Reply::json(
        201,
        &state.comment_json(state.repo(&call.repo), &comment),
    ))
}

pub fn comment(state: &mut State, call: &Call, method: &str, id: u64) -> Outcome {
    let comment = find_comment(state, call, id)?;
    match method {
        "GET" => {}
        "PATCH" => {
            comment.earlier.push(comment.body.clone());
            comment.body = required(call.body, "body", MAX_BODY_BYTES)?.into();
            (comment.edits, comment.updated) = (comment.edits + 1, now());
        }
        "DELETE" => {
            state.delete_comment(&call.repo, id);
            return Ok(Reply::empty(204));
        }
        _ => return Err(Reply::not_found()),
    }
    let comment = comment.clone();
    Ok(Reply::json(
        200,
        &state.comment_json(state.repo(&call.repo), &comment),
    ))
}

pub fn react(state: &mut State, call: &Call, id: u64) -> Outcome {
    let content = required(call.body, "content", 20)?.to_owned();
    let reactions = &mut find_comment(state, call, id)?.reactions;
    let is_new = !reactions.contains(&content);
    let reaction = json!({"content": content, "user": shapes::user(call.caller.login())});
    reactions.extend(is_new.then_some(content));
    Ok(Reply::json(
        if is_new { 201 } else { 200 },
        &padded(reaction, "#id node_id ~created_at"),
    ))
}

/// Pull requests are listed too.
pub fn issues(state: &State, call: &Call) -> Outcome {
    let repo = state.repo(&call.repo);
    let issues = repo
        .issues
        .values()
        .filter(|_| repo.has_issues)
        .map(|i| (i.number, &i.author, i.open));
    let mut numbers: Vec<_> = repo
        .pulls
        .values()
        .map(|p| (p.number, &p.author, p.open))
        .chain(issues)
        .filter(|(_, author, open)| {
            call.wants_state(*open) && call.param("creator").is_none_or(|login| login == *author)
        })
        .map(|(number, ..)| number)
        .collect();
    numbers.sort();
    call.page(numbers.into_iter().rev(), |number| {
        shapes::issue(repo, number)
    })
}

pub fn create_issue(state: &mut State, call: &Call) -> Outcome {
    if !state.repo(&call.repo).has_issues {
        return Err(Reply::error(410, "Issues are disabled for this repo"));
    }
    let title = required(call.body, "title", 256)?;
    let body = text(call.body, "body", MAX_BODY_BYTES)?.unwrap_or_default();
    let issue = state.add_issue(&call.repo, call.caller.login(), title, body);
    Ok(Reply::json(
        201,
        &shapes::issue(state.repo(&call.repo), issue.number),
    ))
}

pub fn edit_issue(state: &mut State, call: &Call, number: u32) -> Outcome {
    let repo = state.repo_mut(&call.repo);
    let issue = repo.issues.get_mut(&number).ok_or_else(Reply::not_found)?;
    apply_edit(call, &mut issue.title, &mut issue.body, &mut issue.open)?;
    issue.edits += 1;
    Ok(Reply::json(200, &shapes::issue(repo, number)))
}

pub fn apply_edit(
    call: &Call,
    title: &mut String,
    body: &mut String,
    open: &mut bool,
) -> Result<(), Reply> {
    let sent = [
        text(call.body, "title", 256)?,
        text(call.body, "body", MAX_BODY_BYTES)?,
    ];
    *open = text(call.body, "state", 6)?.map_or(*open, |state| state == "open");
    for (field, sent) in [title, body].into_iter().zip(sent) {
        if let Some(sent) = sent {
            *field = sent.into();
        }
    }
    Ok(())
}
