//! The GitHub App: routes, jobs and publishing.
//!
//! A webhook is only a hint. It is stored as a job, and the job reads the current state from
//! GitHub, so any job can run twice, late or out of order.

mod bodies;
mod builds;
mod commands;
mod context;
mod dispatch;
mod job;
mod job_context;
mod jobs;
mod lifecycle;
mod locate;
mod logging;
mod metrics;
mod migration;
mod pages;
mod permits;
mod process;
mod publishing;
mod records;
mod routes;
mod settings;
mod stored_run;
mod target;
mod trust;
mod webhook;
mod worker;
mod workspace;

pub use builds::remote::run_worker;
pub use process::{Role, run};
pub use settings::Settings;
pub use target::REQUIRED as REQUIRED_CHECK;
