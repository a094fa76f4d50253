//! Whose scripts the server runs.

use super::job_context::JobContext;
use super::records::approval::Approval;
use super::target::Head;
use crate::collect::Snapshot;
use crate::error::Result;

/// Whether `snapshot` may be evaluated. Only people with write access move a branch or fill a
/// merge queue, so only a pull request can need a maintainer's word.
pub async fn may_run_scripts(job: &JobContext, head: &Head, snapshot: &Snapshot) -> Result<bool> {
    let Some(pr) = head.pr().filter(|_| !snapshot.scripts.edited.is_empty()) else {
        return Ok(true);
    };
    let approval = Approval::load(&job.records(), pr).await?;
    if approval.is_some_and(|approval| approval.head == head.commit) {
        return Ok(true);
    }
    let pull = job.online().await?.pull(job.name(), pr).await?;
    let Some((author, source)) = pull.and_then(|pull| pull.user.zip(pull.head.repo)) else {
        return Ok(false);
    };
    // A maintainer can open a pull request from a stranger's branch, to which the stranger pushes.
    let is_own_branch =
        source.name == *job.name() || source.name.owner().eq_ignore_ascii_case(&author.login);
    Ok(is_own_branch && job.github()?.can_write(job.name(), &author.login).await?)
}
