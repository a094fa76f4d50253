//! Sends one request once. Retries, tokens and caching are pinset's own, because octocrab's
//! replay writes and share cached answers between installations.

use std::error::Error as StdError;
use std::sync::atomic::{AtomicI64, Ordering};

use http::header::{
    ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, IF_NONE_MATCH, USER_AGENT,
};
use http::{HeaderValue, Method};
use http_body_util::{BodyExt, Limited};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use octocrab::Octocrab;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::OnceCell;

use super::api::Api;
use super::request::{ApiResponse, Request};
use super::text::redact;
use crate::error::{Error, ErrorKind, Result};

/// A page of 100 releases with their assets runs to several megabytes.
const MAX_ANSWER_BYTES: usize = 32 << 20;

pub(super) struct Transport {
    pub api: Api,
    /// Built on first use: it reads the system's certificates, which an offline run never needs.
    http: OnceCell<Octocrab>,
    /// How many seconds GitHub's clock was ahead of this machine's, at its latest answer.
    pub clock_lead: AtomicI64,
}

impl Transport {
    pub fn new(api: &Api) -> Self {
        Self {
            api: api.clone(),
            http: OnceCell::new(),
            clock_lead: AtomicI64::new(0),
        }
    }

    pub async fn send(
        &self,
        request: &Request,
        token: Option<&SecretString>,
        etag: Option<&str>,
    ) -> Result<ApiResponse> {
        let http = self.http.get_or_try_init(async || connect()).await?;
        let outgoing = self.build(request, token, etag)?;
        let exchange = async {
            let (head, body) = http.execute(outgoing).await?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await?;
            Ok::<_, Box<dyn StdError + Send + Sync>>(ApiResponse {
                status: head.status,
                headers: head.headers,
                body: body.to_bytes(),
            })
        };
        let root = &self.api.root;
        match tokio::time::timeout(self.api.timeout, exchange).await {
            Ok(Ok(answer)) => {
                let date = answer
                    .header("date")
                    .map(|date| DateTimeParser::new().parse_timestamp(date));
                if let Some(Ok(date)) = date {
                    let lead = date.as_second() - Timestamp::now().as_second();
                    self.clock_lead.store(lead, Ordering::Relaxed);
                }
                Ok(answer)
            }
            Ok(Err(error)) => Err(Error::trouble(
                format!(
                    "no answer from {root} to {request}: {}",
                    root_cause(&*error)
                ),
                "check the network, HTTPS_PROXY and PINSET_GITHUB_API, then try again; in a clone, --offline needs neither",
            )),
            Err(_) => Err(Error::new(
                ErrorKind::TimedOut,
                format!(
                    "no answer from {root} to {request} within {}",
                    humantime::format_duration(self.api.timeout)
                ),
                "try again, or raise PINSET_GITHUB_TIMEOUT",
            )),
        }
    }

    fn build(
        &self,
        request: &Request,
        token: Option<&SecretString>,
        etag: Option<&str>,
    ) -> Result<http::Request<String>> {
        let body = request.body.as_ref().map(ToString::to_string);
        let body = body.unwrap_or_default();
        let mut outgoing = http::Request::builder()
            .method(&request.method)
            .uri(request.url(&self.api.root).as_str())
            .header(ACCEPT, "application/vnd.github+json");
        if request.method != Method::GET {
            outgoing = outgoing
                .header(CONTENT_TYPE, "application/json")
                .header(CONTENT_LENGTH, body.len());
        }
        if let Some(etag) = etag {
            outgoing = outgoing.header(IF_NONE_MATCH, etag);
        }
        if let Some(token) = token {
            let bearer = format!("Bearer {}", token.expose_secret().trim());
            let mut value = HeaderValue::from_str(&bearer).map_err(|_| {
                Error::input(
                    "the GitHub token holds a character that no token has",
                    "check GH_TOKEN and GITHUB_TOKEN",
                )
            })?;
            value.set_sensitive(true);
            outgoing = outgoing.header(AUTHORIZATION, value);
        }
        outgoing.body(body).map_err(|error| {
            Error::input(
                format!("cannot send {request}: {error}"),
                "check PINSET_GITHUB_API and the names given",
            )
        })
    }
}

/// It follows no redirect. reqwest reads `HTTPS_PROXY` and `NO_PROXY`, and asks for compressed answers.
pub fn http_client() -> Result<reqwest::Client> {
    let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    client.build().map_err(|error| no_tls(&error))
}

fn no_tls(error: &(dyn StdError + 'static)) -> Error {
    Error::trouble(
        format!("cannot set up TLS: {}", root_cause(error)),
        "install the system's CA certificates, or name a bundle in SSL_CERT_FILE",
    )
}

/// octocrab follows redirects itself.
fn connect() -> Result<Octocrab> {
    let agent = concat!("pinset/", env!("CARGO_PKG_VERSION"));
    let version = http::HeaderName::from_static("x-github-api-version");
    Octocrab::builder()
        .add_header(USER_AGENT, agent.into())
        // Later versions drop `merge_commit_sha`.
        .add_header(version, "2022-11-28".into())
        .build_with_reqwest(http_client()?)
        .map_err(|error| no_tls(&error))
}

/// octocrab's own messages end in a backtrace and say less than their innermost cause.
fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |&error| error.source()).last();
    let text = innermost.unwrap_or(error).to_string();
    redact(text.lines().next().unwrap_or_default()).into_owned()
}
