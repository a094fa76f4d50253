//! GitHub's REST API and webhooks: the few calls and payloads that pinset needs. This is the only
//! module that knows octocrab.
//!
//! Absence is always an `Option`, and a failure never is.

mod actions;
mod api;
mod app;
mod budget;
mod checks;
mod client;
mod comments;
mod etags;
mod event;
mod issues;
mod manifest;
mod pulls;
mod refusal;
mod registration;
mod repos;
mod request;
mod signature;
mod text;
mod transport;
mod types;

pub use actions::{WorkflowJob, WorkflowRun};
pub use api::Api;
pub use app::App;
pub use checks::{
    Annotation, AnnotationLevel, Button, CheckOutput, CheckRun, CheckState, Conclusion, NewCheck,
};
pub use client::Client;
pub use comments::{Comment, Reaction, Thread};
pub use event::{Event, Webhook};
pub use issues::Edit;
pub use manifest::AppManifest;
pub use pulls::{NewPull, Pull};
pub use registration::{Delivery, Installation, Permissions, Profile, Registered};
pub use repos::{BranchRules, Release, ReleasePage, Repository};
pub use signature::signature_matches;
pub use text::{MAX_BODY_BYTES, redact};
pub use transport::http_client;
pub use types::{AppId, CommentId, InstallationId, IssueNumber, WorkflowRunId};
