//! `/`: what this server is.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;

use super::frame::{self, PageResult};
use crate::model::RepoName;
use crate::server::context::Context;
use crate::server::records::listing::Listing;
use crate::server::records::nightly::NightlyRecord;

const MAX_LISTED: u32 = 100;

#[derive(Template)]
#[template(path = "pages/home.html")]
struct HomePage {
    version: &'static str,
    /// The public ones that have a set.
    repos: Vec<RepoName>,
}

pub async fn page(State(app): State<Arc<Context>>) -> PageResult {
    let mut repos = Vec::new();
    for scope in NightlyRecord::scopes(&app.store, MAX_LISTED).await? {
        let records = app.store.records(scope);
        repos.extend(Listing::public_name(&records, app.clock.now()).await?);
    }
    repos.sort_by_key(RepoName::lowercase);
    frame::show(&HomePage {
        version: env!("CARGO_PKG_VERSION"),
        repos,
    })
}
