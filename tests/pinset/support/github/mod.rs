//! A stateful stand-in for GitHub on loopback, over real bare repositories. It follows GitHub's
//! documentation and OpenAPI description, and is strict where GitHub is.
//!
//! `Hosted` is what people do to a repository, and what they then see. `webhooks` and `faults`
//! add to `GitHub`. The rest answers requests.

mod actions;
mod auth;
mod faults;
mod git_http;
mod hosted;
mod http;
mod manifest;
mod pulls;
mod rest;
mod runner;
mod shapes;
mod state;
mod webhooks;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;
use tokio::runtime::Runtime;

pub use actions::{Job, WorkflowRun};
pub use faults::{Fault, Hold};
pub use hosted::Hosted;
pub use pulls::{MergeGroup, Pr};
use state::State;
pub use state::{Caller, CheckRun, Comment, Issue, Logged, Pull};
pub use webhooks::Event;

use super::Pinset;

pub const APP_ID: u64 = 4242;
/// The login under which the App writes.
pub const BOT: &str = "pinset[bot]";
pub const WEBHOOK_SECRET: &str = "the-secret-of-the-stand-in";

pub struct GitHub {
    shared: Shared,
    runtime: Option<Runtime>,
    dir: TempDir,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl GitHub {
    pub fn start() -> Self {
        let dir = TempDir::new().unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build();
        let runtime = runtime.unwrap();
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let site = format!("http://{}", listener.local_addr().unwrap());
        let shared = Shared(Arc::new(Mutex::new(State::new(
            site,
            dir.path().join("git"),
        ))));
        let routes = axum::Router::new()
            .fallback(http::handle)
            .with_state(shared.clone());
        runtime.spawn(async { axum::serve(listener, routes).await });
        Self {
            shared,
            runtime: Some(runtime),
            dir,
        }
    }

    /// The site, laid out like an Enterprise Server. It is also the prefix for git over HTTP,
    /// which checks tokens.
    pub fn site(&self) -> String {
        self.shared.lock().site.clone()
    }

    pub fn api(&self) -> String {
        format!("{}/api/v3", self.site())
    }

    /// The prefix for git without HTTP, which is faster and checks nothing.
    pub fn git_prefix(&self) -> String {
        format!("file://{}", self.shared.lock().git_root.display())
    }

    /// The command line, logged in as `maintainer`.
    pub fn pinset(&self) -> Pinset {
        Pinset::new()
            .env("PINSET_GITHUB_API", self.api())
            .env("PINSET_GITHUB_GIT", self.git_prefix())
            .env("PINSET_GITHUB_WRITE_INTERVAL", "0s")
            .env("GH_TOKEN", self.token_for("maintainer"))
    }

    /// The binary with the App's identity, for `serve`, `worker` and `doctor`.
    pub fn pinset_as_app(&self) -> Pinset {
        self.pinset()
            .without("GH_TOKEN")
            .env("PINSET_APP_ID", APP_ID.to_string())
            .env("PINSET_PRIVATE_KEY_FILE", self.key_file())
            .env("PINSET_WEBHOOK_SECRET", WEBHOOK_SECRET)
    }

    pub fn key_file(&self) -> PathBuf {
        let path = self.dir.path().join("app.pem");
        if !path.exists() {
            std::fs::write(&path, &auth::key().pem).unwrap();
        }
        path
    }

    pub fn token_for(&self, login: &str) -> String {
        self.shared
            .lock()
            .issue_token(
                "ghp",
                Caller::Person(login.into()),
                SignedDuration::from_hours(24),
            )
            .0
    }

    /// Every token given out so far, to search logs for.
    pub fn tokens(&self) -> Vec<String> {
        self.shared.lock().tokens.keys().cloned().collect()
    }

    /// Withdraws the installations' tokens before their time.
    pub fn set_clock_lead(&self, seconds: i64) {
        self.shared.lock().clock_lead = jiff::SignedDuration::from_secs(seconds);
    }

    pub fn expire_tokens(&self) {
        for (caller, expires) in self.shared.lock().tokens.values_mut() {
            if matches!(caller, Caller::Installation { .. }) {
                *expires = Timestamp::now();
            }
        }
    }

    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.shared.lock().token_lifetime = SignedDuration::try_from(lifetime).unwrap();
    }

    /// Changes what the App asks for, and has every installation approve it. `none` removes it.
    pub fn grant(&self, permission: &str, level: &str) {
        let mut state = self.shared.lock();
        state.ask_for(permission, level);
        for id in state.installations.keys().copied().collect::<Vec<_>>() {
            let permissions = state.app.permissions.clone();
            state.installations.get_mut(&id).unwrap().permissions = permissions;
            state.announce_installation(id, "new_permissions_accepted");
        }
    }

    /// Changes what the App asks for; no installation approves it.
    pub fn ask_for(&self, permission: &str, level: &str) {
        self.shared.lock().ask_for(permission, level);
    }

    pub fn subscribe(&self, event: &str) {
        self.shared.lock().app.events.push(event.into());
    }

    pub fn unsubscribe(&self, event: &str) {
        self.shared.lock().app.events.retain(|name| name != event);
    }

    pub fn suspend(&self, installation: u64) {
        let mut state = self.shared.lock();
        state
            .installations
            .get_mut(&installation)
            .unwrap()
            .suspended = true;
        state.announce_installation(installation, "suspend");
    }

    pub fn uninstall(&self, installation: u64) {
        let mut state = self.shared.lock();
        state.announce_installation(installation, "deleted");
        state.installations.remove(&installation);
    }

    /// Leaves everyone `remaining` requests until `reset_in` has passed. Otherwise there is no limit.
    pub fn set_rate_limit(&self, remaining: u64, reset_in: Duration) {
        self.shared.lock().rate_limit = Some((remaining, Timestamp::now() + reset_in));
    }

    /// The requests since the last `take_requests`, oldest first.
    pub fn requests(&self) -> Vec<Logged> {
        self.shared.lock().log.clone()
    }

    pub fn take_requests(&self) -> Vec<Logged> {
        std::mem::take(&mut self.shared.lock().log)
    }

    /// How many of `requests` match a pattern such as `POST /check-runs`; see `Logged::is`.
    pub fn count(&self, pattern: &str) -> usize {
        self.shared
            .lock()
            .log
            .iter()
            .filter(|request| request.is(pattern))
            .count()
    }

    /// From now on, logs each answer's body too.
    pub fn keep_answers(&self) {
        self.shared.lock().keep_answers = true;
    }

    /// The manifest that the browser last posted, and the path that it went to.
    pub fn posted_manifest(&self) -> Option<(String, serde_json::Value)> {
        self.shared.lock().manifest.clone()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.shared.lock().stopped = true;
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_timeout(Duration::from_secs(5));
        }
    }
}
