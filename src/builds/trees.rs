//! What building asks of git. In the server a sandboxed child answers, because only it may merge
//! strangers' commits.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::engine::calls::{
    ForkCommits, FoundFile, PinFiles, SuspectQuery, Suspects, UpstreamCommit,
};
use crate::engine::{Mixed, Recipe, TreeQuery};
use crate::error::{Error, Result};
use crate::model::CommitId;

/// Sends a query to the engine.
pub struct Trees(pub Box<dyn Fn(TreeQuery) -> Result<Value>>);

impl Trees {
    fn ask<T: DeserializeOwned>(&self, query: TreeQuery) -> Result<T> {
        serde_json::from_value(self.0(query)?).map_err(Error::bug)
    }

    pub(super) fn mix(&self, recipe: &Recipe) -> Result<Mixed> {
        self.ask(TreeQuery::Mix(recipe.clone()))
    }

    /// Fills `dir`, which exists, with the merged tree.
    pub(super) fn check_out(&self, recipe: &Recipe, dir: &Path) -> Result<()> {
        self.ask(TreeQuery::CheckOut(recipe.clone(), dir.into()))
    }

    /// Fills `dir`, which exists, with these parts of the fork's own tree.
    pub(super) fn check_out_fork(
        &self,
        commits: ForkCommits,
        paths: &[String],
        dir: &Path,
    ) -> Result<()> {
        self.ask(TreeQuery::CheckOutFork(commits, paths.into(), dir.into()))
    }

    /// The one file of the merged tree that a path printed from some folder of it can mean.
    pub(super) fn find_file(&self, recipe: &Recipe, printed: &str) -> Result<Option<FoundFile>> {
        self.ask(TreeQuery::FindFile(recipe.clone(), printed.into()))
    }

    /// The base, or else a commit before it on which the set merges and on whose child it does not.
    pub(super) fn last_merging(&self, recipe: &Recipe) -> Result<Option<CommitId>> {
        self.ask(TreeQuery::LastMerging(recipe.clone()))
    }

    /// The latest commit of `upstream`'s history that the base or a pin holds.
    pub(super) fn reach(&self, recipe: &Recipe, upstream: &[CommitId]) -> Result<CommitId> {
        self.ask(TreeQuery::Reach(recipe.clone(), upstream.into()))
    }

    /// One for each pin.
    pub(super) fn pin_files(&self, recipe: &Recipe) -> Result<Vec<PinFiles>> {
        self.ask(TreeQuery::PinFiles(recipe.clone()))
    }

    pub(super) fn suspects(&self, query: SuspectQuery) -> Result<Option<Suspects>> {
        self.ask(TreeQuery::Suspects(query))
    }

    /// `from`, `to` and all between, each the first parent of the next; if there is such a line.
    pub(super) fn line(&self, from: CommitId, to: CommitId) -> Result<Option<Vec<UpstreamCommit>>> {
        self.ask(TreeQuery::Line(from, to))
    }
}
