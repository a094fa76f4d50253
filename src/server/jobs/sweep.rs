//! The timer: has each installed repository reconciled, and forgets the others.

use std::time::Duration;

use jiff::SignedDuration;

use crate::error::{Error, Result};
use crate::github::{InstallationId, Repository};
use crate::server::context::Context;
use crate::server::job::Task;
use crate::server::records::check::CheckRecord;
use crate::server::records::polled::Polled;
use crate::store::Scope;

/// Runs and records that nothing has written for this long are pruned.
const RETENTION: Duration = Duration::from_secs(90 * 24 * 3600);
/// A repository with no set is polled this often, and after a push.
const QUIET_POLL: SignedDuration = SignedDuration::from_hours(24);

/// Returns the time until the next sweep. It never fails, since nothing else would ask for it again.
pub async fn run(app: &Context) -> Duration {
    let settings = &app.settings;
    let swept = sweep(app).await;
    match swept.and(app.store.prune(settings.max_run_bytes, RETENTION).await) {
        Ok(()) => settings.reconcile_interval,
        Err(error) => {
            tracing::error!(cause = error.cause, hint = error.hint, "cannot reconcile");
            settings.reconcile_interval.min(12 * settings.retry_delay)
        }
    }
}

async fn sweep(app: &Context) -> Result<()> {
    // Read first, so that a repository that is installed meanwhile is not taken for removed.
    let known = app.store.scopes().await?;
    let installations = match app.github.installations().await {
        Ok(installations) => installations,
        Err(error) => {
            reconcile_unlisted(app, &known).await?;
            return Err(error);
        }
    };
    let mut gone = known.clone();
    for installation in installations {
        let id = installation.id;
        let installed = if installation.is_suspended() {
            None
        } else {
            match sweep_installation(app, id).await {
                Ok(installed) => Some(installed),
                Err(Error { cause, hint, .. }) => {
                    tracing::error!(installation = id.0, cause, hint, "cannot reconcile");
                    let own = known.iter().filter(|scope| scope.installation == id.0);
                    reconcile_unlisted(app, &own.copied().collect::<Vec<_>>()).await?;
                    None
                }
            }
        };
        // Only a whole listing shows that a repository is absent.
        gone.retain(|scope| {
            scope.installation != id.0 || installed.as_ref().is_some_and(|all| !all.contains(scope))
        });
    }
    for scope in gone {
        tracing::info!(%scope, "removing an uninstalled repository's data");
        app.store.forget(scope).await?;
        app.tidy_up.notify_one();
    }
    Ok(())
}

async fn sweep_installation(app: &Context, installation: InstallationId) -> Result<Vec<Scope>> {
    let (mut scopes, mut requests) = (Vec::new(), Vec::new());
    for repo in app.github.repositories(installation).await? {
        let scope = Scope {
            installation: installation.0,
            repo: repo.id.0,
        };
        scopes.push(scope);
        // An unreadable record is for the repository's own jobs to report.
        if !repo.archived && is_quiet(app, scope, &repo).await != Ok(true) {
            requests.push(Task::Reconcile.into_request(scope, &repo.name)?);
        }
    }
    app.store.request(requests).await?;
    Ok(scopes)
}

/// A verdict must grow old, or be renewed, even while repositories cannot be listed.
async fn reconcile_unlisted(app: &Context, scopes: &[Scope]) -> Result<()> {
    let mut requests = Vec::new();
    for &scope in scopes {
        let polled = Polled::load(&app.store.records(scope)).await?;
        let is_due = |polled: &Polled| {
            Duration::try_from(app.clock.now().duration_since(polled.at)).ok()
                >= Some(app.settings.reconcile_interval)
        };
        if let Some(polled) = polled.filter(is_due)
            && !has_no_set(app, scope).await?
        {
            requests.push(Task::Reconcile.into_request(scope, &polled.name)?);
        }
    }
    app.store.request(requests).await
}

/// Whether the repository has no set, and no push can have brought one since it was polled.
async fn is_quiet(app: &Context, scope: Scope, repo: &Repository) -> Result<bool> {
    let polled = Polled::load(&app.store.records(scope)).await?;
    let is_unchanged = polled.is_some_and(|polled| {
        polled.pushed_at == repo.pushed_at && app.clock.now().duration_since(polled.at) < QUIET_POLL
    });
    Ok(is_unchanged && has_no_set(app, scope).await?)
}

async fn has_no_set(app: &Context, scope: Scope) -> Result<bool> {
    let checks = CheckRecord::all(&app.store.records(scope)).await?;
    Ok(!checks.is_empty() && checks.iter().all(CheckRecord::is_exempt))
}
