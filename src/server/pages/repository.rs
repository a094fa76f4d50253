//! `/repos/OWNER/REPO`: whether the next nightly builds, as a page, as JSON and as a badge.

use std::sync::Arc;

use askama::Template;
use axum::extract::FromRequestParts;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::IntoResponse;

use super::access::Access;
use super::frame::{self, NoPage, PageResult};
use super::grid::Grid;
use super::status::{Gathered, gather};
use crate::decide::NightOutcome;
use crate::report::{NightlyState, Part, Report, Status, Text, fill};
use crate::server::context::Context;
use crate::store::Run;

pub struct Visit {
    access: Access,
    /// The repository on GitHub.
    url: String,
    gathered: Gathered,
}

impl FromRequestParts<Arc<Context>> for Visit {
    type Rejection = NoPage;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<Context>) -> Result<Self, NoPage> {
        let access: Access = parts.extensions.remove().ok_or(NoPage::Unknown)?;
        let web_root = app.web_root.as_str().trim_end_matches('/');
        Ok(Self {
            gathered: gather(app, access.scope, &access.name).await?,
            url: format!("{web_root}/{}", access.name),
            access,
        })
    }
}

#[derive(Template)]
#[template(path = "pages/repository.html")]
struct RepositoryPage<'a> {
    visit: &'a Visit,
    status: &'a Status,
    run: Option<&'a str>,
    proposal: &'a [Part],
    grid: Option<Grid>,
}

pub async fn page(visit: Visit) -> PageResult {
    let Gathered { status, run, .. } = &visit.gathered;
    let grid = |run: &Run<Report>| {
        let page = format!("../../runs/{}", run.id);
        Grid::new(&run.report, &page, &visit.access.query).with_status(status)
    };
    frame::show(&RepositoryPage {
        visit: &visit,
        status,
        run: run.as_ref().map(|run| &*run.id),
        proposal: &visit.gathered.proposal,
        grid: run.as_ref().map(grid),
    })
}

pub async fn json(visit: Visit) -> PageResult {
    Ok(axum::Json(visit.gathered.status).into_response())
}

#[derive(Template)]
#[template(path = "pages/badge.svg", escape = "html")]
struct Badge {
    message: String,
    colour: &'static str,
    /// Of the message's half, in pixels.
    width: usize,
}

pub async fn badge(visit: Visit) -> PageResult {
    let state = visit.gathered.status.state;
    let message = visit.gathered.status.word().to_lowercase();
    let badge = Badge {
        width: 14 + 6 * message.len(),
        message,
        colour: match state {
            NightlyState::Builds => "#1a7f37",
            NightlyState::FallsBack => "#9a6700",
            NightlyState::Fails => "#cf222e",
            NightlyState::Unknown => "#656d76",
        },
    };
    Ok(([(CONTENT_TYPE, "image/svg+xml")], fill(&badge)?).into_response())
}

impl NightOutcome {
    fn sign(self) -> char {
        match self {
            Self::AsPredicted => '✓',
            Self::Wrong => '×',
            Self::BuildFailed => '!',
            Self::NoRelease => '?',
            Self::NotPredicted => '–',
        }
    }

    fn class(self) -> &'static str {
        match self {
            Self::AsPredicted => "passed",
            Self::Wrong => "failed",
            Self::BuildFailed | Self::NoRelease => "additive",
            Self::NotPredicted => "quiet",
        }
    }
}
