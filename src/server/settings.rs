//! What the operator sets, through the environment. `docs/operating.md` lists it.

use std::fmt::Display;
use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::error::{Error, IoContext, Result};
use crate::github::AppId;
use crate::store::Location;

const MEGABYTE: u64 = 1 << 20;
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Settings {
    /// Absent on a worker that only builds.
    pub identity: Option<Identity>,
    pub webhook_secret: Option<SecretString>,
    /// Read-only access to git, for a worker without the App's key.
    pub git_token: Option<SecretString>,
    /// On a server, those that workers may show. On such a worker, its own.
    pub worker_tokens: Vec<SecretString>,
    pub listen: Option<SocketAddr>,
    pub data_dir: PathBuf,
    pub database: Location,
    /// Without a final slash.
    pub public_url: Option<String>,
    pub github_git: String,
    /// How many of each run at once in this process.
    pub simulations: usize,
    pub builds: usize,
    pub simulation_timeout: Duration,
    pub simulation_memory_bytes: u64,
    /// The operator has opted out of the simulations' sandbox.
    pub unconfined: bool,
    pub reconcile_interval: Duration,
    /// How long a verdict stands while a timer cannot read its inputs.
    pub verdict_max_age: Duration,
    pub lease: Duration,
    pub retry_delay: Duration,
    pub drain_timeout: Duration,
    pub commands_per_hour: usize,
    pub max_mirror_bytes: u64,
    pub max_run_bytes: u64,
}

#[derive(Debug)]
pub struct Identity {
    pub app_id: AppId,
    pub key_file: PathBuf,
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        let data_dir = match parsed::<PathBuf>("PINSET_DATA_DIR", "a folder")? {
            Some(dir) => std::path::absolute(dir).doing("find PINSET_DATA_DIR")?,
            None => choose_native_strategy()
                .ok()
                .map(|folders| folders.data_dir())
                .ok_or_else(|| Error::input("this user has no data folder", "set PINSET_DATA_DIR"))?
                .join("pinset"),
        };
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Ok(Self {
            identity: identity()?,
            webhook_secret: secret("PINSET_WEBHOOK_SECRET")?,
            git_token: secret("PINSET_GIT_TOKEN")?,
            worker_tokens: worker_tokens()?,
            listen: parsed("PINSET_LISTEN", "an address such as 127.0.0.1:3000")?,
            database: match secret("PINSET_DATABASE_URL")? {
                Some(url) => Location::Postgres(url),
                None => Location::Sqlite(data_dir.join("pinset.db")),
            },
            data_dir,
            public_url: public_url()?,
            github_git: text("PINSET_GITHUB_GIT")?.unwrap_or("https://github.com".into()),
            simulations: count("PINSET_SIMULATIONS", cores.div_ceil(2).min(8))?,
            builds: count("PINSET_BUILDS", 1)?,
            simulation_timeout: duration("PINSET_SIMULATION_TIMEOUT", 10 * MINUTE)?,
            simulation_memory_bytes: megabytes("PINSET_SIMULATION_MEMORY_MB", 4096)?,
            unconfined: unconfined()?,
            reconcile_interval: duration("PINSET_RECONCILE_INTERVAL", 5 * MINUTE)?,
            verdict_max_age: duration("PINSET_VERDICT_MAX_AGE", 60 * MINUTE)?,
            lease: duration("PINSET_LEASE", Duration::from_secs(30))?,
            retry_delay: duration("PINSET_RETRY_DELAY", Duration::from_secs(5))?,
            drain_timeout: duration("PINSET_DRAIN_TIMEOUT", Duration::from_secs(25))?,
            commands_per_hour: count("PINSET_COMMANDS_PER_HOUR", 30)?,
            max_mirror_bytes: megabytes("PINSET_MAX_MIRRORS_MB", 20 * 1024)?,
            max_run_bytes: megabytes("PINSET_MAX_RUNS_MB", 1024)?,
        })
    }

    /// Where a run's page is, if the operator has said where pages are reached.
    pub fn run_url(&self, id: &str) -> Option<String> {
        (self.public_url.as_ref()).map(|root| format!("{root}/runs/{id}"))
    }
}

/// The error for a variable that this command cannot do without.
pub fn missing(name: &str) -> Error {
    Error::input(
        format!("{name} is not set"),
        "the App needs PINSET_APP_ID, PINSET_PRIVATE_KEY_FILE and PINSET_WEBHOOK_SECRET; \
         `pinset setup` registers one and writes them to an env.sh to source",
    )
}

fn identity() -> Result<Option<Identity>> {
    let app_id = parsed("PINSET_APP_ID", "the App's numeric id")?;
    let key_file = text("PINSET_PRIVATE_KEY_FILE")?;
    match (app_id.map(AppId), key_file) {
        // Errors name the path, and this one must not reach a log.
        (_, Some(path)) if path.contains("PRIVATE KEY") => Err(invalid(
            "PINSET_PRIVATE_KEY_FILE",
            "it holds the key itself",
            "the path of the .pem file",
        )),
        (None, None) => Ok(None),
        (None, Some(_)) => Err(missing("PINSET_APP_ID")),
        (Some(_), None) => Err(missing("PINSET_PRIVATE_KEY_FILE")),
        (Some(app_id), Some(path)) => Ok(Some(Identity {
            app_id,
            key_file: path.into(),
        })),
    }
}

fn worker_tokens() -> Result<Vec<SecretString>> {
    let name = "PINSET_WORKER_TOKEN";
    let list = secret(name)?;
    let list = list.as_ref().map_or("", ExposeSecret::expose_secret);
    let tokens = list.split(|c: char| c == ',' || c == '\u{feff}' || c.is_whitespace());
    let check = |token: &str| {
        if token.len() >= 32 && token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(token.into());
        }
        let why = "a token must have at least 32 ASCII characters";
        Err(invalid(name, why, "the output of `openssl rand -hex 32`"))
    };
    tokens.filter(|it| !it.is_empty()).map(check).collect()
}

/// By name, so that no `1` or `true` copied from elsewhere switches a sandbox off.
fn unconfined() -> Result<bool> {
    let name = "PINSET_UNCONFINED";
    match text(name)?.as_deref() {
        None => Ok(false),
        Some("simulations") => Ok(true),
        Some(_) => Err(invalid(
            name,
            "it names no sandbox",
            "simulations, or unset it",
        )),
    }
}

fn public_url() -> Result<Option<String>> {
    let (name, form) = ("PINSET_PUBLIC_URL", "a URL such as https://pinset.example");
    match parsed::<Url>(name, form)? {
        Some(url) if !matches!(url.scheme(), "http" | "https") => {
            Err(invalid(name, "it is not a web address", form))
        }
        url => Ok(url.map(|url| url.as_str().trim_end_matches('/').to_owned())),
    }
}

/// An empty variable counts as unset, as Compose and systemd make many such.
fn text(name: &str) -> Result<Option<String>> {
    match std::env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(std::env::VarError::NotPresent) => Ok(None),
        Err(_) => Err(invalid(name, "it is not UTF-8", "plain text")),
    }
}

fn secret(name: &str) -> Result<Option<SecretString>> {
    let file_name = format!("{name}_FILE");
    match (text(name)?, text(&file_name)?) {
        (Some(_), Some(_)) => Err(Error::input(
            format!("both {name} and {file_name} are set"),
            "unset one of them",
        )),
        (value, None) => Ok(value.map(Into::into)),
        // The path stays out of the message: the secret itself is easily put here by mistake.
        (None, Some(path)) => {
            let content = std::fs::read_to_string(path)
                .doing(format_args!("read the file that {file_name} names"))?;
            match content.trim() {
                "" => Err(invalid(
                    &file_name,
                    "the file is empty",
                    "the secret's file",
                )),
                value => Ok(Some(value.into())),
            }
        }
    }
}

fn parsed<T: FromStr<Err: Display>>(name: &str, form: &str) -> Result<Option<T>> {
    let parse = |value: String| value.parse().map_err(|why| invalid(name, why, form));
    text(name)?.map(parse).transpose()
}

fn count(name: &str, default: usize) -> Result<usize> {
    let value = parsed::<NonZero<u16>>(name, "a whole number from 1 to 65535")?;
    Ok(value.map_or(default, |count| count.get().into()))
}

fn megabytes(name: &str, default: u64) -> Result<u64> {
    let value = parsed::<u32>(name, "a whole number of megabytes")?;
    Ok(value.map_or(default, u64::from) * MEGABYTE)
}

fn duration(name: &str, default: Duration) -> Result<Duration> {
    let form = "a time from 10ms to 24h, such as 30s or 5m";
    let value = parsed::<humantime::Duration>(name, form)?.map_or(default, Into::into);
    if !(Duration::from_millis(10)..=24 * 60 * MINUTE).contains(&value) {
        return Err(invalid(name, "it is out of range", form));
    }
    Ok(value)
}

fn invalid(name: &str, why: impl Display, form: &str) -> Error {
    Error::input(
        format!("{name} cannot be used: {why}"),
        format!("set it to {form}"),
    )
}
