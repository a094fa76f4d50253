//! Whose code the server runs, and which commit a maintainer's word is about.

use jiff::SignedDuration;

use super::commands::CommandRef;
use super::job_context::JobContext;
use super::locate::announced_change;
use super::records::approval::Approval;
use super::records::check::CheckRecord;
use super::target::{CheckTarget, Head};
use crate::collect::Snapshot;
use crate::error::{Error, Result};
use crate::github::Comment;
use crate::model::PrNumber;

/// A stranger's head that is younger than this when a comment is written cannot have been read.
const TIME_TO_READ: SignedDuration = SignedDuration::from_secs(30);
/// A stranger can make two commits whose ids share fewer digits than this.
const UNFORGEABLE_DIGITS: usize = 32;

/// Whether `snapshot` may be evaluated. Only people with write access move a branch or fill a
/// merge queue, so only a pull request can need a maintainer's word.
pub async fn may_run_scripts(job: &JobContext, head: &Head, snapshot: &Snapshot) -> Result<bool> {
    Ok(snapshot.scripts.edited.is_empty() || may_run_pins(job, head).await?)
}

/// Whether the head's code may run with no further command.
pub async fn may_run_pins(job: &JobContext, head: &Head) -> Result<bool> {
    let Some(pr) = head.pr() else {
        return Ok(true);
    };
    let approval = Approval::load(&job.records(), pr).await?;
    if approval.is_some_and(|approval| approval.head == head.commit) {
        return Ok(true);
    }
    let pull = job.online().await?.pull(job.name(), pr).await?;
    let author = pull.and_then(|pull| pull.user);
    let is_pinsets = author.map(|user| user.login) == Some(job.app.github.login().await?);
    Ok(is_pinsets || is_maintainers(job, pr).await?)
}

/// Whether only people with write access push to this pull request.
pub async fn is_maintainers(job: &JobContext, pr: PrNumber) -> Result<bool> {
    let pull = job.online().await?.pull(job.name(), pr).await?;
    let Some((author, source)) = pull.and_then(|pull| pull.user.zip(pull.head.repo)) else {
        return Ok(false);
    };
    // A maintainer can open a pull request from a stranger's branch, to which the stranger pushes.
    let is_own_branch =
        source.name == *job.name() || source.name.owner().eq_ignore_ascii_case(&author.login);
    Ok(is_own_branch && job.github.can_write(job.name(), &author.login).await?)
}

/// An error unless the comment's author can have meant the present head. Builds and scripts are
/// that head's code, so a push at about the time of the comment must not ride on it.
pub async fn ensure_seen(
    job: &JobContext,
    asked: &CommandRef,
    comment: &Comment,
    named: Option<&str>,
) -> Result<()> {
    let head = asked.head;
    let refusal = |why: String| {
        let hint = format!("read that commit, then comment again with `{head}` after the command");
        Err(Error::input(
            format!("the head is {}, {why}", head.short()),
            hint,
        ))
    };
    match named {
        Some(named) if !head.to_string().starts_with(named) => {
            return refusal(format!("not {named}"));
        }
        Some(named) if named.len() >= UNFORGEABLE_DIGITS => return Ok(()),
        _ => {}
    }
    // A commit's own dates prove nothing: its author chooses them.
    let target = asked.target().into();
    let evaluated = CheckRecord::load(&job.records(), &target).await?;
    let evaluated = evaluated.map(|record| (record.head.commit, record.head_since));
    let announced = announced_change(job, &target).await?;
    let announced = announced.map(|change| (change.head.commit, change.at));
    let sightings = evaluated.into_iter().chain(announced);
    let first = sightings
        .filter(|(commit, _)| *commit == head)
        .map(|(_, at)| at)
        .min();
    let github = &job.github;
    let first = first.map(|at| github.on_its_clock(at).as_second());
    let age = first.map(|first| SignedDuration::from_secs(comment.created_at.as_second() - first));
    match (age.filter(|age| *age >= SignedDuration::ZERO), target) {
        (None, _) => refusal("which pinset first saw after the comment was written".into()),
        (Some(age), CheckTarget::Pull(pr))
            if age < TIME_TO_READ && !is_maintainers(job, pr).await? =>
        {
            refusal("which was pushed only moments before the comment".into())
        }
        _ => Ok(()),
    }
}
