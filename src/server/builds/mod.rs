//! Builds and comparisons in the App.
//!
//! A command leaves a note in the ledger. `PlanBuilds` reads it beside the stored run, and queues
//! the builds. A build stores its result and queues `Publish`, so a worker that builds needs no key.

pub mod ledger;
pub mod matrix;
pub mod request;
pub mod results;
