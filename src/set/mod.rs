//! The files that people write: the pin file, the manifest and the configuration.

mod pin;
mod rules;

pub use pin::{FileProblem, Pin};
pub use rules::{CheckRules, ContractRules, DeadBranchRule, PathRule};
