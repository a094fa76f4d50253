//! Upgrades what earlier releases stored in the database.
//!
//! Rows are rewritten when the server starts. `builds` needs a new run, and `acceptances` a push,
//! so each is done by the first job that has one. Every step can run twice without harm.

pub mod acceptances;
pub mod builds;

use jiff::Timestamp;
use serde_json::Value;

use super::job::{Job, Task};
use super::records::check::{self, CheckRecord};
use super::records::published::Published;
use crate::error::Result;
use crate::model::RepoName;
use crate::server::builds::results;
use crate::store::{Records, Scope, Store};

const KIND: &str = "stored-format";
const KEY: &str = "version";
const CURRENT: u32 = 3;

pub async fn run(store: &Store, now: Timestamp) -> Result<()> {
    let own = store.records(Scope::APP);
    if own.get(KIND, KEY).await? < Some(CURRENT) {
        store.rewrite_jobs(reconcile_for_push).await?;
        for scope in store.scopes().await? {
            upgrade_records(&store.records(scope), now).await?;
        }
    }
    // A record that nothing writes is pruned.
    own.put(KIND, KEY, &CURRENT).await
}

/// Format 1 had a job for a moved branch. `Reconcile` finds what that would have found.
fn reconcile_for_push(job: &Value) -> Option<Job> {
    job.pointer("/on/1/branch-moved")?;
    let repo: RepoName = serde_json::from_value(job.pointer("/on/0")?.clone()).ok()?;
    Some(Job::On(repo, Task::Reconcile))
}

async fn upgrade_records(records: &Records, now: Timestamp) -> Result<()> {
    let dated = |field: &'static str| {
        move |record: &Value| {
            let mut fields = record.as_object()?.clone();
            let old = fields.insert(field.into(), now.to_string().into());
            old.is_none_or(|old| old.is_null()).then_some(fields)
        }
    };
    records.rewrite(check::KIND, dated("revision")).await?;
    records.rewrite(results::RESULTS, dated("ended_at")).await?;
    for check in CheckRecord::all(records).await? {
        // In format 1, only the check record tells which head may have an unfinished run.
        let mut published = Published::load(records, &check.head.of).await?;
        if published.heads.is_empty() {
            published.write_on(&check.head);
            published.save(records).await?;
        }
        builds::mark(records, &check.head.of).await?;
    }
    Ok(())
}
