//! The one check of who may see a repository's pages. Every route that shows a repository's data
//! stands behind it.

use std::sync::Arc;

use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect};

use super::frame::{NoPage, PageResult};
use crate::model::RepoName;
use crate::server::context::Context;
use crate::server::records::listing::Listing;
use crate::store::Scope;

/// A repository that the request may see. One that it may not is answered like an unknown one.
#[derive(Clone)]
pub struct Access {
    pub scope: Scope,
    pub name: RepoName,
    /// What links to the repository's other addresses must end in.
    pub query: String,
}

pub async fn admit(
    State(app): State<Arc<Context>>,
    params: Result<RawPathParams, RawPathParamsRejection>,
    mut request: Request,
    next: Next,
) -> PageResult {
    let params = params.map_err(|_| NoPage::Unknown)?;
    let param = |wanted| params.iter().find(|(name, _)| *name == wanted);
    let (scope, named) = match (param("id"), param("owner").zip(param("repo"))) {
        (Some((_, id)), _) => (app.store.scope_of_run(id).await?, None),
        (None, Some(((_, owner), (_, repo)))) => {
            let name = format!("{owner}/{repo}").parse();
            let name: RepoName = name.map_err(|_| NoPage::Unknown)?;
            (Listing::scope_of(&app.store, &name).await?, Some(name))
        }
        (None, None) => (None, None),
    };
    let scope = scope.ok_or(NoPage::Unknown)?;
    let uri = request.uri().clone();
    let mut pairs = uri.query().unwrap_or_default().split('&');
    let key = pairs.find_map(|pair| pair.strip_prefix("key="));

    let access = Access::of(&app, scope, key).await?;
    if named.is_some_and(|named| named != access.name) {
        return Ok(access.redirect(uri.path()).into_response());
    }
    request.extensions_mut().insert(access);
    let response = next.run(request).await;
    // The repository may have turned private, and been pushed to, while the page was made.
    Access::of(&app, scope, key).await?;
    Ok(response)
}

impl Access {
    async fn of(app: &Context, scope: Scope, key: Option<&str>) -> Result<Self, NoPage> {
        let records = &app.store.records(scope);
        let listing = Listing::load(records).await?.ok_or(NoPage::Unknown)?;
        let audience = listing.audience(records, app.clock.now()).await?;
        if !audience.admits(key) {
            return Err(NoPage::Unknown);
        }
        Ok(Self {
            scope,
            name: listing.name,
            query: audience.query(),
        })
    }

    /// From `/repos/OWNER/REPO/…` under an earlier name. It is temporary, since that name can pass
    /// to another repository.
    fn redirect(&self, path: &str) -> Redirect {
        let Self { name, query, .. } = self;
        Redirect::temporary(&match path.splitn(5, '/').nth(4) {
            Some(file) => format!("../../{name}/{file}{query}"),
            None => format!("../{name}{query}"),
        })
    }
}
