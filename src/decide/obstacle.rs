//! Why a pin is not mended.

use serde::{Deserialize, Serialize};

use super::Compiled;
use crate::model::{PinName, RepoName, TagName};

/// Why a pin is not mended, or its mend is not pushed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstacle {
    /// Its pull request is closed or missing, or its branch is deleted.
    NoBranch,
    /// The branch is in this repository, whose owner is not in `repin.owners`.
    StrangersBranch(RepoName),
    /// The branch is in this repository, and the App writes only to the fork.
    OutOfReach(RepoName),
    /// Its pull request comes from the fork's default branch.
    DefaultBranch,
    /// The branch has commits that nobody reviewed for the set, or has lost the pinned one.
    HeadMoved,
    /// Another mend of it has been pushed to this carry.
    CarriedAlready(PinName),
    /// Its own commits must be cut again, which is no fast-forward.
    #[serde(alias = "ForkBased")]
    NeedsRecut,
    /// Its repin is pushed, and merges this tag, which has not aged.
    Waits(TagName),
    /// The merge of the tag needs a person in these files.
    Conflict(Vec<String>),
    /// The same, in the merge of this other pin.
    ConflictWith(PinName, Vec<String>),
    /// The nightly makes the merge, but a person must look at these files.
    NeedsReview(Vec<String>),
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
    /// With the merge, it does not compile.
    DoesNotCompile(Box<Compiled>),
    /// It builds on the repin of this pin, which could not be made or pushed.
    WaitsFor(PinName),
    /// It merges this tag, which is no aged release of upstream now.
    Withdrawn(TagName),
    /// It merges this pin, which the default branch does not list.
    Unlisted(PinName),
    /// It would put this other pin's work into a pull request that is open against upstream.
    OpenUpstream(PinName),
    /// This pin's pull request targets the branch, and would lose its pinned commit to it.
    WouldSwallow(PinName),
    /// GitHub's own words.
    PushRefused(String),
}
