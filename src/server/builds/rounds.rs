//! What each command asked of one gate or comparison. `PlanBuilds` writes these.
//!
//! Rounds are filed under a series: the digest of the pins and the gate, but not of a tag. So a
//! pass outlives new tags, and a merge group finds the pass of its pull request. Each target
//! has a record of its own in a series, and each round has results of its own.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::github::CommentId;
use crate::model::{SelectedBase, TreeId};
use crate::server::target::CommandTarget;
use crate::store::Records;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Round {
    pub comment: CommentId,
    pub asked_at: Timestamp,
    /// One for each tag that was aged or newest then; for a comparison, one.
    pub builds: Vec<PlannedBuild>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlannedBuild {
    /// What its job and its result are named by.
    pub key: String,
    pub base: SelectedBase,
    pub tree: TreeId,
    /// Why there is nothing to build.
    pub refusal: Option<String>,
}

fn kind(series: &str) -> String {
    format!("build-rounds/{series}")
}

/// One target's rounds, newest first.
pub async fn of(
    records: &Records,
    series: &str,
    target: Option<CommandTarget>,
) -> Result<Vec<Round>> {
    let Some(target) = target else {
        return Ok(Vec::new());
    };
    let rounds = records.get(&kind(series), &target.to_string()).await?;
    Ok(rounds.unwrap_or_default())
}

/// The same for each other than `target`.
pub async fn of_others(
    records: &Records,
    series: &str,
    target: Option<CommandTarget>,
) -> Result<Vec<Vec<Round>>> {
    let own = target.map(|target| target.to_string());
    let all = records.list(&kind(series)).await?.into_iter();
    let others = all.filter(|(key, _)| Some(key) != own.as_ref());
    Ok(others.map(|(_, rounds)| rounds).collect())
}

pub async fn save(
    records: &Records,
    series: &str,
    target: CommandTarget,
    rounds: &[Round],
) -> Result<()> {
    records
        .put(&kind(series), &target.to_string(), &rounds)
        .await
}
