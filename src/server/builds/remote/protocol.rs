//! What a worker and the server send each other. Every call is a `POST` of JSON, with the worker's
//! token as a bearer token.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::model::RepoName;
use crate::server::builds::request::BuildRequest;
use crate::server::builds::results::BuildResult;
use crate::store::Scope;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Takes a `Claim`, and gives an `Assignment` or null.
pub const CLAIM: &str = "/worker/claim";
/// Takes a `Renewal`. This and `REPORT` answer 410 once the lease is not the worker's.
pub const RENEW: &str = "/worker/renew";
pub const REPORT: &str = "/worker/report";
/// A log of 4 MiB can take six times that as JSON.
pub const MAX_BODY_BYTES: usize = 32 << 20;

#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub version: String,
    pub have: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// Names the lease, but only together with the token that claimed it.
    pub ticket: String,
    pub renew_every: Duration,
    pub scope: Scope,
    pub fork: RepoName,
    pub git_prefix: String,
    /// Reads this repository's contents, and nothing else, for an hour.
    pub git_token: Option<String>,
    pub request: BuildRequest,
}

#[derive(Serialize, Deserialize)]
pub struct Renewal {
    pub ticket: String,
    /// What the build is doing, if that is to be shown now.
    pub progress: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub ticket: String,
    pub end: WorkEnd,
    pub log: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkEnd {
    Built(Box<BuildResult>),
    Trouble(Error),
    /// The worker is stopping.
    GivenBack,
}
