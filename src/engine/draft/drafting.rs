//! The one call that drafts a merge, for every route.

use serde::{Deserialize, Serialize};

use super::merge::{ConflictStages, DraftMerge};
use super::recut::Recut;
use super::review::Review;
use crate::engine::repair::Repairs;
use crate::engine::{Engine, EngineCall};
use crate::error::Result;
use crate::git::{Node, TreePath};
use crate::model::{Base, CommitId, Pin, TreeId};

/// What is merged into a pin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum MergeSource {
    Tag(Base),
    Pin(Pin),
    /// The result is then no merge, but stands on the tag alone.
    Recut(Recut),
}

impl MergeSource {
    pub fn commit(&self) -> CommitId {
        match self {
            Self::Tag(base) => base.commit,
            Self::Pin(pin) => pin.commit,
            Self::Recut(recut) => recut.graft,
        }
    }

    pub fn is_recut(&self) -> bool {
        matches!(self, Self::Recut(_))
    }

    /// The subject of the commit that merges it into `pin`. Another pin is named by its commit,
    /// because GitHub would leave a back-link on a pull request that a message mentions.
    pub fn subject(&self, pin: &Pin) -> String {
        let merged = match self {
            Self::Tag(base) => base.tag.to_string(),
            Self::Pin(other) => other.commit.short(),
            Self::Recut(Recut { onto, parent, .. }) => {
                let footing = parent
                    .as_ref()
                    .map_or(onto.tag.to_string(), |parent| parent.commit.short());
                return format!("Cut pull request {} again on {footing}", pin.source);
            }
        };
        format!("Merge {merged} into pull request {}", pin.source)
    }
}

impl std::fmt::Display for MergeSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pin(pin)
            | Self::Recut(Recut {
                parent: Some(pin), ..
            }) => pin.name().fmt(f),
            Self::Tag(base) | Self::Recut(Recut { onto: base, .. }) => base.tag.fmt(f),
        }
    }
}

/// Merges `source` into the commit of `pin`, and reviews the result.
#[derive(Clone, Serialize, Deserialize)]
pub struct Drafting {
    pub pin: Pin,
    pub source: MergeSource,
    pub edits: Option<HandEdits>,
    pub repairs: Repairs,
}

impl Drafting {
    pub fn new(pin: &Pin, source: &MergeSource) -> Self {
        Self {
            pin: pin.clone(),
            source: source.clone(),
            edits: None,
            repairs: Repairs::default(),
        }
    }
}

/// What a person or their tool made of an earlier draft.
#[derive(Clone, Serialize, Deserialize)]
pub struct HandEdits {
    /// The proposer has a time limit, so drafting again could propose less than this showed.
    pub draft: CommitId,
    /// The work tree when it was filled, and now. Only their difference is taken: a checkout alone
    /// can change a file, as when its line endings are normalised.
    pub checked_out: TreeId,
    pub edited: TreeId,
    /// The files that git's index still marks as conflicted.
    pub unmerged: Vec<TreePath>,
    /// The repairs that were written into the work tree. A person may have undone them since.
    pub written: Repairs,
    /// The files that the tool changed.
    pub by_tool: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Draft {
    /// The merge, with markers around what is left. Its id depends only on its content.
    pub commit: CommitId,
    pub review: Review,
    /// The files that pinset could not resolve.
    pub left: Vec<ConflictStages>,
}

impl EngineCall for Drafting {
    type Reply = Draft;

    fn perform(self, engine: &Engine) -> Result<Draft> {
        let objects = &engine.objects;
        if let MergeSource::Recut(recut) = &self.source {
            recut.write_graft(engine)?;
        }
        let mut merge = DraftMerge::of(
            engine,
            self.pin.commit,
            self.source.commit(),
            self.repairs.keeps_old_names,
        )?;
        let (mut all, mut by_tool) = (self.repairs.clone(), Vec::new());
        let left = merge.left();
        let (result, unmerged) = match self.edits {
            None => (
                merge.tree,
                left.iter().map(|(path, _)| path.clone()).collect(),
            ),
            Some(edits) => {
                merge.tree = objects.tree_of(edits.draft)?;
                let changes = objects.changes(edits.checked_out, edits.edited)?;
                let changes: Vec<_> = changes
                    .into_iter()
                    .map(|change| (change.path, change.new.map(Node::File)))
                    .collect();
                let result = objects.edit_tree(merge.tree, &changes)?;
                merge.tree = edits.written.apply(engine, merge.tree)?;
                all.edits.splice(..0, edits.written.edits);
                by_tool = edits.by_tool;
                (result, edits.unmerged)
            }
        };
        let subject = self.source.subject(&self.pin);
        let result = self.repairs.apply(engine, result)?;
        merge.tree = self.repairs.apply(engine, merge.tree)?;
        let mut review = merge.review(engine, result, &unmerged)?;
        review.credit(all, &by_tool);
        let commit = match &self.source {
            MergeSource::Recut(recut) => {
                review.recut = Some(recut.review(engine, merge.pin, result)?);
                recut.commit(engine, merge.pin, result, &subject)?
            }
            _ => objects.write_commit(result, &[merge.pin, merge.source], &subject)?,
        };
        Ok(Draft {
            commit,
            review,
            left,
        })
    }
}
