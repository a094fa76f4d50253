//! Finished builds and their logs, each under its request's key. `Build` writes them.

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::builds::{ComparisonRun, GateRun};
use crate::error::Result;
use crate::store::Records;

const RESULTS: &str = "build-result";
const LOGS: &str = "log";

#[derive(Serialize)]
#[serde(untagged)]
pub enum BuildResult {
    Gate(GateRun),
    Comparison(ComparisonRun),
}

impl BuildResult {
    pub async fn save(mut self, records: &Records, key: &str, text: Option<String>) -> Result<()> {
        if let Some(text) = text {
            records.put_bulky(LOGS, key, &text).await?;
        }
        // A remembered result has the log of the run that made it, if that is still kept.
        if log(records, key).await?.is_some() {
            let (Self::Gate(GateRun { log, .. }) | Self::Comparison(ComparisonRun { log, .. })) =
                &mut self;
            *log = Some(key.into());
        }
        records.put(RESULTS, key, &self).await
    }
}

pub async fn load<T: DeserializeOwned>(records: &Records, key: &str) -> Result<Option<T>> {
    records.get(RESULTS, key).await
}

pub async fn exists(records: &Records, key: &str) -> Result<bool> {
    Ok(load::<IgnoredAny>(records, key).await?.is_some())
}

pub async fn forget(records: &Records, key: &str) -> Result<()> {
    records.delete(RESULTS, key).await
}

pub async fn log(records: &Records, key: &str) -> Result<Option<String>> {
    records.get(LOGS, key).await
}
