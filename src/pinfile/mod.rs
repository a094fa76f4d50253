//! The pin file, the manifest and git-aggregator's file: reading, editing and merging them.

pub mod aggregator;
mod diff;
mod edit;
mod format;
mod json;
mod link;
mod lookup;
mod manifest;
mod merge;
mod merge_files;
mod pin_file;
mod set_edit;
#[cfg(test)]
mod tests;

pub use diff::{PinDiff, diff};
pub use edit::{EditableSet, ManifestFile};
pub use format::{AGGREGATOR_PATHS, FOREIGN_FILES, Format, PIN_FILE_NAME};
pub use link::{PullLink, commit_digits, entry_url};
pub use lookup::PinLookup;
pub use manifest::{MANIFEST_NAME, Manifest, Probe, Unchecked};
pub use merge::{merge, merge_in_order};
pub use merge_files::{mark_conflict, merge_files};
pub use pin_file::PinFile;
pub use set_edit::SetEdit;

/// The path of the file called `name` in the same folder of the repository as `pin_file`.
pub fn beside(pin_file: &str, name: &str) -> String {
    match pin_file.rsplit_once('/') {
        Some((folder, _)) => format!("{folder}/{name}"),
        None => name.into(),
    }
}
