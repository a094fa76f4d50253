//! Where repositories are fetched from, and with what credential.

use std::process::{Output, Stdio};
use std::time::Duration;

use base64::Engine;
use secrecy::{ExposeSecret, SecretString};
use tokio::io::AsyncWriteExt;

use super::command;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::model::{Location, RepoName};
use crate::process::Group;

/// Long enough for a first fetch of a large history on a slow line.
pub(super) const TRANSFER_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// What git needs to reach a network. Nothing else of the environment is passed on.
const NETWORK_VARIABLES: [&str; 15] = [
    "HOME",
    "HTTPS_PROXY",
    "https_proxy",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSH_COMMAND",
    "GIT_EXEC_PATH",
    "SSH_AUTH_SOCK",
];

#[derive(Clone)]
pub struct Remote {
    prefix: String,
    token: Option<SecretString>,
}

impl Remote {
    /// A repository is at `PREFIX/OWNER/REPO.git`.
    pub fn new(prefix: &str, token: Option<SecretString>) -> Self {
        Self {
            prefix: prefix.trim_end_matches('/').into(),
            token,
        }
    }

    /// The same place, with another credential.
    pub fn with_token(&self, token: Option<SecretString>) -> Self {
        Self {
            prefix: self.prefix.clone(),
            token,
        }
    }

    pub(super) fn url(&self, repo: &RepoName) -> String {
        let separator = if self.prefix.ends_with(':') { "" } else { "/" };
        format!("{}{separator}{repo}.git", self.prefix)
    }

    /// The URL of `location`, and the remote to ask. The token is only for the configured host.
    pub(super) fn at(&self, location: &Location) -> (String, Self) {
        match &location.elsewhere {
            Some(url) => (url.clone(), self.with_token(None)),
            None => (self.url(&location.repo), self.clone()),
        }
    }

    fn is_http(&self) -> bool {
        self.prefix.starts_with("http")
    }

    /// Runs a git command that only reads. An organisation's IP allow list turns tokens away yet
    /// serves anyone else, so a refusal is tried again without the token.
    pub(super) async fn read(
        &self,
        git: impl Fn() -> std::process::Command,
        input: &[u8],
    ) -> Result<Output> {
        let output = self.run(git(), input).await?;
        if self.token.is_some() && !output.status.success() && is_refusal(&output) {
            let anonymous = self.with_token(None).run(git(), input).await?;
            if !is_refusal(&anonymous) {
                return Ok(anonymous);
            }
        }
        Ok(output)
    }

    /// The token travels in the environment: arguments and URLs show in `ps` and in git's errors.
    pub(super) async fn run(&self, mut git: std::process::Command, input: &[u8]) -> Result<Output> {
        git.envs(
            NETWORK_VARIABLES
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        // conda-forge's git names its certificates in its own configuration, which is not read.
        if std::env::var_os("GIT_SSL_CAINFO").is_none() {
            git.envs(command::configured_certificates().map(|file| ("GIT_SSL_CAINFO", file)));
        }
        // A server can be silent for minutes while it packs a large history.
        git.env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
            .env("GIT_HTTP_LOW_SPEED_TIME", "900");
        if let Some(token) = self.token.as_ref().filter(|_| self.is_http()) {
            let login = format!("x-access-token:{}", token.expose_secret());
            let login = base64::engine::general_purpose::STANDARD.encode(login);
            git.env("GIT_CONFIG_COUNT", "1")
                .env(
                    "GIT_CONFIG_KEY_0",
                    format!("http.{}/.extraHeader", self.prefix),
                )
                .env(
                    "GIT_CONFIG_VALUE_0",
                    format!("Authorization: Basic {login}"),
                );
        }
        let mut git = tokio::process::Command::from(git);
        // git's HTTP helpers outlive it while they wait for a stalled remote. ssh is left in the
        // terminal's group, where it can ask for a passphrase.
        let _helpers = self
            .is_http()
            .then(|| Group::around(&mut git))
            .transpose()?;
        tokio::time::timeout(TRANSFER_TIMEOUT, run_to_end(git, input))
            .await
            .map_err(|_| {
                Error::new(
                    ErrorKind::TimedOut,
                    format!(
                        "git did not finish within {}",
                        humantime::format_duration(TRANSFER_TIMEOUT)
                    ),
                    "check the network and try again",
                )
            })?
    }
}

/// Dropping the future stops git.
pub(super) async fn run_to_end(
    git: impl Into<tokio::process::Command>,
    input: &[u8],
) -> Result<Output> {
    let mut git = git.into();
    git.stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = git.spawn().map_err(|error| command::cannot_start(&error))?;
    let stdin = child.stdin.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // If git stops reading, its exit status says why.
            let _ = stdin.write_all(input).await;
        }
    };
    let ((), output) = tokio::join!(feed, child.wait_with_output());
    output.doing("wait for git")
}

/// The error for a git command that may have talked to a remote; `action` completes "cannot …".
pub(super) fn remote_failure(action: &str, output: &Output) -> Error {
    let error = command::failure(action, output);
    if is_refusal(output) {
        let hint = "check that the repository exists and that the token can read it";
        return Error::new(ErrorKind::Denied, error.cause, hint);
    }
    error
}

pub(super) fn is_refusal(output: &Output) -> bool {
    let stderr = String::from_utf8_lossy(&output.stderr);
    [
        "error: 403",
        "error: 401",
        "Authentication failed",
        "could not read Username",
    ]
    .iter()
    .any(|sign| stderr.contains(sign))
}
