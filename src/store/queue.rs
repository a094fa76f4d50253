//! Asking for work. There is one row for each key, so repeated requests merge into one job.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use sqlx::Row;
use tokio::sync::{broadcast, mpsc, oneshot};

use super::database::Database;
use super::{Scope, Store, upgraded};
use crate::error::{Error, Result};

/// The most callers whose requests share one commit.
const BATCH: usize = 256;

#[derive(Debug, Clone)]
pub struct Request {
    pub scope: Scope,
    /// Unique within the scope. At most one job with a key runs at a time.
    pub key: String,
    pub queue: String,
    /// The latest request's payload wins.
    pub payload: String,
    /// The webhook delivery that led to this, for logs.
    pub delivery: String,
    /// A request with another version, if not empty, stops the running job. Any other request
    /// lets it finish, and has it run once more.
    pub version: String,
    /// Asks for a fresh result even if nothing has changed. No later request takes that back.
    pub forced: bool,
    /// Nobody is waiting for it, so the repository's other jobs go first.
    pub background: bool,
}

impl Request {
    fn row_key(&self) -> String {
        format!("{}/{}", self.scope, self.key)
    }
}

struct Submission {
    requests: Vec<Request>,
    stored: oneshot::Sender<Result<()>>,
}

/// Writes requests in groups: all that arrive during one flush to disk share the next.
#[derive(Clone)]
pub(super) struct Intake {
    submissions: mpsc::Sender<Submission>,
    /// The keys of jobs that this process has just made due.
    pub changes: broadcast::Sender<String>,
}

impl Intake {
    pub fn start(db: Arc<Database>) -> Self {
        let (submissions, mut incoming) = mpsc::channel::<Submission>(4 * BATCH);
        let changes = broadcast::Sender::new(BATCH);
        let announce = changes.clone();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while incoming.recv_many(&mut batch, BATCH).await > 0 {
                let requests = batch.iter().flat_map(|one| &one.requests).collect();
                let result = insert(&db, requests).await;
                for submission in batch.drain(..) {
                    // Neither a caller that has left nor the lack of a listener is a failure.
                    let _ = submission.stored.send(result.clone());
                    for request in submission.requests {
                        let _ = announce.send(request.row_key());
                    }
                }
            }
        });
        Self {
            submissions,
            changes,
        }
    }
}

async fn insert(db: &Database, mut requests: Vec<&Request>) -> Result<()> {
    // Two transactions that lock rows in the same order cannot deadlock.
    requests.sort_by_cached_key(|request| request.row_key());
    let now = db.now;
    let supersedes = "(excluded.version <> '' AND excluded.version <> jobs.version)";
    // Only such a request cuts a back-off short. Polling must not reset the retry count.
    let afresh = format!("({supersedes} OR excluded.forced > 0)");
    let sql = format!(
        "INSERT INTO jobs (installation, repo, key, queue, payload, delivery, version, forced,
             background, generation, superseding, tries, not_before, lease, lease_until)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 1, 0, 0, {now}, '', 0)
         ON CONFLICT (key) DO UPDATE SET
             payload = excluded.payload,
             generation = jobs.generation + 1,
             background = jobs.background * excluded.background,
             delivery = CASE excluded.delivery WHEN '' THEN jobs.delivery ELSE excluded.delivery END,
             version = CASE WHEN {supersedes} THEN excluded.version ELSE jobs.version END,
             superseding = CASE WHEN {supersedes} THEN jobs.generation + 1 ELSE jobs.superseding END,
             forced = CASE WHEN excluded.forced > 0 THEN jobs.generation + 1 ELSE jobs.forced END,
             queue = CASE WHEN {afresh} THEN excluded.queue ELSE jobs.queue END,
             tries = CASE WHEN {afresh} THEN 0 ELSE jobs.tries END,
             not_before = CASE WHEN jobs.not_before > {now} AND ({afresh} OR jobs.tries = 0)
                 THEN {now} ELSE jobs.not_before END"
    );
    let mut transaction = db.writer.begin().await?;
    for request in requests {
        let query = request
            .scope
            .query(&sql)
            .bind(request.row_key())
            .bind(&request.queue)
            .bind(&request.payload)
            .bind(&request.delivery)
            .bind(&request.version)
            .bind(i64::from(request.forced))
            .bind(i64::from(request.background));
        query.execute(&mut *transaction).await?;
    }
    Ok(transaction.commit().await?)
}

impl Store {
    /// Replaces each payload for which `upgrade` gives a new one.
    pub async fn rewrite_jobs<T: Serialize>(&self, upgrade: fn(&Value) -> Option<T>) -> Result<()> {
        let payloads = sqlx::query("SELECT DISTINCT payload FROM jobs");
        for row in payloads.fetch_all(&self.db.reader).await? {
            let old: String = row.try_get(0)?;
            if let Some(new) = upgraded(&old, upgrade)? {
                let update = sqlx::query("UPDATE jobs SET payload = $2 WHERE payload = $1");
                self.db.write(update.bind(old).bind(new)).await?;
            }
        }
        Ok(())
    }

    /// Returns once the requests are on disk.
    pub async fn request(&self, requests: Vec<Request>) -> Result<()> {
        if requests.is_empty() {
            return Ok(());
        }
        let stopped = || Error::bug("the queue's writer has stopped");
        let (stored, answer) = oneshot::channel();
        let sent = self
            .intake
            .submissions
            .send(Submission { requests, stored });
        sent.await.map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }

    /// Yields whenever this process makes a job due. Other processes' jobs are found by polling.
    pub fn changes(&self) -> broadcast::Receiver<String> {
        self.intake.changes.subscribe()
    }

    /// For each queue, how many jobs are running, due or waiting to be tried again.
    pub async fn backlog(&self) -> Result<Vec<(String, i64)>> {
        let sql = format!(
            "SELECT queue, COUNT(*) FROM jobs WHERE not_before <= {} OR tries > 0 GROUP BY queue",
            self.db.now
        );
        let rows = sqlx::query(&sql).fetch_all(&self.db.reader).await?;
        rows.iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
            .collect()
    }
}
