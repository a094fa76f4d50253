//! The worker's calls to the server.

use std::error::Error as StdError;
use std::time::Duration;

use http::StatusCode;
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Limited};
use reqwest::Client;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::protocol::MAX_BODY_BYTES;
use crate::error::{Error, Result};
use crate::github::http_client;

const TIMEOUT: Duration = Duration::from_secs(60);

/// It follows no redirect, so the token goes nowhere but to the address given.
pub struct ServerClient {
    http: Client,
    /// Without a final slash.
    root: String,
    token: SecretString,
}

pub enum ServerReply<T> {
    Done(T),
    /// The lease is over, or never was this worker's.
    Gone,
    /// A proxy will not take a body of that size.
    TooLarge,
}

impl ServerClient {
    pub fn new(server: &Url, token: &SecretString) -> Result<Self> {
        Ok(Self {
            http: http_client()?,
            root: server.as_str().trim_end_matches('/').into(),
            token: token.clone(),
        })
    }

    /// An error of the kind `Input` is the server's refusal, which asking again will not change.
    pub async fn call<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<ServerReply<T>> {
        let request = self
            .http
            .post(format!("{}{path}", self.root))
            .bearer_auth(self.token.expose_secret())
            .header(CONTENT_TYPE, "application/json")
            .body(serde_json::to_vec(body).map_err(Error::bug)?);
        let exchange = async {
            let (head, body) = http::Response::from(request.send().await?).into_parts();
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
            StatusCode::OK => serde_json::from_slice(&body)
                .map(ServerReply::Done)
                .map_err(|_| trouble("gave an answer that is not pinset's".into())),
            StatusCode::GONE => Ok(ServerReply::Gone),
            StatusCode::PAYLOAD_TOO_LARGE => Ok(ServerReply::TooLarge),
            _ => Err(serde_json::from_slice(&body)
                .unwrap_or_else(|_| trouble(format!("answered {status}")))),
        }
    }
}
