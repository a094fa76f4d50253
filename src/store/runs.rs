//! Finished reports, which never change.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::{Scope, Store, from_json, random_id, to_json};
use crate::error::Result;

#[derive(Debug, Clone)]
pub struct Run<R> {
    pub id: String,
    pub scope: Scope,
    /// What it is a run of, such as `pull/12`.
    pub subject: String,
    pub created: Timestamp,
    pub report: R,
}

const SELECT: &str = "SELECT id, installation, repo, subject, created_at, report FROM runs";

impl Store {
    /// Returns the new run's id.
    pub async fn add_run(
        &self,
        scope: Scope,
        subject: &str,
        report: &impl Serialize,
    ) -> Result<String> {
        let (id, json) = (random_id()?, to_json(report)?);
        let sql = format!(
            "INSERT INTO runs (installation, repo, id, subject, size, report, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, {})",
            self.db.now
        );
        let query = scope.query(&sql).bind(&id).bind(subject);
        let query = query.bind(json.len() as i64).bind(json);
        self.db.write(query).await?;
        Ok(id)
    }

    pub async fn run<R: DeserializeOwned>(&self, id: &str) -> Result<Option<Run<R>>> {
        self.run_of("", id).await
    }

    /// `None` also if the run's subject does not start with `prefix`.
    pub async fn run_of<R: DeserializeOwned>(
        &self,
        prefix: &str,
        id: &str,
    ) -> Result<Option<Run<R>>> {
        if !could_be_id(id) {
            return Ok(None);
        }
        let sql = format!("{SELECT} WHERE id = $1 AND subject LIKE $2");
        let query = sqlx::query(&sql).bind(id).bind(format!("{prefix}%"));
        let row = query.fetch_optional(&self.db.reader).await?;
        row.as_ref().map(read).transpose()
    }

    pub async fn scope_of_run(&self, id: &str) -> Result<Option<Scope>> {
        if !could_be_id(id) {
            return Ok(None);
        }
        let query = sqlx::query("SELECT installation, repo FROM runs WHERE id = $1").bind(id);
        let row = query.fetch_optional(&self.db.reader).await?;
        row.as_ref().map(scope_of).transpose()
    }

    /// A repository's runs before a time, or else its latest; newest first.
    pub async fn runs_before<R: DeserializeOwned>(
        &self,
        scope: Scope,
        before: Option<Timestamp>,
        limit: u32,
    ) -> Result<Vec<Run<R>>> {
        let sql = format!(
            "{SELECT} WHERE installation = $1 AND repo = $2 AND created_at < $3
             ORDER BY created_at DESC LIMIT $4"
        );
        let before = before.map_or(i64::MAX, |time| time.as_millisecond());
        let query = scope.query(&sql).bind(before).bind(i64::from(limit));
        let rows = query.fetch_all(&self.db.reader).await?;
        rows.iter().map(read).collect()
    }

    /// The runs of either subject up to a time, newest first.
    pub async fn recent_runs<R: DeserializeOwned>(
        &self,
        scope: Scope,
        [one, other]: [&str; 2],
        not_after: Timestamp,
        limit: u32,
    ) -> Result<Vec<Run<R>>> {
        let sql = format!(
            "{SELECT} WHERE installation = $1 AND repo = $2 AND created_at <= $3
             AND subject IN ($5, $6) ORDER BY created_at DESC LIMIT $4"
        );
        let query = scope.query(&sql).bind(not_after.as_millisecond());
        let query = query.bind(i64::from(limit)).bind(one).bind(other);
        let rows = query.fetch_all(&self.db.reader).await?;
        rows.iter().map(read).collect()
    }

    /// The runs of a subject after a time, oldest first.
    pub async fn runs_after<R: DeserializeOwned>(
        &self,
        scope: Scope,
        subject: &str,
        after: Timestamp,
        limit: u32,
    ) -> Result<Vec<Run<R>>> {
        let sql = format!(
            "{SELECT} WHERE installation = $1 AND repo = $2 AND created_at > $3
             AND subject = $5 ORDER BY created_at LIMIT $4"
        );
        let query = scope.query(&sql).bind(after.as_millisecond());
        let query = query.bind(i64::from(limit)).bind(subject);
        let rows = query.fetch_all(&self.db.reader).await?;
        rows.iter().map(read).collect()
    }
}

/// An id comes from a URL, and PostgreSQL calls some text an error.
fn could_be_id(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn scope_of(row: &AnyRow) -> Result<Scope> {
    let (installation, repo) = (row.try_get("installation")?, row.try_get("repo")?);
    Ok(Scope::from_columns(installation, repo))
}

fn read<R: DeserializeOwned>(row: &AnyRow) -> Result<Run<R>> {
    let scope = scope_of(row)?;
    let created = Timestamp::from_millisecond(row.try_get("created_at")?).unwrap_or_default();
    let what = format!("run of {scope} from {created}");
    Ok(Run {
        id: row.try_get("id")?,
        subject: row.try_get("subject")?,
        report: from_json(&row.try_get::<String, _>("report")?, what)?,
        scope,
        created,
    })
}
