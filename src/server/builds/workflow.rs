//! The records of a gate that is a workflow, each under its request's key.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::request::BuildRequest;
use crate::builds::GateRun;
use crate::error::Result;
use crate::github::WorkflowRunId;
use crate::store::Records;

/// The requests that are still wanted. `PlanBuilds` writes these.
const REQUESTS: &str = "workflow-request";
/// `Workflow` writes these.
const DISPATCHES: &str = "workflow-dispatch";

pub async fn want(records: &Records, request: &BuildRequest) -> Result<()> {
    records.put(REQUESTS, &request.key, request).await
}

pub async fn wanted(records: &Records, key: &str) -> Result<Option<BuildRequest>> {
    records.get(REQUESTS, key).await
}

pub async fn withdraw(records: &Records, key: &str) -> Result<()> {
    records.delete(REQUESTS, key).await
}

/// It is saved before it is sent, and deleted once its run has ended or been cancelled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dispatch {
    pub file: String,
    pub sent_at: Timestamp,
    /// `None` while GitHub has not said which run it started, if any.
    pub run: Option<WorkflowRunId>,
    pub so_far: Option<GateRun>,
}

impl Dispatch {
    pub async fn load(records: &Records, key: &str) -> Result<Option<Self>> {
        records.get(DISPATCHES, key).await
    }

    pub async fn all(records: &Records) -> Result<Vec<(String, Self)>> {
        records.list(DISPATCHES).await
    }

    pub async fn save(&self, records: &Records, key: &str) -> Result<()> {
        records.put(DISPATCHES, key, self).await
    }

    pub async fn delete(records: &Records, key: &str) -> Result<()> {
        records.delete(DISPATCHES, key).await
    }
}
