//! The pages on which a person registers an App from a manifest.

use serde_json::Value;
use url::form_urlencoded;

use super::http::Reply;
use super::state::{Logged, State};

pub fn serve(state: &mut State, request: &Logged, body: &[u8]) -> Reply {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let field = |name: &str| {
        let mut fields =
            form_urlencoded::parse(body).chain(form_urlencoded::parse(query.as_bytes()));
        fields
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into_owned())
    };
    match (request.method.as_str(), path) {
        ("POST", _) if path.ends_with("/settings/apps/new") => {
            let manifest: Value =
                serde_json::from_str(&field("manifest").unwrap_or_default()).unwrap_or_default();
            let hook = manifest["hook_attributes"]["url"]
                .as_str()
                .unwrap_or("localhost");
            if !manifest["url"].is_string()
                || hook.contains("localhost")
                || hook.contains("127.0.0.1")
            {
                return Reply::error(422, "Invalid GitHub App configuration");
            }
            state.manifest = Some((path.into(), manifest));
            let passed_on: String =
                form_urlencoded::byte_serialize(field("state").unwrap_or_default().as_bytes())
                    .collect();
            Reply::html(&format!(
                r#"<form method="post" action="/settings/apps/create?state={passed_on}">
                   <button>Create GitHub App</button></form>"#
            ))
        }
        ("POST", "/settings/apps/create") => {
            let Some((_, manifest)) = &state.manifest else {
                return Reply::not_found();
            };
            let mut back = url::Url::parse(manifest["redirect_url"].as_str().unwrap()).unwrap();
            state.app = serde_json::from_value(manifest.clone()).unwrap();
            let code = state
                .manifest_code
                .insert(format!("{:032x}", fastrand::u128(..)));
            back.query_pairs_mut()
                .append_pair("code", code)
                .append_pair("state", &field("state").unwrap());
            Reply::empty(302).header("location", back)
        }
        ("GET", "/apps/pinset/installations/new") => Reply::html("<h1>Install pinset</h1>"),
        ("GET", "/favicon.ico") => Reply::empty(204),
        _ => Reply::not_found(),
    }
}
