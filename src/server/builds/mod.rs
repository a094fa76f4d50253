//! Builds and comparisons in the App.
//!
//! A command leaves a note in the ledger. `PlanBuilds` reads it beside the stored run, records a
//! round for each gate, and queues the round's builds. A build stores its result and queues
//! `Publish`, so a worker that builds needs no key.

pub mod builders;
pub mod ledger;
pub mod matrix;
pub mod remote;
pub mod request;
pub mod results;
pub mod rounds;
pub mod runner;
pub mod workflow;
