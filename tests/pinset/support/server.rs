//! Running `pinset serve` and `pinset worker`.
//!
//! ```ignore
//! let world = Fixture::new();
//! let server = Server::start(&world.github);
//! let pr = world.propose("add-gamma", &[&world.alpha, &world.beta, &world.gamma]);
//! server.settle(&world.github);
//! assert_eq!(world.fork.concluded(pr.head, "pinset").conclusion.unwrap(), "success");
//! ```

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use serde_json::Value;
use sqlx::{Connection, Executor, PgConnection};
use tempfile::NamedTempFile;

use super::{GitHub, Pinset, wait_for};

/// The start of the evidence comment.
pub const EVIDENCE: &str = "<!-- pinset evidence -->";
/// Run pages are linked under this address; `Server::get` takes such a link.
pub const PUBLIC_URL: &str = "https://pinset.example";

/// One process. It is killed when dropped, and its log is shown if the test has failed.
pub struct Server {
    child: Child,
    pinset: Pinset,
    line: Vec<String>,
    agent: ureq::Agent,
    log: NamedTempFile,
    /// Such as `http://127.0.0.1:4711`.
    pub url: String,
}

impl Server {
    /// A server with its own data, which gets `github`'s webhooks and has done its start-up work.
    pub fn start(github: &GitHub) -> Self {
        Self::start_with(github, Self::settings(github))
    }

    pub fn start_with(github: &GitHub, pinset: Pinset) -> Self {
        let server = Self::spawn(pinset, &["serve"]);
        github.set_webhook(&server.webhook());
        server.wait_until_idle();
        server
    }

    /// Settings to add to. Clones share one data folder, and so one SQLite database.
    pub fn settings(github: &GitHub) -> Pinset {
        let pinset = github.pinset_as_app();
        let data = pinset.home().join("data");
        pinset
            .env("PINSET_DATA_DIR", data)
            .env("PINSET_LISTEN", "127.0.0.1:0")
            .env("PINSET_PUBLIC_URL", PUBLIC_URL)
            .env("PINSET_SIMULATIONS", "2")
            .env("PINSET_RETRY_DELAY", "20ms")
            .env("PINSET_RECONCILE_INTERVAL", "24h")
    }

    /// Starts `serve` or `worker`, and waits only until it listens.
    pub fn spawn(pinset: Pinset, args: &[&str]) -> Self {
        let program = super::binary::program();
        Self::spawn_line(pinset, &[&[program.to_str().unwrap()], args].concat())
    }

    /// The same with a whole command line, for another build or a wrapper.
    pub fn spawn_line(pinset: Pinset, line: &[&str]) -> Self {
        let (log, model) = (NamedTempFile::new().unwrap(), pinset.command());
        let variables = model
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)));
        let mut command = Command::new(line[0]);
        command
            .args(&line[1..])
            .env_clear()
            .envs(variables)
            .current_dir(pinset.home());
        let config = ureq::Agent::config_builder().http_status_as_error(false);
        let config = config
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(60)));
        let mut server = Self {
            child: command.stderr(log.reopen().unwrap()).spawn().unwrap(),
            line: line.iter().map(|&word| word.into()).collect(),
            agent: config.build().new_agent(),
            pinset,
            log,
            url: String::new(),
        };
        server.url = wait_for("pinset to listen", || {
            assert_eq!(server.child.try_wait().unwrap(), None, "pinset exited");
            let started = server.logged("started").pop()?;
            Some(format!("http://{}", started["address"].as_str().unwrap()))
        });
        server
    }

    /// Another process with the same settings and data.
    pub fn twin(&self, args: &[&str]) -> Self {
        Self::spawn(self.pinset.clone(), args)
    }

    pub fn webhook(&self) -> String {
        format!("{}/webhook", self.url)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Where `settings` puts it.
    pub fn data_dir(&self) -> PathBuf {
        self.pinset.home().join("data")
    }

    /// The status and body of a path, or of a link under `PUBLIC_URL`.
    pub fn get(&self, path: &str) -> (u16, String) {
        let url = format!("{}{}", self.url, path.trim_start_matches(PUBLIC_URL));
        let mut answer = self.agent.get(url).call().unwrap();
        let body = answer.body_mut().read_to_string().unwrap();
        (answer.status().as_u16(), body)
    }

    /// The status and JSON of the answer; null for any other body.
    pub fn post(&self, path: &str, bearer: &str, body: &Value) -> (u16, Value) {
        let request = self
            .agent
            .post(format!("{}{path}", self.url))
            .header("authorization", format!("Bearer {bearer}"))
            .content_type("application/json");
        let mut answer = request.send(body.to_string()).unwrap();
        let body = answer.body_mut().read_to_string().unwrap();
        let json = serde_json::from_str(&body).unwrap_or_default();
        (answer.status().as_u16(), json)
    }

    /// The sum of the samples that start with `name`, such as `pinset_backlog{queue="sim"`.
    pub fn metric(&self, name: &str) -> f64 {
        let (_, text) = self.get("/metrics");
        let samples = text.lines().filter(|line| line.starts_with(name));
        let value = |line: &str| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap();
        samples.map(value).sum()
    }

    /// Waits until no job is running or waiting, in any process that shares the database.
    #[track_caller]
    pub fn wait_until_idle(&self) {
        wait_for("the queue to empty", || {
            std::thread::sleep(Duration::from_millis(50));
            (self.metric("pinset_backlog{") == 0.0).then_some(())
        });
    }

    /// Delivers events and waits for their jobs, until pinset's own doings raise no more.
    #[track_caller]
    pub fn settle(&self, github: &GitHub) {
        github.deliver();
        loop {
            self.wait_until_idle();
            let events = github.take_events();
            if events.is_empty() {
                return;
            }
            for event in events {
                assert!((200..300).contains(&github.send(&event)), "{event:?}");
            }
        }
    }

    /// Does what the timer does, by restarting, and settles.
    #[track_caller]
    pub fn tick(&mut self, github: &GitHub) {
        assert!(self.stop().success());
        self.restart();
        github.set_webhook(&self.webhook());
        self.settle(github);
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// The log's entries with this message.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let log = self.log();
        let entries = log.lines().flat_map(serde_json::from_str::<Value>);
        entries
            .filter(|entry| entry["message"] == message)
            .collect()
    }

    pub fn send_sigterm(&self) {
        self.signal(libc::SIGTERM);
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the call touches no memory, and the child is not yet reaped, so the id is its.
        assert_eq!(unsafe { libc::kill(self.pid() as i32, signal) }, 0);
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_for("pinset to exit", || self.child.try_wait().unwrap())
    }

    pub fn stop(&mut self) -> ExitStatus {
        self.send_sigterm();
        self.wait_for_exit()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    /// Kills it if it still runs, and starts it again on the same data and another port.
    pub fn restart(&mut self) {
        self.kill();
        let line: Vec<_> = self.line.iter().map(String::as_str).collect();
        *self = Self::spawn_line(self.pinset.clone(), &line);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(60)..].join("\n");
            eprintln!("--- the log of {}\n{tail}", self.line.join(" "));
        }
    }
}

/// A PostgreSQL database of one test's own, for `PINSET_DATABASE_URL`.
pub struct Postgres {
    pub url: String,
    name: String,
}

impl Postgres {
    pub fn create() -> Self {
        let name = format!("pinset_{:032x}", fastrand::u128(..));
        let mut url = administer(&format!("CREATE DATABASE {name}"));
        url.set_path(&name);
        Self {
            url: url.into(),
            name,
        }
    }

    /// Ends every connection and refuses new ones, or lets them in again.
    pub fn set_reachable(&self, reachable: bool) {
        let name = &self.name;
        administer(&format!(
            "ALTER DATABASE {name} ALLOW_CONNECTIONS {reachable}"
        ));
        if !reachable {
            administer(&format!(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
            ));
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        administer(&format!("DROP DATABASE {} WITH (FORCE)", self.name));
    }
}

/// Runs a statement as the superuser, whose URL it returns.
fn administer(sql: &str) -> url::Url {
    let url = std::env::var("PINSET_TEST_DATABASE_URL");
    let url = url.expect("set PINSET_TEST_DATABASE_URL, as .ci/run does");
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(async {
        let mut connection = PgConnection::connect(&url).await.unwrap();
        connection.execute(sql).await.unwrap();
    });
    url.parse().unwrap()
}
