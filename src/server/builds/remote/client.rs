//! The worker's calls to the server.

use std::error::Error as StdError;
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Request, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::protocol::MAX_BODY_BYTES;
use crate::error::{Error, IoContext, Result};

const TIMEOUT: Duration = Duration::from_secs(60);

/// It follows no redirect, so the token goes nowhere but to the address given.
pub struct ServerClient {
    http: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    /// Without a final slash.
    root: String,
    bearer: HeaderValue,
}

pub enum Answer<T> {
    Done(T),
    /// The lease is over, or never was this worker's.
    Gone,
    /// A proxy will not take a body of that size.
    TooLarge,
}

impl ServerClient {
    pub fn new(server: &Url, token: &SecretString) -> Result<Self> {
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let tls = HttpsConnectorBuilder::new().with_provider_and_native_roots(provider);
        let tls = tls.doing("read the system's CA certificates")?;
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
            .map_err(|_| Error::bug("a worker's token was not checked"))?;
        bearer.set_sensitive(true);
        Ok(Self {
            http: Client::builder(TokioExecutor::new())
                .build(tls.https_or_http().enable_http1().build()),
            root: server.as_str().trim_end_matches('/').into(),
            bearer,
        })
    }

    /// An error of the kind `Input` is the server's refusal, which asking again will not change.
    pub async fn call<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<Answer<T>> {
        let request = Request::post(format!("{}{path}", self.root))
            .header(AUTHORIZATION, &self.bearer)
            .header(CONTENT_TYPE, "application/json")
            .body(serde_json::to_vec(body).map_err(Error::bug)?.into())
            .map_err(|error| Error::input(error, "check --server"))?;
        let exchange = async {
            let (head, body) = self.http.request(request).await?.into_parts();
            let body = Limited::new(body, MAX_BODY_BYTES).collect().await?;
            Ok::<_, Box<dyn StdError + Send + Sync>>((head.status, body.to_bytes()))
        };
        let trouble = |what: String| {
            let hint = "check that --server is the address of `pinset serve`, and that it runs";
            Error::trouble(format!("{}{path} {what}", self.root), hint)
        };
        let (status, body) = match tokio::time::timeout(TIMEOUT, exchange).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(error)) => {
                let outer: &(dyn StdError + 'static) = &*error;
                let causes = std::iter::successors(Some(outer), |&error| error.source());
                let cause = causes.last().unwrap_or(outer);
                return Err(trouble(format!("gave no answer: {cause}")));
            }
            Err(_) => return Err(trouble("gave no answer in time".into())),
        };
        match status {
            StatusCode::OK => (serde_json::from_slice(&body).map(Answer::Done))
                .map_err(|_| trouble("gave an answer that is not pinset's".into())),
            StatusCode::GONE => Ok(Answer::Gone),
            StatusCode::PAYLOAD_TOO_LARGE => Ok(Answer::TooLarge),
            _ => Err(serde_json::from_slice(&body)
                .unwrap_or_else(|_| trouble(format!("answered {status}")))),
        }
    }
}
