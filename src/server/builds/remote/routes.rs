//! The server's side: it holds each lease in the database, and does a build job's writing.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, FromRequestParts, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{StatusCode, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use secrecy::ExposeSecret;

use super::protocol::{self, Assignment, Claim, Renewal, Report, VERSION, WorkEnd};
use crate::builds::digest;
use crate::error::{Error, Result};
use crate::github::InstallationId;
use crate::server::builds::builders;
use crate::server::builds::request::{self, BuildRequest};
use crate::server::builds::results::{self, BuildResult};
use crate::server::context::Context;
use crate::server::job::{BuildTask, Job, QUICK, Task};
use crate::server::job_context::{Attempt, JobContext};
use crate::server::permits::Permits;
use crate::server::worker::after_failure;
use crate::store::{Ending, Lease};

/// A worker's lease lasts this many of the server's own, so that a build outlives a restart.
const LEASE_FACTOR: u32 = 4;

pub fn router(app: Arc<Context>) -> Router {
    Router::new()
        .route(protocol::CLAIM, post(claim))
        .route(protocol::RENEW, post(renew))
        .route(protocol::REPORT, post(report))
        .layer(DefaultBodyLimit::max(protocol::MAX_BODY_BYTES))
        .with_state(app)
}

enum Refusal {
    UnknownToken,
    Unfit(Error),
    NotYourLease,
    Trouble(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Trouble(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, error) = match self {
            Self::UnknownToken => (
                StatusCode::UNAUTHORIZED,
                Error::input(
                    "the server does not know this worker's token",
                    "list it in the server's PINSET_WORKER_TOKEN, and restart the server",
                ),
            ),
            Self::Unfit(error) => (StatusCode::CONFLICT, error),
            Self::NotYourLease => (
                StatusCode::GONE,
                Error::trouble(
                    "the build was withdrawn, or its lease is not this worker's",
                    "nothing needs doing",
                ),
            ),
            Self::Trouble(Error { cause, hint, .. }) => {
                tracing::error!(cause, hint, "cannot answer a worker");
                let error = Error::trouble("the server is in trouble", "see its log");
                (StatusCode::SERVICE_UNAVAILABLE, error)
            }
        };
        (status, Json(error)).into_response()
    }
}

/// The digest of a token that the server knows. It is checked before any body is read.
struct Holder(String);

impl FromRequestParts<Arc<Context>> for Holder {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<Context>) -> Result<Self, Refusal> {
        let header = parts.headers.get(AUTHORIZATION);
        let token = header.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        // The time that comparing digests takes tells nothing about a token.
        let given = digest(&token.ok_or(Refusal::UnknownToken)?)?;
        let mut known = app.settings.worker_tokens.iter();
        if known.any(|token| digest(&token.expose_secret()).is_ok_and(|known| known == given)) {
            Ok(Self(given))
        } else {
            Err(Refusal::UnknownToken)
        }
    }
}

fn lease_length(app: &Context) -> Duration {
    app.settings.lease * LEASE_FACTOR
}

async fn claim(
    State(app): State<Arc<Context>>,
    Holder(holder): Holder,
    Json(claim): Json<Claim>,
) -> Result<Json<Option<Assignment>>, Refusal> {
    if claim.version != VERSION {
        return Err(Refusal::Unfit(Error::input(
            format!("the server runs pinset {VERSION}, and this worker another version"),
            "run the same version on every machine",
        )));
    }
    let queues = request::queues(&claim.have).map_err(Refusal::Unfit)?;
    builders::note_alive(&app.store, app.clock.now()).await?;
    while let Some(mut lease) = app.store.claim(&queues, &[], lease_length(&app)).await? {
        let ticket = lease.hand_over(&holder).await?;
        let Some((job, request)) = open(&app, lease).await? else {
            continue;
        };
        if results::announce(&job, &request).await? {
            job.lease().end(Ending::Done).await?;
        } else if let Err(error) = job.ensure_not_crashing() {
            give_up(&job, &request, &error).await?;
        } else {
            tracing::info!(job = job.lease().key, "a worker took a build");
            return Ok(Json(Some(Assignment {
                ticket,
                renew_every: app.settings.lease / 4,
                scope: job.scope,
                fork: job.name().clone(),
                git_prefix: app.settings.github_git.clone(),
                git_token: git_token(&job).await,
                request,
            })));
        }
    }
    Ok(Json(None))
}

/// A public repository can be built without one.
async fn git_token(job: &JobContext) -> Option<String> {
    let installation = InstallationId(job.scope.installation);
    let mint = async { job.app.github.reading_token(installation, job.name()).await };
    let minted = tokio::time::timeout(job.app.settings.lease, mint)
        .await
        .ok()?;
    let warn = |error: &Error| tracing::warn!(cause = error.cause, "no git token for a worker");
    Some(minted.inspect_err(warn).ok()?.expose_secret().into())
}

async fn renew(
    State(app): State<Arc<Context>>,
    Holder(holder): Holder,
    Json(Renewal { ticket, progress }): Json<Renewal>,
) -> Result<Json<()>, Refusal> {
    let lease = resume(&app, &holder, &ticket).await?;
    if let Some(line) = progress
        && let Some((job, request)) = open(&app, lease).await?
    {
        results::show_progress(&job, &request, &line).await;
    }
    Ok(Json(()))
}

async fn report(
    State(app): State<Arc<Context>>,
    Holder(holder): Holder,
    Json(report): Json<Report>,
) -> Result<Json<()>, Refusal> {
    let lease = resume(&app, &holder, &report.ticket).await?;
    let (job, request) = open(&app, lease).await?.ok_or(Refusal::NotYourLease)?;
    let lease = job.lease();
    match report.end {
        // An earlier report was stored, and its answer lost.
        _ if results::announce(&job, &request).await? => lease.end(Ending::Done).await?,
        WorkEnd::Built(result) => {
            result.answers(&request).map_err(Refusal::Unfit)?;
            result.save(&job, &request, report.log).await?;
            lease.end(Ending::Done).await?;
        }
        WorkEnd::Trouble(error) if job.is_last_try(&error) => {
            give_up(&job, &request, &error).await?
        }
        WorkEnd::Trouble(error) => {
            tracing::warn!(job = lease.key, cause = error.cause, "a worker failed");
            let (_, ending) = after_failure(&error, lease.tries, app.settings.retry_delay);
            lease.end(ending).await?;
        }
        WorkEnd::GivenBack => lease.end(Ending::Postpone(Duration::ZERO)).await?,
    }
    Ok(Json(()))
}

/// The worker's lease, renewed. One whose build is withdrawn is let go, so that the withdrawal
/// need not wait for it to run out.
async fn resume(app: &Context, holder: &str, ticket: &str) -> Result<Lease, Refusal> {
    let lease = app.store.resume(holder, ticket).await?;
    let lease = lease.ok_or(Refusal::NotYourLease)?;
    if !lease.is_current().await? {
        lease.end(Ending::Retry(Duration::ZERO)).await?;
        return Err(Refusal::NotYourLease);
    }
    lease.renew(lease_length(app)).await?;
    Ok(lease)
}

/// The build that `lease` is for. If it is for anything else, that is moved to where it belongs.
async fn open(app: &Arc<Context>, lease: Lease) -> Result<Option<(JobContext, BuildRequest)>> {
    let Ok(Job::On(name, Task::Verify(BuildTask::Build(request)))) =
        serde_json::from_slice(lease.payload.as_bytes())
    else {
        let quick = Ending::Move(QUICK.into());
        return lease.end(quick).await.map(|()| None);
    };
    // The build takes one of the worker's permits, and none of the server's.
    let permit = Permits::new(1).try_take();
    let permit = permit.ok_or_else(|| Error::bug("a new permit is taken"))?;
    let job = JobContext::new(app.clone(), name, Arc::new(Attempt::new(lease, permit)));
    Ok(Some((job, *request)))
}

async fn give_up(job: &JobContext, request: &BuildRequest, error: &Error) -> Result<()> {
    BuildResult::given_up(request, error)?
        .save(job, request, None)
        .await?;
    job.lease().end(Ending::Done).await
}
