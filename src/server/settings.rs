//! What the operator sets, through the environment. `docs/operating.md` lists it.

mod values;

use std::error::Error as _;
use std::net::SocketAddr;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::error::ContextKind;
use clap::{ArgAction, CommandFactory, FromArgMatches};
use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};
use secrecy::SecretString;

use crate::engine::{Confinement, Limits};
use crate::environment::without_blank_variables;
use crate::error::{Error, Result};
use crate::github::{App, AppId};
use crate::store::Location;
use values::{count, duration, megabytes, secret, secret_file};

/// clap reads these from the environment alone. They are no flags, since `ps` would show secrets.
#[derive(Debug, clap::Parser)]
pub struct Settings {
    /// Absent on a worker that takes builds from a server.
    #[arg(skip)]
    pub identity: Option<Identity>,
    #[arg(long, env = "PINSET_APP_ID", value_parser = values::app_id)]
    app_id: Option<AppId>,
    #[arg(long, env = "PINSET_PRIVATE_KEY_FILE", value_parser = values::key_file)]
    key_file: Option<PathBuf>,

    /// The accounts whose repositories are served; `*` is every one. By default, the App's own.
    #[arg(long, env = "PINSET_ACCOUNTS", value_delimiter = ',', value_parser = values::text)]
    accounts: Vec<String>,

    #[arg(long, env = "PINSET_WEBHOOK_SECRET", value_parser = secret)]
    pub webhook_secret: Option<SecretString>,
    #[arg(long, env = "PINSET_WEBHOOK_SECRET_FILE", value_parser = secret_file)]
    webhook_secret_file: Option<SecretString>,

    /// On a server, those that workers may show. On such a worker, its own.
    #[arg(skip)]
    pub worker_tokens: Vec<SecretString>,
    #[arg(long, env = "PINSET_WORKER_TOKEN", value_parser = secret)]
    worker_token: Option<SecretString>,
    #[arg(long, env = "PINSET_WORKER_TOKEN_FILE", value_parser = secret_file)]
    worker_token_file: Option<SecretString>,

    #[arg(long, env = "PINSET_DATABASE_URL", value_parser = secret)]
    database_url: Option<SecretString>,
    #[arg(long, env = "PINSET_DATABASE_URL_FILE", value_parser = secret_file)]
    database_url_file: Option<SecretString>,

    #[arg(long, env = "PINSET_LISTEN", value_parser = values::address)]
    pub listen: Option<SocketAddr>,
    #[arg(long, env = "PINSET_DATA_DIR", value_parser = values::folder)]
    #[arg(default_value_os_t = default_data_dir())]
    pub data_dir: PathBuf,
    /// Without a final slash.
    #[arg(long, env = "PINSET_PUBLIC_URL", value_parser = values::web_address)]
    pub public_url: Option<String>,
    #[arg(long, env = "PINSET_GITHUB_GIT", value_parser = values::text)]
    #[arg(default_value = "https://github.com")]
    pub github_git: String,

    /// How many of each run at once in this process.
    #[arg(long, env = "PINSET_SIMULATIONS", value_parser = count)]
    #[arg(default_value_t = default_simulations())]
    pub simulations: usize,
    #[arg(long, env = "PINSET_BUILDS", value_parser = count, default_value = "1")]
    pub builds: usize,
    #[arg(long, env = "PINSET_SIMULATION_TIMEOUT", value_parser = duration, default_value = "10m")]
    pub simulation_timeout: Duration,
    #[arg(long, env = "PINSET_SIMULATION_MEMORY_MB", value_parser = megabytes)]
    #[arg(default_value = "4096")]
    pub simulation_memory_bytes: u64,
    /// The operator has opted out of the simulations' sandbox.
    #[arg(long, env = "PINSET_UNCONFINED", value_parser = values::unconfined)]
    #[arg(action = ArgAction::Set, default_value = "none")]
    pub unconfined: bool,

    #[arg(long, env = "PINSET_RECONCILE_INTERVAL", value_parser = duration, default_value = "5m")]
    pub reconcile_interval: Duration,
    /// How long a verdict stands while a timer cannot read its inputs.
    #[arg(long, env = "PINSET_VERDICT_MAX_AGE", value_parser = duration, default_value = "1h")]
    pub verdict_max_age: Duration,
    #[arg(long, env = "PINSET_LEASE", value_parser = duration, default_value = "30s")]
    pub lease: Duration,
    #[arg(long, env = "PINSET_RETRY_DELAY", value_parser = duration, default_value = "5s")]
    pub retry_delay: Duration,
    #[arg(long, env = "PINSET_DRAIN_TIMEOUT", value_parser = duration, default_value = "25s")]
    pub drain_timeout: Duration,
    #[arg(long, env = "PINSET_COMMANDS_PER_HOUR", value_parser = count, default_value = "30")]
    pub commands_per_hour: usize,
    #[arg(long, env = "PINSET_MAX_MIRRORS_MB", value_parser = megabytes, default_value = "20480")]
    pub max_mirror_bytes: u64,
    #[arg(long, env = "PINSET_MAX_RUNS_MB", value_parser = megabytes, default_value = "1024")]
    pub max_run_bytes: u64,

    #[arg(long, env = "PINSET_LOG", value_parser = values::log_level, default_value = "info")]
    pub log_level: tracing::Level,
    /// `None` leaves it to whether standard error is a terminal.
    #[arg(long, env = "PINSET_LOG_FORMAT", value_parser = values::is_json)]
    pub log_as_json: Option<bool>,
}

#[derive(Debug)]
pub struct Identity {
    pub app_id: AppId,
    pub key_file: PathBuf,
}

impl Settings {
    pub fn confinement(&self) -> Confinement {
        let limits = Limits {
            memory_bytes: self.simulation_memory_bytes,
            time: self.simulation_timeout,
        };
        if self.unconfined {
            Confinement::Unsandboxed(limits)
        } else {
            Confinement::Sandboxed(limits)
        }
    }

    pub fn from_env() -> Result<Self> {
        let mut variables = without_blank_variables(Self::command());
        let mut settings = variables
            .try_get_matches_from_mut(["pinset"])
            .and_then(|matches| Self::from_arg_matches(&matches))
            .map_err(|error| unusable(&variables, &error))?;
        settings.identity = match (settings.app_id, settings.key_file.take()) {
            (None, None) => None,
            (None, Some(_)) => return Err(missing("PINSET_APP_ID")),
            (Some(_), None) => return Err(missing("PINSET_PRIVATE_KEY_FILE")),
            (Some(app_id), Some(key_file)) => Some(Identity { app_id, key_file }),
        };
        settings.take_secrets_from_files()?;
        if let Some(list) = settings.worker_token.take() {
            let tokens = values::tokens(&list);
            settings.worker_tokens = tokens.map_err(|why| refused("PINSET_WORKER_TOKEN", &why))?;
        }
        Ok(settings)
    }

    fn take_secrets_from_files(&mut self) -> Result<()> {
        for (name, secret, from_file) in [
            (
                "PINSET_WEBHOOK_SECRET",
                &mut self.webhook_secret,
                &mut self.webhook_secret_file,
            ),
            (
                "PINSET_WORKER_TOKEN",
                &mut self.worker_token,
                &mut self.worker_token_file,
            ),
            (
                "PINSET_DATABASE_URL",
                &mut self.database_url,
                &mut self.database_url_file,
            ),
        ] {
            if secret.is_some() && from_file.is_some() {
                let cause = format!("both {name} and {name}_FILE are set");
                return Err(Error::input(cause, "unset one of them"));
            }
            *secret = secret.take().or(from_file.take());
        }
        Ok(())
    }

    /// Whether the repositories of `account` are served. Whoever is served can have scripts run here.
    pub async fn serves(&self, app: &App, account: &str) -> Result<bool> {
        if self.accounts.is_empty() {
            return app.belongs_to(account).await;
        }
        let mut named = self.accounts.iter().map(|name| name.trim());
        Ok(named.any(|name| name == "*" || name.eq_ignore_ascii_case(account)))
    }

    pub fn database(&self) -> Location {
        match &self.database_url {
            Some(url) => Location::Postgres(url.clone()),
            None => Location::Sqlite(self.data_dir.join("pinset.db")),
        }
    }

    /// Where a page is, if the operator has said where pages are reached.
    pub fn url(&self, path: &str) -> Option<String> {
        self.public_url
            .as_ref()
            .map(|root| format!("{root}/{path}"))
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

fn refused(name: impl std::fmt::Display, why: &Error) -> Error {
    Error::input(format!("{name} cannot be used: {}", why.cause), &why.hint)
}

/// clap's own message would name a flag, and repeat a value that may be a secret.
fn unusable(variables: &clap::Command, error: &clap::Error) -> Error {
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string);
    let mut args = variables.get_arguments();
    let name = args
        .find(|arg| Some(arg.to_string()) == flag)
        .and_then(clap::Arg::get_env);
    match (
        name,
        error.source().and_then(|why| why.downcast_ref::<Error>()),
    ) {
        (Some(name), Some(why)) => refused(name.display(), why),
        _ => Error::input(
            "a PINSET_ variable is not UTF-8",
            "set it to plain text; `env` shows which",
        ),
    }
}

/// Empty, and so refused, if this user has no home.
fn default_data_dir() -> PathBuf {
    let folders = choose_native_strategy();
    folders.map_or_else(
        |_| PathBuf::new(),
        |folders| folders.data_dir().join("pinset"),
    )
}

fn default_simulations() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    cores.div_ceil(2).min(8)
}
