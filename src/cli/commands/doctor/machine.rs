//! What the server needs from this machine.

use std::path::Path;

use tempfile::TempDir;

use super::{Finding, Health};
use crate::engine::EngineRunner;
use crate::engine::calls::Trial;
use crate::error::{Error, IoContext, Result};
use crate::server::Settings;
use crate::store::{Location, Store};
use crate::{git, sandbox};

pub fn git() -> Finding {
    Finding::of("git", git::version())
}

pub async fn sandboxes(settings: &Settings) -> [Finding; 2] {
    let subject = "simulation sandbox";
    let simulations = if settings.unconfined {
        Finding::ailing(
            Health::Weak,
            subject,
            "switched off",
            "unset PINSET_UNCONFINED",
        )
    } else {
        Finding::of(subject, try_simulation(settings).await)
    };
    let builds = match sandbox::check_builds() {
        Ok(()) => Finding::sound("build sandbox", "bubblewrap works"),
        Err(error) => {
            let seen = format!("{}, so this machine cannot verify or compare", error.cause);
            Finding::ailing(Health::Weak, "build sandbox", seen, error.hint)
        }
    };
    [simulations, builds]
}

async fn try_simulation(settings: &Settings) -> Result<&'static str> {
    sandbox::check_simulation()?;
    let folder = TempDir::with_prefix("pinset-").doing("create a temporary folder")?;
    let engine = EngineRunner {
        object_dirs: Vec::new(),
        cache: folder.path().into(),
        cache_bytes: None,
        confinement: settings.confinement(),
    };
    match engine.ask(Trial).await {
        Ok(_) => Ok("git merges under Landlock and seccomp"),
        Err(error) => Err(Error::trouble(
            format!("a trial merge failed in it: {}", error.cause),
            "put a git first on PATH that needs only the system's folders and the lib and libexec beside its bin",
        )),
    }
}

pub fn webhook_settings(settings: &Settings) -> [Finding; 2] {
    let secret = match settings.webhook_secret {
        Some(_) => Finding::sound("webhook secret", "set"),
        None => Finding::ailing(
            Health::Broken,
            "webhook secret",
            "not set, so `pinset serve` will not start",
            "set PINSET_WEBHOOK_SECRET or PINSET_WEBHOOK_SECRET_FILE",
        ),
    };
    let pages = match &settings.public_url {
        Some(url) => Finding::sound("run pages", format_args!("{url}/runs/")),
        None => Finding::ailing(
            Health::Weak,
            "run pages",
            "checks will not link to them",
            "set PINSET_PUBLIC_URL to the server's address",
        ),
    };
    [secret, pages]
}

pub async fn database(settings: &Settings) -> Finding {
    Finding::of("database", try_database(settings).await)
}

async fn try_database(settings: &Settings) -> Result<String> {
    try_writing(&settings.data_dir)?;
    let seen = match &settings.database() {
        // Made by whoever runs this, it might be of no use to the server's user.
        Location::Sqlite(file) if !file.exists() => {
            return Ok(format!("SQLite will be created at {}", file.display()));
        }
        Location::Sqlite(file) => format!("SQLite at {} answers", file.display()),
        Location::Postgres(_) => "PostgreSQL answers".into(),
    };
    Store::open(&settings.database()).await?.ping().await?;
    Ok(seen)
}

fn try_writing(data_dir: &Path) -> Result<()> {
    let nearest = data_dir
        .ancestors()
        .find(|dir| dir.exists())
        .unwrap_or(data_dir);
    let trial = tempfile::tempfile_in(nearest).map(drop);
    trial.doing(format_args!(
        "write in {} for PINSET_DATA_DIR",
        nearest.display()
    ))
}
