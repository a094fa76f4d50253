//! The REST API's routes, and the permission that each needs.

mod actions;
mod app;
mod checks;
mod repos;
mod threads;

use std::collections::HashMap;

use serde_json::Value;
use url::{Url, form_urlencoded};

use super::http::Reply;
use super::state::{Caller, Logged, State};

type Outcome = Result<Reply, Reply>;

struct Call<'a> {
    caller: &'a Caller,
    body: &'a Value,
    url: Url,
    query: HashMap<String, String>,
    /// The repository in the path, if there is one.
    repo: String,
}

pub fn route(state: &mut State, request: &Logged) -> Outcome {
    let url = Url::parse(&format!("{}/api/v3{}", state.site, request.path)).unwrap();
    let decode = |segment: &str| {
        let plain = segment
            .replace('+', "%2B")
            .replace('&', "%26")
            .replace('=', "%3D");
        form_urlencoded::parse(plain.as_bytes())
            .map(|(text, _)| text)
            .collect::<String>()
    };
    let segments: Vec<_> = url.path_segments().unwrap().skip(2).map(decode).collect();
    let segments: Vec<_> = segments.iter().map(String::as_str).collect();
    let query = url.query_pairs().into_owned().collect();
    let mut call = Call {
        caller: &request.caller,
        body: &request.body,
        url,
        query,
        repo: String::new(),
    };
    let method = request.method.as_str();
    let ["repos", owner, name, path @ ..] = segments.as_slice() else {
        return app::route(state, &call, method, &segments);
    };
    call.repo = format!("{owner}/{name}");
    let permission = match path {
        ["installation"] => return app::installation_on(state, &call),
        [] | ["collaborators" | "rules", ..] => "metadata",
        ["check-runs", ..] | ["commits", _, "check-runs"] => "checks",
        ["actions", ..] => "actions",
        ["pulls", ..] => "pull_requests",
        ["issues", ..] => threads::permission(state, &call, path),
        _ => "contents",
    };
    let level = if method == "GET" { "read" } else { "write" };
    state.authorize(call.caller, &call.repo, permission, level)?;
    call.repo = state.repo(&call.repo).name.clone();
    let repo = state.repo_mut(&call.repo);
    repo.visits += u64::from(repo.popular);
    let call = &call;
    match (method, path) {
        ("GET", []) => repos::repository(state, call),
        ("GET", ["branches", branch @ ..]) => repos::branch(state, call, &branch.join("/")),
        ("GET", ["rules", "branches", branch @ ..]) => repos::rules(state, call, &branch.join("/")),
        ("GET", ["git", "matching-refs", start @ ..]) => repos::refs(state, call, &start.join("/")),
        ("GET", ["git", "trees", rev @ ..]) => repos::tree(state, call, &rev.join("/")),
        ("GET", ["commits", rev]) => repos::commit(state, call, rev),
        ("GET", ["contents", file @ ..]) => actions::contents(state, call, &file.join("/")),
        (_, ["actions", path @ ..]) => actions::route(state, call, method, path),
        ("GET", ["releases"]) => repos::releases(state, call),
        ("GET", ["collaborators", login, "permission"]) => repos::permission(state, call, login),
        ("GET", ["pulls"]) if state.repo(&call.repo).pulls_are_off => Err(Reply::not_found()),
        ("GET", ["pulls"]) => repos::pulls(state, call),
        ("POST", ["pulls"]) => repos::create_pull(state, call),
        ("GET", ["pulls", n]) => repos::pull(state, call, number(n)?),
        ("PATCH", ["pulls", n]) => repos::edit_pull(state, call, number(n)?),
        ("GET", ["commits", head, "check-runs"]) => checks::list(state, call, head),
        ("POST", ["check-runs"]) => checks::create(state, call),
        ("GET", ["check-runs", id]) => checks::get(state, call, number(id)?),
        ("GET", ["check-runs", id, "annotations"]) => {
            actions::annotations(state, call, number(id)?)
        }
        ("PATCH", ["check-runs", id]) => checks::update(state, call, number(id)?),
        ("GET", ["issues", "comments"]) => threads::comments(state, call, None),
        (_, ["issues", "comments", id]) => threads::comment(state, call, method, number(id)?),
        ("POST", ["issues", "comments", id, "reactions"]) => {
            threads::react(state, call, number(id)?)
        }
        ("GET", ["issues", n, "comments"]) => threads::comments(state, call, Some(number(n)?)),
        ("POST", ["issues", n, "comments"]) => threads::create_comment(state, call, number(n)?),
        ("GET", ["issues"]) => threads::issues(state, call),
        ("POST", ["issues"]) => threads::create_issue(state, call),
        ("PATCH", ["issues", n]) => threads::edit_issue(state, call, number(n)?),
        _ => Err(Reply::not_found()),
    }
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, Reply> {
    text.parse().map_err(|_| Reply::not_found())
}

fn invalid(problem: &str) -> Reply {
    let errors = [serde_json::json!({"code": "custom", "message": problem})];
    let body = serde_json::json!({"message": "Validation Failed", "errors": errors});
    Reply::json(422, &super::shapes::padded(body, "@documentation"))
}

/// A string field, if it was sent. Limits count bytes, the strictest reading of GitHub's.
fn text<'a>(object: &'a Value, field: &str, max_bytes: usize) -> Result<Option<&'a str>, Reply> {
    match object.get(field) {
        None => Ok(None),
        Some(Value::String(text)) if text.len() <= max_bytes => Ok(Some(text)),
        Some(_) => Err(invalid(&format!(
            "{field} is not a string of at most {max_bytes} bytes"
        ))),
    }
}

fn required<'a>(object: &'a Value, field: &str, max_bytes: usize) -> Result<&'a str, Reply> {
    let sent = text(object, field, max_bytes)?.filter(|text| !text.is_empty());
    sent.ok_or_else(|| invalid(&format!("{field} wasn't supplied")))
}

impl Call<'_> {
    fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    fn count(&self, name: &str, default: usize) -> usize {
        self.param(name)
            .and_then(|text| text.parse().ok())
            .unwrap_or(default)
            .max(1)
    }

    fn wants_state(&self, open: bool) -> bool {
        match self.param("state") {
            Some("all") => true,
            Some("closed") => !open,
            _ => open,
        }
    }

    fn page<T>(&self, items: impl IntoIterator<Item = T>, shape: impl Fn(T) -> Value) -> Outcome {
        self.page_by("page", items, shape, Value::Array)
    }

    /// One page of `items`, chosen by the parameter `key`, with a link to the next.
    fn page_by<T>(
        &self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        shape: impl Fn(T) -> Value,
        wrap: impl Fn(Vec<Value>) -> Value,
    ) -> Outcome {
        let (page, size) = (self.count(key, 1), self.count("per_page", 30).min(100));
        let mut items = items.into_iter().skip((page - 1) * size);
        let reply = Reply::json(200, &wrap(items.by_ref().take(size).map(shape).collect()));
        if items.next().is_none() {
            return Ok(reply);
        }
        let mut next = self.url.clone();
        next.query_pairs_mut()
            .clear()
            .extend_pairs(self.url.query_pairs().filter(|(name, _)| name != key))
            .append_pair(key, &(page + 1).to_string());
        Ok(reply.header("link", format!(r#"<{next}>; rel="next""#)))
    }
}
