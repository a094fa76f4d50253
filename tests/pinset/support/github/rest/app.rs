//! Routes about the App itself.

use serde_json::{Value, json};

use super::super::WEBHOOK_SECRET;
use super::super::auth::{allows, key};
use super::super::http::Reply;
use super::super::shapes::{merged, padded};
use super::super::state::{Caller, Permissions, State};
use super::{Call, Outcome, number};

pub fn route(state: &mut State, call: &Call, method: &str, path: &[&str]) -> Outcome {
    if path.first() == Some(&"app") {
        as_app(call)?;
    }
    match (method, path) {
        ("GET", ["app"]) => Ok(Reply::json(200, &state.app_json())),
        ("GET", ["app", "installations"]) => call.page(state.installations.keys(), |id| {
            state.installation_json(*id)
        }),
        ("POST", ["app", "installations", id, "access_tokens"]) => token(state, call, number(id)?),
        ("GET", ["app", "hook", "deliveries"]) => deliveries(state, call),
        ("GET", ["installation", "repositories"]) => {
            let Caller::Installation { repos, .. } = call.caller else {
                return Err(Reply::error(403, "This needs an installation's token"));
            };
            let wrap = |page| json!({"total_count": repos.len(), "repositories": page});
            call.page_by("page", repos, |repo| state.repo_json(repo), wrap)
        }
        ("POST", ["app-manifests", code, "conversions"]) => {
            state
                .manifest_code
                .take_if(|issued| issued == code)
                .ok_or_else(Reply::not_found)?;
            let secrets = json!({
                "pem": key().pem, "webhook_secret": WEBHOOK_SECRET,
                "client_id": "Iv1.stand-in", "client_secret": "the-client-secret",
            });
            Ok(Reply::json(201, &merged(state.app_json(), secrets)))
        }
        _ => Err(Reply::not_found()),
    }
}

pub fn installation_on(state: &State, call: &Call) -> Outcome {
    as_app(call)?;
    let id = state
        .installation_on(&call.repo)
        .ok_or_else(Reply::not_found)?;
    Ok(Reply::json(200, &state.installation_json(id)))
}

fn as_app(call: &Call) -> Result<(), Reply> {
    match call.caller {
        Caller::App => Ok(()),
        _ => Err(Reply::error(401, "A JSON web token could not be decoded")),
    }
}

fn token(state: &mut State, call: &Call, id: u64) -> Outcome {
    let installation = state.installations.get(&id).ok_or_else(Reply::not_found)?;
    if installation.suspended {
        return Err(Reply::error(403, "This installation has been suspended"));
    }
    let mut repos = installation.repos.clone();
    if let Some(names) = call.body["repositories"].as_array() {
        let named = |repo: &str, name: &Value| {
            repo.split('/')
                .nth(1)
                .unwrap()
                .eq_ignore_ascii_case(name.as_str().unwrap())
        };
        repos.retain(|repo| names.iter().any(|name| named(repo, name)));
        if repos.len() != names.len() {
            let message = "There is at least one repository that does not exist or is not \
                           accessible to the parent installation.";
            return Err(Reply::error(422, message));
        }
    }
    let asked = serde_json::from_value::<Permissions>(call.body["permissions"].clone());
    let permissions = asked.unwrap_or_else(|_| installation.permissions.clone());
    if !permissions
        .iter()
        .all(|(name, level)| allows(&installation.permissions, name, level))
    {
        return Err(Reply::error(
            422,
            "The permissions requested are not granted to this installation.",
        ));
    }
    let caller = Caller::Installation {
        id,
        repos,
        permissions: permissions.clone(),
    };
    let (token, expires) = state.issue_token("ghs", caller, state.token_lifetime);
    Ok(Reply::json(
        201,
        &json!({"token": token, "expires_at": expires, "permissions": permissions}),
    ))
}

fn deliveries(state: &State, call: &Call) -> Outcome {
    let shape = |index: usize| {
        let (event, status, time) = &state.deliveries[index];
        let words = match status {
            0 => "failed to connect to host".into(),
            200..300 => "OK".into(),
            _ => format!("Invalid HTTP Response: {status}"),
        };
        let item = json!({
            "id": index, "guid": event.guid, "event": event.name, "action": event.action,
            "delivered_at": time, "status": words, "status_code": status,
            "redelivery": state.deliveries[..index].iter().any(|(e, ..)| e.guid == event.guid),
        });
        padded(item, "#duration ?installation_id ?repository_id")
    };
    call.page_by(
        "cursor",
        (0..state.deliveries.len()).rev(),
        shape,
        Value::Array,
    )
}
