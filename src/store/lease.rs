//! Taking a job, keeping it and giving it back. A job whose worker died is free again once its
//! lease runs out.

mod ticket;

use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{Query, millis};
use super::{Scope, Store, random_id};
use crate::error::Result;

pub struct Lease {
    store: Store,
    token: String,
    generation: i64,
    pub scope: Scope,
    pub key: String,
    pub queue: String,
    pub payload: String,
    pub delivery: String,
    pub forced: bool,
    /// Nobody waits for any of the requests that it serves.
    pub background: bool,
    /// Counted from 1. A try whose process died counts too.
    pub tries: u32,
}

/// What becomes of a job when its worker lets go.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// Done, and due again after this long.
    Repeat(Duration),
    /// Failed, and due again after this long.
    Retry(Duration),
    /// Not tried to the end, through no fault of its own.
    Postpone(Duration),
    /// To be carried on by a worker of another queue.
    Move(String),
}

impl Store {
    /// Takes a due job from the repository that has waited longest for its turn, passing over
    /// those that are `busy`.
    pub async fn claim(
        &self,
        queues: &[String],
        busy: &[Scope],
        length: Duration,
    ) -> Result<Option<Lease>> {
        if queues.is_empty() {
            return Ok(None);
        }
        let (now, skip_locked) = (self.db.now, self.db.skip_locked);
        let places: Vec<_> = (1..=queues.len()).map(|n| format!("${n}")).collect();
        let places = places.join(", ");
        let mut due =
            format!("queue IN ({places}) AND not_before <= {now} AND lease_until < {now}");
        for scope in busy {
            let (installation, repo) = (scope.installation.cast_signed(), scope.repo.cast_signed());
            due += &format!(" AND (installation <> {installation} OR repo <> {repo})");
        }
        let with_queues = |sql| queues.iter().fold(sqlx::query(sql), Query::bind);

        // Idle workers ask often, and a read doesn't hold up the writer.
        let any = format!("SELECT 1 FROM jobs WHERE {due} LIMIT 1");
        if with_queues(&any)
            .fetch_all(&self.db.reader)
            .await?
            .is_empty()
        {
            return Ok(None);
        }
        let (token_place, length_place) = (queues.len() + 1, queues.len() + 2);
        let take = format!(
            "UPDATE jobs SET lease = ${token_place}, lease_until = {now} + ${length_place},
                 tries = tries + 1, holds = NULL
             WHERE key = (
                 SELECT key FROM jobs LEFT JOIN turns USING (queue, installation, repo) WHERE {due}
                 ORDER BY COALESCE(turn, 0), background, not_before LIMIT 1 {skip_locked})
             RETURNING {COLUMNS}"
        );
        let token = random_id()?;
        let query = with_queues(&take).bind(&token).bind(millis(length));

        let mut transaction = self.db.writer.begin().await?;
        let Some(row) = query.fetch_all(&mut *transaction).await?.pop() else {
            transaction.rollback().await?;
            return Ok(None);
        };
        let lease = Lease::read(self, token, &row)?;
        let take_turn = lease
            .scope
            .query(
                "INSERT INTO turns (installation, repo, queue, turn)
                 VALUES ($1, $2, $3, (SELECT COALESCE(MAX(turn), 0) + 1 FROM turns))
                 ON CONFLICT (queue, installation, repo) DO UPDATE SET turn = excluded.turn",
            )
            .bind(&lease.queue);
        take_turn.execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(Some(lease))
    }
}

/// The job is still this lease's.
const MINE: &str = "key = $1 AND lease = $2";
const COLUMNS: &str =
    "installation, repo, key, queue, payload, delivery, generation, forced, background, tries";

impl Lease {
    /// From a row of `COLUMNS`.
    fn read(store: &Store, token: String, row: &AnyRow) -> Result<Self> {
        Ok(Self {
            store: store.clone(),
            token,
            generation: row.try_get("generation")?,
            scope: Scope::from_columns(row.try_get("installation")?, row.try_get("repo")?),
            key: row.try_get("key")?,
            queue: row.try_get("queue")?,
            payload: row.try_get("payload")?,
            delivery: row.try_get("delivery")?,
            forced: row.try_get::<i64, _>("forced")? > 0,
            background: row.try_get::<i64, _>("background")? > 0,
            tries: u32::try_from(row.try_get::<i64, _>("tries")?).unwrap_or(u32::MAX),
        })
    }

    fn query<'q>(&'q self, sql: &'q str) -> Query<'q> {
        sqlx::query(sql).bind(&self.key).bind(&self.token)
    }

    /// Whether the lease still runs and no request has superseded its work.
    pub async fn is_current(&self) -> Result<bool> {
        let db = &self.store.db;
        let sql = format!(
            "SELECT 1 FROM jobs WHERE {MINE} AND superseding <= $3 AND lease_until >= {}",
            db.now
        );
        let query = self.query(&sql).bind(self.generation);
        Ok(!query.fetch_all(&db.reader).await?.is_empty())
    }

    /// A lease that has run out stays so: another job may have taken what it held.
    pub async fn renew(&self, length: Duration) -> Result<()> {
        let db = &self.store.db;
        let now = db.now;
        let sql = format!(
            "UPDATE jobs SET lease_until = {now} + $3 WHERE {MINE} AND lease_until >= {now}"
        );
        db.write(self.query(&sql).bind(millis(length))).await?;
        Ok(())
    }

    /// Takes a name that no other running job has, in place of any held before, until this lease
    /// ends. False if another has it.
    pub async fn try_lock(&self, name: &str) -> Result<bool> {
        let db = &self.store.db;
        let take = format!("UPDATE jobs SET holds = $3 WHERE {MINE}");
        let free = format!(
            "UPDATE jobs SET holds = NULL WHERE holds = $1 AND lease_until < {}",
            db.now
        );
        loop {
            match self.query(&take).bind(name).execute(&db.writer).await {
                Err(sqlx::Error::Database(error)) if error.is_unique_violation() => {}
                taken => return Ok(taken?.rows_affected() > 0),
            }
            if db.write(sqlx::query(&free).bind(name)).await? == 0 {
                return Ok(false);
            }
        }
    }

    /// Lets go. A request that came meanwhile is never lost, and a lease that another worker has
    /// taken over changes nothing.
    pub async fn end(&self, ending: Ending) -> Result<()> {
        let db = &self.store.db;
        if ending == Ending::Done {
            let sql = format!("DELETE FROM jobs WHERE {MINE} AND generation = $3");
            if db.write(self.query(&sql).bind(self.generation)).await? > 0 {
                return Ok(());
            }
        }
        let refund = "CASE WHEN tries > 0 THEN tries - 1 ELSE 0 END";
        let (tries, delay, queue) = match &ending {
            Ending::Done => ("0", Duration::ZERO, &self.queue),
            Ending::Repeat(delay) => ("0", *delay, &self.queue),
            Ending::Retry(delay) => ("tries", *delay, &self.queue),
            Ending::Postpone(delay) => (refund, *delay, &self.queue),
            Ending::Move(queue) => (refund, Duration::ZERO, queue),
        };
        let afresh = "(superseding > $3 OR forced > $3)";
        let (due_at_once, forced) = match ending {
            Ending::Done | Ending::Repeat(_) => (
                "generation > $3",
                "CASE WHEN forced > $3 THEN forced ELSE 0 END",
            ),
            _ => (afresh, "forced"),
        };
        let sql = format!(
            "UPDATE jobs SET lease = '', lease_until = 0, holds = NULL,
                 tries = {tries}, forced = {forced},
                 not_before = {} + CASE WHEN {due_at_once} THEN 0 ELSE $4 END,
                 queue = CASE WHEN {afresh} THEN queue ELSE $5 END
             WHERE {MINE}",
            db.now
        );
        let query = self.query(&sql).bind(self.generation);
        db.write(query.bind(millis(delay)).bind(queue)).await?;
        // An error here only means that no worker is listening.
        let _ = self.store.intake.changes.send(self.key.clone());
        Ok(())
    }
}
