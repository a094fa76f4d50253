//! The one rolling pull request that proposes a plan's changes. pinset never merges it.

use serde::{Deserialize, Serialize};

use super::branches::fork;
use crate::collect::{Snapshot, Source};
use crate::engine::repin::{Drafting, Plan};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Push, PushOutcome};
use crate::github::{Edit, NewPull, redact};
use crate::model::PrNumber;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Proposal {
    /// There is nothing to propose, and nothing open.
    None,
    Open {
        number: PrNumber,
        url: String,
    },
    /// Nothing was left for it to propose, so pinset closed it.
    Withdrawn(PrNumber),
    /// A person closed a pull request with these same changes.
    Declined,
    Blocked(Error),
}

/// Makes the rolling pull request match `plan`, whose commits must be pushed already. `snapshot`
/// must be of the branch to propose to. If `declined`, an open one is updated but none is opened.
pub async fn propose(
    source: &Source,
    snapshot: &Snapshot,
    plan: &Plan,
    declined: bool,
) -> Result<Proposal> {
    match update(source, snapshot, plan, declined).await {
        Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::Denied) => {
            Ok(Proposal::Blocked(error))
        }
        proposal => proposal,
    }
}

async fn update(
    source: &Source,
    snapshot: &Snapshot,
    plan: &Plan,
    declined: bool,
) -> Result<Proposal> {
    let (github, fork) = (&source.online("a repin")?.github, fork(snapshot)?);
    let branch = snapshot.config.repin.branch.as_str();
    let (Some(target), Some(parent)) = (&snapshot.meta.target_branch, snapshot.meta.head) else {
        return Err(Error::bug("there is no branch to propose to"));
    };
    if branch == target {
        let cause = format!("`repin.branch` is {branch}, the default branch");
        return Err(Error::input(cause, "give pinset a branch of its own"));
    }
    let open = github.pull_from(fork, branch).await?;
    match (&open, plan.changes_anything()) {
        (None, false) => return Ok(Proposal::None),
        (None, true) if declined => return Ok(Proposal::Declined),
        _ => {}
    }

    // git knows of a push at once; the API can lag.
    let (remote, name) = (source.fresh_remote().await?, format!("refs/heads/{branch}"));
    let head = (source.mirror.remote_refs(&remote, fork, &[&name]).await?).remove(&name);
    (source.mirror.fetch_all(&remote, fork, head.as_slice())).await?;
    let drafting = Drafting {
        parent,
        replaces: head,
        plan: plan.clone(),
        title: plan.title(),
        host: snapshot.config.host.clone(),
        pin_file: snapshot.set.pins.path.clone(),
        manifest: (snapshot.set.manifest.as_ref()).map(|manifest| manifest.path.clone()),
    };
    let (Some(commit), draft) = source.engine.perform(&snapshot.rules(), drafting).await? else {
        return Err(Error::input(
            format!("the branch {branch} has a commit that pinset did not make"),
            "merge or close its pull request, then delete the branch",
        ));
    };
    if let Some(stale) = open.as_ref().filter(|_| !plan.changes_anything()) {
        let close = Edit {
            close: true,
            ..Edit::default()
        };
        github.edit_pull(fork, stale.number, &close).await?;
        return Ok(Proposal::Withdrawn(stale.number));
    }

    if head != Some(commit) {
        let push = Push {
            commit,
            to: &name,
            expected: head,
            objects: &[draft.object_dir()],
        };
        match source.mirror.push(&remote, fork, &push).await? {
            PushOutcome::Pushed => {}
            PushOutcome::Moved => {
                let cause = format!("the branch {branch} moved meanwhile");
                return Err(Error::trouble(cause, "run the repin again"));
            }
            PushOutcome::Refused(words) => {
                return Err(Error::new(
                    ErrorKind::Denied,
                    format!("GitHub refused the push to {branch}: {}", redact(&words)),
                    "mend what it names; pushing needs write access to the repository's contents",
                ));
            }
        }
    }
    let (title, body) = (&plan.title(), &plan.description()?);
    let pull = match open {
        Some(pull) => {
            if pull.title != *title || pull.body.as_deref().map(str::trim) != Some(body.trim()) {
                let edit = Edit {
                    title: Some(title),
                    body: Some(body),
                    close: false,
                };
                github.edit_pull(fork, pull.number, &edit).await?;
            }
            pull
        }
        None => {
            let pull = NewPull {
                title,
                body,
                branch,
                target,
            };
            github.create_pull(fork, &pull).await?
        }
    };
    Ok(Proposal::Open {
        number: pull.number,
        url: pull.html_url,
    })
}
