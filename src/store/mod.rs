//! The database: the job queue, runs and small records, on SQLite or PostgreSQL.

mod damage;
mod database;
mod lease;
mod queue;
mod records;
mod retention;
mod runs;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use database::Location;
pub use lease::{Ending, Lease};
pub use queue::Request;
pub use records::Records;
pub use runs::Run;

use crate::error::{Error, Result};

#[derive(Clone)]
pub struct Store {
    db: Arc<database::Database>,
    intake: queue::Intake,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(location: &Location) -> Result<Self> {
        let db = Arc::new(database::Database::open(location).await?);
        let intake = queue::Intake::start(db.clone());
        Ok(Self { db, intake })
    }

    /// Fails if the database does not answer, or has lately been found damaged.
    pub async fn ping(&self) -> Result<()> {
        let query = sqlx::query("SELECT 1 FROM repos LIMIT 1");
        query.fetch_all(&self.db.reader).await?;
        damage::met_lately().map_or(Ok(()), Err)
    }
}

/// Whose data something is: one repository under one installation, by GitHub's ids, which
/// survive a rename.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scope {
    pub installation: u64,
    pub repo: u64,
}

impl Scope {
    /// For work that belongs to the App as a whole.
    pub const APP: Self = Self {
        installation: 0,
        repo: 0,
    };

    fn from_columns(installation: i64, repo: i64) -> Self {
        Self {
            installation: installation.cast_unsigned(),
            repo: repo.cast_unsigned(),
        }
    }

    /// A statement whose `$1` and `$2` are this scope.
    fn query(self, sql: &str) -> database::Query<'_> {
        sqlx::query(sql)
            .bind(self.installation.cast_signed())
            .bind(self.repo.cast_signed())
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.installation, self.repo)
    }
}

/// 128 random bits as hex: it cannot be guessed, and never repeats.
pub fn random_id() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::trouble(
            format!("cannot get random bytes: {error}"),
            "allow pinset the getrandom system call",
        )
    })?;
    Ok(hex::encode(bytes))
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::bug(format!("cannot store: {error}")))
}

/// A damaged row is left for its reader to report.
fn upgraded<T: Serialize>(
    old: &str,
    upgrade: impl Fn(&serde_json::Value) -> Option<T>,
) -> Result<Option<String>> {
    let new = serde_json::from_str(old).ok().and_then(|old| upgrade(&old));
    new.as_ref().map(to_json).transpose()
}

/// `what` names the data, for the person who must find it. Taking it for absent could repeat a
/// command or hide an alert.
fn from_json<T: DeserializeOwned>(text: &str, what: impl fmt::Display) -> Result<T> {
    // `from_str` would compile a second reader for every stored type.
    serde_json::from_slice(text.as_bytes()).map_err(|error| {
        Error::trouble(
            format!("cannot read the stored {what}: {error}"),
            "run the newest version of pinset that has used this database; \
             if the row is damaged, restore a backup or delete the row",
        )
    })
}
