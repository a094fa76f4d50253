//! Small values that a repository's jobs leave for each other.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sqlx::Row;

use super::database::Query;
use super::{Scope, Store, from_json, to_json, upgraded};
use crate::error::Result;

/// One repository's records, each named by a kind and a key. A record that nothing has written
/// for a long time is pruned, so its absence must never make a verdict wrong.
#[derive(Clone)]
pub struct Records {
    store: Store,
    scope: Scope,
}

const OF_KIND: &str = "installation = $1 AND repo = $2 AND kind = $3";

impl Store {
    pub fn records(&self, scope: Scope) -> Records {
        Records {
            store: self.clone(),
            scope,
        }
    }

    /// Repositories that have a record of this kind and key.
    pub async fn scopes_with(&self, kind: &str, key: &str, limit: u32) -> Result<Vec<Scope>> {
        let sql = "SELECT installation, repo FROM repos WHERE EXISTS (
                       SELECT 1 FROM records WHERE records.installation = repos.installation
                       AND records.repo = repos.repo AND kind = $1 AND key = $2)
                   ORDER BY added_at LIMIT $3";
        let query = sqlx::query(sql).bind(kind).bind(key).bind(i64::from(limit));
        let rows = query.fetch_all(&self.db.reader).await?;
        rows.iter()
            .map(|row| Ok(Scope::from_columns(row.try_get(0)?, row.try_get(1)?)))
            .collect()
    }
}

impl Records {
    fn query<'q>(&self, sql: &'q str, kind: &'q str) -> Query<'q> {
        self.scope.query(sql).bind(kind)
    }

    pub async fn get<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Result<Option<T>> {
        let sql = format!("SELECT value FROM records WHERE {OF_KIND} AND key = $4");
        let query = self.query(&sql, kind).bind(key);
        let row = query.fetch_optional(&self.store.db.reader).await?;
        row.map(|row| self.read(kind, key, row.try_get(0)?))
            .transpose()
    }

    /// Every record of a kind, with its key.
    pub async fn list<T: DeserializeOwned>(&self, kind: &str) -> Result<Vec<(String, T)>> {
        let sql = format!("SELECT key, value FROM records WHERE {OF_KIND} ORDER BY key");
        let query = self.query(&sql, kind);
        let mut records = Vec::new();
        for row in query.fetch_all(&self.store.db.reader).await? {
            let key: String = row.try_get(0)?;
            let value = self.read(kind, &key, row.try_get(1)?)?;
            records.push((key, value));
        }
        Ok(records)
    }

    fn read<T: DeserializeOwned>(&self, kind: &str, key: &str, json: String) -> Result<T> {
        from_json(&json, format_args!("record {kind} {key} of {}", self.scope))
    }

    pub async fn put(&self, kind: &str, key: &str, value: &impl Serialize) -> Result<()> {
        self.write(kind, key, to_json(value)?, 0).await
    }

    /// Of several writers at once, one wins, and all then read its value.
    pub async fn put_if_absent(&self, kind: &str, key: &str, value: &impl Serialize) -> Result<()> {
        let db = &self.store.db;
        let sql = format!(
            "INSERT INTO records (installation, repo, kind, key, value, bulk, updated_at)
             VALUES ($1, $2, $3, $4, $5, 0, {}) ON CONFLICT DO NOTHING",
            db.now
        );
        let query = self.query(&sql, kind).bind(key).bind(to_json(value)?);
        db.write(query).await.map(drop)
    }

    /// For logs and the like, which are pruned with the runs, oldest first, to make room.
    pub async fn put_bulky(&self, kind: &str, key: &str, value: &impl Serialize) -> Result<()> {
        let json = to_json(value)?;
        let bulk = json.len() as i64;
        self.write(kind, key, json, bulk).await
    }

    async fn write(&self, kind: &str, key: &str, json: String, bulk: i64) -> Result<()> {
        let db = &self.store.db;
        let sql = format!(
            "INSERT INTO records (installation, repo, kind, key, value, bulk, updated_at)
             VALUES ($1, $2, $3, $4, $5, $6, {})
             ON CONFLICT (installation, repo, kind, key) DO UPDATE SET
                 value = excluded.value, bulk = excluded.bulk, updated_at = excluded.updated_at",
            db.now
        );
        let query = self.query(&sql, kind).bind(key).bind(json).bind(bulk);
        db.write(query).await.map(drop)
    }

    /// Replaces each record of a kind for which `upgrade` gives a new value. Its age stays, and one
    /// that another process writes meanwhile is left alone.
    pub async fn rewrite<T: Serialize>(
        &self,
        kind: &str,
        upgrade: impl Fn(&Value) -> Option<T>,
    ) -> Result<()> {
        let list = format!("SELECT key, value FROM records WHERE {OF_KIND}");
        let update =
            format!("UPDATE records SET value = $6 WHERE {OF_KIND} AND key = $4 AND value = $5");
        for row in self
            .query(&list, kind)
            .fetch_all(&self.store.db.reader)
            .await?
        {
            let (key, old): (String, String) = (row.try_get(0)?, row.try_get(1)?);
            if let Some(new) = upgraded(&old, &upgrade)? {
                let query = self.query(&update, kind).bind(key).bind(old).bind(new);
                self.store.db.write(query).await?;
            }
        }
        Ok(())
    }

    pub async fn delete(&self, kind: &str, key: &str) -> Result<()> {
        let sql = format!("DELETE FROM records WHERE {OF_KIND} AND key = $4");
        let query = self.query(&sql, kind).bind(key);
        self.store.db.write(query).await.map(drop)
    }
}
