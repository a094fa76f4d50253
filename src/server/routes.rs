//! The HTTP routes.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::builds::remote;
use super::context::Context;
use super::{pages, webhook};
use crate::error::Error;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// A process that is not `public` shows only its health and metrics.
pub fn router(app: &Arc<Context>, public: bool) -> Router {
    let operations = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(app.clone());
    if public {
        operations
            .merge(webhook::router(app.clone()))
            .merge(remote::router(app.clone()))
            .merge(pages::routes(app.clone()))
    } else {
        operations
    }
}

async fn ready(State(app): State<Arc<Context>>) -> Response {
    match app.store.ping().await {
        Ok(()) => "ok\n".into_response(),
        Err(error) => unavailable(&error),
    }
}

async fn metrics(State(app): State<Arc<Context>>) -> Response {
    // The other figures matter most just when the database is down.
    let backlog = app.store.backlog().await.unwrap_or_default();
    match app.metrics.render(backlog) {
        Ok(text) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(error) => unavailable(&error),
    }
}

/// The cause goes to the log, since anyone may be asking.
fn unavailable(error: &Error) -> Response {
    tracing::error!(cause = error.cause, hint = error.hint, "not ready");
    (StatusCode::SERVICE_UNAVAILABLE, "see pinset's log\n").into_response()
}
