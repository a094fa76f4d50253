//! Connections, migrations, and the little in which the two databases differ.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::BoxFuture;
use secrecy::{ExposeSecret, SecretString};
use sqlx::any::{AnyArguments, AnyPoolOptions};
use sqlx::error::BoxDynError;
use sqlx::migrate::{MigrateError, Migration, MigrationSource, MigrationType, Migrator};
use sqlx::{Any, AnyPool, Connection, Executor};

use super::damage;
use crate::error::{Error, IoContext, Result};

pub(super) type Query<'q> = sqlx::query::Query<'q, Any, AnyArguments<'q>>;

const MIGRATIONS: &[(i64, &str, &str)] = &[(1, "start", include_str!("migrations/0001_start.sql"))];

/// Shorter than the ten seconds in which GitHub wants a webhook answered.
const CONNECTION_WAIT: Duration = Duration::from_secs(8);

#[derive(Debug, Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(SecretString),
}

pub(super) struct Database {
    pub reader: AnyPool,
    pub writer: AnyPool,
    /// SQL for the time in milliseconds. Machines that share a database share its clock too.
    pub now: &'static str,
    /// Ends a `SELECT` from `jobs`, so that workers don't wait for each other's rows.
    pub skip_locked: &'static str,
}

impl Database {
    pub async fn open(location: &Location) -> Result<Self> {
        sqlx::any::install_default_drivers();
        match location {
            Location::Sqlite(path) => Self::sqlite(path).await,
            Location::Postgres(url) => Self::postgres(url.expose_secret()).await,
        }
    }

    async fn sqlite(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path).doing("find the database")?;
        // SQLite's migrations take no lock of their own, and two processes may start together.
        let starting = std::fs::File::create(path.with_extension("lock"))
            .doing(format_args!("create {}", path.display()))?;
        let _starting = tokio::task::spawn_blocking(move || starting.lock().map(|()| starting))
            .await
            .map_err(Error::bug)?
            .doing("lock the database")?;

        let file = url::Url::from_file_path(&path)
            .map_err(|()| Error::bug("an absolute path is not a file URL"))?;
        let url = format!("sqlite://{}?mode=rwc", file.path());
        let pool = |connections| {
            pool_options(connections).after_connect(|connection, _| {
                Box::pin(async move {
                    // FULL: an answered webhook must survive a power cut.
                    let setup = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                                 PRAGMA journal_size_limit = 16777216";
                    connection.execute(setup).await.map(drop)
                })
            })
        };
        // One writer, so that writes queue here in order instead of sleeping on SQLite's lock.
        let writer = pool(1).connect(&url).await?;
        damage::check_sqlite(&writer).await?;
        migrate(&writer).await?;
        Ok(Self {
            reader: pool(4).connect(&url).await?,
            writer,
            now: "CAST(unixepoch('subsec') * 1000 AS BIGINT)",
            skip_locked: "",
        })
    }

    async fn postgres(url: &str) -> Result<Self> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(Error::input(
                "PINSET_DATABASE_URL is not a PostgreSQL URL",
                "write it as postgres://USER:PASSWORD@HOST/DATABASE, or unset it to use SQLite",
            ));
        }
        let pool = pool_options(8).connect(url).await?;
        migrate(&pool).await?;
        Ok(Self {
            reader: pool.clone(),
            writer: pool,
            now: "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT)",
            skip_locked: "FOR UPDATE OF jobs SKIP LOCKED",
        })
    }

    /// Runs a statement and says how many rows it changed.
    pub async fn write(&self, query: Query<'_>) -> Result<u64> {
        Ok(query.execute(&self.writer).await?.rows_affected())
    }
}

fn pool_options(connections: u32) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(CONNECTION_WAIT)
        // On a full disk SQLite rolls back by itself, and sqlx loses count of its transactions.
        // Later writes on that connection would seem to succeed and never be committed.
        .after_release(|connection, _| {
            Box::pin(std::future::ready(Ok(!connection.is_in_transaction())))
        })
}

#[derive(Debug)]
struct BuiltIn;

impl MigrationSource<'static> for BuiltIn {
    fn resolve(self) -> BoxFuture<'static, Result<Vec<Migration>, BoxDynError>> {
        let migrations = MIGRATIONS.iter().map(|&(version, name, sql)| {
            let kind = MigrationType::Simple;
            Migration::new(version, name.into(), kind, sql.into(), false)
        });
        Box::pin(std::future::ready(Ok(migrations.collect())))
    }
}

async fn migrate(pool: &AnyPool) -> Result<()> {
    let migrator = Migrator::new(BuiltIn).await.map_err(Error::bug)?;
    migrator.run(pool).await.map_err(|error| match error {
        MigrateError::VersionMissing(version) => Error::input(
            format!("the database has migration {version}, which this pinset does not know"),
            "run the newer pinset that wrote it",
        ),
        error => Error::trouble(
            format!("cannot migrate the database: {error}"),
            "check that pinset may create tables in it, and that its disk has room",
        ),
    })
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        damage::notice(&error).unwrap_or_else(|| {
            Self::trouble(
                format!("the database failed: {error}"),
                "check that it is reachable and that its disk has room",
            )
        })
    }
}

pub(super) fn millis(duration: Duration) -> i64 {
    // Far enough off to mean never, and small enough to add to the time.
    duration.as_millis().min(1 << 50) as i64
}
