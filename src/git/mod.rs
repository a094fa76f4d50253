//! Objects, mirrors, fetching and merging.
//!
//! git decides merges and talks to the network; git2 reads objects and walks history.

mod ancestry;
mod applying;
mod attributes;
mod blobs;
mod checkout;
mod clone;
mod command;
mod damage;
mod diff;
mod merge;
mod mirror;
mod objects;
mod patch;
mod probe;
mod push;
mod remote;
mod tree;
mod work_tree;
mod writing;

pub use applying::Applied;
pub use attributes::{Attributes, Conversion, PathAttributes};
pub use blobs::Versions;
pub use clone::UserClone;
pub use command::version;
pub use diff::{Compared, FileChange, LineDiff, is_binary};
pub use merge::{FileVersions, TreeMerge};
pub use mirror::{Mirror, RefQuery, Tip, Tips};
pub use objects::{Commit, Objects};
pub use patch::unified_diff;
pub use push::{Push, PushOutcome};
pub use remote::Remote;
pub use tree::{File, Mode, Node, Tree, TreePath};
pub use work_tree::WorkTree;
pub use writing::blob_id;
