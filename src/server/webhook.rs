//! `POST /webhook`: check the signature, store the jobs that the event calls for, then answer.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use tokio::sync::Semaphore;

use super::commands::parse;
use super::context::Context;
use super::job::{BuildTask, Job, Task};
use super::target::{Announcement, CheckTarget, Head};
use crate::error::Result;
use crate::github::{Event, Webhook, signature_matches};
use crate::store::Scope;

/// GitHub sends nothing larger, and waits no longer.
const MAX_BODY_BYTES: usize = 25 << 20;
const DEADLINE: Duration = Duration::from_secs(10);
/// A body is read before its sender is known, so few large ones are held at once.
const LARGE_BODY_BYTES: u64 = 256 << 10;
static LARGE_BODIES: Semaphore = Semaphore::const_new(4);

#[derive(Clone, Copy)]
enum DeliveryOutcome {
    Stored,
    Ignored,
    Unsigned,
    Unreadable,
    TooLarge,
    TooSlow,
    NotStored,
}

impl DeliveryOutcome {
    fn parts(self) -> (StatusCode, &'static str, &'static str) {
        use StatusCode as Code;
        match self {
            Self::Stored => (Code::ACCEPTED, "stored", "stored\n"),
            Self::Ignored => (Code::OK, "ignored", "nothing to do\n"),
            Self::Unsigned => (
                Code::UNAUTHORIZED,
                "unsigned",
                "the signature is missing or wrong; give the App and pinset the same webhook secret\n",
            ),
            Self::Unreadable => (
                Code::BAD_REQUEST,
                "unreadable",
                "cannot read the payload; the App's webhook must send application/json\n",
            ),
            Self::TooLarge => (
                Code::PAYLOAD_TOO_LARGE,
                "too-large",
                "the body is cut short or over 25 MB\n",
            ),
            Self::TooSlow => (
                Code::REQUEST_TIMEOUT,
                "too-slow",
                "the body did not arrive in time\n",
            ),
            Self::NotStored => (
                Code::SERVICE_UNAVAILABLE,
                "not-stored",
                "see pinset's log\n",
            ),
        }
    }
}

pub fn router(app: Arc<Context>) -> Router {
    Router::new()
        .route("/webhook", post(answer))
        .with_state(app)
}

async fn answer(
    State(app): State<Arc<Context>>,
    headers: HeaderMap,
    body: Body,
) -> (StatusCode, &'static str) {
    let header = |name| {
        let value = headers.get(name).and_then(|value| value.to_str().ok());
        value.filter(|value| value.len() <= 100).unwrap_or_default()
    };
    let (event, delivery) = (header("x-github-event"), header("x-github-delivery"));
    let answer = match signed_body(&app, header("x-hub-signature-256"), body).await {
        Ok(body) => store(&app, event, delivery, &body)
            .await
            .unwrap_or_else(|error| {
                tracing::error!(
                    delivery,
                    cause = error.cause,
                    hint = error.hint,
                    "cannot store"
                );
                DeliveryOutcome::NotStored
            }),
        Err(refusal) => refusal,
    };
    let (status, outcome, text) = answer.parts();
    tracing::info!(delivery, event, outcome, "webhook");
    app.metrics
        .webhooks
        .get_or_create(&[("outcome", outcome)])
        .inc();
    (status, text)
}

async fn signed_body(app: &Context, signature: &str, body: Body) -> Result<Bytes, DeliveryOutcome> {
    let secret = app.settings.webhook_secret.as_ref();
    let secret = secret
        .filter(|_| !signature.is_empty())
        .ok_or(DeliveryOutcome::Unsigned)?;
    let read = async {
        let _turn = match body.size_hint().upper() {
            Some(..=LARGE_BODY_BYTES) => None,
            _ => Some(LARGE_BODIES.acquire().await),
        };
        axum::body::to_bytes(body, MAX_BODY_BYTES).await
    };
    let body = tokio::time::timeout(DEADLINE, read).await;
    let body = body
        .map_err(|_| DeliveryOutcome::TooSlow)?
        .map_err(|_| DeliveryOutcome::TooLarge)?;
    if signature_matches(secret, signature.as_bytes(), &body) {
        Ok(body)
    } else {
        Err(DeliveryOutcome::Unsigned)
    }
}

async fn store(app: &Context, event: &str, delivery: &str, body: &[u8]) -> Result<DeliveryOutcome> {
    let (answer, mut request) = match Webhook::parse(event, body) {
        Ok(Webhook::Ignored) => return Ok(DeliveryOutcome::Ignored),
        Ok(Webhook::Repository {
            installation,
            repo,
            event,
        }) => {
            let scope = Scope {
                installation: installation.0,
                repo: repo.id.0,
            };
            match task_for(app, event)? {
                Some(task) => (
                    DeliveryOutcome::Stored,
                    task.into_request(scope, &repo.name)?,
                ),
                None => return Ok(DeliveryOutcome::Ignored),
            }
        }
        // Even a removal is only a hint: a late one must not wipe what was installed again.
        Ok(
            Webhook::Installed { installation }
            | Webhook::Uninstalled { installation }
            | Webhook::Removed { installation, .. },
        ) => {
            app.github.forget(installation);
            (DeliveryOutcome::Stored, Job::sweep_now()?)
        }
        // GitHub signed it, so something has happened somewhere.
        Err(error) => {
            tracing::warn!(delivery, cause = error.cause, "reconciling instead");
            (DeliveryOutcome::Unreadable, Job::sweep_now()?)
        }
    };
    request.delivery = delivery.into();
    app.store.request(vec![request]).await?;
    Ok(answer)
}

fn task_for(app: &Context, event: Event) -> Result<Option<Task>> {
    let change = |head, is_open| Task::Announce(Announcement::Change { head, is_open });
    Ok(Some(match event {
        Event::Pull {
            number,
            head,
            target_branch,
            base,
            targets_default,
            is_open,
        } => {
            let head = Head {
                of: CheckTarget::Pull(number),
                commit: head,
                target_branch,
                target: base,
                targets_default,
            };
            change(head, is_open)
        }
        Event::MergeGroup {
            head,
            branch,
            target,
            base,
            targets_default,
            destroyed,
        } => {
            let head = Head {
                target_branch: target.clone(),
                of: CheckTarget::MergeGroup { branch, target },
                commit: head,
                target: base,
                targets_default,
            };
            change(head, !destroyed)
        }
        Event::Push {
            branch,
            head,
            is_default,
        } => Task::Announce(Announcement::Branch {
            name: branch,
            commit: head,
            is_default,
        }),
        Event::Changed { is_private } => Task::Visibility { is_private },
        Event::Comment {
            id, author, body, ..
        } if !parse::commands(&body).is_empty() => Task::Command {
            id,
            author,
            written: Some(parse::digest(&body)),
        },
        // Every App hears of every suite's re-run.
        Event::Rerun {
            app: owner, head, ..
        } if owner == Some(app.github.id()) => Task::Rerun(head),
        Event::WorkflowEnded(run) => Task::Verify(BuildTask::WorkflowEnded(run)),
        Event::Comment { .. } | Event::Rerun { .. } => return Ok(None),
    }))
}
