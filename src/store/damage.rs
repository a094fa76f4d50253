//! A damaged database: how it shows, and what the operator is told.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use sqlx::sqlite::SqliteError;
use sqlx::{AnyPool, Row};

use crate::error::{Error, Result};

/// Longer than the usual time between polls, each of which meets lasting damage again.
const REMEMBERED_FOR: Duration = Duration::from_mins(15);

/// A process has one database. A probe cannot read all of it, so it asks what the jobs have met.
static LAST_MET: Mutex<Option<(Instant, Error)>> = Mutex::new(None);

/// Reads every page of an SQLite database.
pub(super) async fn check_sqlite(pool: &AnyPool) -> Result<()> {
    let row = sqlx::query("PRAGMA quick_check(1)").fetch_one(pool).await?;
    match row.try_get::<String, _>(0)?.as_str() {
        "ok" => Ok(()),
        found => Err(in_sqlite(found.lines().last().unwrap_or_default())),
    }
}

/// The error to report if `error` means damage, which is then remembered.
pub(super) fn notice(error: &sqlx::Error) -> Option<Error> {
    const SQLITE_CORRUPT: u32 = 11;
    const SQLITE_NOTADB: u32 = 26;
    let error = error.as_database_error()?;
    let code = error.code()?;
    let damage = if error.try_downcast_ref::<SqliteError>().is_some() {
        // The higher bits refine the code.
        let code = code.parse::<u32>().ok()? & 0xff;
        matches!(code, SQLITE_CORRUPT | SQLITE_NOTADB).then(|| in_sqlite(error.message()))?
    } else {
        matches!(&*code, "XX001" | "XX002").then(|| in_postgres(error.message()))?
    };
    let mut last = LAST_MET.lock().unwrap_or_else(PoisonError::into_inner);
    *last = Some((Instant::now(), damage.clone()));
    Some(damage)
}

pub(super) fn met_lately() -> Option<Error> {
    let last = LAST_MET.lock().unwrap_or_else(PoisonError::into_inner);
    let (at, damage) = last.as_ref()?;
    (at.elapsed() < REMEMBERED_FOR).then(|| damage.clone())
}

fn in_sqlite(found: &str) -> Error {
    Error::trouble(
        format!("the database is damaged: {found}"),
        "stop pinset, move pinset.db, pinset.db-wal and pinset.db-shm out of PINSET_DATA_DIR, and \
         start it again; only old run pages and build results are lost",
    )
}

fn in_postgres(found: &str) -> Error {
    Error::trouble(
        format!("the database is damaged: {found}"),
        "repair it, or give pinset an empty one; only old run pages and build results are lost",
    )
}
