//! What a repin would do, and why it leaves the rest alone.

use serde::{Deserialize, Serialize};

use super::Acceptance;
use crate::error::{Error, Result};
use crate::model::{CommitId, Pin, PinName, RepoName, TagName};
use crate::pinfile::EditableSet;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The aged tag.
    pub onto: TagName,
    /// Each pin that needs something, in the order of the set.
    pub items: Vec<Item>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub pin: Pin,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// The aged tag holds its work.
    Retire,
    Repin(Repin),
    Leave(Reason),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repin {
    pub branch: Branch,
    /// The branch's head, or a descendant of it that is yet to be pushed.
    pub to: CommitId,
    /// The files that the additive resolver settled on the way from the pinned commit.
    pub resolved: Vec<String>,
    /// The earlier pins that are merged into it.
    pub stands_on: Vec<PinName>,
    /// The proposed resolutions that `to` holds.
    #[serde(default)]
    pub accepted: Vec<Acceptance>,
    /// Known once it is pushed. `None` if the pull request's base needed no change.
    #[serde(default)]
    pub base: Option<BaseMove>,
}

/// What became of a repinned pull request's base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum BaseMove {
    /// It targets this branch now.
    Moved(String),
    /// Why it still has its old base.
    Failed(String),
}

/// The branch that a pinned pull request comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub repo: RepoName,
    pub name: String,
    pub head: CommitId,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// Its pull request is closed or missing, or the repository that it came from is deleted.
    NoBranch,
    /// The branch is in this repository, whose owner is not in `repin.owners`.
    StrangersBranch(RepoName),
    /// Its pull request comes from the fork's default branch.
    DefaultBranch,
    /// The branch has commits that nobody reviewed for the set, or has lost the pinned one.
    HeadMoved,
    ForkBased,
    /// The files that the resolver refuses.
    Conflict(Vec<String>),
    /// The same, in the merge of this other pin.
    ConflictWith(PinName, Vec<String>),
    /// It fails, but the plan has something other than a merge for it.
    NeedsAnotherStep,
    /// Only this tag, which has not aged, or later ones break it.
    Unaged(TagName),
    /// It would fail with the aged tag merged in as it does without.
    NoCure,
    /// The change would make this other pin fail.
    WouldBreak(PinName),
    /// The change would bring a merge check's finding in this file.
    WouldBeFlagged(String),
    /// It builds on the repin of this pin, which could not be made or pushed.
    WaitsFor(PinName),
    /// GitHub's own words.
    PushRefused(String),
}

impl Plan {
    /// The items that change the set.
    pub fn changes(&self) -> impl Iterator<Item = &Item> {
        (self.items.iter()).filter(|item| !matches!(item.action, Action::Leave(_)))
    }

    /// Each changed pin with its new commit, or with none if it is dropped.
    pub fn outcomes(&self) -> Vec<(PinName, Option<CommitId>)> {
        let outcome = |item: &Item| match &item.action {
            Action::Repin(repin) => (item.pin.name(), Some(repin.to)),
            _ => (item.pin.name(), None),
        };
        self.changes().map(outcome).collect()
    }

    pub fn changes_anything(&self) -> bool {
        self.changes().next().is_some()
    }

    pub fn moves_a_branch(&self) -> bool {
        let moves =
            |item: &Item| matches!(&item.action, Action::Repin(it) if it.to != it.branch.head);
        self.items.iter().any(moves)
    }

    /// Whether some pin still needs a person.
    pub fn leaves_anything(&self) -> bool {
        self.changes().count() < self.items.len()
    }

    pub fn apply(&self, files: &mut EditableSet) -> Result<()> {
        for Item { pin, action } in self.changes() {
            let index = files
                .pins
                .links()
                .position(|link| pin.is_of(&link.repo, link.number) && link.is_at(pin.commit));
            let index = index.ok_or_else(|| {
                let cause = format!("the entry of {} changed meanwhile", pin.name());
                Error::trouble(cause, "run the repin again")
            })?;
            match action {
                Action::Retire => drop(files.drop_pin(index)?),
                Action::Repin(repin) => files.pins.set_commit(index, repin.to)?,
                Action::Leave(_) => {}
            }
        }
        Ok(())
    }
}
