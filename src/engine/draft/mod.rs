//! Drafts a merge into a pin's branch, reviews it, and proves what a branch's new commits hold.

mod commit_files;
mod diff_base;
mod drafting;
mod losses;
mod markers;
mod merge;
mod proof;
mod recut;
mod review;

pub use commit_files::{CommitFiles, IsPinsetsCommit};
pub use diff_base::{ChoosingBase, ForkPoint};
pub use drafting::{Draft, Drafting, HandEdits, MergeSource};
pub use losses::{Loss, LossKind, MergeSide};
pub use merge::ConflictStages;
pub use proof::{
    ACCEPTANCE_FILE, Acceptance, BranchAdvance, Flaw, MergesOnBranches, Proof, Proving, Resolution,
};
pub use recut::{Cutting, Recut, RecutReview};
pub use review::{FileReview, Review};
