//! Questions about history. A missing commit is an error, so "no" means that the history is whole.

use super::Objects;
use super::objects::{oid, raw};
use crate::error::Result;
use crate::model::CommitId;

impl Objects {
    /// The best common ancestors, latest first; none for unrelated histories.
    pub fn merge_bases(&self, one: CommitId, other: CommitId) -> Result<Vec<CommitId>> {
        self.flush_history([one, other])?;
        let action = format_args!(
            "follow the history of {} and {}",
            one.short(),
            other.short()
        );
        self.with_repo(action, |repo| {
            match repo.merge_bases(oid(one.0)?, oid(other.0)?) {
                Ok(bases) => Ok(bases.iter().map(|&id| CommitId(raw(id))).collect()),
                // A missing object has the same code, but another class.
                Err(error)
                    if error.code() == git2::ErrorCode::NotFound
                        && error.class() == git2::ErrorClass::Merge =>
                {
                    Ok(Vec::new())
                }
                Err(error) => Err(error),
            }
        })
    }

    /// Whether `commit` is `head` or one of its ancestors.
    pub fn contains(&self, head: CommitId, commit: CommitId) -> Result<bool> {
        Ok(head == commit || self.merge_bases(head, commit)? == [commit])
    }

    /// Whether `head` contains one of `commits`, which need not be at hand.
    pub fn contains_any(&self, head: CommitId, commits: &[CommitId]) -> Result<bool> {
        for &commit in commits {
            if self.has_commit(commit)? && self.contains(head, commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether one of those `heads` that are at hand contains `commit`.
    pub fn is_in_any(&self, commit: CommitId, heads: &[CommitId]) -> Result<bool> {
        for &head in heads {
            if self.has_commit(head)? && self.contains_any(head, &[commit])? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The commits of `head` that `hidden` lacks, each after its parents.
    pub fn oldest_first(&self, head: CommitId, hidden: CommitId) -> Result<Vec<CommitId>> {
        self.flush_history([head, hidden])?;
        self.with_repo(
            format_args!("follow the history of {}", head.short()),
            |repo| {
                let mut walk = repo.revwalk()?;
                walk.set_sorting(git2::Sort::TOPOLOGICAL | git2::Sort::TIME | git2::Sort::REVERSE)?;
                walk.push(oid(head.0)?)?;
                walk.hide(oid(hidden.0)?)?;
                walk.map(|id| Ok(CommitId(raw(id?)))).collect()
            },
        )
    }

    /// The commits of `head` that none of `hidden` has, latest first.
    pub fn commits_only_in(&self, head: CommitId, hidden: &[CommitId]) -> Result<Vec<CommitId>> {
        self.flush_history(hidden.iter().copied().chain([head]))?;
        self.with_repo(
            format_args!("follow the history of {}", head.short()),
            |repo| {
                let mut walk = repo.revwalk()?;
                walk.push(oid(head.0)?)?;
                for commit in hidden {
                    walk.hide(oid(commit.0)?)?;
                }
                walk.map(|id| Ok(CommitId(raw(id?)))).collect()
            },
        )
    }
}
