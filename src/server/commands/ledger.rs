//! Which comments have been dealt with: so that none is obeyed twice, none is missed, and nobody
//! gives too many.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::parse;
use crate::error::Result;
use crate::github::{Comment, CommentId};
use crate::server::job::Task;
use crate::server::job_context::JobContext;

/// An older command is no longer wanted, so it need not be remembered for much longer either.
const SHELF_LIFE: SignedDuration = SignedDuration::from_hours(24);
/// A listing may lag behind the comments in it, and clocks differ.
const OVERLAP: SignedDuration = SignedDuration::from_mins(10);
const CURSOR: (&str, &str) = ("cursor", "comments");

#[derive(Serialize, Deserialize)]
struct LedgerEntry {
    at: Timestamp,
    /// False if it was over the limit; counting it would keep its author locked out.
    counted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Done,
    Allowed,
    /// The first that is too many, whose author is told.
    AtLimit,
    OverLimit,
}

/// One person's recent commands in one repository.
pub struct Ledger<'a> {
    job: &'a JobContext,
    author: &'a str,
    entries: Vec<(String, LedgerEntry)>,
}

fn kind(author: &str) -> String {
    format!("commands-by/{}", author.to_lowercase().escape_debug())
}

impl<'a> Ledger<'a> {
    /// Waits for the author's other commands, so that a burst is counted exactly.
    pub async fn open(job: &'a JobContext, author: &'a str) -> Result<Self> {
        job.lock(&kind(author)).await?;
        Ok(Self {
            job,
            author,
            entries: job.records().list(&kind(author)).await?,
        })
    }

    pub fn admit(&self, id: CommentId) -> Admission {
        let id = id.to_string();
        if self.entries.iter().any(|(key, _)| *key == id) {
            return Admission::Done;
        }
        let hour_ago = self.job.now() - SignedDuration::from_hours(1);
        let recent = self
            .entries
            .iter()
            .filter(|(_, entry)| entry.counted && entry.at > hour_ago);
        match recent.count().cmp(&self.job.app.settings.commands_per_hour) {
            std::cmp::Ordering::Less => Admission::Allowed,
            std::cmp::Ordering::Equal => Admission::AtLimit,
            std::cmp::Ordering::Greater => Admission::OverLimit,
        }
    }

    /// Anyone with write access can edit a comment, so only the commands that were `written` count.
    pub fn accepts(&self, comment: &Comment, written: Option<&str>) -> bool {
        let is_as_written = match written {
            Some(digest) => digest == parse::digest(&comment.body),
            None => comment.created_at == comment.updated_at,
        };
        is_as_written
            && comment.person() == Some(self.author)
            && self.job.now().duration_since(comment.created_at) < SHELF_LIFE
    }

    pub async fn close(self, id: CommentId, admission: Admission) -> Result<()> {
        let (records, kind) = (self.job.records(), kind(self.author));
        let entry = LedgerEntry {
            at: self.job.now(),
            counted: admission != Admission::OverLimit,
        };
        records.put(&kind, &id.to_string(), &entry).await?;
        for (key, old) in &self.entries {
            if entry.at.duration_since(old.at) > SHELF_LIFE * 2 {
                records.delete(&kind, key).await?;
            }
        }
        Ok(())
    }
}

/// Queues the commands whose webhooks never came.
pub async fn find_missed(job: &JobContext) -> Result<()> {
    let records = job.records();
    let stored: Option<Timestamp> = records.get(CURSOR.0, CURSOR.1).await?;
    let since = stored.unwrap_or(job.now() - OVERLAP);
    let comments = job.github.comments_since(job.name(), since).await?;

    let mut requests = Vec::new();
    for comment in &comments {
        // Editing a command into a comment does not give it.
        let is_new = comment.created_at == comment.updated_at;
        if let Some(author) = comment.person()
            && is_new
            && !parse::commands(&comment.body).is_empty()
            && records
                .get::<LedgerEntry>(&kind(author), &comment.id.to_string())
                .await?
                .is_none()
        {
            requests.push(job.follow_up(Task::Command {
                id: comment.id,
                author: author.into(),
                written: None,
            })?);
        }
    }
    job.app.store.request(requests).await?;

    // It moves only with new comments, so that a quiet poll repeats its URL and costs no quota.
    let latest = comments.iter().map(|comment| comment.updated_at).max();
    let next = latest.map_or(since, |latest| since.max(latest - OVERLAP));
    if stored != Some(next) {
        records.put(CURSOR.0, CURSOR.1, &next).await?;
    }
    Ok(())
}
