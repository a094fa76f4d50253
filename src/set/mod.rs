//! The files that people write: the pin file, the manifest and the configuration.

mod config;
mod diff;
mod edit;
mod json;
mod link;
mod manifest;
mod merge;
mod merge_files;
mod pin;
mod pin_file;
mod rules;
#[cfg(test)]
mod tests;
mod text;

pub use config::gates;
pub use config::tables::*;
pub use config::{CONFIG_PATH, Config, DEFAULT_HOST};
pub use diff::{PinDiff, diff};
pub use edit::{EditableSet, ManifestFile};
pub use link::{PullLink, commit_digits};
pub use manifest::{MANIFEST_NAME, Manifest, Probe, Unchecked};
pub use merge::merge;
pub use merge_files::merge_files;
pub use pin::{FileProblem, FormProblem, Pin, PinSet};
pub use pin_file::{PIN_FILE_NAME, PinFile};
pub use rules::{CheckRules, ContractRules, DeadBranchRule};
pub use text::MAX_FILE_BYTES;

/// The path of the file called `name` in the same folder of the repository as `pin_file`.
pub fn beside(pin_file: &str, name: &str) -> String {
    match pin_file.rsplit_once('/') {
        Some((folder, _)) => format!("{folder}/{name}"),
        None => name.into(),
    }
}
