//! The audit, the merge checks and what a pull request changes.
