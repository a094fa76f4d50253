//! What a running job can use: its repository, its records and its lease.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{OnceCell, watch};

use super::bodies;
use super::commands::CommandRef;
use super::context::Context;
use super::job::Task;
use super::permits::Permit;
use super::records::listing::Listing;
use super::target::CheckTarget;
use super::workspace::Workspace;
use crate::builds::BuildSite;
use crate::collect::{Access, Online, Source};
use crate::engine::EngineRunner;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Mirror, Remote};
use crate::github::{Client, InstallationId, Repository};
use crate::model::RepoName;
use crate::report::Note;
use crate::store::{Lease, Records, Request, Scope};

/// After this many tries a job says that pinset could not tell.
const TRIES: u32 = 4;
/// How often a job looks for what another job, perhaps on another machine, is doing.
const POLL: Duration = Duration::from_millis(50);
/// No job takes an older answer from the shared view of GitHub.
const MAX_ANSWER_AGE: SignedDuration = SignedDuration::from_mins(1);
/// The record of when something last gave a reason to read GitHub again.
const VIEW_EXPIRED: (&str, &str) = ("cursor", "view");

/// One try of one job.
pub struct Attempt {
    pub lease: Lease,
    permit: Mutex<Permit>,
    guards: watch::Sender<usize>,
}

impl Attempt {
    pub fn new(lease: Lease, permit: Permit) -> Self {
        Self {
            permit: Mutex::new(permit.given_to(lease.scope)),
            lease,
            guards: watch::Sender::new(0),
        }
    }

    /// Waits until the job holds no `PublishGuard`.
    pub async fn unguarded(&self) {
        // The sender is `self`'s, so the wait cannot fail.
        let _ = self.guards.subscribe().wait_for(|held| *held == 0).await;
    }
}

/// While one is held, the job is not stopped. A write that was dropped halfway could land after
/// the next job had looked for it.
pub struct PublishGuard<'a>(&'a watch::Sender<usize>);

impl Drop for PublishGuard<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|held| *held -= 1);
    }
}

pub struct JobContext {
    pub app: Arc<Context>,
    pub scope: Scope,
    queued_as: RepoName,
    attempt: Arc<Attempt>,
    pub github: Client,
    online: OnceCell<Online>,
    repo: OnceCell<Repository>,
    workspace: OnceCell<Workspace>,
}

impl JobContext {
    pub fn new(app: Arc<Context>, name: RepoName, attempt: Arc<Attempt>) -> Self {
        let scope = attempt.lease.scope;
        let installation = InstallationId(scope.installation);
        Self {
            github: app.github.installation(installation, &name),
            app,
            scope,
            queued_as: name,
            attempt,
            online: OnceCell::new(),
            repo: OnceCell::new(),
            workspace: OnceCell::new(),
        }
    }

    pub fn lease(&self) -> &Lease {
        &self.attempt.lease
    }

    pub fn now(&self) -> Timestamp {
        self.app.clock.now()
    }

    /// The repository's current name once `repo` has been read, and until then the one that the
    /// job was queued with.
    pub fn name(&self) -> &RepoName {
        self.repo.get().map_or(&self.queued_as, |repo| &repo.name)
    }

    /// GitHub through the view that the repository's jobs share.
    pub async fn online(&self) -> Result<&Online> {
        let open = async || {
            let (kind, key) = VIEW_EXPIRED;
            let since = match self.records().get::<Timestamp>(kind, key).await? {
                // A shared answer may be what made the last try fail.
                Some(expired) if self.lease().tries == 1 => {
                    expired.max(self.now() - MAX_ANSWER_AGE).min(self.now())
                }
                _ => self.now(),
            };
            let online = Online::new(
                self.github.clone(),
                Remote::new(&self.app.settings.github_git, None),
                self.app.view(self.scope)?,
                self.app.clock.clone(),
            );
            Ok(online.since(since))
        };
        self.online.get_or_try_init(open).await
    }

    /// Makes the jobs that start from now on read GitHub again, on every machine. Whoever learns
    /// that something may have changed calls this before queueing an evaluation.
    pub async fn expire_view(&self) -> Result<()> {
        let (kind, key) = VIEW_EXPIRED;
        self.records().put(kind, key, &self.now()).await
    }

    pub async fn repo(&self) -> Result<&Repository> {
        let read = async || {
            let online = self.online().await?;
            let found = online.repository(&self.queued_as).await?;
            // A name can pass to another repository, whose data must not mix with this one's.
            if found.id.0 != self.scope.repo {
                return Err(Error::trouble(
                    format!("{} now names another repository", self.queued_as),
                    "nothing needs doing: the renamed one is found at the next reconciliation",
                ));
            }
            self.app.store.remember(self.scope).await?;
            if Listing::note(&self.app.store, self.scope, &found, online.as_of()).await? {
                // Checks hold the pages' addresses.
                let publish = Task::Publish(CheckTarget::DefaultBranch);
                self.queue([publish, Task::Relink]).await?;
            }
            Ok(found)
        };
        self.repo.get_or_try_init(read).await
    }

    pub fn records(&self) -> Records {
        self.app.store.records(self.scope)
    }

    /// Where a run's page is, with the key that it needs.
    pub async fn run_url(&self, id: &str) -> Result<Option<String>> {
        let query = Listing::query(&self.records(), self.now()).await?;
        Ok(self.app.settings.url(&format!("runs/{id}{query}")))
    }

    pub async fn workspace(&self) -> Result<&Workspace> {
        let open = async || Workspace::open(&self.app.settings.data_dir, self.scope);
        self.workspace.get_or_try_init(open).await
    }

    /// git with the installation's token.
    pub async fn remote(&self) -> Result<Remote> {
        Ok(Remote::new(
            &self.app.settings.github_git,
            self.github.git_token().await?,
        ))
    }

    pub async fn source(&self) -> Result<Source> {
        Ok(Source::new(
            Access::Online(self.online().await?.clone()),
            self.mirror().await?,
            self.engine().await?,
            self.app.clock.clone(),
        ))
    }

    /// A source with which the pins of a mend are compiled, and so their code is run.
    pub async fn compiling_source(&self) -> Result<Source> {
        let site = BuildSite {
            machine: self.app.machine.clone(),
            dir: self.workspace().await?.builds_dir(),
            is_quick: false,
        };
        Ok(Source {
            build_site: Some(site),
            ..self.source().await?
        })
    }

    pub async fn mirror(&self) -> Result<Mirror> {
        Ok(Mirror::at(self.workspace().await?.mirror_dir()))
    }

    pub async fn engine(&self) -> Result<EngineRunner> {
        Ok(self.workspace().await?.engine(&self.app.settings))
    }

    /// A request for `task` on this repository. It is as urgent as this job, and logs trace it to
    /// the same delivery.
    pub fn follow_up(&self, task: Task) -> Result<Request> {
        Ok(Request {
            delivery: self.lease().delivery.clone(),
            background: self.lease().background,
            ..task.into_request(self.scope, self.name())?
        })
    }

    pub async fn queue(&self, tasks: impl IntoIterator<Item = Task>) -> Result<()> {
        let requests = tasks.into_iter().map(|task| self.follow_up(task));
        let requests = requests.collect::<Result<_>>()?;
        self.app.store.request(requests).await
    }

    /// Queues the answer to a command. A second reply replaces the first.
    pub async fn reply(&self, to: &CommandRef, markdown: String) -> Result<()> {
        let to = to.clone();
        self.queue([Task::Reply { to, markdown }]).await
    }

    pub async fn refuse(&self, command: &CommandRef, error: &Error) -> Result<()> {
        let markdown = bodies::markdown(Note::Refusal(error))?;
        self.reply(command, markdown).await
    }

    /// Whether to report `error` now, rather than return it and be tried again.
    pub fn is_last_try(&self, error: &Error) -> bool {
        match error.kind {
            kind if !kind.is_worth_retrying() => true,
            ErrorKind::RateLimited(_) => false,
            _ => self.lease().tries >= TRIES,
        }
    }

    /// An error once so many tries have ended without a result that the job may be what ends them,
    /// as by a panic or by using up the memory. Call it before the risky work, and report it.
    pub fn ensure_not_crashing(&self) -> Result<()> {
        if self.lease().tries > 2 * TRIES {
            Err(Error::trouble(
                "the job was interrupted again and again",
                "look in pinset's log for a crash, and check that its machine has enough memory",
            ))
        } else {
            Ok(())
        }
    }

    /// Replaces the mirror for the next try, if `error` points at it and it fails its test. Gives
    /// the error to report.
    pub async fn recover(&self, error: Error) -> Error {
        let (ErrorKind::Damaged, Some(workspace)) = (error.kind, self.workspace.get()) else {
            return error;
        };
        if !Mirror::at(workspace.mirror_dir()).is_damaged().await {
            return error.despite_sound_mirror();
        }
        tracing::warn!(cause = error.cause, "rebuilding a damaged mirror");
        if let Err(error) = workspace.retire() {
            tracing::error!(cause = error.cause, hint = error.hint, "cannot rebuild");
        }
        self.app.tidy_up.notify_one();
        error
    }

    /// Swaps the job's permit for a simulation's, if it has none yet and one is free.
    pub fn may_simulate(&self) -> bool {
        let permit = self.attempt.permit.lock();
        let mut permit = permit.unwrap_or_else(PoisonError::into_inner);
        let permits = &self.app.simulations;
        permit.is_among(permits) || permits.try_take().map(|free| *permit = free).is_some()
    }

    /// Waits until no other job of this repository, on any machine, has the lock `name`, and keeps
    /// it until this job ends or takes another.
    pub async fn lock(&self, name: &str) -> Result<()> {
        let name = format!("{}/{name}", self.scope);
        while !self.lease().try_lock(&name).await? {
            self.ensure_current().await?;
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// Waits up to `patience` for another job to bring `condition` about. False if it has not.
    pub async fn wait_until<F: Future<Output = Result<bool>>>(
        &self,
        patience: Duration,
        condition: impl Fn() -> F,
    ) -> Result<bool> {
        let wait = async {
            while !condition().await? {
                tokio::time::sleep(POLL).await;
            }
            Ok(true)
        };
        tokio::time::timeout(patience, wait)
            .await
            .unwrap_or(Ok(false))
    }

    /// Checks the lease, and defers cancellation until the guard is dropped.
    pub async fn publishing(&self) -> Result<PublishGuard<'_>> {
        self.ensure_current().await?;
        self.attempt.guards.send_modify(|held| *held += 1);
        Ok(PublishGuard(&self.attempt.guards))
    }

    pub async fn ensure_current(&self) -> Result<()> {
        if self.lease().is_current().await? {
            Ok(())
        } else {
            Err(Error::trouble(
                "the job was superseded or lost its lease",
                "nothing needs doing: it runs again",
            ))
        }
    }
}
