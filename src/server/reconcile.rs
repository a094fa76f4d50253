//! Finding work from what GitHub holds now, whatever webhooks did or did not arrive.

use std::collections::HashMap;
use std::time::Duration;

use super::check::{State, Subject};
use super::command;
use super::context::Context;
use super::job::Task;
use super::work::Work;
use crate::error::Result;
use crate::github::InstallationId;
use crate::model::CommitId;
use crate::store::{Request, Scope};

/// Runs and records that nothing has written for this long are pruned.
const RETENTION: Duration = Duration::from_secs(90 * 24 * 3600);

/// Has every installed repository reconciled, and forgets the others. Returns the time until the
/// next sweep; it never fails, since nothing else would ask for it again.
pub async fn sweep(app: &Context) -> Duration {
    let settings = &app.settings;
    let swept = sweep_installations(app).await;
    match swept.and(app.store.prune(settings.max_run_bytes, RETENTION).await) {
        Ok(()) => settings.reconcile_interval,
        Err(error) => {
            tracing::error!(cause = error.cause, hint = error.hint, "cannot reconcile");
            settings.reconcile_interval.min(12 * settings.retry_delay)
        }
    }
}

async fn sweep_installations(app: &Context) -> Result<()> {
    // Read first, so that a repository that is installed meanwhile is not taken for removed.
    let mut gone = app.store.scopes().await?;
    for installation in app.github()?.installations().await? {
        let installed = match installation.is_suspended() {
            true => None,
            false => sweep_installation(app, installation.id)
                .await
                .inspect_err(|error| {
                    tracing::error!(
                        installation = installation.id.0,
                        cause = error.cause,
                        hint = error.hint,
                        "cannot reconcile"
                    )
                })
                .ok(),
        };
        // Only a whole listing shows that a repository is absent.
        gone.retain(|scope| {
            scope.installation != installation.id.0
                || installed.as_ref().is_some_and(|all| !all.contains(scope))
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
    for repo in app.github()?.repositories(installation).await? {
        let scope = Scope {
            installation: installation.0,
            repo: repo.id.0,
        };
        scopes.push(scope);
        if !repo.archived {
            requests.push(Task::Reconcile.into_request(scope, &repo.name)?);
        }
    }
    app.store.request(requests).await?;
    Ok(scopes)
}

/// Queues a check for each head whose verdict may be missing or stale, and each missed command.
pub async fn repository(work: &Work) -> Result<()> {
    let repo = work.repo().await?;
    let (github, name) = (&repo.github, &repo.name);
    let states = State::all(work).await?.into_iter();
    let mut states: HashMap<_, _> = states.map(|state| (state.subject.key(), state)).collect();

    let mut live = Vec::new();
    for pull in github.open_pulls(name).await? {
        live.push((Subject::Pull(pull.number), pull.head.sha, pull.base.branch));
    }
    for (branch, head) in github.queue_branches(name).await? {
        if let Some(target) = Subject::target_of_queue(&branch).map(String::from) {
            let group = Subject::MergeGroup {
                branch,
                target: target.clone(),
            };
            live.push((group, head, target));
        }
    }

    let mut requests = vec![unhurried(work, Subject::DefaultBranch)?];
    states.remove(&Subject::DefaultBranch.key());
    let mut targets = HashMap::new();
    for (subject, commit, target_branch) in live {
        let target = match targets.get(&target_branch) {
            Some(known) => *known,
            None => github.branch_head(name, &target_branch).await?,
        };
        targets.insert(target_branch.clone(), target);
        let state = states.remove(&subject.key());
        let is_default = target_branch == repo.default_branch;
        let settled = state.is_some_and(|state| {
            let head = &state.head;
            state.is_untouched()
                && (head.commit, Some(head.target)) == (commit, target)
                && (&head.target_branch, head.targets_default) == (&target_branch, is_default)
        });
        // A verdict on the set also rests on tags and pinned PRs, which only its check reads.
        if !settled {
            requests.push(unhurried(work, subject)?);
        }
    }
    // What is left was closed or dequeued, and may have a check to cancel.
    for state in states.into_values() {
        requests.push(unhurried(work, state.subject)?);
    }
    work.app.store.request(requests).await?;
    command::find_missed(work, &repo).await
}

pub async fn branch_moved(work: &Work, branch: &str) -> Result<()> {
    let mut requests = Vec::new();
    for state in State::all(work).await? {
        if state.head.target_branch == branch && state.subject != Subject::DefaultBranch {
            requests.push(Request {
                background: state.is_untouched(),
                ..work.follow_up(Task::Check(state.subject))?
            });
        }
    }
    work.app.store.request(requests).await
}

/// A check's events list no PR when it comes from a fork, so the head is looked up here.
pub async fn rerun(work: &Work, head: CommitId) -> Result<()> {
    let mut requests = Vec::new();
    for state in State::all(work).await? {
        if state.head.commit == head {
            requests.push(Request {
                forced: true,
                ..work.follow_up(Task::Check(state.subject))?
            });
        }
    }
    if requests.is_empty() {
        requests.push(work.follow_up(Task::Reconcile)?);
    }
    work.app.store.request(requests).await
}

fn unhurried(work: &Work, subject: Subject) -> Result<Request> {
    Ok(Request {
        background: true,
        ..work.follow_up(Task::Check(subject))?
    })
}
