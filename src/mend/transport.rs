//! Whose credentials a push goes with.

use crate::collect::Source;
use crate::error::Result;
use crate::git::{Push, PushOutcome};
use crate::github::redact;
use crate::model::{CommitId, RepoName};

/// Points the ref `name` of `repo` at `commit`, if it stands at `expected`.
///
/// In a clone, the clone's own remote and credentials come first, because the usual token of `gh`
/// may not push changes to workflow files.
pub(super) async fn write_ref(
    source: &Source,
    repo: &RepoName,
    name: &str,
    expected: Option<CommitId>,
    commit: CommitId,
) -> Result<PushOutcome> {
    source.say(format!("Pushing to {repo}"));
    let push = Push {
        commit,
        to: name,
        expected,
        objects: &source.engine.object_dirs,
    };
    let (mirror, remote) = (&source.mirror, source.fresh_remote().await?);
    let mut outcome = match &source.clone {
        Some(clone) => clone.push(repo, &push).await?,
        None => None,
    };
    // The clone's remote may be a copy that is not GitHub's.
    if outcome == Some(PushOutcome::Pushed)
        && mirror
            .remote_refs(&remote, repo, &[name])
            .await?
            .get(name)
            .copied()
            == expected
    {
        outcome = None;
    }
    let outcome = match outcome {
        Some(outcome) => outcome,
        None => mirror.push(&remote, repo, &push).await?,
    };
    Ok(match outcome {
        PushOutcome::Refused(words) => PushOutcome::Refused(redact(&words).into()),
        outcome => outcome,
    })
}
