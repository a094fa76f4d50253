//! Finds work from what GitHub holds now, whatever webhooks did or did not arrive.

use crate::error::Result;
use crate::server::commands::ledger;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::records::check::CheckRecord;
use crate::server::records::listing::Listing;
use crate::server::records::polled::Polled;
use crate::server::records::published::Published;
use crate::server::target::{CheckTarget, Head};
use crate::store::Request;

/// Each poll compares this many targets' checks and comments with what is stored, in rotation.
const COMPARED_EACH_POLL: usize = 3;

pub async fn run(job: &JobContext) -> Result<()> {
    job.expire_view().await?;
    let known = CheckRecord::all(&job.records()).await?;
    let live = match live_heads(job).await {
        Ok(live) => live,
        // Each verdict is then renewed or grows old by its own reads. The next poll lists again.
        Err(error) if !known.is_empty() && job.is_last_try(&error) => {
            tracing::warn!(cause = error.cause, hint = error.hint, "cannot list");
            let about_the_set = known.into_iter().filter(|record| !record.is_exempt());
            let tasks = about_the_set.map(|record| Task::Evaluate(record.head.of));
            return queue_unhurried(job, tasks.collect()).await;
        }
        Err(error) => return Err(error),
    };

    let mut published = Published::all(&job.records()).await?;
    let mut tasks = vec![Task::Evaluate(CheckTarget::DefaultBranch)];
    for head in &live {
        // A verdict on the set also rests on tags and pinned PRs, which only its evaluation reads.
        let is_settled = known.iter().any(|record| {
            let is_shown =
                |published: &Published| published.target == head.of && published.shows(record);
            record.is_exempt() && record.head == *head && published.iter().any(is_shown)
        });
        if !is_settled {
            tasks.push(Task::Evaluate(head.of.clone()));
        }
    }
    for CheckRecord { head, .. } in known {
        // It was closed or dequeued, and may have a check to cancel.
        if head.of != CheckTarget::DefaultBranch && !live.iter().any(|other| other.of == head.of) {
            tasks.push(Task::Evaluate(head.of));
        }
    }
    published.sort_by_key(|published| published.compared_at);
    let compared = published.into_iter().take(COMPARED_EACH_POLL);
    tasks.extend(compared.map(|published| Task::Publish(published.target)));
    let unlinked = Listing::unlinked_query(&job.records(), job.now()).await?;
    tasks.extend(unlinked.map(|_| Task::Relink));
    queue_unhurried(job, tasks).await?;

    let missed = ledger::find_missed(job).await;
    let polled = Polled {
        name: job.name().clone(),
        at: job.now(),
        pushed_at: job.repo().await?.pushed_at,
    };
    missed.and(polled.save(&job.records()).await)
}

/// The open pull requests and merge groups. Their evaluations reuse these answers.
async fn live_heads(job: &JobContext) -> Result<Vec<Head>> {
    let (repo, online) = (job.repo().await?, job.online().await?);
    let mut changes = Vec::new();
    for pull in online.open_pulls(&repo.name).await? {
        let branch = pull.target_branch().to_owned();
        changes.push((CheckTarget::Pull(pull.number), pull.head.sha, branch));
    }
    for (branch, commit) in job.github.queue_branches(&repo.name).await? {
        let group = CheckTarget::merge_group(&branch);
        if let Some(group @ CheckTarget::MergeGroup { target, .. }) = &group {
            changes.push((group.clone(), commit, target.clone()));
        }
    }
    let mut heads = Vec::new();
    for (of, commit, target_branch) in changes {
        if let Some(target) = online.branch_head(&repo.name, &target_branch).await? {
            heads.push(Head {
                of,
                commit,
                targets_default: target_branch == repo.default_branch,
                target_branch,
                target,
            });
        }
    }
    Ok(heads)
}

async fn queue_unhurried(job: &JobContext, tasks: Vec<Task>) -> Result<()> {
    let mut requests = Vec::new();
    for task in tasks {
        requests.push(Request {
            background: true,
            ..job.follow_up(task)?
        });
    }
    job.app.store.request(requests).await
}
