//! Puts a private repository's key into the links of checks that were written without it.

use std::collections::HashSet;

use serde::Deserialize;

use crate::error::Result;
use crate::model::CommitId;
use crate::server::job::Task;
use crate::server::job_context::JobContext;
use crate::server::records::listing::Listing;
use crate::server::records::published::Published;

const RUNS_READ_AT_ONCE: u32 = 16;

/// All that is read of a stored run.
#[derive(Deserialize)]
struct Checked {
    about: About,
}

#[derive(Deserialize)]
struct About {
    head: Option<CommitId>,
}

pub async fn run(job: &JobContext) -> Result<()> {
    let records = &job.records();
    let Some(query) = Listing::unlinked_query(records, job.now()).await? else {
        return Ok(());
    };
    let published = Published::all(records).await?.into_iter();
    let tasks: Vec<_> = published.map(|shown| Task::Publish(shown.target)).collect();
    job.queue(tasks).await?;

    let (store, mut seen, mut before) = (&job.app.store, HashSet::new(), None);
    loop {
        let runs = store.runs_before::<Checked>(job.scope, before, RUNS_READ_AT_ONCE);
        let runs = runs.await?;
        let Some(oldest) = runs.last() else {
            return Listing::note_linked(records, &query).await;
        };
        before = Some(oldest.created);
        for head in runs.iter().filter_map(|run| run.report.about.head) {
            if seen.insert(head) {
                relink(job, head, &query).await?;
            }
        }
    }
}

async fn relink(job: &JobContext, head: CommitId, query: &str) -> Result<()> {
    let Some(pages) = job.app.settings.url("runs/") else {
        return Ok(());
    };
    let (github, name) = (&job.github, job.name());
    for check in github.check_runs_if_any(name, head).await? {
        let Some(link) = check.details_url.filter(|link| link.starts_with(&pages)) else {
            continue;
        };
        let page = link.split('?').next().unwrap_or(&link);
        if !link.ends_with(query) {
            let link = format!("{page}{query}");
            github.relink_check(name, check.id, &link).await?;
        }
    }
    Ok(())
}
