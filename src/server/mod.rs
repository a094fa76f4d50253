//! The GitHub App: routes, jobs and publishing.
//!
//! A webhook is only a hint. It is stored as a job, and the job reads the current state from
//! GitHub, so any job can run twice, late or out of order.

mod bodies;
mod check;
mod command;
mod context;
mod job;
mod logging;
mod metrics;
mod pages;
mod process;
mod reconcile;
mod routes;
mod seats;
mod settings;
mod verify;
mod watch;
mod webhook;
mod work;
mod worker;
mod workspace;

pub use check::REQUIRED as REQUIRED_CHECK;
pub use process::{Role, run};
pub use settings::Settings;
