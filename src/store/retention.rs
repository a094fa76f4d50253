//! Which repositories have data here, and how that data goes away.

use std::time::Duration;

use sqlx::Row;

use super::database::millis;
use super::{Scope, Store};
use crate::error::Result;

impl Store {
    /// Notes that a repository has data, here or on some worker's disk.
    pub async fn remember(&self, scope: Scope) -> Result<()> {
        // Nearly always known already, and a read doesn't wait for the writer.
        let known = scope.query("SELECT 1 FROM repos WHERE installation = $1 AND repo = $2");
        if known.fetch_all(&self.db.reader).await?.is_empty() {
            let sql = format!(
                "INSERT INTO repos (installation, repo, added_at) VALUES ($1, $2, {})
                 ON CONFLICT DO NOTHING",
                self.db.now
            );
            self.db.write(scope.query(&sql)).await?;
        }
        Ok(())
    }

    pub async fn scopes(&self) -> Result<Vec<Scope>> {
        let query = sqlx::query("SELECT installation, repo FROM repos");
        let rows = query.fetch_all(&self.db.reader).await?;
        rows.iter()
            .map(|row| Ok(Scope::from_columns(row.try_get(0)?, row.try_get(1)?)))
            .collect()
    }

    /// Deletes all that is stored about a repository. Its running jobs lose their leases.
    pub async fn forget(&self, scope: Scope) -> Result<()> {
        // `repos` goes last, so that an interrupted removal is found again.
        for table in ["jobs", "turns", "runs", "records", "repos"] {
            let sql = format!("DELETE FROM {table} WHERE installation = $1 AND repo = $2");
            self.db.write(scope.query(&sql)).await?;
        }
        Ok(())
    }

    /// Deletes runs and records older than `max_age`, then the oldest runs and bulky records
    /// until the rest fit in `max_bytes`.
    pub async fn prune(&self, max_bytes: u64, max_age: Duration) -> Result<()> {
        let db = &self.db;
        let overflow = sqlx::query(
            "SELECT at FROM (
                 SELECT at, SUM(size) OVER (ORDER BY at DESC) AS total FROM (
                     SELECT created_at AS at, size FROM runs
                     UNION ALL SELECT updated_at, bulk FROM records WHERE bulk > 0) AS items
             ) AS totals WHERE total > $1 ORDER BY at DESC LIMIT 1",
        )
        .bind(i64::try_from(max_bytes).unwrap_or(i64::MAX));
        let cut: i64 = match overflow.fetch_optional(&db.reader).await? {
            Some(row) => row.try_get(0)?,
            None => 0,
        };
        let now = db.now;
        for sql in [
            format!("DELETE FROM runs WHERE created_at <= $1 OR created_at < {now} - $2"),
            format!(
                "DELETE FROM records WHERE (bulk > 0 AND updated_at <= $1) OR updated_at < {now} - $2"
            ),
        ] {
            let query = sqlx::query(&sql).bind(cut).bind(millis(max_age));
            db.write(query).await?;
        }
        Ok(())
    }
}
