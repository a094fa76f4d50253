//! The files that people write: the pin file, the manifest and the configuration.

mod config;
mod diff;
mod json;
mod link;
mod manifest;
mod merge;
mod pin;
mod pin_file;
mod rules;
mod text;

pub use config::gates;
pub use config::tables::*;
pub use config::{CONFIG_PATH, Config};
pub use diff::{PinDiff, diff};
pub use link::PullLink;
pub use manifest::{Feature, MANIFEST_NAME, Manifest, Probe, Unchecked};
pub use merge::merge;
pub use pin::{FileProblem, FormProblem, Pin, PinSet};
pub use pin_file::{PIN_FILE_NAME, PinFile};
pub use rules::{CheckRules, ContractRules, DeadBranchRule, PathRule};
pub use text::MAX_FILE_BYTES;

/// The path of the file called `name` in the same folder of the repository as `pin_file`.
pub fn beside(pin_file: &str, name: &str) -> String {
    match pin_file.rsplit_once('/') {
        Some((folder, _)) => format!("{folder}/{name}"),
        None => name.into(),
    }
}
