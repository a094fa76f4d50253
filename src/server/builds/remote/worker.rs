//! `pinset worker --server`: claims builds, runs them and reports, with no database.

use std::time::{Duration, Instant};

use axum::Router;
use axum::routing::get;
use futures_util::future::try_join_all;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;
use url::Url;

use super::client::{ServerClient, ServerReply};
use super::protocol::{self, Assignment, Claim, Renewal, Report, WorkEnd};
use crate::builds::Machine;
use crate::error::{Error, ErrorKind, Result};
use crate::git::Remote;
use crate::sandbox;
use crate::server::builds::builders::SHOWN_EVERY;
use crate::server::builds::request;
use crate::server::builds::results::BuildResult;
use crate::server::builds::runner::BuildRunner;
use crate::server::lifecycle::{HALT_GRACE, StopSignals, check_simulation_sandbox, listen};
use crate::server::logging;
use crate::server::settings::Settings;
use crate::server::workspace::{self, Workspace};

/// A lease has run out long before a report has failed this often.
const REPORT_TRIES: u32 = 32;
const LOG_TOO_LARGE: &str = "The log was refused as too large. Let the proxy before pinset take 32 MiB at /worker/report.\n";

struct Worker {
    settings: Settings,
    machine: Machine,
    server: ServerClient,
    /// Cancelled when no more builds are to be taken.
    draining: CancellationToken,
    /// Cancelled when those that still run must be given back.
    halting: CancellationToken,
}

/// Runs until SIGTERM or SIGINT, or until the server refuses this worker.
pub async fn run(server: Url, machine: Machine) -> Result<()> {
    let settings = Settings::from_env()?;
    logging::start(&settings)?;
    let [token] = &settings.worker_tokens[..] else {
        return Err(Error::input(
            "PINSET_WORKER_TOKEN must hold one token",
            "set it to one of those that the server has in the same variable",
        ));
    };
    let server = ServerClient::new(&server, token)?;
    let queues = request::queues(&machine.have)?.join(" ");
    check_simulation_sandbox(&settings)?;
    sandbox::check_builds()?;
    workspace::create_data_dir(&settings.data_dir)?;
    let mut signals = StopSignals::listen()?;

    let mut address = None;
    if let Some(wanted) = settings.listen {
        let listener = listen(wanted).await?;
        address = listener.local_addr().ok().map(tracing::field::display);
        let routes = Router::new().route("/healthz", get(async || "ok\n"));
        tokio::spawn(async { drop(axum::serve(listener, routes).await) });
    }
    tracing::info!(version = protocol::VERSION, address, queues, "started");

    let worker = Worker {
        settings,
        machine,
        server,
        draining: CancellationToken::new(),
        halting: CancellationToken::new(),
    };
    let stop = async {
        signals.next().await;
        tracing::info!("draining");
        worker.draining.cancel();
        let _asked_again_or_due = timeout(worker.settings.drain_timeout, signals.next()).await;
        worker.halting.cancel();
        sleep(HALT_GRACE).await;
    };
    tokio::select! {
        ended = try_join_all((0..worker.settings.builds).map(|_| worker.serve())) => drop(ended?),
        () = stop => {}
    }
    tracing::info!("stopped");
    Ok(())
}

impl Worker {
    async fn serve(&self) -> Result<()> {
        let claim = Claim {
            version: protocol::VERSION.into(),
            have: self.machine.have.clone(),
        };
        let mut last_trouble = None;
        while !self.draining.is_cancelled() {
            match self.server.call(protocol::CLAIM, &claim).await {
                Ok(ServerReply::Done(Some(assignment))) => {
                    let Assignment { request, fork, .. } = &assignment;
                    let (of, gate) = (request.target, &request.gate.name);
                    let span = tracing::info_span!("build", repo = %fork, %of, gate);
                    self.carry_out(&assignment).instrument(span).await;
                    self.tidy_up().await;
                    continue;
                }
                Ok(_) => last_trouble = None,
                Err(error) if error.kind == ErrorKind::Input => return Err(error),
                Err(error) if last_trouble.as_ref() == Some(&error) => {}
                Err(error) => {
                    tracing::warn!(cause = error.cause, hint = error.hint, "cannot take a job");
                    last_trouble = Some(error);
                }
            }
            let pause = sleep(self.settings.retry_delay);
            self.draining.run_until_cancelled(pause).await;
        }
        Ok(())
    }

    async fn carry_out(&self, assignment: &Assignment) {
        tracing::info!("building");
        let (progress, latest) = watch::channel(String::new());
        let work = async {
            let build = self.build(assignment, progress);
            let (end, log) = match self.halting.run_until_cancelled(build).await {
                Some(Ok((result, log))) => (WorkEnd::Built(Box::new(result)), log),
                Some(Err(error)) => {
                    tracing::warn!(cause = error.cause, hint = error.hint, "the job failed");
                    (WorkEnd::Trouble(error), None)
                }
                None => (WorkEnd::GivenBack, None),
            };
            let ticket = assignment.ticket.clone();
            self.report(Report { ticket, end, log }, assignment.renew_every)
                .await
        };
        let outcome = tokio::select! {
            biased;
            outcome = work => outcome,
            () = self.renew(assignment, latest) => "stopped",
        };
        tracing::info!(outcome, "the job ended");
    }

    async fn build(
        &self,
        assignment: &Assignment,
        progress: watch::Sender<String>,
    ) -> Result<(BuildResult, Option<String>)> {
        let workspace = Workspace::open(&self.settings.data_dir, assignment.scope)?;
        let token = assignment.git_token.clone().map(Into::into);
        let runner = BuildRunner {
            fork: &assignment.fork,
            remote: Remote::new(&assignment.git_prefix, token),
            workspace: &workspace,
            engine: workspace.engine(&self.settings),
            machine: &self.machine,
            progress,
        };
        let built = runner.run(&assignment.request).await;
        if built
            .as_ref()
            .is_err_and(|error| error.kind == ErrorKind::Damaged)
        {
            workspace.retire()?;
        }
        built
    }

    /// Returns once the server says that the lease is over. While it cannot be reached, the build
    /// goes on: its pass is remembered here, even if it comes too late for this lease.
    async fn renew(&self, assignment: &Assignment, mut latest: watch::Receiver<String>) {
        let mut shown_at = Instant::now();
        loop {
            sleep(assignment.renew_every).await;
            let has_news = latest.has_changed().is_ok_and(|has_changed| has_changed);
            let is_due = has_news && shown_at.elapsed() > SHOWN_EVERY;
            if is_due {
                shown_at = Instant::now();
            }
            let renewal = Renewal {
                ticket: assignment.ticket.clone(),
                progress: is_due.then(|| latest.borrow_and_update().clone()),
            };
            match self.server.call::<()>(protocol::RENEW, &renewal).await {
                Ok(ServerReply::Gone) => return,
                Ok(_) => {}
                Err(error) if error.kind == ErrorKind::Input => return,
                Err(error) => tracing::warn!(cause = error.cause, "cannot renew the lease"),
            }
        }
    }

    /// Gives the outcome, for the log.
    async fn report(&self, mut report: Report, pause: Duration) -> &'static str {
        for tries in 1..=REPORT_TRIES {
            match self.server.call::<()>(protocol::REPORT, &report).await {
                Ok(ServerReply::Done(())) => return "reported",
                Ok(ServerReply::Gone) => return "stopped",
                Ok(ServerReply::TooLarge) => report.log = Some(LOG_TOO_LARGE.into()),
                Err(error) => {
                    tracing::warn!(tries, cause = error.cause, "cannot report");
                    if error.kind == ErrorKind::Input {
                        break;
                    }
                    sleep(pause).await;
                }
            }
        }
        "dropped"
    }

    /// No one tells this worker of a repository that was removed, so only the limit prunes.
    async fn tidy_up(&self) {
        let homes = workspace::homes(&self.settings.data_dir);
        let scopes: Vec<_> = homes
            .iter()
            .filter_map(|home| workspace::scope_of(home))
            .collect();
        let limit = self.settings.max_mirror_bytes;
        let prune = move || workspace::prune(&homes, &scopes, limit);
        let _bytes_left = tokio::task::spawn_blocking(prune).await;
    }
}
