//! One handler for each kind of job. Only the dispatcher imports them: a handler that needs
//! another's work queues a job.

pub mod alert;
pub mod announce;
pub mod answer;
pub mod archive;
pub mod build;
pub mod command;
pub mod evaluate;
pub mod expire;
pub mod forecast;
pub mod offer;
pub mod plan_builds;
pub mod publish;
pub mod reconcile;
pub mod relink;
pub mod repin;
pub mod reply;
pub mod rerun;
pub mod sweep;
pub mod visibility;
pub mod workflow;
