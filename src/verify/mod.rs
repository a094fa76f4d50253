//! Builds and tests merged trees: gates, the feature matrix and comparisons.

mod outcome;

pub use outcome::*;
