//! What a running job can use: its repository, its records and its hold on the queue.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{OnceCell, watch};

use super::context::Context;
use super::job::Task;
use super::seats::Seat;
use super::workspace::Workspace;
use crate::collect::{Access, Online, Source};
use crate::engine::{Confinement, DEFAULT_CACHE_BYTES, EngineRunner, Limits};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Mirror, Remote};
use crate::github::{Client, InstallationId};
use crate::model::RepoName;
use crate::store::{Lease, Records, Request, Scope};

/// After this many tries a job says that pinset could not tell.
const TRIES: u32 = 4;
const HOLD_POLL: Duration = Duration::from_millis(50);

/// One try of one job.
pub struct Attempt {
    pub lease: Lease,
    seat: Mutex<Seat>,
    shields: watch::Sender<usize>,
}

impl Attempt {
    pub fn new(lease: Lease, seat: Seat) -> Self {
        Self {
            seat: Mutex::new(seat.given_to(lease.scope)),
            lease,
            shields: watch::Sender::new(0),
        }
    }

    /// Waits until the job is not in the middle of publishing.
    pub async fn unshielded(&self) {
        // The sender is `self`'s, so the wait cannot fail.
        let _ = self.shields.subscribe().wait_for(|held| *held == 0).await;
    }
}

/// While one is held, the job is not stopped. A write that was dropped halfway could land after
/// the next job had looked for it.
pub struct Shield<'a>(&'a watch::Sender<usize>);

impl Drop for Shield<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|held| *held -= 1);
    }
}

pub struct Work {
    pub app: Arc<Context>,
    pub scope: Scope,
    /// As it was when the job was queued; `repo()` has the current name.
    pub name: RepoName,
    attempt: Arc<Attempt>,
    workspace: OnceCell<Workspace>,
}

/// The job's repository on GitHub.
pub struct Repo {
    pub name: RepoName,
    pub default_branch: String,
    pub has_issues: bool,
    pub github: Client,
}

impl Work {
    pub fn new(app: Arc<Context>, name: RepoName, attempt: Arc<Attempt>) -> Self {
        Self {
            app,
            scope: attempt.lease.scope,
            name,
            attempt,
            workspace: OnceCell::new(),
        }
    }

    /// Needs the App's key.
    pub async fn repo(&self) -> Result<Repo> {
        let github = self.client()?;
        let found = github.repository(&self.name).await?;
        // A name can pass to another repository, whose data must not mix with this one's.
        if found.id.0 != self.scope.repo {
            return Err(Error::input(
                format!("{} now names another repository", self.name),
                "nothing needs doing: the renamed one is found at the next reconciliation",
            ));
        }
        self.app.store.remember(self.scope).await?;
        Ok(Repo {
            name: found.name,
            default_branch: found.default_branch,
            has_issues: found.has_issues,
            github,
        })
    }

    fn client(&self) -> Result<Client> {
        let installation = InstallationId(self.scope.installation);
        Ok(self.app.github()?.installation(installation, &self.name))
    }

    pub fn records(&self) -> Records {
        self.app.store.records(self.scope)
    }

    pub async fn workspace(&self) -> Result<&Workspace> {
        let open = async || Workspace::open(&self.app.settings.data_dir, self.scope);
        self.workspace.get_or_try_init(open).await
    }

    /// git with the installation's token or, without the App's key, with `PINSET_GIT_TOKEN`.
    pub async fn remote(&self) -> Result<Remote> {
        let settings = &self.app.settings;
        let token = match settings.identity {
            Some(_) => self.client()?.git_token().await?,
            None => settings.git_token.clone(),
        };
        Ok(Remote::new(&settings.github_git, token))
    }

    pub async fn source(&self, repo: &Repo) -> Result<Source> {
        let online = Online::new(
            repo.github.clone(),
            Remote::new(&self.app.settings.github_git, None),
            Arc::default(),
            crate::clock::Clock::system(),
        );
        Ok(Source::new(
            Access::Online(online),
            self.mirror().await?,
            self.engine().await?,
            crate::clock::Clock::system(),
        ))
    }

    pub async fn mirror(&self) -> Result<Mirror> {
        Ok(Mirror::at(self.workspace().await?.mirror_dir()))
    }

    pub async fn engine(&self) -> Result<EngineRunner> {
        let (settings, workspace) = (&self.app.settings, self.workspace().await?);
        let limits = Limits {
            memory_bytes: settings.simulation_memory_bytes,
            time: settings.simulation_timeout,
        };
        let confinement = match settings.unconfined {
            true => Confinement::Unsandboxed(limits),
            false => Confinement::Sandboxed(limits),
        };
        Ok(EngineRunner {
            object_dirs: self.mirror().await?.object_dirs(),
            cache: workspace.cache_dir(),
            cache_bytes: Some(DEFAULT_CACHE_BYTES),
            confinement,
        })
    }

    /// A request for `task` on this repository, which logs trace to the same delivery.
    pub fn follow_up(&self, task: Task) -> Result<Request> {
        Ok(Request {
            delivery: self.attempt.lease.delivery.clone(),
            ..task.into_request(self.scope, &self.name)?
        })
    }

    pub async fn request(&self, task: Task) -> Result<()> {
        self.app.store.request(vec![self.follow_up(task)?]).await
    }

    /// Someone asked for a fresh result.
    pub fn is_forced(&self) -> bool {
        self.attempt.lease.forced
    }

    /// Whether to report `error` now, rather than return it and be tried again.
    pub fn is_last_try(&self, error: &Error) -> bool {
        match error.kind {
            ErrorKind::Input => true,
            ErrorKind::RateLimited(_) => false,
            _ => self.attempt.lease.tries >= TRIES,
        }
    }

    /// Whether so many tries have ended without a word that the job may be what ends them, as by
    /// a panic or by using up the memory.
    pub fn keeps_dying(&self) -> bool {
        self.attempt.lease.tries > 2 * TRIES
    }

    /// Mends what can be mended of the cause of `error`, for the next try.
    pub fn recover(&self, error: &Error) {
        if let (ErrorKind::Damaged, Some(workspace)) = (error.kind, self.workspace.get()) {
            tracing::warn!(cause = error.cause, "rebuilding a damaged mirror");
            if let Err(error) = workspace.retire() {
                tracing::error!(cause = error.cause, hint = error.hint, "cannot rebuild");
            }
            self.app.tidy_up.notify_one();
        }
    }

    /// Swaps the job's seat for a simulation's, if it has none yet and one is free.
    pub fn may_simulate(&self) -> bool {
        let seat = self.attempt.seat.lock();
        let mut seat = seat.unwrap_or_else(PoisonError::into_inner);
        let seats = &self.app.simulations;
        seat.is_among(seats) || seats.try_take().map(|free| *seat = free).is_some()
    }

    /// Waits until no other job of this repository, on any machine, holds `name`, and holds it
    /// until this job ends or holds another.
    pub async fn hold(&self, name: &str) -> Result<()> {
        let name = format!("{}/{name}", self.scope);
        while !self.attempt.lease.try_hold(&name).await? {
            self.ensure_current().await?;
            tokio::time::sleep(HOLD_POLL).await;
        }
        Ok(())
    }

    /// Leave to write to GitHub; an error if the job has been superseded.
    pub async fn publishing(&self) -> Result<Shield<'_>> {
        self.ensure_current().await?;
        self.attempt.shields.send_modify(|held| *held += 1);
        Ok(Shield(&self.attempt.shields))
    }

    async fn ensure_current(&self) -> Result<()> {
        match self.attempt.lease.is_current().await? {
            true => Ok(()),
            false => Err(Error::trouble(
                "the job was superseded or lost its lease",
                "nothing needs doing: it runs again",
            )),
        }
    }
}
