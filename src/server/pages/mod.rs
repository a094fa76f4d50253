//! The run page. Its address is its only key, so no page links to another run, and no answer may
//! be cached, indexed or named in a referrer.

mod grid;
mod history;

use std::sync::LazyLock;

use askama::Template;
use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::builds::ledger::Ledger;
use super::builds::matrix::BuildMatrix;
use super::builds::results;
use super::stored_run::snapshot_of;
use super::target::CommandTarget;
use crate::error::Error;
use crate::report::{Detail, Report, View, fill};
use crate::store::{Run, Store};
use grid::Grid;
use history::{History, Moment, subject};

const STYLE: &str = include_str!("../../../templates/pages/style.css");
const MINUTE: &str = "%Y-%m-%d %H:%M UTC";

/// Nothing may load or run but the one style sheet inside the page, and its empty icon.
static POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = BASE64_STANDARD.encode(Sha256::digest(STYLE));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; img-src data:; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'"
    )
});

pub fn routes<S: Clone + Send + Sync + 'static>(store: Store) -> Router<S> {
    Router::new()
        .route("/runs/{id}", get(run_page))
        .route("/runs/{id}/report.json", get(json))
        .route("/runs/{id}/cells/{tag}/{pin}", get(cell_page))
        .route("/runs/{id}/logs/{log}", get(log))
        .route_layer(map_response(guard))
        .with_state(store)
}

async fn guard(mut response: Response) -> Response {
    for (name, value) in [
        ("content-security-policy", POLICY.as_str()),
        ("referrer-policy", "no-referrer"),
        ("cache-control", "no-store"),
        ("x-content-type-options", "nosniff"),
        ("x-robots-tag", "noindex, nofollow"),
    ] {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

enum NoPage {
    /// The same answer whether the run never was or has been pruned.
    Unknown,
    Trouble(Error),
}

impl From<Error> for NoPage {
    fn from(error: Error) -> Self {
        Self::Trouble(error)
    }
}

impl IntoResponse for NoPage {
    fn into_response(self) -> Response {
        match self {
            Self::Unknown => (
                StatusCode::NOT_FOUND,
                "Nothing is kept at this address. Old runs and logs are removed; \
                 run the check again for a new page.\n",
            ),
            Self::Trouble(error) => {
                tracing::error!(%error, "cannot show a run page");
                let words = "pinset cannot read its runs just now. Try again shortly.\n";
                (StatusCode::SERVICE_UNAVAILABLE, words)
            }
        }
        .into_response()
    }
}

type Answer = Result<Response, NoPage>;

async fn find(store: &Store, id: &str) -> Result<Run<Report>, NoPage> {
    let mut run: Run<Report> = store.run(id).await?.ok_or(NoPage::Unknown)?;
    // A run never changes, so the builds of its trees join it only here.
    let records = store.records(run.scope);
    if let Some(snapshot) = snapshot_of(&records, id).await? {
        let ledger = Ledger::load(&records, CommandTarget::of(&snapshot)).await?;
        let matrix = BuildMatrix::of(&snapshot, &run.report)?;
        matrix.attach(&records, &ledger, &mut run.report).await?;
    }
    Ok(run)
}

fn nth<'a, T>(items: &'a [T], index: &str) -> Result<&'a T, NoPage> {
    let item = index.parse().ok().and_then(|index: usize| items.get(index));
    item.ok_or(NoPage::Unknown)
}

#[derive(Template)]
#[template(path = "pages/run.html")]
struct RunPage<'a> {
    run: &'a Run<Report>,
    view: View,
    grid: Grid,
    logs: Vec<Log<'a>>,
}

async fn run_page(State(store): State<Store>, Path(id): Path<String>) -> Answer {
    let run = &find(&store, &id).await?;
    let history = History::before(&store, run).await?;
    let page = RunPage {
        run,
        view: run.report.view(Detail::PAGE),
        grid: Grid::new(&run.report, &history),
        logs: logs(&run.report),
    };
    Ok(Html(fill(&page)?).into_response())
}

#[derive(Template)]
#[template(path = "pages/cell.html")]
struct CellPage<'a> {
    run: &'a Run<Report>,
    view: View,
    moments: Vec<Moment>,
}

async fn cell_page(
    State(store): State<Store>,
    Path((id, tag, pin)): Path<(String, String, String)>,
) -> Answer {
    let run = &find(&store, &id).await?;
    let tag = nth(&run.report.tags, &tag)?;
    let outcome = nth(&tag.pins, &pin)?;
    let history = History::before(&store, run).await?;
    let page = CellPage {
        run,
        view: run.report.cell_view(tag, outcome),
        moments: history.of(&outcome.pin),
    };
    Ok(Html(fill(&page)?).into_response())
}

async fn json(State(store): State<Store>, Path(id): Path<String>) -> Answer {
    let run = find(&store, &id).await?;
    let download = "attachment; filename=\"pinset-report.json\"";
    let headers = [(header::CONTENT_DISPOSITION, download)];
    Ok((headers, axum::Json(run.report)).into_response())
}

/// The whole output of a gate or a comparison.
struct Log<'a> {
    label: String,
    key: &'a str,
}

fn logs(report: &Report) -> Vec<Log<'_>> {
    let gates = report.verify.iter().flat_map(|verify| &verify.gates);
    let gates = gates.map(|run| (format!("Gate {} on {}", run.gate, run.tag), &run.log));
    let comparisons =
        (report.compare.iter()).map(|run| (format!("Comparison {}", run.name), &run.log));
    (gates.chain(comparisons))
        .filter_map(|(label, key)| key.as_deref().map(|key| Log { label, key }))
        .collect()
}

/// A log is found through the run's own list, so one run's address opens no other's logs.
async fn log(State(store): State<Store>, Path((id, index)): Path<(String, String)>) -> Answer {
    let run = find(&store, &id).await?;
    let key = nth(&logs(&run.report), &index)?.key;
    let text = results::log(&store.records(run.scope), key).await?;
    let text = text.ok_or(NoPage::Unknown)?;
    Ok(anstream::adapter::strip_str(&text)
        .to_string()
        .into_response())
}
