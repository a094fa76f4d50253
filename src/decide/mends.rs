//! What mending comes to. The server stores these, so a new field needs a default.

use serde::{Deserialize, Serialize};

use super::obstacle::Obstacle;
use super::{Compiled, Effects, Judgement};
use crate::engine::draft::{Acceptance, MergeSource, Review};
use crate::error::Error;
use crate::model::{CommitId, Pin, PinName, PrNumber, RepoName, TagName};
use crate::pinfile::SetEdit;

/// The branch that a pinned pull request comes from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub repo: RepoName,
    pub name: String,
    pub head: CommitId,
}

impl Branch {
    pub fn full_name(&self) -> String {
        format!("refs/heads/{}", self.name)
    }
}

/// What became of a repinned pull request's base.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum BaseMove {
    /// It targets this branch now.
    Moved(String),
    /// Why it still has its old base.
    Failed(String),
}

/// What a repin does, and why it leaves the rest alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepinPlan {
    /// The aged tag.
    pub onto: TagName,
    /// Each pin that needs something, in the order of the set.
    pub items: Vec<RepinItem>,
    /// The youngest tag that its repins merge, if that has not aged.
    #[serde(default)]
    pub waits_for: Option<TagName>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepinItem {
    pub pin: Pin,
    pub action: RepinAction,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RepinAction {
    /// The aged tag holds its work.
    Retire,
    Repin(Box<Repin>),
    Leave(Obstacle),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repin {
    /// Not known offline, or once the pull request is closed.
    pub branch: Option<Branch>,
    /// A commit of the branch, or a descendant of its head that is yet to be pushed.
    pub to: CommitId,
    /// The files that the nightly's resolver settled on the way, with nothing lost.
    pub resolved: Vec<String>,
    /// The other pins that are merged into it.
    pub stands_on: Vec<PinName>,
    /// The resolutions that `to` holds.
    #[serde(default)]
    pub accepted: Vec<Acceptance>,
    /// Known once it is pushed. `None` if the pull request's base needed no change.
    #[serde(default)]
    pub base: Option<BaseMove>,
    /// The entry that takes its place, if `to` is in a carry.
    #[serde(default)]
    pub carry: Option<Pin>,
    /// `None` until that has been tried.
    #[serde(default)]
    pub compiled: Option<Compiled>,
}

/// A changed pin with its new commit, or with none if it is dropped.
pub type ChangedPin = (PinName, Option<CommitId>);

impl RepinPlan {
    pub fn edits(&self) -> Vec<SetEdit> {
        let edit = |RepinItem { pin, action }: &RepinItem| match action {
            RepinAction::Retire => Some(SetEdit::Drop(pin.clone())),
            RepinAction::Repin(repin) => Some(SetEdit::repin(pin, repin.to, repin.carry.as_ref())),
            RepinAction::Leave(_) => None,
        };
        self.items.iter().filter_map(edit).collect()
    }

    pub fn changes(&self) -> Vec<ChangedPin> {
        let change = |RepinItem { pin, action }: &RepinItem| match action {
            RepinAction::Retire => Some((pin.name(), None)),
            RepinAction::Repin(repin) => Some((pin.name(), Some(repin.to))),
            RepinAction::Leave(_) => None,
        };
        self.items.iter().filter_map(change).collect()
    }

    pub fn needs_a_person(&self) -> bool {
        self.items.iter().any(|item| match &item.action {
            RepinAction::Retire | RepinAction::Leave(Obstacle::Waits(_)) => false,
            RepinAction::Repin(repin) => matches!(repin.base, Some(BaseMove::Failed(_))),
            RepinAction::Leave(_) => true,
        })
    }
}

/// The state of the one pull request in which pinset proposes repins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RollingPull {
    /// There is nothing to propose, and nothing open.
    None,
    Open {
        number: PrNumber,
        url: String,
    },
    /// Nothing was left for it to propose, so pinset closed it.
    Withdrawn(PrNumber),
    /// A person closed a pull request with these same changes.
    Declined,
    Blocked(Error),
}

/// The merges that the App proposes for one pin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub pin: Pin,
    /// The pinned commit, or a repin of it that waits on its branch.
    pub start: CommitId,
    /// In order, up to the first that cannot be resolved.
    pub merges: Vec<(MergeSource, Review)>,
    /// The last merge, if all are resolved. Its id depends only on its content.
    pub commit: Option<CommitId>,
    pub effects: Option<Effects>,
    /// The tag on which it was judged, if that had not aged.
    #[serde(default)]
    pub ahead: Option<TagName>,
    /// Why it goes to a new pull request, if it does.
    #[serde(default)]
    pub carry: Option<Obstacle>,
}

impl Offer {
    /// Whether a set that has `pin` can take it, or has taken it.
    pub fn is_for(&self, pin: &Pin) -> bool {
        let known = [Some(self.pin.commit), Some(self.start), self.commit];
        pin.same_pr(&self.pin) && known.contains(&Some(pin.commit))
    }

    /// The commit, if it passes every check and mends the pin.
    pub fn complete(&self) -> Option<CommitId> {
        let effects = self.effects.as_ref()?;
        let passes = |(_, review): &(_, Review)| {
            review.problem.is_none() && Judgement::of(review, Some(effects)).may_be_approved()
        };
        let mends = !effects.failing.contains(&self.pin.name());
        self.commit
            .filter(|_| mends && self.merges.iter().all(passes))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Offers {
    /// The tag of tonight's build.
    pub tag: TagName,
    /// Each with the reason, if there is one, why the App could not push it.
    pub offers: Vec<(Offer, Option<Obstacle>)>,
    /// Each pin that fails even with its accepted repin, and the first tag on which it does.
    #[serde(default)]
    pub outgrown: Vec<(PinName, TagName)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Archived {
    pub kept: Vec<CommitId>,
    pub failed: Vec<Unarchived>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unarchived {
    pub pin: PinName,
    pub commit: CommitId,
    /// For a refused push, GitHub's own words.
    pub reason: String,
}
