//! One request, apart from who sends it, and its answer.

use std::fmt::{self, Display};

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::text::redact;
use crate::error::{Error, Result};
use crate::model::{RepoName, SHA_256};

#[derive(Clone)]
pub(super) struct Request {
    pub method: Method,
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
    pub body: Option<Value>,
}

impl Request {
    /// A `GET` of a fixed path, such as `app/installations`.
    pub fn to(path: &'static str) -> Self {
        let root = Self {
            method: Method::GET,
            segments: Vec::new(),
            query: Vec::new(),
            body: None,
        };
        root.path(path)
    }

    pub fn repo(repo: &RepoName) -> Self {
        Self::to("repos").item(repo.owner()).item(repo.name())
    }

    pub fn path(mut self, path: &'static str) -> Self {
        self.segments.extend(path.split('/').map(String::from));
        self
    }

    /// Adds one path segment, whatever characters it holds.
    pub fn item(mut self, item: impl Display) -> Self {
        self.segments.push(item.to_string());
        self
    }

    pub fn query(mut self, key: &'static str, value: impl Display) -> Self {
        self.query.push((key, value.to_string()));
        self
    }

    pub fn post(self, body: Value) -> Self {
        self.with(Method::POST, Some(body))
    }

    pub fn patch(self, body: Value) -> Self {
        self.with(Method::PATCH, Some(body))
    }

    pub fn with(self, method: Method, mut body: Option<Value>) -> Self {
        // GitHub refuses a null for most fields that may be left out.
        if let Some(Value::Object(fields)) = &mut body {
            fields.retain(|_, value| !value.is_null());
        }
        Self {
            method,
            body,
            ..self
        }
    }

    /// A read of the repository that this request is about.
    pub fn repository(&self) -> Option<Self> {
        match self.segments.as_slice() {
            [first, owner, name, ..] if first == "repos" => {
                Some(Self::to("repos").item(owner).item(name))
            }
            _ => None,
        }
    }

    pub fn url(&self, root: &Url) -> Url {
        let mut url = root.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&self.segments);
        }
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        url
    }
}

impl Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.segments.as_slice() {
            // The code in this path can be exchanged for the App's private key.
            [first, ..] if first == "app-manifests" => write!(f, "the App's registration"),
            segments => write!(f, "{} /{}", self.method, segments.join("/")),
        }
    }
}

pub(super) struct ApiResponse {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl ApiResponse {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The address of the next page. Only its query is ever used, so that a token cannot be led
    /// to another host.
    pub fn next_page(&self) -> Option<Url> {
        let mut links = self.header("link")?.split(',');
        let next = links.find(|link| link.contains(r#"rel="next""#))?;
        Url::parse(next.split_once('<')?.1.split_once('>')?.0).ok()
    }

    /// The body of a successful answer, or else GitHub's reason.
    pub fn success<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        if self.status.is_success() {
            self.json(request)
        } else {
            Err(self.error(request))
        }
    }

    pub fn json<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let is_empty = self.status == StatusCode::NO_CONTENT;
        let body: &[u8] = if is_empty { b"null" } else { &self.body };
        serde_json::from_slice(body).map_err(|error| {
            if error.to_string().contains(SHA_256) {
                let cause = format!("the repository of {request} uses SHA-256 object ids");
                return Error::input(cause, "pinset works only on repositories that use SHA-1");
            }
            Error::trouble(
                redact(&format!(
                    "cannot read GitHub's answer to {request}: {error}"
                )),
                "try again, and check that PINSET_GITHUB_API is the root of GitHub's REST API",
            )
        })
    }
}
