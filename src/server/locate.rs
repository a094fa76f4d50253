//! Where a check's target stands now.
//!
//! The API can lag behind a webhook, and a webhook can be late. When the two name different
//! commits, git is asked which is right.

use jiff::Timestamp;

use super::job_context::JobContext;
use super::records::announced::Announced;
use super::target::{Announcement, CheckTarget, Head};
use crate::collect::Online;
use crate::error::Result;
use crate::model::CommitId;

/// `None` once the target is closed, dequeued or deleted.
pub async fn locate(
    job: &JobContext,
    online: &Online,
    target: &CheckTarget,
) -> Result<Option<Head>> {
    let repo = job.repo().await?;
    let (commit, target_branch) = match target {
        CheckTarget::DefaultBranch => (None, repo.default_branch.clone()),
        CheckTarget::Pull(number) => {
            let announced = announced_change(job, target).await?;
            let announced = announced
                .filter(|change| change.is_open)
                .map(|change| change.head);
            let (listed, branch) = match (online.pull(&repo.name, *number).await?, &announced) {
                (Some(pull), _) if pull.is_open() => {
                    (Some(pull.head.sha), pull.target_branch().to_owned())
                }
                // A pull request is never deleted, so the API has not heard of it yet.
                (None, Some(announced)) => (None, announced.target_branch.clone()),
                _ => return Ok(None),
            };
            let announced = announced.map(|head| Some(head.commit));
            match settle(job, &format!("refs/pull/{number}/head"), listed, announced).await? {
                None if listed.is_none() => return Ok(None),
                commit => (commit.or(listed), branch),
            }
        }
        CheckTarget::MergeGroup {
            branch,
            target: into,
        } => {
            let announced = announced_change(job, target).await?;
            let announced = announced.map(|change| change.is_open.then_some(change.head.commit));
            let listed = online.branch_head(&repo.name, branch).await?;
            match settle(job, &format!("refs/heads/{branch}"), listed, announced).await? {
                None => return Ok(None),
                commit => (commit, into.clone()),
            }
        }
    };
    let listed = online.branch_head(&repo.name, &target_branch).await?;
    let announced = announced_push(job, &target_branch).await?;
    let tip = settle(
        job,
        &format!("refs/heads/{target_branch}"),
        listed,
        announced,
    )
    .await?;
    Ok(tip.map(|tip| Head {
        of: target.clone(),
        commit: commit.unwrap_or(tip),
        targets_default: target_branch == repo.default_branch,
        target_branch,
        target: tip,
    }))
}

/// Where webhooks say that the target stands, for when the API does not answer. `known` fills in
/// what they have not said lately.
pub async fn presume(
    job: &JobContext,
    target: &CheckTarget,
    known: Option<&Head>,
) -> Result<Option<Head>> {
    let announced = Announced::recent(&job.records(), &target.key(), job.now()).await?;
    let mut head = match (announced.map(|change| change.what), known) {
        (Some(Announcement::Branch { name, commit, .. }), _) => {
            return Ok(commit.map(|commit| Head::of_default_branch(name, commit)));
        }
        (
            Some(Announcement::Change {
                head,
                is_open: true,
            }),
            known,
        ) if known.is_none_or(|known| !known.shares_check_with(&head)) => head,
        (_, Some(known)) => known.clone(),
        (_, None) => return Ok(None),
    };
    if let Some(Some(tip)) = announced_push(job, &head.target_branch).await? {
        head.target = tip;
    }
    Ok(Some(head))
}

/// What a webhook has lately said of a pull request or a merge group.
pub struct AnnouncedChange {
    pub head: Head,
    pub is_open: bool,
    pub at: Timestamp,
}

impl AnnouncedChange {
    pub fn agrees_with(&self, head: Option<&Head>) -> bool {
        match head {
            Some(head) => self.is_open && head.shares_check_with(&self.head),
            None => !self.is_open,
        }
    }
}

pub async fn announced_change(
    job: &JobContext,
    target: &CheckTarget,
) -> Result<Option<AnnouncedChange>> {
    let announced = Announced::recent(&job.records(), &target.key(), job.now()).await?;
    Ok(announced.and_then(|Announced { what, at }| match what {
        Announcement::Change { head, is_open } => Some(AnnouncedChange { head, is_open, at }),
        Announcement::Branch { .. } => None,
    }))
}

/// `Some(None)` if the branch was announced as deleted.
async fn announced_push(job: &JobContext, branch: &str) -> Result<Option<Option<CommitId>>> {
    let key = Announcement::key_of_branch(branch);
    let announced = Announced::recent(&job.records(), &key, job.now()).await?;
    Ok(announced.and_then(|announced| match announced.what {
        Announcement::Branch { commit, .. } => Some(commit),
        Announcement::Change { .. } => None,
    }))
}

/// The commit of the ref `name`, given what the API and the latest webhook say of it.
async fn settle(
    job: &JobContext,
    name: &str,
    listed: Option<CommitId>,
    announced: Option<Option<CommitId>>,
) -> Result<Option<CommitId>> {
    if announced.is_none_or(|announced| announced == listed) {
        return Ok(listed);
    }
    let (mirror, remote) = (job.mirror().await?, job.remote().await?);
    let refs = mirror.remote_refs(&remote, job.name(), &[name]).await?;
    Ok(refs.get(name).copied())
}
