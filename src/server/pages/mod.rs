//! The web pages. They are made from what is stored: no visit calls GitHub or git.
//!
//! A private repository's pages have a key in their addresses. So no
//! answer may be cached, indexed or named in a referrer. Every link within the server is relative,
//! since a proxy may serve it below a path.

mod access;
mod currency;
mod frame;
mod grid;
mod history;
mod home;
mod repository;
mod run;
mod status;

use std::sync::Arc;

use axum::Router;
use axum::http::Uri;
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;

use super::context::Context;
use frame::NoPage;

pub fn routes(app: Arc<Context>) -> Router {
    Router::new()
        .route("/repos/{owner}/{repo}", get(repository::page))
        .route("/repos/{owner}/{repo}/status.json", get(repository::json))
        .route("/repos/{owner}/{repo}/badge.svg", get(repository::badge))
        .route("/runs/{id}", get(run::page))
        .route("/runs/{id}/report.json", get(run::json))
        .route("/runs/{id}/cells/{tag}/{pin}", get(run::cell))
        .route("/runs/{id}/logs/{log}", get(run::log))
        .route_layer(from_fn_with_state(app.clone(), access::admit))
        .route("/", get(home::page))
        .fallback(elsewhere)
        .layer(map_response(frame::guard))
        .with_state(app)
}

/// Drops the slashes that an address ends in.
async fn elsewhere(uri: Uri) -> Response {
    let path = uri.path().trim_end_matches('/');
    let up = "../".repeat(uri.path().len() - path.len());
    match path.rsplit_once('/') {
        Some((_, last)) if !up.is_empty() => {
            let query = uri.query().map(|query| format!("?{query}"));
            Redirect::permanent(&format!("{up}{last}{}", query.unwrap_or_default())).into_response()
        }
        _ => NoPage::Unknown.into_response(),
    }
}
